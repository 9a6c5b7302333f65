# Small Python extensions, and interpreters to build them for. Load it after helpers.
# shellcheck shell=bash

need_python_headers() {
    need_program python3
    python3 -c 'import os, sysconfig; exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
        skip "needs Python's headers"
}

# new_venv FOLDER: sets SITE to its folder of packages.
new_venv() {
    python3 -m venv --without-pip "$1"
    SITE=$("$1/bin/python" -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
}

# unpack_wheel NAME: puts that wheel of TEST_WHEELS into SITE.
unpack_wheel() {
    python3 -m zipfile -e "$TEST_WHEELS/$1"-*.whl "$SITE"
}

# c_module NAME EXPRESSION: prints the source of a module whose answer() returns that integer.
c_module() {
    cat <<SOURCE
#include <Python.h>
static PyObject *answer(PyObject *self, PyObject *none) { return PyLong_FromLong($2); }
static PyMethodDef methods[] = {{"answer", answer, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
static struct PyModuleDef module = {PyModuleDef_HEAD_INIT, "$1", NULL, 0, methods};
PyMODINIT_FUNC PyInit_$1(void) { return PyModuleDef_Init(&module); }
SOURCE
}

# answer_of PYTHON MODULE
answer_of() {
    (cd / && "$1" -B -c "import $2; print($2.answer())")
}

run_path_of() {
    readelf -d "$1" | sed -nE 's/.*\((RUNPATH|RPATH)\).*\[(.*)\]$/\2/p'
}

# fake_torch VERSION CUDA STANDARD: puts the files that cubuild reads of PyTorch into SITE.
fake_torch() {
    local name
    printf '%s\n' "__version__ = '$1+local'" "cuda: Optional[str] = $2" "hip = None" | write "$SITE/torch/version.py"
    write "$SITE/torch/utils/cpp_extension.py" <<SOURCE
COMMON_NVCC_FLAGS = [
    '-D__CUDA_NO_HALF_OPERATORS__',  # it's the first
    '--expt-relaxed-constexpr'
]
cflags = ['-fPIC', '-std=$3']
SOURCE
    write "$SITE/torch/__init__.py" <<<'raise ImportError("imported")'
    mkdir -p "$SITE/torch/lib"
    for name in c10 c10_cuda torch torch_cpu torch_cuda torch_python; do
        gcc -shared -Wl,-soname,"lib$name.so" -o "$SITE/torch/lib/lib$name.so" -lc
    done
}
