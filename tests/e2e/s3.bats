#!/usr/bin/env bats
# The remote cache in an S3 bucket.
# shellcheck disable=SC2030,SC2031 # each test has its own variables

load helpers
load spy
load remote
load s3

setup_file() {
    if command -v minio >/dev/null && command -v curl >/dev/null; then
        start_minio
    fi
}

teardown_file() {
    stop_minio
}

setup() {
    common_setup
    need_program minio
    need_program curl
    use_new_bucket
    write_c_project 1
}

# The manual's policy for a writer, for this test's bucket.
policy() {
    documented json | sed "s/BUCKET/$BUCKET/; s/PREFIX/cache/"
}

@test "a second machine builds from a bucket with no stage, to the same bytes" {
    export CUBUILD_REMOTE_CACHE="s3://$BUCKET/a b/c++=é%41/"
    spy_on_tools
    mkdir first && cd first
    write_kernel
    write cubuild.lua <<<'project { name = "p" } library { name = "k", sources = "k.cu", arch = "sm_80", std = "c++14" }'
    cp -r . ../second
    run -0 "$CUBUILD"
    assert_lacks "$output" warning
    assert_equal "$(started cicc) $(remote_statistic misses errors waiting)" "1 1 0 0"
    as_root s3 "$BUCKET" >listed
    assert_equal "$(grep -o '<Key>a b/c++=é%41/v1/' listed | wc -l)" "$(remote_statistic uploads)"

    cd ../second
    forget
    spied "$CUBUILD"
    assert_started "cpp=0 cudafe++=0 cicc=0 ptxas=0 host=0"
    cmp build/lib/libk.a ../first/build/lib/libk.a
}

@test "an entry of some megabytes goes up and comes back" {
    head -c 3000000 /dev/urandom >noise
    { echo 'const char noise[] ='; base64 noise | sed 's/.*/"&"/'; echo ';'; } >noise.c
    builds_afresh 1
    builds_afresh 1
    assert_equal "$(remote_statistic hits misses)" "3 0"
}

@test "a profile gives the region and temporary credentials, under the manual's policy" {
    use_session "$(policy)"
    printf '\xef\xbb\xbf# Saved on Windows\r\n[ci]\r\naws_access_key_id = %s\r\naws_secret_access_key=%s \r\naws_session_token = %s\r\n' \
        "$AWS_ACCESS_KEY_ID" "$AWS_SECRET_ACCESS_KEY" "$AWS_SESSION_TOKEN" >"$AWS_SHARED_CREDENTIALS_FILE"
    printf '[profile ci]\nregion = eu-west-1\n' >"$AWS_CONFIG_FILE"
    unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AWS_REGION
    export AWS_PROFILE=ci
    builds_afresh 1
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
}

@test "a reader who may not list the bucket hits and misses, and is refused an upload" {
    builds_afresh 1
    use_session "$(policy | sed 's/, "s3:PutObject"//; s/s3:ListBucket/s3:GetBucketLocation/')"
    write value.h <<<'#define VALUE 2'
    CUBUILD_REMOTE_READONLY=1 builds_afresh 2
    assert_equal "$(remote_statistic hits misses errors)" "1 1 0"
    builds_afresh 2 "is not being written to: access is denied"
    assert_equal "$(remote_statistic hits)" 1
}

@test "with no credentials a public bucket is read, and a private one costs a warning" {
    builds_afresh 1
    unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
    builds_afresh 1 "denied every look-up: there are no credentials"
    printf '[default]\ncredential_process = touch ran\n' >"$AWS_CONFIG_FILE"
    builds_afresh 1 "cubuild does not use the profile's credential_process"
    [[ ! -e ran ]]

    as_root s3 "$BUCKET?policy=" -X PUT -d '{"Version": "2012-10-17", "Statement": [{"Effect": "Allow",
        "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::'"$BUCKET"'/*"}]}'
    write value.h <<<'#define VALUE 2'
    builds_afresh 2
    assert_equal "$(remote_statistic hits misses uploads waiting errors)" "1 1 0 0 0"
}

# fails_with CAUSE: the build is right and warns once. What it leaves is kept in `left`.
fails_with() {
    builds_afresh 1 "is not being used: $1"
    {
        cat build.log
        "$CUBUILD" cache stats
        "$CUBUILD" cache stats --json
        "$CUBUILD" cache push || true
        find "$CUBUILD_CACHE_DIR" "$XDG_RUNTIME_DIR" build -type f -exec cat {} +
    } >>left 2>&1
}

@test "each fault costs one warning that names it, and no secret gets out" {
    spy_on_tools
    echo "env >>$PWD/left" >"$SPY/hook"
    AWS_ACCESS_KEY_ID=SECRET_ID fails_with "the credentials are wrong: the key's id is unknown"
    AWS_SECRET_ACCESS_KEY=SECRET_OLD fails_with "the credentials are wrong: the secret"
    AWS_SESSION_TOKEN=SECRET_TOKEN fails_with "the credentials are wrong: the session token"
    AWS_ACCESS_KEY_ID='' fails_with "AWS_ACCESS_KEY_ID is not set"
    AWS_REGION=us-west-2 fails_with "AWS_REGION is not the bucket's region, which is eu-west-1"
    CUBUILD_REMOTE_CACHE=s3://missing fails_with "the bucket does not exist"
    start_nginx
    stop_nginx
    CUBUILD_REMOTE_CACHE=s3://$BUCKET AWS_ENDPOINT_URL=$PLAIN fails_with ""
    assert_contains "$(<build.log)" "connect to server"
    grep -qa ^AWS_REGION= left
    run -1 grep -a "SECRET\|$ROOT_ID" left
}

@test "a redirect away from the endpoint is not followed" {
    start_nginx
    AWS_ENDPOINT_URL=$PLAIN/to-port CUBUILD_REMOTE_CACHE=s3://$BUCKET \
        builds_afresh 1 "is not being used: HTTP status 307 (a redirect that is not followed)"
    assert_equal "$(requests /open/)" 0
}

@test "launchers share a bucket, and one warning of wrong credentials" {
    write_kernel
    for arch in 1 2 3; do
        AWS_SECRET_ACCESS_KEY=old "$CUBUILD" nvcc -c k.cu -gencode=arch=compute_$arch,code=sm_$arch 2>>said || true
    done
    assert_equal "$(grep -c 'cubuild: warning' said) $(grep -c 'the credentials are wrong' said)" "1 1"
    "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}"
    forget
    "$CUBUILD" nvcc -std=c++14 -c k.cu "${ONE[@]}" -o again.o
    assert_equal "$(statistic rung1) $(remote_statistic hits)" "1 1"
    cmp k.o again.o
}

@test "HTTPS takes AWS's variable for certificates, and a client's certificate" {
    UPSTREAM=$MINIO_URL start_nginx
    export AWS_ENDPOINT_URL=$MUTUAL AWS_CA_BUNDLE=$CUBUILD_REMOTE_CA CUBUILD_REMOTE_CA='' \
        CUBUILD_REMOTE_CACHE=s3://$BUCKET
    builds_afresh 1 "it wants a valid client certificate"
    export CUBUILD_REMOTE_CERT=$SERVER/cubuild.crt CUBUILD_REMOTE_KEY=$SERVER/cubuild.key
    builds_afresh 1
    builds_afresh 1
    assert_equal "$(remote_statistic hits)" 2
}
