#!/usr/bin/env bats
# --target and --sysroot, with Debian's compiler for aarch64, qemu-user and NVIDIA's aarch64 runtime.

load helpers

TRIPLE=aarch64-linux-gnu

setup() {
    common_setup
    unset CC CXX CUDAToolkit_ROOT CMAKE_PREFIX_PATH QEMU_LD_PREFIX
    [[ $(uname -m) == x86_64 ]] || skip "needs an x86-64 machine"
    need_program $TRIPLE-g++
    need_program qemu-aarch64
}

# ARM_CUDA is the folder nvidia/cu13 of NVIDIA's aarch64 wheels.
need_arm_cuda() {
    [[ -e ${ARM_CUDA:-}/lib/libcudart_static.a ]] || skip "needs NVIDIA's aarch64 runtime in ARM_CUDA"
    nvcc --version | grep -q 'release 13\.' || skip "needs CUDA 13"
}

toolkit_root() {
    realpath "$(dirname "$(realpath "$(command -v nvcc)")")/.."
}

# assert_for PROCESSOR FILE: as readelf names it.
assert_for() {
    assert_contains "$(readelf -h "$2" | grep Machine | sort -u)" "$1"
}

# refused PART ARGUMENT...
refused() {
    run -2 "$CUBUILD" "${@:2}"
    assert_contains "$output" "$1"
}

# Prints the processor that it was compiled for.
write_hello() {
    write hello.c <<'EOF'
#include <stdio.h>
int main(int count, char **words) {
#ifdef __aarch64__
    printf("aarch64 %s\n", words[count - 1]);
#else
    printf("x86_64 %s\n", words[count - 1]);
#endif
}
EOF
    write cubuild.lua <<'EOF'
local hello = executable { name = "hello", sources = "hello.c" }
test { name = "hello", run = { hello, "there" }, expect = host.processor .. " there" }
test { name = "kernel", run = hello, gpus = 1 }
EOF
}

# A PATH with the compilers and no emulator.
path_without_qemu() {
    mkdir bin
    ln -s /usr/bin/$TRIPLE-* bin
    echo "$PWD/bin"
}

@test "programs and tests run under qemu, and the cache keeps the targets apart" {
    write_hello
    "$CUBUILD" -B here
    run -0 --separate-stderr "$CUBUILD" run --target $TRIPLE hello -- 'a b'
    assert_equal "$output" "aarch64 a b"
    run -0 "$CUBUILD" test
    assert_contains "$output" "1 passed"
    assert_contains "$output" "SKIP kernel: needs a GPU, which qemu cannot reach"
    run -0 --separate-stderr "$CUBUILD" run --emulator 'qemu-aarch64 -cpu cortex-a76' hello -- c
    assert_equal "$output" "aarch64 c"
    run -2 "$CUBUILD" run --under ncu
    assert_contains "$output" "ncu cannot follow a program into an emulator"
    run -0 --separate-stderr "$CUBUILD" run --fresh hello -- d
    assert_equal "$output" "x86_64 d"
}

@test "without an emulator, run says what to install" {
    write_hello
    PATH=$(path_without_qemu) refused "install qemu-aarch64" run --target $TRIPLE
}

@test "clang is told the target, by a flag or by its name" {
    need_program clang++
    write_hello
    "$CUBUILD" -B here --cxx clang++
    "$CUBUILD" --cxx clang++ --target aarch64-unknown-linux-gnu
    assert_for AArch64 build/bin/hello
    ln -s "$(command -v clang)" $TRIPLE-clang
    CC=$PWD/$TRIPLE-clang "$CUBUILD" -B named --target $TRIPLE
    assert_for AArch64 named/bin/hello
    # nvcc would take such a compiler for one of x86-64, where char is signed.
    echo 'executable { name = "k", sources = "k.cu" }' >cubuild.lua
    touch k.cu
    refused "make a link to it named aarch64-unknown-linux-gnu-clang++"
}

@test "a wrong target, sysroot, emulator or compiler is refused" {
    write_hello
    refused "name it without --target" --target hello
    refused "triple of a Linux system" --target aarch64-apple-darwin
    refused "there is no such folder" --sysroot nowhere
    refused "--sysroot needs --target $TRIPLE too" --sysroot . --cxx $TRIPLE-g++
    refused "--emulator needs --target" --emulator qemu-aarch64
    refused "--emulator none: there is no such program" run --target $TRIPLE --emulator none
    refused "there is no powerpc64le-linux-musl-g++ on PATH" --fresh --target powerpc64le-linux-musl
    refused "builds for x86_64-linux-gnu, not for $TRIPLE" --target $TRIPLE --cxx g++
    CC=gcc refused "builds for x86_64-linux-gnu, not for $TRIPLE" --target $TRIPLE
    echo 'python_module { name = "fast", sources = "hello.c" }' >cubuild.lua
    refused "python_module 'fast' cannot be built for $TRIPLE" --target $TRIPLE
}

@test "a cross compiler that only --cxx names still works" {
    write_hello
    "$CUBUILD" --cxx $TRIPLE-g++
    assert_for AArch64 build/bin/hello
}

# Two generators, whose programs share a library with the target's program. One package is only in the sysroot.
write_generators() {
    mkdir -p root/usr/include
    touch root/usr/include/board.h
    echo 'const char *built_for(void) { return PROCESSOR; }' >common.c
    write tool.c <<'EOF'
#include <stdio.h>
const char *built_for(void);
int main(int count, char **words) {
    fprintf(count > 2 ? fopen(words[2], "w") : stdout, "#define %s \"%s\"\n", words[1], built_for());
}
EOF
    write main.c <<'EOF'
#include "first.h"
#include "second.h"
#include <board.h>
#include <stdio.h>
const char *built_for(void);
int main(void) { printf("%s %s %s\n", FIRST, SECOND, built_for()); }
EOF
    write cubuild.lua <<'EOF'
defaults { defines = 'PROCESSOR="' .. host.processor .. '"', host_flags = host.cross and "-mcpu=cortex-a76" or nil }
local board = find { name = "board", header = "board.h" }
local common = library { name = "common", kind = "shared", sources = "common.c" }
local tool = executable { name = "tool", sources = "tool.c", deps = common }
local first = generate { run = { tool, "FIRST", out_dir .. "/first.h" }, outputs = "first.h" }
local later = executable { name = "later", sources = "tool.c", deps = { common, first }, default = false }
local second = generate {
  run = { "sh", "-c", '"$0" SECOND >"$1"', later, out_dir .. "/second.h" },
  tools = later,
  outputs = "second.h",
}
executable { name = "app", sources = "main.c", deps = { common, board, first, second } }
EOF
}

@test "a generator's program is built for this machine, through the runner, Ninja and Make" {
    write_generators
    export CC=$TRIPLE-gcc CFLAGS=-mbranch-protection=standard
    "$CUBUILD" --target $TRIPLE --sysroot root
    run -0 --separate-stderr "$CUBUILD" run app
    assert_equal "$output" "x86_64 x86_64 aarch64"
    assert_for AArch64 build/bin/tool
    assert_for X86-64 build/for-build/bin/tool
    [[ ! -e build/bin/later ]]
    sed -i 's/return PROCESSOR/return "an " PROCESSOR/' common.c
    run -0 --separate-stderr "$CUBUILD" run app
    assert_equal "$output" "an x86_64 an x86_64 an aarch64"
    local tool
    for tool in ninja make; do
        "$CUBUILD" gen $tool -B $tool --target $TRIPLE --sysroot root
        $tool -C $tool
        assert_equal "$(qemu-aarch64 -L /usr/$TRIPLE $tool/bin/app)" "$output"
    done
    CC_FOR_BUILD=nothing refused "there is no such program"
    sed -i '/name = "tool"/s/deps = common/deps = { common, board }/' cubuild.lua
    refused "cannot find board"
    assert_contains "$output" "while building 'tool' for this machine"
}

@test "the second run of the description keeps its state, prints nothing and has the target's architectures" {
    echo 'int main(void) {}' >tool.c
    write cubuild.lua <<'EOF'
print("built for", host.processor, option { name = "round", default = 1 })
generate { when = "configure", run = { "sh", "-c", 'echo >>runs; touch "$0/early.h"', out_dir }, outputs = "early.h" }
config_header { output = "arch.h", values = { ARCH = config.arch[1] } }
generate { run = { executable { name = "tool", sources = "tool.c" } }, outputs = "late.h" }
EOF
    local round
    for round in 1 2 3; do
        CUDAFLAGS=-arch=sm_87 run -0 "$CUBUILD" gen ninja --target $TRIPLE -D round=$round
        assert_equal "$output" "built for"$'\t'aarch64$'\t'$round
    done
    assert_equal "$(wc -l <runs)" 2
    assert_contains "$(cat build/for-build/config/arch_h/arch.h)" sm_87
}

@test "neither run paths nor installed files hold the sysroot" {
    local root="$PWD/the root" lib
    lib=$root/opt/board/lib
    mkdir -p "$lib" "$root/opt/board/include"
    echo 'int board(void);' >"$root/opt/board/include/board.h"
    echo 'int board(void) { return 42; }' | $TRIPLE-gcc -shared -x c - -o "$lib/libboard.so"
    printf '#include <board.h>\nint inner(void) { return board(); }\n' >inner.c
    echo 'int inner(void); int outer(void) { return inner(); }' >outer.c
    echo 'int outer(void); int main(void) { return outer(); }' >main.c
    write cubuild.lua <<'EOF'
project { name = "demo" }
local board = find { name = "board", header = "board.h", lib = "board", root = "the root/opt/board" }
local inner = library { name = "inner", kind = "shared", sources = "inner.c", deps = board, install = true }
local outer = library { name = "outer", kind = "shared", sources = "outer.c", private_deps = inner }
executable { name = "app", sources = "main.c", deps = outer, install = true }
EOF
    run -42 "$CUBUILD" run --target $TRIPLE --sysroot "$root" app
    assert_contains "$(readelf -d build/lib/libinner.so)" "[/opt/board/lib]"
    "$CUBUILD" install --prefix "$PWD/prefix"
    assert_equal "$(grep -rlE 'the.{1,2}root' prefix)" ""
}

@test "the runtime must be the target's, and this machine's GPU is no default" {
    echo 'executable { name = "k", sources = "k.cu" }' >cubuild.lua
    touch k.cu
    [[ ! -e $(toolkit_root)/targets/sbsa-linux ]] || skip "needs a toolkit for x86-64 alone"
    refused "for aarch64 has no libcudart_static.a" --target $TRIPLE
    assert_contains "$output" "the toolkit's default, as the build is for another machine"
    refused "native needs a GPU, and the build is for another machine" --target $TRIPLE --arch native
}

@test "a toolkit's folder for the target, or a sysroot's, gives the runtime" {
    need_arm_cuda
    echo 'executable { name = "app", sources = "main.c", cudart = "shared" }' >cubuild.lua
    printf '#include <cuda_runtime.h>\nint main(void) { int v = 0; cudaGetDeviceCount(&v); return 7; }\n' >main.c
    mkdir -p root/usr/local/cuda-13.9/targets/aarch64-linux
    cp -r "$ARM_CUDA/lib" root/usr/local/cuda-13.9/targets/aarch64-linux
    ln -s targets/aarch64-linux/lib root/usr/local/cuda-13.9/lib64
    ln -s "$(toolkit_root)" root/usr/local/cuda
    run -7 "$CUBUILD" run --target $TRIPLE --sysroot root
    assert_contains "$(readelf -d build/bin/app)" "[/usr/local/cuda-13.9/targets/aarch64-linux/lib]"

    local real
    real=$(toolkit_root)
    [[ -e $real/targets/x86_64-linux/include ]] || skip "needs a toolkit with target folders"
    mkdir -p kit/bin kit/targets/sbsa-linux
    cp "$real"/bin/nvcc{,.profile} kit/bin
    ln -s "$real/targets/x86_64-linux/include" "$ARM_CUDA/lib" kit/targets/sbsa-linux
    run -7 "$CUBUILD" run --fresh --target $TRIPLE --toolkit kit
    assert_contains "$(readelf -d build/bin/app)" "[$(realpath "$ARM_CUDA/lib")]"
}

# No wheel has the driver's stub, so this makes one with the names of the toolkit's.
make_driver_stub() {
    local own
    own=$(toolkit_root)/lib64/stubs/libcuda.so
    [[ -e $own ]] || return
    mkdir -p driver/lib/stubs
    nm -D --defined-only "$own" | sed -n 's/.* T \(cu.*\)/void \1(void) {}/p' |
        $TRIPLE-gcc -shared -Wl,-soname,libcuda.so.1 -x c - -o driver/lib/stubs/libcuda.so
    export CMAKE_PREFIX_PATH=$PWD/driver
}

@test "the examples cross-compile, and their host code runs under qemu" {
    need_arm_cuda
    export CUDAToolkit_ROOT=$ARM_CUDA
    local name names=(dynamic_parallelism)
    [[ -z ${ALL_EXAMPLES:-} ]] || names+=(arch_branches generated_kernels installed_library vector_add wgmma_fallback)
    [[ -z ${ALL_EXAMPLES:-} || ! -e $ARM_CUDA/lib/libcublas.so.13 ]] || names+=(cublas_thrust)
    [[ -z ${ALL_EXAMPLES:-} ]] || ! make_driver_stub || names+=(driver_api)
    for name in "${names[@]}"; do
        mkdir "$BATS_TEST_TMPDIR/$name"
        cd "$BATS_TEST_TMPDIR/$name"
        copy_example "$name"
        "$CUBUILD" --target $TRIPLE --arch sm_80
        assert_for AArch64 "build/bin/$name"
        assert_contains "$("$CUBUILD" inspect "build/bin/$name")" "natively, from sm_80"
    done
    cd "$BATS_TEST_TMPDIR/dynamic_parallelism"
    run -77 "$CUBUILD" run
    assert_contains "$output" "no GPU"
}

@test "doctor builds a program for the target, and runs it under the emulator" {
    need_arm_cuda
    CUDAToolkit_ROOT=$ARM_CUDA run -0 "$CUBUILD" doctor --target $TRIPLE
    assert_contains "$output" "ok    target         $TRIPLE"
    assert_contains "$output" "qemu-aarch64 -L /usr/$TRIPLE runs the test program"
    assert_contains "$output" "ok    stages"
}
