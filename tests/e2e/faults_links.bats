#!/usr/bin/env bats
# Faults that CUDA builds are known for, in links, through the runner and through emitted files.

load helpers
load backends
load configure

setup() {
    common_setup
    share_cache
    write k.cu <<<'__global__ void kernel() {} void launch() { kernel<<<1, 1>>>(); }'
    write main.cpp <<<'void launch(); int main() { launch(); }'
}

# archive FOLDER CODE: libk.a, as another build system makes it.
archive() {
    mkdir -p "$1"
    "$CUBUILD" nvcc -std=c++14 -dc k.cu -gencode "arch=compute_${2#*_},code=$2" -o "$1/k.o"
    ar qcs "$1/libk.a" "$1/k.o"
}

@test "a prebuilt rdc archive that lacks one of the program's architectures is named" {
    archive sass sm_80
    archive ptx compute_80
    describe <<<'executable { name = "app", sources = "main.cpp", libs = "k", lib_dirs = option { name = "from", default = "sass" } }'
    refused "cubuild.lua:1: 'k.o' in 'sass/libk.a'" "for sm_80, and lacks sm_90, which 'app'" -- --arch sm_80,sm_90
    refused 'lacks sm_75' -- --arch sm_75 -D from=ptx
    plan --arch sm_86+ptx
    assert_contains "$output" "'k.o' in 'sass/libk.a' has no PTX"

    # What is accepted is linked in.
    for item in sass:sm_86 ptx:sm_90; do
        "$CUBUILD" -D "from=${item%:*}" --arch "${item#*:}"
        assert_contains "$("$CUBUILD" inspect --kernels build/obj/app/app.dlink.o)" kernel\(
    done

    # With no list, the program takes the archive's. A new archive is checked again.
    "$CUBUILD" --fresh
    assert_images build/obj/app/app.dlink.o sm_80
    "$CUBUILD" --arch sm_90 -D from=ptx
    cp sass/libk.a ptx
    refused 'lacks sm_90'
}

@test "a prebuilt archive of LTO code is linked with LTO" {
    [[ -z ${LTO_TOOLKIT:-} ]] || export PATH=$LTO_TOOLKIT/bin:$PATH CUDACXX=$LTO_TOOLKIT/bin/nvcc
    archive ir lto_80
    describe <<<'executable { name = "app", sources = "main.cpp", libs = "k", lib_dirs = "ir", arch = "sm_80" }'
    run "$CUBUILD"
    [[ $output != *libnvvm.so* ]] || skip "the toolkit lacks libnvvm; set LTO_TOOLKIT"
    assert_contains "$("$CUBUILD" inspect --kernels build/bin/app)" kernel\(
}

@test "an rdc archive and its device link are position-independent inside a shared library" {
    describe empty.c <<'END'
defaults { arch = "sm_80", std = "c++14", host_flags = "-fno-pie" }
local core = library { name = "core", sources = "k.cu", rdc = true }
local dep = library { name = "dep", kind = "interface", public = { link_flags = { "-pthread", "-Wl,-rpath,$ORIGIN/x" } } }
library { name = "wrap", kind = "shared", sources = "empty.c", deps = { core, dep }, link_flags = "-Wl,-z,text" }
END
    for backend in runner ninja make; do
        build_with $backend $backend
        # shellcheck disable=SC2016 # for the loader
        assert_contains "$(readelf -d $backend/lib/libwrap.so)" '[$ORIGIN/x]'
        assert_lacks "$(readelf -rW $backend/obj/wrap/wrap.dlink.o $backend/lib/libcore.a)" R_X86_64_32
    done
}

@test "Thrust's types from two architecture lists get the hint" {
    local body='#include <thrust/detail/config.h>
THRUST_NAMESPACE_BEGIN struct tag {}; THRUST_NAMESPACE_END
void use(thrust::tag)'
    write a.cu <<<"$body {}"
    write b.cu <<<"$body; int main() { use({}); }"
    describe <<<'executable { name = "app", sources = { { "a.cu", arch = "sm_80" }, { "b.cu", arch = "sm_90" } } }'
    run "$CUBUILD"
    [[ $output != *'config.h: No such file'* ]] || skip "the toolkit lacks Thrust"
    ((status != 0)) || skip "this Thrust does not name its architectures"
    assert_contains "$output" "hint: Thrust and CUB put the list of architectures"
}
