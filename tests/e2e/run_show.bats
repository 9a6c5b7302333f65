#!/usr/bin/env bats
# cubuild run and cubuild show.

load helpers

host_project() {
    write project/main.c <<'END'
#include <stdio.h>
#include <unistd.h>
int main(int argc, char **argv) {
    char folder[4096];
    for (int i = 1; i < argc; i++) printf("[%s]", argv[i]);
    printf(" %c in %s\n", getchar(), getcwd(folder, sizeof folder));
    return 7;
}
END
    write project/cubuild.lua <<'END'
executable { name = "app", sources = "main.c", install = true }
library { name = "lib", kind = "shared", sources = "main.c" }
END
}

cuda_project() {
    write src/k.cu <<'END'
extern "C" __global__ void kernel(int *p) {
#ifdef __CUDA_ARCH__
    *p = VALUE + __CUDA_ARCH__;
#endif
}
int main() { return 0; }
END
    write cubuild.lua <<'END'
defaults { arch = "sm_80", std = "c++14", defines = { VALUE = 10000 } }
executable { name = "app", sources = "src/k.cu" }
END
}

@test "run builds, and gives the program its arguments, streams, folder and status" {
    host_project
    run -7 --separate-stderr "$CUBUILD" run -C project app -- -v 'a b' "\$HOME" '' <<<x
    assert_equal "$output" "[-v][a b][\$HOME][] x in $(pwd -P)"
    # shellcheck disable=SC2154
    assert_contains "$stderr" "LINK bin/app"
    run -7 "$CUBUILD" run -C project <<<x
}

@test "run refuses what is no program, and runs nothing after a failed build" {
    host_project
    cd project
    run -2 "$CUBUILD" run lib
    assert_contains "$output" "'lib' is not an executable; the executables are: app"
    run -2 "$CUBUILD" run ap
    assert_contains "$output" "there is no target 'ap'"
    run -2 "$CUBUILD" run app --under valgrind
    assert_contains "$output" "--under takes ncu, nsys, cuda-gdb or compute-sanitizer"
    run -2 "$CUBUILD" run app --under /nowhere/ncu
    assert_contains "$output" "it is part of Nsight Compute"
    "$CUBUILD"
    echo broken >>main.c
    run -1 "$CUBUILD" run app -- ran </dev/null
    assert_lacks "$output" "[ran]"
}

# plan PROFILE TOOL: what a dry run says. It starts no tool, so any program can bear the name.
plan() {
    mkdir -p tools
    ln -sf "$(type -P false)" "tools/${2%% *}"
    "$CUBUILD" run -n app --profile "$1" --under "tools/$2" -- 'a b' 2>&1
}

@test "each tool gets its command line, and advice only where a flag is missing" {
    cuda_project
    local app
    app="$(pwd -P)/build/bin/app 'a b'"
    run -0 plan release "ncu -o 'my report'"
    assert_contains "$output" "tools/ncu -o 'my report' $app"
    assert_contains "$output" "src/k.cu has no line information (-lineinfo)"
    assert_contains "$(plan device-debug ncu)" "unoptimised device code (-G)"
    run -0 plan release nsys
    assert_contains "$output" "tools/nsys profile $app"
    assert_contains "$output" "use --profile profile"
    run -0 plan debug cuda-gdb
    assert_contains "$output" "tools/cuda-gdb --args $app"
    assert_contains "$output" "use --profile device-debug"
    run -0 plan release compute-sanitizer
    assert_contains "$output" "--error-exitcode=1"
    assert_contains "$output" "use --profile debug"
    assert_lacks "$(plan debug 'compute-sanitizer --error-exitcode 9')" "=1"
    for pair in profile:ncu profile:nsys device-debug:cuda-gdb debug:compute-sanitizer; do
        assert_lacks "$(plan "${pair%:*}" "${pair#*:}")" "use --profile"
    done
}

@test "compute-sanitizer passes a sound program" {
    need_gpu
    need_program compute-sanitizer
    copy_example vector_add
    run -0 "$CUBUILD" run --arch native --profile debug --under compute-sanitizer
    assert_contains "$output" "ERROR SUMMARY: 0 errors"
}

@test "show ptx works where the build keeps only SASS, and compiles no device code again" {
    cuda_project
    "$CUBUILD" --arch sm_80,sm_90a
    run -0 --separate-stderr env -C src "$CUBUILD" show -C .. ptx k.cu
    assert_equal "${lines[0]}" "// compute_80"
    assert_contains "$output" 10800
    assert_contains "$output" ".target sm_90a"
    assert_contains "$("$CUBUILD" cache stats --json)" '"rung4": 1'
    run -0 "$CUBUILD" show ptx src/k.cu --gpu sm_90
    assert_contains "$output" 10900
    assert_lacks "$output" 10800
    run -0 "$CUBUILD" show ptx src/k.cu --arch sm_80
    assert_contains "$output" 10800
    assert_lacks "$output" 10900
    assert_contains "$("$CUBUILD")" "nothing to do"
}

@test "show sass prints the object's code, for the target that is named" {
    need_cuobjdump
    PATH=$(dirname "$(command -v "$CUOBJDUMP")"):$PATH
    cuda_project
    echo 'device_code { name = "alone", sources = "src/k.cu", format = "cubin", arch = "sm_90" }' >>cubuild.lua
    run -2 "$CUBUILD" show sass src/k.cu
    assert_contains "$output" "compiled more than once; name one of these after it: app, alone"
    run -0 "$CUBUILD" show sass src/k.cu app
    assert_contains "$output" "Function : kernel"
    assert_contains "$output" "$(printf '0x%x' 10800)"
    run -2 "$CUBUILD" show sass src/k.cu app --gpu sm_90
    assert_contains "$output" "has no SASS for that GPU: it is compiled to sm_80"
    assert_contains "$("$CUBUILD" show ptx src/k.cu alone)" 10900
}

@test "show finds a source in a unity batch, and refuses one that is not compiled" {
    cuda_project
    echo '__global__ void second() {}' >src/second.cu
    sed -i 's|"src/k.cu"|"src/*.cu", unity = 2|' cubuild.lua
    assert_contains "$("$CUBUILD" show ptx src/second.cu)" ".entry _Z6secondv"
    run -2 "$CUBUILD" show ptx src/absent.cu
    assert_contains "$output" "does not compile src/absent.cu as CUDA"
    run -2 "$CUBUILD" show ir src/k.cu
    assert_contains "$output" "show takes ptx or sass"
}
