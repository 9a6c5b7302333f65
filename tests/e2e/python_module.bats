#!/usr/bin/env bats
# python_module and the dependencies of `python`, without pip.

load helpers
load backends
load configure
load python
load wheel

setup() {
    common_setup
    unset VIRTUAL_ENV TORCH_CUDA_ARCH_LIST PYTHONPATH
    need_python_headers
    VENV=$BATS_TEST_TMPDIR/venv
    new_venv "$VENV"
    export VIRTUAL_ENV=$VENV
}

built_answer() {
    PYTHONPATH=$PWD/${2:-build}/python answer_of "$VENV/bin/python" "$1"
}

toolkit_version() {
    nvcc --version | sed -n 's/.*release \([0-9.]*\),.*/\1/p'
}

@test "a module with relocatable code and a shared library imports after the runner, Ninja and Make" {
    write cubuild.lua <<'EOF'
local base = library { name = "base", kind = "shared", soname = 1, sources = "base.c" }
python_module { name = "pkg.sub._C", sources = { "module.c", "*.cu" }, rdc = true, deps = base }
EOF
    echo 'int base(void) { return 40; }' >base.c
    echo '__device__ int twice(int x) { return 2 * x; }' >twice.cu
    printf '%s\n' '__device__ int twice(int); __global__ void k(int *p) { *p = twice(*p); }' \
        'extern "C" int two() { return 2; }' >kernel.cu
    { echo 'int base(void), two(void);' && c_module _C 'base() + two()'; } >module.c
    for backend in runner ninja make; do
        build_with $backend $backend --arch sm_80
        assert_equal "$(built_answer pkg.sub._C $backend)" 42
        assert_nothing_to_do $backend $backend
    done
    assert_equal "$(run_path_of runner/python/pkg/sub/_C.cpython-*.so)" "\$ORIGIN/../../../lib"
    assert_contains "$("$CUBUILD" inspect runner/python/pkg/sub/_C.*.so)" sm_80
    run -2 "$CUBUILD" gen cmake --arch sm_80
    assert_contains "$output" "python_module 'pkg.sub._C'"
}

@test "the interpreter is asked once, and again when its packages change" {
    script spy <<<"echo asked >>'$BATS_TEST_TMPDIR/log'; exec '$VENV/bin/python' \"\$@\""
    describe <<<'python_module { name = "m", sources = "m.c", abi3 = "3.8" }'
    c_module m Py_LIMITED_API >m.c
    "$CUBUILD" --python ./spy
    assert_equal "$(built_answer m)" $((0x03080000))
    [[ -e build/python/m.abi3.so ]]
    run -0 "$CUBUILD"
    assert_equal "$output: $(wc -l <"$BATS_TEST_TMPDIR/log")" "cubuild: nothing to do: 1"
    next_tick
    mkdir "$SITE/new_package"
    "$CUBUILD"
    assert_equal "$(wc -l <"$BATS_TEST_TMPDIR/log")" 2
}

@test "nanobind's library is compiled into the module" {
    need_test_wheels
    unpack_wheel nanobind
    local abi3=false
    python3 -c 'import sys; exit(sys.version_info < (3, 12))' && abi3='"3.12"'
    describe <<<"python_module { name = 'm', sources = 'm.cpp', deps = python.nanobind, abi3 = $abi3 }"
    printf '%s\n' '#include <nanobind/nanobind.h>' 'NB_MODULE(m, m) { m.def("answer", [] { return 7; }); }' >m.cpp
    CXXFLAGS=-g0 "$CUBUILD" --profile debug
    assert_equal "$(built_answer m)" 7
}

@test "mistakes are refused with their cause" {
    refuses() {
        describe m.cpp <<<"python_module { sources = 'm.cpp', $1 }"
        refused "${@:2}"
    }
    refuses "name = 'fast-ops._C'" "cubuild.lua:1: Python cannot import a module named 'fast-ops._C'"
    refuses "name = 'm', abi3 = 3.10" 'a version of Python in quotes'
    refuses "name = 'm', abi3 = '3.99'" 'is older than that'
    refuses "name = 'm', install = '../up'" "'install' takes a relative name"
    refuses "name = 'm', deps = python.torch" "($VENV/bin/python) has no package torch" build-system.requires
    refuses "name = 'm', deps = python.pybind" "did you mean 'pybind11'"
    refuses "name = 'm'" '--python /nowhere: there is no such program' -- --python /nowhere
    refuses "name = 'm'" 'cannot answer as Python 3 does' -- --python true
    write "$SITE/pybind11/__init__.py" </dev/null
    write "$SITE/nanobind/__init__.py" </dev/null
    refuses "name = 'm', abi3 = '3.8', deps = python.pybind11" 'pybind11 cannot use the stable ABI'
    refuses "name = 'm', abi3 = '3.8', deps = python.nanobind" 'nanobind needs "3.12" or later'
    describe m.cpp <<'EOF'
local part = library { name = "part", sources = "m.cpp", private_deps = python.pybind11 }
python_module { name = "m", sources = "m.cpp", deps = part, abi3 = "3.8" }
EOF
    refused 'pybind11 cannot use the stable ABI'
}

@test "PyTorch's flags, standard and libraries come from its files, and its variable chooses architectures" {
    fake_torch 2.10.0 "'$(toolkit_version)'" c++20
    describe m.cu k.cu other.cu stable.cpp <<'EOF'
defaults { std = "c++17" }
local kernels = library { name = "kernels", sources = "k.cu" }
python_module { name = "ops._C", sources = "m.cu", deps = { python.torch, kernels }, arch = "sm_75" }
python_module { name = "stable", sources = "stable.cpp", deps = python.torch, abi3 = "3.9" }
library { name = "other", sources = "other.cu" }
assert(python.torch.version == version "2.10" and python.version.major == 3)
EOF
    TORCH_CUDA_ARCH_LIST='8.6+PTX' CUDAARCHS=80-real plan
    for part in code=sm_86 code=compute_86 -std=c++20 -D__CUDA_NO_HALF_OPERATORS__ --expt-relaxed-constexpr \
        -DTORCH_EXTENSION_NAME=_C -D_GLIBCXX_USE_CXX11_ABI=1 "$SITE/torch/include "; do
        assert_contains "$(command_for obj/ops._C/m.cu.o)" "$part"
    done
    assert_contains "$(command_for obj/kernels/k.cu.o)" 'code=compute_86 -O3 -std=c++17'
    assert_contains "$(command_for obj/other/other.cu.o)" code=sm_80
    for part in libtorch_python.so libc10_cuda.so libcudart.so; do
        assert_contains "$(command_for 'python/ops/_C.*so')" $part
    done
    assert_lacks "$(command_for python/stable.abi3.so)" libtorch_python
    assert_lacks "$output" 'was built with CUDA'
    TORCH_CUDA_ARCH_LIST=8.6 plan --arch sm_90
    assert_lacks "$output" sm_86
    TORCH_CUDA_ARCH_LIST=8.six refused "TORCH_CUDA_ARCH_LIST: '8.six' is no architecture" -- --fresh
}

@test "an older PyTorch is asked for its C++ ABI, and one for another CUDA is refused" {
    fake_torch 2.5.1 "'$(toolkit_version | cut -d. -f1).99'" c++17
    write "$SITE/torch/__init__.py" <<'EOF'
compiled_with_cxx11_abi = lambda: False
class _C: _PYBIND11_STDLIB = "_libstdcpp"
EOF
    describe m.cu <<<'python_module { name = "m", sources = "m.cu", deps = python.torch, arch = "sm_80" }'
    plan
    assert_contains "$output" 'the major versions agree'
    assert_contains "$(command_for obj/m/m.cu.o)" -D_GLIBCXX_USE_CXX11_ABI=0
    assert_contains "$(command_for obj/m/m.cu.o)" _libstdcpp
    fake_torch 2.10.0 "'11.8'" c++17
    refused 'PyTorch 2.10.0' "was built with CUDA 11.8, and the toolkit is CUDA $(toolkit_version)" --toolkit
    fake_torch 2.10.0 None c++17
    refused "'m' uses CUDA, but PyTorch 2.10.0" 'built without it'
}

@test "install takes a folder, and run paths and packages follow it" {
    write cubuild.lua <<'EOF'
project { name = "demo" }
local base = library { name = "base", kind = "shared", soname = 1, sources = "base.c", install = "lib/demo" }
executable { name = "tool", sources = "tool.c", deps = base, install = "libexec/demo/" }
python_module { name = "pkg._C", sources = "module.c", deps = base, install = true }
EOF
    echo 'int base(void) { return 40; }' >base.c
    echo 'int base(void); int main(void) { return base(); }' >tool.c
    { echo 'int base(void);' && c_module _C 'base()'; } >module.c
    "$CUBUILD" install --prefix "$VENV"
    rm -r build
    assert_equal "$(answer_of "$VENV/bin/python" pkg._C)" 40
    run -40 "$VENV/libexec/demo/tool"
    local flags
    read -ra flags < <(PKG_CONFIG_PATH=$VENV/lib/pkgconfig pkg-config --libs base)
    gcc tool.c "${flags[@]}"
    grep -F '/lib/demo/libbase.so.1' "$VENV/lib/cmake/demo/demoConfig.cmake"

    sed -i /python_module/d cubuild.lua
    build_with cmake
    cmake --install build --prefix from_cmake
    rm -r build
    run -40 from_cmake/libexec/demo/tool
}

@test "a toolkit in Python's environment comes first in a Python project, and last in any other" {
    mkdir -p "$SITE/nvidia/cu13/bin"
    script "$SITE/nvidia/cu13/bin/nvcc" <<<"exec '$(command -v nvcc)' \"\$@\""
    unset CUDACXX CUDA_HOME CUDA_PATH CUDAToolkit_ROOT
    local system
    system=$(found_nvcc)
    assert_lacks "$system" "$SITE"
    assert_contains "$("$CUBUILD" arch --json --python "$VENV" sm_80)" "$SITE/nvidia/cu13/bin/nvcc"
    echo 'build-backend = "cubuild.backend"' >pyproject.toml
    assert_equal "$(found_nvcc)" "$SITE/nvidia/cu13/bin/nvcc"
    assert_equal "$(CUDACXX=$system found_nvcc)" "$system"
}

@test "init describes an extension, and changes no file" {
    write setup.py <<<'setup(ext_modules=[Extension(name="ops.native", sources=[])], name="fast-ops", version="2.1")'
    write src/ops/__init__.py </dev/null
    c_module native 5 | write csrc/bind.c
    write csrc/bench.c <<<'int main(void) { return 0; }'
    write build/temp/stale.c <<<'#error stale'
    run -0 "$CUBUILD" init
    assert_contains "$output" 'Wrote cubuild.lua and pyproject.toml'
    assert_contains "$(<pyproject.toml)" $'name = "fast-ops"\nversion = "2.1"'
    assert_contains "$(<pyproject.toml)" 'packages = ["src/ops"]'
    assert_contains "$(<pyproject.toml)" 'reinstall-package = ["fast-ops"]'
    "$CUBUILD"
    assert_equal "$(built_answer ops.native)" 5

    rm cubuild.lua setup.py
    printf '[project]\nname = "ops"\n' >pyproject.toml
    printf '#include <torch/extension.h>\nPYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {}\n' >csrc/second.cpp
    run -0 "$CUBUILD" init
    assert_contains "$output" $'requires = ["cubuild", "torch"]\nbuild-backend = "cubuild.backend"'
    assert_equal "$(<pyproject.toml)" $'[project]\nname = "ops"'
    assert_contains "$(<cubuild.lua)" $'name = "ops._C",\n  sources = "csrc/second.cpp",\n  deps = python.torch'
}
