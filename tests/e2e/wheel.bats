#!/usr/bin/env bats
# cubuild as a Python distribution. tests/release has the tests of the manylinux wheel.

load helpers
load wheel

setup_file() {
    [[ -d ${TEST_WHEELS:-} ]] || return 0
    need_test_wheels
    build_cubuild_wheel "$BATS_FILE_TMPDIR/wheels"
    python3 -m pip install -q --target "$BATS_FILE_TMPDIR/uv" uv
}

setup() {
    common_setup
    need_test_wheels
    wheel=$(echo "$BATS_FILE_TMPDIR"/wheels/*.whl)
    export PIP_FIND_LINKS="$TEST_WHEELS $BATS_FILE_TMPDIR/wheels" PIP_CACHE_DIR=$PWD/pip-cache
    export UV_FIND_LINKS=$TEST_WHEELS,$BATS_FILE_TMPDIR/wheels UV_CACHE_DIR=$PWD/uv-cache UV_OFFLINE=1
    # Another cubuild is first on PATH, and in the place that pip's record names after --target.
    install -D /bin/false bin/cubuild
    PATH=$PWD/bin:$BATS_FILE_TMPDIR/uv/bin:$PATH
}

# assert_program PYTHON PATH: that interpreter's package finds the native program there.
assert_program() {
    assert_equal "$("$1" -c 'import cubuild; print(cubuild.program())')" "$2"
    assert_equal "$(head -c 4 "$2")" $'\177ELF'
    assert_equal "$("$2" --version)" "$("$CUBUILD" --version)"
}

new_venv() {
    python3 -m venv --without-pip venv
}

pip_in_venv() {
    python3 -m pip --python venv/bin/python "$@"
}

make_sdist() {
    mkdir build
    (cd build && "$SOURCE_DIR/configure" && make dist-source)
}

@test "a wheel that was built here has the program's version, and promises no other machine" {
    assert_equal "${wheel##*/}" "$("$CUBUILD" --version | tr ' ' -)-py3-none-linux_$(uname -m).whl"
    new_venv
    pip_in_venv install -q "$wheel"
    assert_program venv/bin/python "$PWD/venv/bin/cubuild"
    assert_equal "$(venv/bin/python -m cubuild --version)" "$("$CUBUILD" --version)"
    run -2 venv/bin/python -m cubuild --no-such-option
    rm venv/bin/cubuild
    run -1 venv/bin/python -m cubuild
    assert_contains "$output" "is missing; install cubuild again"
}

@test "the package finds its own program after --target and --user" {
    python3 -m pip install -q --no-deps --target lib/by_pip "$wheel"
    PYTHONPATH=lib/by_pip assert_program python3 "$PWD/lib/by_pip/bin/cubuild"
    uv pip install -q --python python3 --no-deps --target lib/by_uv "$wheel"
    PYTHONPATH=lib/by_uv assert_program python3 "$PWD/lib/by_uv/bin/cubuild"
    python3 -m venv --without-pip --system-site-packages venv
    export PYTHONUSERBASE=$PWD/user
    pip_in_venv install -q --no-deps --user "$wheel"
    assert_program venv/bin/python "$PWD/user/bin/cubuild"
}

@test "in an isolated build the package finds that build's program, and not the environment's" {
    write project/pyproject.toml <<'EOF'
[build-system]
requires = ["cubuild", "hatchling"]
build-backend = "hatchling.build"
[project]
name = "probe"
version = "1"
[tool.hatch.build]
only-include = ["found"]
hooks.custom = {}
EOF
    write project/hatch_build.py <<'EOF'
import subprocess, cubuild
from hatchling.builders.hooks.plugin.interface import BuildHookInterface
class Hook(BuildHookInterface):
    def initialize(self, version, build_data):
        with open("found", "w") as found:
            print(cubuild.program(), file=found, flush=True)
            subprocess.run([cubuild.program(), "--version"], stdout=found, check=True)
EOF
    new_venv
    uv pip install -q --python venv/bin/python --no-index "$wheel"
    pip_in_venv wheel -q ./project
    assert_contains "$(<project/found)" "/overlay/bin/cubuild"$'\n'"$("$CUBUILD" --version)"
    uv build -q --python venv/bin/python --no-index --wheel project
    assert_contains "$(<project/found)" "$UV_CACHE_DIR/"
    assert_contains "$(<project/found)" "/bin/cubuild"$'\n'"$("$CUBUILD" --version)"
}

@test "the sdist compiles and installs, with the package's requirements" {
    make_sdist
    new_venv
    CFLAGS=-O0 pip_in_venv install -q build/cubuild-*.tar.gz
    assert_program venv/bin/python "$PWD/venv/bin/cubuild"
    venv/bin/python -c 'import packaging, pyproject_metadata'
}

@test "without the C libraries, installing from a git URL names those that are missing" {
    make_sdist
    mkdir repository
    tar -C repository --strip-components=1 --exclude=PKG-INFO --no-same-owner -xzf build/cubuild-*.tar.gz
    git -C repository init -q
    git -C repository add .
    git -C repository -c user.name=test -c user.email=test@example.com commit -qm Start
    new_venv
    PKG_CONFIG_LIBDIR=$PWD/none PKG_CONFIG_PATH='' run -1 pip_in_venv install "git+file://$PWD/repository"
    assert_contains "$output" "missing (Debian's names): liblua5.4-dev libuv1-dev libjansson-dev"
    assert_lacks "$output" Traceback
}
