# One way to build through the runner, Ninja, Make or CMake. Load it after helpers.
# shellcheck shell=bash

# Lets the tests of a file share one cache.
share_cache() {
    export CUBUILD_CACHE_DIR=$BATS_FILE_TMPDIR/cache
}

# generate_for BACKEND FOLDER [OPTION]...
generate_for() {
    local backend=$1 folder=$2
    shift 2
    case $backend in
    runner) ;;
    cmake*)
        "$CUBUILD" gen cmake -B "$folder/generated" "$@"
        "$backend" -G Ninja -S "$folder/generated" -B "$folder" --log-level=WARNING -Werror=dev \
            -DCMAKE_CUDA_COMPILER_LAUNCHER="$CUBUILD"
        ;;
    *) "$CUBUILD" gen "$backend" -B "$folder" "$@" ;;
    esac
}

# rebuild BACKEND [FOLDER [ARGUMENT]...]: runs only the backend's own tool.
rebuild() {
    local backend=$1 folder=${2:-build}
    shift $(($# < 2 ? $# : 2))
    case $backend in
    runner) "$CUBUILD" -B "$folder" "$@" ;;
    make) make -j2 --no-print-directory -C "$folder" "$@" ;;
    *) ninja -j2 -C "$folder" "$@" ;;
    esac
}

# build_with BACKEND [FOLDER [OPTION]...]: configures with the options, then builds.
build_with() {
    local backend=$1 folder=${2:-build}
    shift $(($# < 2 ? $# : 2))
    if [[ $backend == runner ]]; then
        rebuild runner "$folder" "$@"
    else
        generate_for "$backend" "$folder" "$@"
        rebuild "$backend" "$folder"
    fi
}

output_dates() {
    find "$1" -type f -not -path '*/.*/*' \( -name '*.o' -o -path '*/bin/*' -o -path '*/lib/*' \
        -o -path '*/gen/*' -o -path '*/device/*' \) -printf '%T@ %p\n' | sort
}

# assert_nothing_to_do BACKEND [FOLDER]
assert_nothing_to_do() {
    local folder=${2:-build} before
    before=$(output_dates "$folder")
    [[ -n $before ]] || fail "nothing was built in $folder"
    rebuild "$1" "$folder"
    assert_equal "$(output_dates "$folder")" "$before"
}

# Waits until a file written now is newer than all that was written before.
next_tick() {
    touch "$BATS_TEST_TMPDIR/before" "$BATS_TEST_TMPDIR/after"
    until [[ $BATS_TEST_TMPDIR/after -nt $BATS_TEST_TMPDIR/before ]]; do
        touch "$BATS_TEST_TMPDIR/after"
    done
}

# edit FILE SED_SCRIPT
edit() {
    next_tick
    sed -i "$2" "$1"
}

# assert_checks_itself PROGRAM: an example is right on a GPU, and says so where there is none.
assert_checks_itself() {
    local text code=0
    text=$("$1" 2>&1) || code=$?
    if has_gpu; then
        assert_equal "$code: ${text/*right*/right}" "0: right"
    else
        assert_equal "$code: ${text#*: }" "77: built, but there is no GPU to run on"
    fi
}

# cmake4 is a CMake 4.x beside the system's, under that name.
need_backend() {
    [[ $1 == runner ]] || need_program "$1"
}
