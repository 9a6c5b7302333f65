#!/usr/bin/env bats
# The whole description language gives the same results through the runner, Ninja, Make and CMake.

load helpers
load backends

setup() {
    common_setup
    share_cache
}

# The project is in one place for every test, so that they can share compiles.
enter_project() {
    rm -rf "$BATS_FILE_TMPDIR/project"
    cp -r "$SOURCE_DIR/tests/e2e/projects/$1" "$BATS_FILE_TMPDIR/project"
    cd "$BATS_FILE_TMPDIR/project" || return
}

host_side() {
    need_backend "$1"
    enter_project host_side
    build_with "$1" 'out dir' -D greeting=hello
    # shellcheck disable=SC2016 # it must arrive unexpanded
    assert_equal "$('out dir/bin/program')" 'hello 3 a b, "c" $HOME #1 > 2
table=42 early=7 tile=64 shared=5 object=11 unity=3 forced=1 threads=2 root=3'
    assert_equal "$(readlink 'out dir/lib/libshape.so')" libshape.so.2
    assert_equal "$(nm -D --defined-only 'out dir/lib/libshape.so' | grep -o 'shape_[a-z]*')" shape_value
    assert_contains "$(readelf -d 'out dir/bin/program')" '[libshape.so.2]'
    assert_contains "$(readelf -d 'out dir/bin/program')" "[\$ORIGIN/marked:"
    assert_contains "$(nm 'out dir/lib/libshape.a')" shape_value
    assert_contains "$(nm -D 'out dir/lib/plugin.so')" plugin_entry
    [ ! -e 'out dir/bin/spare' ]
    assert_nothing_to_do "$1" 'out dir'

    edit tools/table.txt s/42/43/
    edit greeting.h.in 's/ 3/ 4/'
    write parts/c.c <<<'int part_c;'
    rebuild "$1" 'out dir'
    assert_contains "$('out dir/bin/program' | tr '\n' ' ' | cut -d ' ' -f 1,2,10)" 'hello 4 table=43'
    assert_contains "$(nm 'out dir/bin/program')" part_c
}
@test "libraries, generators and values through the runner" { host_side runner; }
@test "libraries, generators and values through Ninja" { host_side ninja; }
@test "libraries, generators and values through Make" { host_side make; }
@test "libraries, generators and values through CMake" { host_side cmake; }
@test "libraries, generators and values through CMake 4" { host_side cmake4; }

device_side() {
    need_backend "$1"
    need_cuobjdump
    enter_project device_side
    build_with "$1"
    assert_equal "$(build/bin/program)" 'hopper=0 fallback=1 image=ed50 text=a, "b"'
    assert_images build/lib/libgroups.a "sm_80 sm_86"
    assert_images build/lib/libwrapper.so "sm_80"
    assert_images build/device/image.fatbin "sm_80"
    assert_contains "$(cat build/device/text.ptx)" '.target sm_80'
    assert_equal "$(nm build/lib/libwrapper.so | grep -c ' T __cudaRegisterLinkedBinary.*inner')" 1
    assert_equal "$(nm build/lib/libclosed.a | grep -c ' T __cudaRegisterLinkedBinary.*closed')" 1
    assert_lacks "$(nm --defined-only build/bin/program)" inner_cu
    assert_nothing_to_do "$1"

    edit factor.h s/1234/5678/
    rebuild "$1"
    assert_contains "$(cat build/device/text.ptx)" 5678
}
@test "groups, device links and device code through the runner" { device_side runner; }
@test "groups, device links and device code through Ninja" { device_side ninja; }
@test "groups, device links and device code through Make" { device_side make; }
@test "groups, device links and device code through CMake" { device_side cmake; }
