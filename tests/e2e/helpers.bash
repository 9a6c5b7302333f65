# Loaded by every end-to-end test file. A file with its own setup() calls common_setup first.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

SOURCE_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
CUBUILD=${CUBUILD:-$SOURCE_DIR/cubuild}
CUOBJDUMP=${CUOBJDUMP:-cuobjdump}
export SOURCE_DIR CUBUILD CUOBJDUMP

# Gives the test its own working folder, cache, job slots and TMPDIR, and none of the caller's settings.
common_setup() {
    unset "${!CUBUILD_@}" MAKEFLAGS MAKELEVEL MFLAGS CUDAARCHS CUDAFLAGS CFLAGS CXXFLAGS LDFLAGS DESTDIR
    export CUBUILD_CACHE_DIR=$BATS_TEST_TMPDIR/cache TMPDIR=$BATS_TEST_TMPDIR/tmp
    export XDG_RUNTIME_DIR=$BATS_TEST_TMPDIR/run
    mkdir -p "$XDG_RUNTIME_DIR" "$TMPDIR" "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    common_setup
}

fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected: $2" "     got: $1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find: $2" "in: $1"
}

# assert_lacks TEXT PART
assert_lacks() {
    [[ $1 != *"$2"* ]] || fail "did not expect: $2" "in: $1"
}

# write FILE: saves standard input there, making the folder first.
write() {
    mkdir -p "$(dirname "$1")"
    cat >"$1"
}

copy_example() {
    tar -C "$SOURCE_DIR/examples/$1" --exclude=build -cf - . | tar -xf -
}

need_program() {
    command -v "$1" >/dev/null || skip "needs $1"
}

has_gpu() {
    nvidia-smi -L 2>/dev/null | grep -q '^GPU'
}

need_gpu() {
    has_gpu || skip "needs a GPU"
}

need_cuobjdump() {
    need_program "$CUOBJDUMP"
}

# images FILE: each kind of image in it once, sorted, as in "compute_90 sm_80 sm_90".
images() {
    list_images -all "$1"
}

# linked_images FILE: without the relocatable ones, of which the device runtime brings many.
linked_images() {
    list_images "$1"
}

list_images() {
    "$CUOBJDUMP" -lelf -lptx "$@" 2>/dev/null |
        sed -nE 's/^ELF file .*\.(sm_[0-9]+[a-z]?)\.cubin$/\1/p
                 s/^PTX file .*\.sm_([0-9]+[a-z]?)\.ptx$/compute_\1/p' |
        sort -uV | paste -sd ' '
}

# assert_images FILE EXPECTED
assert_images() {
    need_cuobjdump
    assert_equal "$(images "$1")" "$2"
}

# assert_inspect_agrees FILE: cubuild inspect and cuobjdump find the same images. The latter's list
# shows no f, and nothing that is embedded as data.
assert_inspect_agrees() {
    need_cuobjdump
    assert_equal "$("$CUBUILD" inspect --all "$1" |
        sed -nE '/^Totals/q; s/^  ((sm|compute)_[0-9]+a?).*/\1/p' | sort -uV | paste -sd ' ')" "$(images "$1")"
}
