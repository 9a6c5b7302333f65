# A real nginx on loopback, for the tests of the remote cache.
# shellcheck shell=bash

# documented LANGUAGE: the manual's code block in that language.
documented() {
    sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$SOURCE_DIR/docs/remote-cache.md"
}

# The manual's server is on the first port. The next two serve the same folder to anyone, over plain
# HTTP, with a fault for each first part of the path. The last two want a client's certificate, and pass
# requests on to $UPSTREAM, or to the open folder.
write_nginx_configuration() {
    local port=$1 plain=http://127.0.0.1:$(($1 + 1))
    cat <<EOF
daemon off;
master_process off;
pid $SERVER/pid;
events { worker_connections 900; }
http {
    log_format short '\$server_port \$connection \$request_method \$request_uri \$status \$http_authorization';
    access_log $SERVER/log short;
    $(printf "%s_temp_path $SERVER/temp;\n" client_body proxy fastcgi uwsgi scgi)
    $(documented nginx | sed "s|listen 443|listen 127.0.0.1:$port|; s|/etc/nginx|$SERVER|; s|/srv/cubuild|$STORE|")
    server {
        listen 127.0.0.1:$port ssl;
        server_name localhost;
        ssl_certificate $SERVER/cubuild.crt;
        ssl_certificate_key $SERVER/cubuild.key;
        return 307 $plain/open\$request_uri;
    }
    server {
        listen 127.0.0.1:$((port + 3)) ssl;
        listen 127.0.0.1:$((port + 4)) ssl;
        ssl_certificate $SERVER/cubuild.crt;
        ssl_certificate_key $SERVER/cubuild.key;
        ssl_client_certificate $SERVER/cubuild.crt;
        ssl_verify_client on;
        proxy_set_header Host \$http_host;
        location / { proxy_pass ${UPSTREAM:-$plain/open/}; }
        location ~ ^/to-port(/.*) { return 307 https://127.0.0.1:$((port + 4))\$1; }
    }
    server {
        listen 127.0.0.1:$((port + 1));
        listen 127.0.0.1:$((port + 2));
        listen 127.0.0.2:$((port + 1));
        dav_methods PUT;
        create_full_put_path on;
        client_max_body_size 0;
        log_not_found off;
        proxy_buffering off;
        proxy_read_timeout ${LATENCY:-200ms};
        location /open/ { alias $STORE/; }
        location /basic/ { alias $STORE/; auth_basic cache; auth_basic_user_file $SERVER/users; }
        location /204/ { alias $STORE/; error_page 404 = @now; }
        location /busy/ {
            alias $STORE/;
            if (\$connection_requests = 1) { add_header Retry-After 1 always; return 429; }
        }
        location /away/ { add_header Retry-After 600 always; return 503; }
        location /small/ { alias $STORE/; if (\$content_length ~ ".{5}") { return 400; } }
        location /500/ { return 500; }
        location /full/ { alias $STORE/; if (\$request_method = PUT) { return 507; } }
        location /garbage/ { return 200 "$(printf 'Please log in. %.0s' {1..20})"; }
        location /trickle/ { alias $STORE/; limit_rate 1; }
        location /part/ { alias $STORE/; limit_rate 300; }
        location /truncated/ { proxy_pass $plain/part/; }
        location /slow/ { alias $STORE/; auth_request /delay; }
        location /slow-put/ {
            alias $STORE/;
            if (-f $SERVER/mended) { break; }
            if (\$request_method = PUT) { rewrite ^ /never last; }
        }
        location = /never { limit_rate 1; return 200 never; }
        location = /delay {
            proxy_pass $plain/never;
            proxy_pass_request_body off;
            proxy_set_header Content-Length "";
            error_page 504 = @now;
        }
        location @now { return 204; }
        location ~ ^/to-here(/.*) { return 307 $plain/open\$1; }
        location ~ ^/to-port(/.*) { return 307 http://127.0.0.1:$((port + 2))/open\$1; }
        location ~ ^/to-host(/.*) { return 307 http://127.0.0.2:$((port + 1))/open\$1; }
        location ~ ^/to-file(/.*) { return 307 file://$STORE\$1; }
        location /to-itself/ { return 307 $plain\$request_uri; }
    }
}
EOF
}

nginx_has_settled() {
    [[ -s $SERVER/pid ]] || ! kill -0 "$NGINX" 2>/dev/null
}

# Points cubuild at the manual's server, with the right to write. $PLAIN and $MUTUAL are the others.
start_nginx() {
    PATH=$PATH:/usr/sbin
    need_program nginx
    need_program openssl
    SERVER=$BATS_TEST_TMPDIR/server STORE=$BATS_TEST_TMPDIR/store
    mkdir -p "$SERVER" "$STORE"
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=cubuild \
        -addext subjectAltName=IP:127.0.0.1,DNS:localhost \
        -keyout "$SERVER/cubuild.key" -out "$SERVER/cubuild.crt" 2>/dev/null
    echo 'ci:{PLAIN}SECRET/@ word' >"$SERVER/users"
    local try port
    for ((try = 0; try < 10; try++)); do
        port=$((10000 + RANDOM % 20000))
        write_nginx_configuration "$port" >"$SERVER/nginx.conf"
        nginx -p "$SERVER" -c nginx.conf -e "$SERVER/errors" >/dev/null 2>&1 3>&- &
        NGINX=$!
        wait_for nginx_has_settled
        [[ ! -s $SERVER/pid ]] || break
    done
    [[ -s $SERVER/pid ]] || fail "nginx does not start:" "$(<"$SERVER/errors")"
    # shellcheck disable=SC2034 # for the files that load this one
    PLAIN=http://127.0.0.1:$((port + 1)) MUTUAL=https://127.0.0.1:$((port + 3))
    # The long timeout is for a crowded machine. The tests of slowness set their own.
    export CUBUILD_REMOTE_CACHE=https://127.0.0.1:$port CUBUILD_REMOTE_CA=$SERVER/cubuild.crt \
        CUBUILD_REMOTE_TOKEN=WRITE_TOKEN CUBUILD_REMOTE_TIMEOUT=120 no_proxy='*'
}

stop_nginx() {
    [[ -n ${NGINX:-} ]] || return 0
    kill -KILL "$NGINX" 2>/dev/null || true
    wait "$NGINX" 2>/dev/null || true
    rm -f "$SERVER/pid"
    NGINX=
}

teardown() {
    stop_nginx
}

# requests PATTERN: how many lines of nginx's log match.
requests() {
    grep -cE -- "$1" "$SERVER/log" || true
}

# remote_statistic NAME...: counts from the remote part of the cache's JSON.
remote_statistic() {
    local name json
    json=$("$CUBUILD" cache stats --json | sed -n '/"remote": {/,/}/p')
    for name; do
        sed -n "s/^ *\"$name\": \([0-9]*\).*/\1/p" <<<"$json"
    done | paste -sd ' '
}

# write_c_project COUNT: a program that prints VALUE times the number of its parts.
write_c_project() {
    local i
    write cubuild.lua <<<'project { name = "p" } executable { name = "app", sources = "*.c" }'
    write value.h <<<'#define VALUE 1'
    for ((i = 1; i <= $1; i++)); do
        printf '#include "value.h"\nextern int sum;\n__attribute__((constructor)) static void add%d(void) { sum += VALUE; }\n' \
            "$i" >"part$i.c"
    done
    write main.c <<<'int printf(const char *, ...); int sum; int main(void) { printf("%d\n", sum); }'
}

# Leaves what a new CI machine would have.
forget() {
    rm -rf "$CUBUILD_CACHE_DIR" "${XDG_RUNTIME_DIR:?}"/* build/obj build/bin build/.cubuild/journal
    [[ -z ${SERVER:-} ]] || : >"$SERVER/log"
}

# builds_afresh OUTPUT [WARNING]: the C project builds and prints OUTPUT, with that one warning or none.
builds_afresh() {
    forget
    "$CUBUILD" >build.log 2>&1 || fail "$(<build.log)"
    assert_equal "$(build/bin/app)" "$1"
    [[ $(grep -c warning build.log) == $(($# - 1)) ]] || fail "$(<build.log)"
    assert_contains "$(<build.log)" "${2:-}"
}
