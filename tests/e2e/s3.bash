# A real MinIO on loopback, which the tests of one file share.
# shellcheck shell=bash

ROOT_ID=cubuild-root ROOT_SECRET='SECRET/of+the:root'

# as_root SERVICE PATH CURL_ARGS...: a signed request.
as_root() {
    local digest=()
    [[ $1 != s3 ]] || digest=(-H 'x-amz-content-sha256: UNSIGNED-PAYLOAD')
    curl -qsSf --noproxy '*' --aws-sigv4 "aws:amz:eu-west-1:$1" -u "$ROOT_ID:$ROOT_SECRET" \
        "${digest[@]}" "${@:3}" "$MINIO_URL/$2"
}

minio_has_settled() {
    as_root s3 '' >/dev/null 2>&1 || ! kill -0 "$MINIO" 2>/dev/null
}

# MinIO asks its maker for updates unless it is told not to, and its console listens on every address.
start_minio() {
    local try home=$BATS_FILE_TMPDIR/minio
    mkdir -p "$home"
    for ((try = 0; try < 10; try++)); do
        MINIO_URL=http://127.0.0.1:$((10000 + RANDOM % 20000))
        env -i HOME="$home" PATH="$PATH" MINIO_UPDATE=off MINIO_CALLHOME_ENABLE=off MINIO_BROWSER=off \
            MINIO_ROOT_USER=$ROOT_ID MINIO_ROOT_PASSWORD=$ROOT_SECRET MINIO_SITE_REGION=eu-west-1 \
            minio server --quiet --address "${MINIO_URL#http://}" "$home/data" >"$home/log" 2>&1 3>&- &
        MINIO=$!
        export MINIO MINIO_URL
        wait_for minio_has_settled
        ! kill -0 "$MINIO" 2>/dev/null || return 0
    done
    fail "MinIO does not start:" "$(<"$home/log")"
}

stop_minio() {
    [[ -z ${MINIO:-} ]] || kill -KILL "$MINIO"
}

# Points cubuild at a new bucket, with the right to write, and away from the user's own AWS files.
use_new_bucket() {
    BUCKET=bucket-$BATS_TEST_NUMBER
    as_root s3 "$BUCKET" -X PUT
    unset "${!AWS_@}"
    export CUBUILD_REMOTE_CACHE=s3://$BUCKET/cache CUBUILD_REMOTE_TIMEOUT=120 no_proxy='*' \
        AWS_ENDPOINT_URL=$MINIO_URL AWS_REGION=eu-west-1 \
        AWS_ACCESS_KEY_ID=$ROOT_ID AWS_SECRET_ACCESS_KEY=$ROOT_SECRET \
        AWS_CONFIG_FILE=$BATS_TEST_TMPDIR/config AWS_SHARED_CREDENTIALS_FILE=$BATS_TEST_TMPDIR/credentials
}

# use_session POLICY: takes temporary credentials that have only those rights.
use_session() {
    local reply
    reply=$(as_root sts '' -d 'Action=AssumeRole&Version=2011-06-15' --data-urlencode "Policy=$1")
    [[ $reply =~ AccessKeyId\>([^<]*).*\<SecretAccessKey\>([^<]*).*\<SessionToken\>([^<]*) ]]
    export AWS_ACCESS_KEY_ID=${BASH_REMATCH[1]} AWS_SECRET_ACCESS_KEY=${BASH_REMATCH[2]} \
        AWS_SESSION_TOKEN=${BASH_REMATCH[3]}
}
