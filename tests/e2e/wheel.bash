# shellcheck shell=bash
# cubuild's own wheel, for tests that install it. They reach no package index.

need_test_wheels() {
    [[ -d ${TEST_WHEELS:-} ]] || skip "needs TEST_WHEELS, a folder of wheels that .ci/run downloads"
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=$TEST_WHEELS PIP_DISABLE_PIP_VERSION_CHECK=1
}

# build_cubuild_wheel FOLDER [SOURCE]: packs the program under test, and compiles nothing.
build_cubuild_wheel() {
    CUBUILD_WHEEL_PROGRAM=$CUBUILD python3 -m pip wheel -q --no-deps -w "$1" "${2:-$SOURCE_DIR}"
}
