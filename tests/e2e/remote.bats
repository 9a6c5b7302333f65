#!/usr/bin/env bats
# The remote cache when all is well: what is shared, with whom, and at what cost.
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers
load spy
load remote

@test "a second checkout builds from nginx with no stage, to the same bytes" {
    start_nginx
    spy_on_tools
    mkdir first && cd first
    write_kernel
    write main.c <<<'int main(void) { return 0; }'
    write cubuild.lua <<<'project { name = "p" }
        executable { name = "app", sources = { "k.cu", "main.c" }, arch = "sm_80", std = "c++14", rdc = true }'
    cp -r . "../second checkout"
    run -0 "$CUBUILD"
    assert_lacks "$output" warning
    assert_equal "$(remote_statistic hits misses errors waiting)" "0 3 0 0"
    assert_equal "$(remote_statistic uploads)" "$(requests ' PUT .* 20[14] ')"

    cd "../second checkout"
    forget
    CUBUILD_REMOTE_TOKEN=READ_TOKEN CUBUILD_REMOTE_READONLY=1 spied "$CUBUILD"
    assert_started "cpp=0 cudafe++=0 cicc=0 ptxas=0 nvlink=0 host=0"
    cmp build/bin/app ../first/build/bin/app
    assert_equal "$(remote_statistic hits misses uploads errors)" "3 0 0 0"
    assert_contains "$("$CUBUILD" cache stats | tr -s ' ')" "Remote hits 3 100.0%"

    run -0 "$CUBUILD"
    assert_contains "$output" "nothing to do"
    echo '#error seen' >>k.h
    run -1 "$CUBUILD"
    assert_contains "$output" "#error seen"
}

@test "a launcher on a new machine reaches every rung through the server" {
    start_nginx
    spy_on_tools
    write_kernel
    export CUBUILD_PROBE=always CUBUILD_BASE_DIR=$PWD
    afresh() {
        forget
        spied "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}"
    }
    afresh
    assert_started "cicc=1 ptxas=1"
    afresh
    assert_equal "$(statistic rung1) $(requests .) $(cut -d ' ' -f 2 "$SERVER/log" | sort -u | wc -l)" "1 2 1"
    sed -i '1i // A comment.' k.cu
    afresh
    assert_equal "$(statistic rung2) $(remote_statistic hits uploads)" "1 1 1"
    # The first edit is compared with the old text, and the second with a stored digest of the IR.
    sed -i 's/return 100/return 101/' k.cu
    afresh
    assert_started "probe=2 cicc=0 ptxas=0"
    sed -i 's/return 101/return 102/' k.cu
    afresh
    assert_started "probe=1 cicc=0 ptxas=0"
    assert_equal "$(statistic rung3) $(remote_statistic hits errors)" "1 1 0"
    sed -i 's/return 102/return 103/' k.cu
    CUBUILD_PROBE=never afresh
    assert_started "cicc=1 ptxas=0"
    mv k.o shared.o
    CUBUILD_NO_CACHE=1 afresh
    cmp k.o shared.o
    assert_equal "$(requests .)" 0
}

@test "a local hit gives the server nothing at rung 1, and what it lacks at rung 2" {
    start_nginx
    write_kernel
    launch() {
        "$CUBUILD" nvcc -std=c++14 -cubin k.cu -arch=sm_80
    }
    CUBUILD_REMOTE_CACHE='' launch
    launch
    assert_equal "$(statistic rung1) $(requests .)" "1 0"
    for puts in 2 3; do
        sed -i '1i // A comment.' k.cu
        launch
        assert_equal "$(requests ' PUT ')" "$puts"
    done
    forget
    launch
    assert_equal "$(statistic rung1) $(remote_statistic hits)" "1 1"
}

@test "two machines' states of a header are merged" {
    start_nginx
    write_c_project 2
    builds_afresh 2
    write value.h <<<'#define VALUE 2'
    builds_afresh 4
    assert_equal "$(remote_statistic hits misses)" "1 2"
    for value in 1 2; do
        write value.h <<<"#define VALUE $value"
        builds_afresh $((2 * value))
        assert_equal "$(remote_statistic hits misses uploads)" "3 0 0"
    done
}

@test "another English locale hits, but for a source whose warning it would quote differently" {
    start_nginx
    write_c_project 1
    echo 'static int idle;' >>part1.c
    sed -i 's/sources =/c_flags = "-Wall", &/' cubuild.lua
    LC_ALL=C builds_afresh 1 "'idle'"
    LC_ALL=C.UTF-8 builds_afresh 1 idle
    assert_equal "$(remote_statistic hits misses)" "1 1"
    LC_ALL=C builds_afresh 1 "'idle'"
    assert_equal "$(remote_statistic hits misses)" "2 0"
    LC_ALL=C LANGUAGE=de builds_afresh 1 idle
    assert_equal "$(remote_statistic hits misses)" "0 2"
}

@test "another compiler at the same path misses" {
    start_nginx
    write_c_project 1
    spy_on_tools
    builds_afresh 1
    echo '# upgraded' >>"$SPY/gcc"
    builds_afresh 1
    assert_equal "$(remote_statistic hits misses)" "0 2"
}

@test "the manual's server keeps readers from writing, and its expiry costs only misses" {
    start_nginx
    write_c_project 1
    CUBUILD_REMOTE_TOKEN=READ_TOKEN builds_afresh 1 "is not being written to: HTTP status 401"
    CUBUILD_REMOTE_READONLY=1 builds_afresh 1
    assert_equal "$(requests ' GET ') $(requests .) $(remote_statistic waiting)" "2 2 0"
    [ ! -e "$STORE/v1" ]

    builds_afresh 1
    "$CUBUILD" cache clear
    expire=$(grep '^find /srv' "$SOURCE_DIR/docs/remote-cache.md" | sed "s|/srv/cubuild|$STORE|")
    $expire
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
    touch -d '20 days ago' "$STORE"/v1/*/*
    $expire
    builds_afresh 1
    assert_equal "$(remote_statistic hits errors)" "0 0"
}

@test "a local hit loads no libcurl, and a missing libcurl costs one warning" {
    start_nginx
    write_c_project 1
    LD_DEBUG=files LD_DEBUG_OUTPUT=$PWD/cold "$CUBUILD"
    grep -q libcurl cold.*
    "$CUBUILD" clean
    LD_DEBUG=files LD_DEBUG_OUTPUT=$PWD/warm "$CUBUILD"
    run -1 grep libcurl warm.*

    mkdir libs
    cc -shared -o libs/libcurl.so.4 -x c /dev/null
    cp libs/libcurl.so.4 libs/libcurl-gnutls.so.4
    LD_LIBRARY_PATH=$PWD/libs builds_afresh 1 "cannot load libcurl.so.4"
}

@test "look-ups overlap beyond the job limit, on connections that are kept" {
    start_nginx
    write_c_project 40
    export CUBUILD_REMOTE_CACHE=$PLAIN/slow CUBUILD_JOBS=1
    builds_afresh 40
    builds_afresh 40
    assert_equal "$(remote_statistic hits) $(requests ' /slow/')" "41 82"
    connections=$(grep ' /slow/' "$SERVER/log" | cut -d ' ' -f 2 | sort -u | wc -l)
    ((connections > 3 && connections <= 35))
}

@test "basic authentication works from variables and from the URL, and no secret gets out" {
    start_nginx
    write_c_project 1
    spy_on_tools
    echo "env >>$PWD/environments" >"$SPY/hook"
    builds_afresh 1
    unset CUBUILD_REMOTE_TOKEN
    CUBUILD_REMOTE_CACHE=$PLAIN/basic CUBUILD_REMOTE_USER=ci CUBUILD_REMOTE_PASSWORD='SECRET/@ word' builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
    export CUBUILD_REMOTE_CACHE=http://ci:SECRET%2F%40%20word@${PLAIN#http://}/basic/
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2

    CUBUILD_REMOTE_CACHE=${CUBUILD_REMOTE_CACHE/word/wrong}
    builds_afresh 1 "the remote cache $PLAIN/basic is not being used: HTTP status 401"
    {
        "$CUBUILD" cache stats
        "$CUBUILD" cache stats --json
        "$CUBUILD" gen ninja
        "$CUBUILD" gen make
        "$CUBUILD" launch env
    } >shown 2>&1
    grep -q CUBUILD_REMOTE_TIMEOUT environments
    run -1 grep -rE 'SECRET|WRITE_TOKEN' . "$CUBUILD_CACHE_DIR" "$XDG_RUNTIME_DIR"
}

@test "credentials follow no redirect to another host, port or scheme" {
    start_nginx
    write_c_project 1
    secure=$CUBUILD_REMOTE_CACHE
    CUBUILD_REMOTE_CACHE=$PLAIN/to-port builds_afresh 1
    assert_equal "$(requests 'PUT /open/.* 201 -$') $(requests '/open/.*Bearer')" "4 0"
    CUBUILD_REMOTE_CACHE=$PLAIN/to-here builds_afresh 1
    assert_equal "$(requests '/open/.* 200 Bearer WRITE_TOKEN')" 4
    CUBUILD_REMOTE_CACHE=$PLAIN/to-host builds_afresh 1
    assert_equal "$(requests '/open/.* 200 -$')" 4
    CUBUILD_REMOTE_CACHE=http://ci:SECRET@${PLAIN#http://}/to-port CUBUILD_REMOTE_TOKEN='' builds_afresh 1
    assert_equal "$(requests '/to-port/.* Basic') $(requests '/open/.* 200 -$')" "4 4"
    for url in "${secure/127.0.0.1/localhost}" "$PLAIN/to-file" "$PLAIN/to-itself"; do
        CUBUILD_REMOTE_CACHE=$url builds_afresh 1 "a redirect that is not followed"
        assert_equal "$(requests /open/)" 0
    done
}

@test "a certificate that is not trusted stops every request" {
    start_nginx
    write_c_project 1
    CUBUILD_REMOTE_CA='' builds_afresh 1 certificate
    assert_equal "$(requests Bearer)" 0
}

@test "a client's certificate opens its own server, and a fault in it is named" {
    start_nginx
    write_c_project 1
    export CUBUILD_REMOTE_CACHE=$MUTUAL
    builds_afresh 1 "it wants a valid client certificate"
    export CUBUILD_REMOTE_CERT=$SERVER/cubuild.crt CUBUILD_REMOTE_KEY=$SERVER/locked.key
    CUBUILD_REMOTE_KEY=SECRET builds_afresh 1 "cannot read the file of the client certificate's key: No such file"
    run -1 grep -ra SECRET build.log "$XDG_RUNTIME_DIR"
    openssl pkey -in "$SERVER/cubuild.key" -aes256 -passout pass:SECRET -out "$SERVER/locked.key"
    builds_afresh 1 "the key's password is wrong"
    CUBUILD_REMOTE_KEY_PASSWORD=SECRET builds_afresh 1
    CUBUILD_REMOTE_KEY_PASSWORD=SECRET run -0 "$CUBUILD" launch env
    assert_lacks "$output" SECRET

    cat "$SERVER"/cubuild.{crt,key} >"$SERVER/both.pem"
    export CUBUILD_REMOTE_CERT=$SERVER/both.pem CUBUILD_REMOTE_KEY=''
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
    CUBUILD_REMOTE_CACHE=$MUTUAL/to-port builds_afresh 1 "it wants a valid client certificate"
}

@test "the Bazel layout uses ac/ and SHA-256-shaped names, and lets the server add fields" {
    start_nginx
    write_c_project 1
    export CUBUILD_REMOTE_CACHE=$PLAIN/open CUBUILD_REMOTE_LAYOUT=bazel
    builds_afresh 1
    assert_equal "$(requests 'PUT /open/ac/[0-9a-f]{64} 201')" 4
    for entry in "$STORE"/ac/*; do
        printf '\x4a\x03\x0a\x01w' >>"$entry" # execution_metadata { worker: "w" }
    done
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
}

@test "a shared folder serves as a server does, and is never made" {
    write_c_project 2
    export CUBUILD_REMOTE_CACHE=file://$PWD/../shared%20disk CUBUILD_REMOTE_TIMEOUT=120
    builds_afresh 2 "shared disk: No such file or directory"
    mkdir "../shared disk"
    builds_afresh 2
    builds_afresh 2
    assert_equal "$(remote_statistic hits errors)" "3 0"
    for entry in "../shared disk"/v1/*/*; do
        rm "$entry"
        mkfifo "$entry"
    done
    builds_afresh 2 "is no file"
    builds_afresh 2
    assert_equal "$(remote_statistic hits errors)" "3 0"
}

@test "a wrong setting is named, and never quoted where it may be a secret" {
    CUBUILD_REMOTE_CACHE=https://me:SECRET@/path run -2 "$CUBUILD" cache stats
    assert_contains "$output" "names no host"
    assert_lacks "$output" SECRET
    run -2 "$CUBUILD" cache push
    assert_contains "$output" "needs CUBUILD_REMOTE_CACHE"
}
