# For tests of CMake packages and projects. Load it after helpers.
# shellcheck shell=bash

# Counts the times that CMake configures.
setup() {
    common_setup
    need_program cmake
    unset CMAKE_PREFIX_PATH CMAKE_TOOLCHAIN_FILE
    export CMAKE=$BATS_TEST_TMPDIR/cmake
    write "$CMAKE" <<END
#!/bin/sh
[ "\$1" != -S ] || echo >>"$CMAKE.runs"
exec "$(command -v cmake)" "\$@"
END
    chmod +x "$CMAKE"
}

assert_cmake_runs() {
    assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/cmake.runs")" "$1"
}

# Spares a test the seconds that CMake takes to enable CUDA.
without_toolkit() {
    export CUDACXX=/no/nvcc
}

# Spares a test CMake's trial builds with the C and C++ compilers. CMake then knows no compile features.
without_trial_builds() {
    export CMAKE_TOOLCHAIN_FILE=$BATS_TEST_TMPDIR/toolchain.cmake
    printf 'set(CMAKE_%s_COMPILER_FORCED ON)\n' C CXX >"$CMAKE_TOOLCHAIN_FILE"
}

# archive FILE SOURCE_TEXT
archive() {
    mkdir -p "$(dirname "$1")"
    "${CC:-cc}" -c -x c - -o "$BATS_TEST_TMPDIR/member.o" <<<"$2"
    ar rcs "$1" "$BATS_TEST_TMPDIR/member.o"
}

# package PREFIX NAME: installs a package whose target NAME::NAME is lib/libname.a. Standard input adds to it.
package() {
    {
        echo "set(prefix [[$1]])"
        echo "add_library($2::$2 STATIC IMPORTED)"
        echo "set_target_properties($2::$2 PROPERTIES IMPORTED_LOCATION [[$1/lib/lib${2,,}.a]])"
        cat
    } | write "$1/lib/cmake/$2/$2Config.cmake"
}
