#!/usr/bin/env bats
# Equal headers in a new folder.

load helpers
load spy

setup() {
    common_setup
    write k.cu <<<$'#include <lib/lib.h>\n__global__ void kernel(int *out) { *out = VALUE; }\nconst char *where() { return name(); }'
    write a.cpp <<<$'#include <lib/lib.h>\nconst char *where() { return name(); }'
}

# install_headers FOLDER NAME: NAME is what the header's function returns.
install_headers() {
    printf '#define VALUE 1\ninline const char *name() { return %s; }\n' "$2" | write "$1/include/lib/lib.h"
}

# compile_both ARGS...
compile_both() {
    "$CUBUILD" nvcc -std=c++14 "${ONE[@]}" -MD -c k.cu "$@"
    "$CUBUILD" g++ -MD -c a.cpp "$@"
}

@test "equal headers in a new folder hit, unless the output holds their path" {
    for env in one two; do
        install_headers "$env" '"lib"'
        compile_both -I"$PWD/$env/include"
    done
    assert_equal "$(statistic misses) $(statistic rung2)" "2 2"
    assert_contains "$(cat k.d)" "$PWD/two/include/lib/lib.h"
    for name in __FILE__ '__builtin_FILE()'; do
        for env in one two; do
            install_headers "$env" "$name"
            compile_both -I"$PWD/$env/include"
            grep -qF "$env/include/lib/lib.h" k.o
            grep -qF "$env/include/lib/lib.h" a.o
        done
    done
}

@test "a new folder that shadows a header of the host compile alone is a miss" {
    install_headers one '"lib"'
    install_headers two '"lib"'
    printf '#include_next <crt/host_runtime.h>\nint shadowed;\n' | write two/include/crt/host_runtime.h
    for env in one two one; do
        like_nvcc "${ONE[@]}" -I"$env/include" -c k.cu
    done
    for env in one two; do
        printf '#ifndef FIRST\n#define FIRST\nint %s;\n#endif\n#include_next <crt/host_runtime.h>\n' "$env" |
            write "shim-$env/crt/host_runtime.h"
    done
    like_nvcc "${ONE[@]}" -Ione/include -Ishim-one -Ishim-two -c k.cu
    like_nvcc "${ONE[@]}" -Ione/include -Ishim-two -Ishim-one -c k.cu
}

@test "a host compiler that closes descriptors gets the folders' own names" {
    local env=$PWD/pip-build-env-aaaaaaaa source=$PWD/pip-req-build-aaaaaaaa
    install_headers "$env" '"wanted"'
    install_headers later '"later"'
    write "$source/a.cpp" <a.cpp
    printf '#!/bin/bash\nexec g++ "$@" 240<&- 241<&-\n' >closing
    chmod +x closing
    "$CUBUILD" nvcc -ccbin "$PWD/closing" -I"$env/include" -Ilater/include -c a.cpp
    grep -q wanted a.o
    "$CUBUILD" nvcc -ccbin "$PWD/closing" -Ilater/include -c "$source/a.cpp"
    grep -q later a.o
}

@test "pip's random folder gets a fixed name in the output, and its own in depfiles and messages" {
    export CUBUILD_VERIFY=1
    for env in "$PWD"/pip-build-env-{k3_x9a0b,77abcdef}; do
        install_headers "$env" __FILE__
        echo '#warning old' >>"$env/include/lib/lib.h"
        run -0 compile_both -g -I"$env/include"
        assert_contains "$output" "$env/include/lib/lib.h:3"
        assert_lacks "$output" /proc/
        for stem in k a; do
            assert_contains "$(cat $stem.d)" "$env/include/lib/lib.h"
            grep -qF /pip-build-env/include/lib/lib.h $stem.o
        done
        rm -r "$env"
    done
    assert_equal "$(statistic misses) $(statistic rung1) $(statistic verified)" "2 2 2"
    install_headers pip-build-env-00000000 '"new"'
    compile_both -g -I"$PWD/pip-build-env-00000000/include"
    assert_equal "$(statistic rung1)" 2
}

@test "a source that pip has unpacked hits, and so does a toolkit in its environment" {
    local toolkit
    toolkit=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
    export CUBUILD_RESUME=always
    for random in aaaaaaaa bbbbbbbb; do
        local source=$PWD/pip-req-build-$random env=$PWD/pip-build-env-$random
        install_headers "$source" __FILE__
        mkdir "$env"
        cp k.cu a.cpp "$source"
        ln -s "$toolkit" "$env/cuda"
        (
            cd "$source"
            "$CUBUILD" "$env/cuda/bin/nvcc" -std=c++14 -g "${ONE[@]}" -I"$source/include" -c "$source/k.cu" -o "$source/k.o"
            "$CUBUILD" g++ -g -I"$source/include" -c "$source/a.cpp" -o "$source/a.o"
            run -1 grep -lF "$random" k.o a.o
        )
    done
    assert_equal "$(statistic misses) $(statistic rung1)" "2 2"
}

@test "CUBUILD_FIXED_DIRS does the same for a virtual environment" {
    for env in "$PWD"/{one,two}; do
        install_headers "$env" __FILE__
        CUBUILD_FIXED_DIRS=$env/ compile_both -g -isystem "$env/include"
    done
    assert_equal "$(statistic misses) $(statistic rung1)" "2 2"
    grep -qF /fixed-dir-1/include/lib/lib.h a.o
    CUBUILD_FIXED_DIRS=relative run -2 "$CUBUILD" g++ -c a.cpp
    assert_contains "$output" "CUBUILD_FIXED_DIRS is 'relative'"
}

@test "the runner gives fixed names too, and its journal, messages and database have the real ones" {
    local env one=$BATS_TEST_TMPDIR/pip-build-env-k3_x9a0b two=$BATS_TEST_TMPDIR/pip-build-env-77abcdef
    write cubuild.lua <<<'library { name = "x", sources = { "k.cu", "a.cpp" }, arch = "sm_80",
        includes = os.getenv("LIB") .. "/first", system_includes = os.getenv("LIB") .. "/include" }'
    for env in "$one" "$two"; do
        install_headers "$env" __FILE__
        mkdir -p "$env/first/lib"
        LIB=$env "$CUBUILD"
        grep -qF /pip-build-env/include/lib/lib.h build/obj/x/k.cu.o
        grep -qF /pip-build-env/include/lib/lib.h build/obj/x/a.cpp.o
        grep -qF "$env/include" build/compile_commands.json
    done
    assert_equal "$(statistic misses) $(statistic rung1)" "2 2"
    export LIB=$two
    run -1 grep -raF /proc/self/fd build/.cubuild build/compile_commands.json --include='*.d' --include=journal --include=record
    assert_equal "$("$CUBUILD")" "cubuild: nothing to do"

    install_headers "$two" '"edited"'
    "$CUBUILD"
    assert_equal "$(grep -lF edited build/obj/x/*.o | wc -l)" 2
    echo '#error shadowed' >"$two/first/lib/lib.h"
    run -1 "$CUBUILD" -k
    assert_equal "$(grep -cF "$two/first/lib/lib.h:1:2: error" <<<"$output")" 2
    assert_lacks "$output" /proc/self/fd
}

@test "the runner follows a change of CUBUILD_FIXED_DIRS, and spares the project's own folder" {
    local env=$PWD/venv
    install_headers "$env" __FILE__
    write cubuild.lua <<<'library { name = "x", sources = "a.cpp", includes = "venv/include" }'
    CUBUILD_FIXED_DIRS=$env "$CUBUILD"
    grep -qF /fixed-dir-1/include/lib/lib.h build/obj/x/a.cpp.o
    CUBUILD_FIXED_DIRS=$PWD "$CUBUILD"
    strings build/obj/x/a.cpp.o | grep -Fx venv/include/lib/lib.h
}
