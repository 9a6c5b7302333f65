#!/usr/bin/env bats
# The manylinux wheel and the tarball. $CUBUILD is the tarball's program.

load ../e2e/helpers
load ../e2e/resume

setup() {
    common_setup
    machine=$(uname -m)
    wheel=$BUILD_DIR/dist/cubuild-$VERSION-py3-none-manylinux_2_28_$machine.whl
    tools=$BUILD_DIR/obj/toolchain/bin
    glibc=$BUILD_DIR/obj/toolchain/$machine-conda-linux-gnu/sysroot/lib64
}

# Makes $CUBUILD a copy that the loader and the libraries of glibc 2.28 run, as do its own children.
use_old_glibc() {
    cp "$CUBUILD" "$BATS_TEST_TMPDIR/cubuild"
    export CUBUILD=$BATS_TEST_TMPDIR/cubuild
    "$tools/patchelf" --set-interpreter "$glibc/ld-2.28.so" --force-rpath --set-rpath "$glibc" "$CUBUILD"
    run -0 "$glibc/ld-2.28.so" --list "$CUBUILD"
    assert_contains "$output" "libc.so.6 => $glibc/"
    assert_equal "$(grep -F '=>' <<<"$output" | grep -vF "=> $glibc/")" ""
}

@test "the wheel passes auditwheel, and installs the tarball's program as its command" {
    run -0 "$tools/auditwheel" show "$wheel"
    # It names the oldest glibc that would do.
    [[ $output =~ \"manylinux_2_([0-9]+)_$machine\" ]]
    ((BASH_REMATCH[1] <= 28))
    "$tools/python" -m venv venv
    venv/bin/pip install -q --no-index --no-deps "$wheel"
    cmp venv/bin/cubuild "$CUBUILD"
    assert_equal "$(venv/bin/cubuild --version)" "cubuild $VERSION"
}

@test "the program links only glibc, and neither it nor its embedded libraries name the build folder" {
    run -0 "$tools/patchelf" --print-needed "$CUBUILD"
    assert_equal "$(grep -vE '^(lib(c|m|dl|rt|pthread)|ld-linux.*)\.so' <<<"$output")" ""
    run -1 grep -aF "$BUILD_DIR" "$CUBUILD"
    # The embedded libraries' symbol versions are text in the program too.
    assert_equal "$(grep -aoE 'GLIBC_2\.[0-9]+' "$CUBUILD" | sort -V | tail -1)" GLIBC_2.28
}

@test "the wheel and the tarball have the notice of each library that is linked in" {
    "$tools/python" -m zipfile -e "$wheel" .
    local notices=cubuild-$VERSION.dist-info/extra_metadata/notices library
    for library in lua libuv jansson xxhash zstd lz4-c; do
        grep -rqi copyright "$notices/$library"
    done
    diff -r "$notices" "$(dirname "$CUBUILD")/notices"
}

@test "on glibc 2.28 the program builds an example" {
    use_old_glibc
    copy_example vector_add
    "$CUBUILD" --arch sm_80
    assert_contains "$("$CUBUILD" inspect build/bin/vector_add)" sm_80
    run build/bin/vector_add
    ((status == 0 || status == 77))
}

@test "on glibc 2.28 wrap caches a Makefile's compiles, and resumes them from held compilers" {
    resume_setup
    need_gcc_host
    use_old_glibc
    printf 'all: a.o b.o\n%%.o: %%.cu\n\t%s -std=c++14 -c $<\n' "$(command -v nvcc)" >Makefile
    export CUBUILD_RESUME=always
    "$CUBUILD" wrap make a.o
    CUBUILD_VERIFY=1 resumes 5 "$CUBUILD" wrap make b.o
    [[ -n $(holders) ]]
    rm a.o b.o
    run -0 "$CUBUILD" wrap make
    assert_contains "$output" "reused 2 of 2 compiles"
}

@test "the unpacked sdist gives the same three files again, in another folder and with another umask" {
    umask 077
    tar --no-same-permissions --strip-components=1 -xzf "$BUILD_DIR/cubuild-$VERSION.tar.gz"
    ./configure
    make dist
    cmp {.,"$BUILD_DIR"}/"cubuild-$VERSION.tar.gz"
    cmp {.,"$BUILD_DIR"}/"dist/cubuild-$VERSION-linux-$machine.tar.gz"
    cmp "dist/${wheel##*/}" "$wheel"
}
