#!/usr/bin/env bats
# cubuild.backend, through pip, uv and build, and through its hooks alone.

load helpers
load backends
load python
load wheel

setup_file() {
    need_python_headers
    need_test_wheels
    export WHEELS=$BATS_FILE_TMPDIR/wheels TOOLS=$BATS_FILE_TMPDIR/tools
    build_cubuild_wheel "$WHEELS"
    new_venv "$TOOLS"
    python3 -m pip --python "$TOOLS/bin/python" install -q --no-compile uv build "$WHEELS"/*.whl
}

setup() {
    common_setup
    unset VIRTUAL_ENV PYTHONPATH SOURCE_DATE_EPOCH MAX_JOBS
    export PIP_FIND_LINKS="$TEST_WHEELS $WHEELS" PIP_NO_CACHE_DIR=1 UV_CACHE_DIR=$BATS_TEST_TMPDIR/uv
    OUT=$BATS_TEST_TMPDIR/out VENV=$BATS_TEST_TMPDIR/venv
    mkdir "$OUT"
    write pyproject.toml <<'EOF'
[build-system]
requires = ["cubuild"]
build-backend = "cubuild.backend"

[project]
name = "Fast-Ops"
version = "1.0"
EOF
    write cubuild.lua <<'EOF'
local answer = option { name = "answer", default = 1 }
python_module { name = "fast_ops._C", sources = "module.c", defines = { ANSWER = answer } }
EOF
    c_module _C ANSWER >module.c
    write src/fast_ops/__init__.py <<<'from ._C import answer'
}

# hook NAME [KEY=VALUE]...: calls a hook that writes into OUT.
hook() {
    "$TOOLS/bin/python" -c 'import sys, cubuild.backend as backend
settings = dict(word.split("=", 1) for word in sys.argv[3:])
getattr(backend, sys.argv[1])(sys.argv[2], settings)' "$1" "$OUT" "${@:2}"
}

uv_install() {
    "$TOOLS/bin/uv" pip install --no-config --offline --no-index -f "$TEST_WHEELS" -f "$WHEELS" \
        --python "$VENV/bin/python" "$@"
}

names_in() {
    python3 -c 'import sys, zipfile; print(*zipfile.ZipFile(sys.argv[1]).namelist())' "$1"
}

@test "a second isolated build compiles nothing, and gives the same wheel" {
    sed -i 's/"cubuild"]/"cubuild", "pybind11"]/' pyproject.toml
    write cubuild.lua <<<'python_module { name = "fast_ops._C", sources = { "*.cpp", "*.cu" }, deps = python.pybind11 }'
    write module.cpp <<'EOF'
#include <pybind11/pybind11.h>
int answer();
PYBIND11_MODULE(_C, m) { m.def("answer", answer); }
EOF
    printf '%s\n' '__global__ void k(int *p) { *p = 1; }' 'int answer() { return 42; }' >kernel.cu
    local round options=(-v --no-deps --config-settings={arch=sm_80,explain=true,profile=debug})
    export CXXFLAGS=-g0
    for round in first second; do
        run -0 python3 -m pip wheel "${options[@]}" -w "$OUT/$round" .
        if [[ $round == first ]]; then
            assert_contains "$output" cicc
        fi
    done
    assert_equal "$(grep -c 'reused the output.*rung 1' <<<"$output")" 2
    cmp "$OUT"/{first,second}/fast_ops-1.0-cp3*-cp3*-linux_*.whl
    new_venv "$VENV"
    uv_install "$OUT"/first/*.whl
    assert_equal "$(answer_of "$VENV/bin/python" fast_ops)" 42
    run -1 grep -aE 'pip-build-env-|/proc/self/fd/24./.*pybind11.h' "$SITE"/fast_ops/_C.*.so
}

@test "a wheel finds its own libraries and those of other wheels, by no path of this machine" {
    new_venv "$VENV"
    uv_install cubuild
    mkdir -p "$SITE/other/lib"
    gcc -shared -fPIC -Wl,-soname,libother.so -o "$SITE/other/lib/libother.so" -xc - <<<'int other(void) { return 2; }'
    write cubuild.lua <<EOF
local inner = library { name = "inner", kind = "shared", sources = "inner.c", libs = "$SITE/other/lib/libother.so" }
local base = library { name = "base", kind = "shared", soname = 1, sources = "base.c", private_deps = inner }
python_module { name = "fast_ops._C", sources = "module.c", deps = base, abi3 = "3.9", rpath = "/opt/here" }
python_module { name = "left_out", sources = "module.c", install = false }
library { name = "plugin", kind = "module", sources = "inner.c", install = "fast_ops/plugins" }
EOF
    echo 'int other(void); int inner(void) { return other(); }' >inner.c
    echo 'int inner(void); int base(void) { return 40 + inner(); }' >base.c
    { echo 'int base(void);' && c_module _C 'base()'; } >module.c
    echo stale >"src/fast_ops/_C$(python3 -c 'import sysconfig; print(sysconfig.get_config_var("EXT_SUFFIX"))')"
    LDFLAGS='-Wl,-O1,-rpath,/opt/there' LD_RUN_PATH=/opt/else uv_install --no-build-isolation .
    mv "$VENV" "$VENV.moved"
    rm -r build
    assert_equal "$(answer_of "$VENV.moved/bin/python" fast_ops)" 42
    cd "${SITE/$VENV/$VENV.moved}"
    grep -F 'Tag: cp39-abi3-linux_' fast_ops-1.0.dist-info/WHEEL
    assert_equal "$(run_path_of fast_ops/_C.abi3.so)" "\$ORIGIN/../fast_ops.libs"
    assert_equal "$(run_path_of fast_ops.libs/libinner.so)" "\$ORIGIN/../other/lib"
    assert_equal "$(run_path_of fast_ops/plugins/libplugin.so)" ""
    run -1 grep left_out fast_ops-1.0.dist-info/RECORD
}

@test "a module that loads a cmake_project's shared library gives no wheel" {
    write dep/dep.c <<<'int dep(void) { return 1; }'
    printf '%s\n' 'cmake_minimum_required(VERSION 3.10)' 'project(dep C)' 'add_library(dep SHARED dep.c)' >dep/CMakeLists.txt
    write cubuild.lua <<'EOF'
local dep = cmake_project { name = "dep", source = "dep", targets = "dep" }
python_module { name = "fast_ops._C", sources = "module.c", defines = { ANSWER = 1 }, deps = dep }
EOF
    run -1 hook build_wheel
    assert_contains "$output" "it loads libdep.so of the cmake_project 'dep'"
    assert_equal "$(ls "$OUT")" ""
}

@test "libraries that use Python's API keep to the wheel's tag" {
    write cubuild.lua <<'EOF'
local helper = library { name = "helper", sources = "helper.c", deps = python.headers }
python_module { name = "fast_ops._C", sources = "module.c", deps = helper, abi3 = "3.9" }
EOF
    printf '%s\n' '#if Py_LIMITED_API != 0x03090000' '#error' '#endif' >helper.c
    c_module _C 1 >module.c
    hook build_wheel
    rm "$OUT"/*-cp39-abi3-*.whl
    echo 'library { name = "plug", kind = "module", sources = "module.c", deps = python.headers, install = "fast_ops" }' >>cubuild.lua
    hook build_wheel
    rm "$OUT"/*-cp3*-cp3*.whl
}

@test "an sdist follows .gitignore, works without git, and gives the checkout's wheel" {
    sed -i 's/^version = .*/dynamic = ["version"]/' pyproject.toml
    cat >>pyproject.toml <<'EOF'
readme = "README.md"
license = "MIT"
license-files = ["LICENSE"]
scripts.fast-answer = "fast_ops:answer"
entry-points."some.plugins".fast = "fast_ops"

[tool.cubuild]
version-file = "src/fast_ops/__init__.py"
include = ["src/fast_ops/made.log"]
exclude = ["notes"]
EOF
    echo '__version__ = "2.0rc1"' >>src/fast_ops/__init__.py
    echo 'Fäst' | tee README.md LICENSE secret.log src/fast_ops/{made.log,'da ta,.txt'} | write notes/todo
    echo '*.log' >.gitignore
    git init -q
    git add module.c .gitignore
    touch .pypirc src/fast_ops/.env
    ln -s "$TOOLS/pyvenv.cfg" outside
    mkdir settings
    touch settings/.env
    ln -s ../../settings src/fast_ops/linked
    git init -q vendor
    touch vendor/header.h
    hook build_wheel define.answer=3
    "$TOOLS/bin/python" -m build --no-isolation -Cdefine.answer=3
    cmp "$OUT"/*.whl dist/*.whl
    local files='LICENSE PKG-INFO README.md cubuild.lua module.c pyproject.toml src/fast_ops/__init__.py'
    files+=' src/fast_ops/da ta,.txt src/fast_ops/made.log vendor/header.h'
    assert_equal "$(tar -tf dist/fast_ops-2.0rc1.tar.gz | cut -d/ -f2- | paste -sd ' ')" ".gitignore $files"
    touch module.c
    chmod g+w module.c
    hook build_sdist
    cmp {"$OUT",dist}/fast_ops-2.0rc1.tar.gz
    echo damaged >.git/index
    run -1 hook build_sdist
    assert_contains "$output" 'git cannot list'
    rm -rf .git secret.log outside
    mkdir ../.git
    SOURCE_DATE_EPOCH=1700000000 hook build_sdist
    assert_equal "$(tar -tf "$OUT"/*.tar.gz | cut -d/ -f2- | paste -sd ' ')" "$files"
    assert_contains "$(TZ=UTC tar -tvf "$OUT"/*.tar.gz)" 2023-11-14

    new_venv "$VENV"
    uv_install dist/*.whl
    run -3 "$VENV/bin/fast-answer"
    cd "$SITE/fast_ops-2.0rc1.dist-info"
    assert_equal "$(tail -1 METADATA) $(<licenses/LICENSE)" 'Fäst Fäst'
    grep -Fx '[some.plugins]' entry_points.txt
}

@test "an editable installation follows Python's files, and with editable.rebuild the others too" {
    new_venv "$VENV"
    local python=$VENV/bin/python number pids=()
    uv_install -e . -C define.answer=5
    edit module.c 's/(ANSWER)/(ANSWER + 1)/'
    write src/fast_ops/later.py <<<'from . import answer'
    assert_equal "$(answer_of "$python" fast_ops.later)" 5

    sed -i 's/ANSWER = answer/ANSWER = answer + (os.getenv("MORE") or 0)/' cubuild.lua
    MORE=3 uv_install -e . --reinstall -C define.answer=2 -C editable.rebuild=true -C build-dir=shared
    grep -Fx 'Requires-Dist: cubuild' "$SITE/fast_ops-1.0.dist-info/METADATA"
    "$TOOLS/bin/uv" pip uninstall --no-config --python "$python" cubuild
    run -1 answer_of "$python" fast_ops
    assert_contains "$output" 'editable.rebuild needs cubuild'
    uv_install cubuild
    edit module.c 's/ANSWER + 1/ANSWER + 2/'
    "$CUBUILD" -B shared --fresh --profile debug
    for number in 1 2 3 4; do
        answer_of "$python" fast_ops >"$OUT/$number" &
        pids+=($!)
    done
    wait "${pids[@]}"
    assert_equal "$(cat "$OUT"/* | paste -sd ' ')" '7 7 7 7'
    assert_lacks "$(readelf -S "$SITE"/fast_ops/_C.*.so)" .debug_info
    edit module.c 's/ANSWER + 2/no_such_name/'
    run -1 answer_of "$python" fast_ops
    assert_contains "$output" 'ImportError: cubuild: the build of'
    assert_contains "$output" no_such_name
    "$TOOLS/bin/uv" pip uninstall --no-config --python "$python" fast-ops
    run -1 compgen -G "$SITE/*fast_ops*"
}

@test "a compiler's error reaches the user of pip" {
    echo 'int broken = no_such_name;' >>module.c
    run -1 python3 -m pip --python "$TOOLS/bin/python" wheel --no-build-isolation --no-deps -w "$OUT" .
    assert_contains "$output" 'module.c:6:14: error'
    assert_lacks "$output" Traceback
}

@test "a wrong key or setting is named, and a BOM and CRLF change nothing" {
    cp pyproject.toml "$OUT/right"
    refuses() {
        { cat "$OUT/right" && printf '%b\n' "$1"; } >pyproject.toml
        run -1 hook build_wheel "${@:3}"
        assert_contains "$output" "$2"
        assert_lacks "$output" Traceback
    }
    refuses 'dependencies = "torch"' '"project.dependencies"'
    refuses 'readme = "missing.md"' '"project.readme'
    refuses 'dependancies = []' dependancies
    refuses 'dynamic = ["readme"]' '"project.dynamic"'
    refuses 'description = ' 'line 8'
    refuses '[tool.cubuild]\npackage = []' "\"tool.cubuild.package\" is unknown; did you mean 'packages'?"
    refuses '[tool.cubuild]\npackages = "src/fast_ops"' '"tool.cubuild.packages" must be a list'
    refuses '[tool.cubuild]\npackages = ["src/slow_ops"]' "'src/slow_ops', which does not exist"
    refuses '[tool.cubuild]\npackages = ["../work"]' 'takes paths inside the project'
    refuses '' "no config setting 'build_dir'; did you mean 'build-dir'?" build_dir=x
    refuses '' "'editable.rebuild' takes true or false" editable.rebuild=maybe
    refuses '' "did you mean 'answer'" define.anwser=1
    refuses '' "'build-dir'" build-dir=module.c/build
    sed -i s/Fast-Ops/other/ "$OUT/right"
    refuses '' 'set it to ["src/fast_ops"]'

    sed s/other/Fast-Ops/ "$OUT/right" >pyproject.toml
    hook build_wheel
    mv "$OUT"/*.whl plain.zip
    assert_contains "$(names_in plain.zip)" 'fast_ops/__init__.py fast_ops-1.0.dist-info/METADATA'
    sed -i '1s/^/\xef\xbb\xbf/; s/$/\r/' pyproject.toml
    hook build_wheel
    cmp "$OUT"/*.whl plain.zip
}
