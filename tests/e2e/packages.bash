# For tests of CMake packages and projects. Load it after helpers.
# shellcheck shell=bash

# Counts the times that CMake configures.
setup() {
    common_setup
    need_program cmake
    unset CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE
    export CMAKE=$BATS_TEST_TMPDIR/cmake
    printf '#!/bin/sh\n[ "$1" != -S ] || echo >>"%s.runs"\nexec "%s" "$@"\n' "$CMAKE" "$(command -v cmake)" >"$CMAKE"
    chmod +x "$CMAKE"
}

assert_cmake_runs() {
    assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/cmake.runs")" "$1"
}

# Spares a test the seconds that CMake takes to enable CUDA.
without_toolkit() {
    export CUDACXX=/no/nvcc
}

# archive FILE SOURCE_TEXT
archive() {
    mkdir -p "$(dirname "$1")"
    "${CC:-cc}" -c -x c - -o "$BATS_TEST_TMPDIR/member.o" <<<"$2"
    ar rcs "$1" "$BATS_TEST_TMPDIR/member.o"
}

# package PREFIX NAME: installs a package with the target NAME::NAME, which standard input completes.
package() {
    {
        echo "set(prefix [[$1]])"
        echo "add_library($2::$2 STATIC IMPORTED)"
        cat
    } | write "$1/lib/cmake/$2/$2Config.cmake"
}
