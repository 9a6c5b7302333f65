#!/usr/bin/env bats
# Emitted Ninja and Make files follow the project. C sources keep these tests quick.

load helpers
load backends

setup() {
    common_setup
    write cubuild.lua <<'END'
local value = option { name = "value", default = 1 }
local parts = library { name = "parts", sources = "src/**/*.c" }
executable { name = "app", sources = "main.c", deps = parts, defines = { VALUE = value, EXTRA = 0 } }
executable { name = "spare", sources = "main.c", defines = { VALUE = 7, EXTRA = 0 }, default = false }
END
    write main.c <<'END'
#include <stdio.h>
#include "offset.h"
int main(void) { printf("%d\n", VALUE + EXTRA + OFFSET); }
END
    write offset.h <<<'#define OFFSET 0'
    write src/one.c <<<'int one;'
}

builds_once() {
    build_with "$1"
    assert_equal "$(build/bin/app)" 1
    [ ! -e build/bin/spare ]
    assert_nothing_to_do "$1"
    rebuild "$1" build spare
    assert_equal "$(build/bin/spare)" 7
    edit offset.h s/0/10/
    rebuild "$1" build bin/app
    assert_equal "$(build/bin/app) $(build/bin/spare)" "11 7"
    run ! rebuild "$1" build nonsense
    assert_contains "$output" nonsense
}
@test "ninja builds the default targets once, and others by name" { builds_once ninja; }
@test "make builds the default targets once, and others by name" { builds_once make; }

follows_flags() {
    build_with "$1"
    local library
    library=$(stat -c %y build/lib/libparts.a)
    edit cubuild.lua '3s/EXTRA = 0/EXTRA = 10/'
    rebuild "$1"
    assert_equal "$(build/bin/app)" 11
    edit cubuild.lua '3s/EXTRA = 10/EXTRA = 0/'
    rebuild "$1"
    assert_equal "$(build/bin/app)" 1
    assert_equal "$(stat -c %y build/lib/libparts.a)" "$library"
    assert_nothing_to_do "$1"
}
@test "ninja follows a changed flag there and back" { follows_flags ninja; }
@test "make follows a changed flag there and back" { follows_flags make; }

follows_globs() {
    build_with "$1"
    next_tick
    mkdir src/deep
    rebuild "$1"
    next_tick
    write src/deep/two.c <<<'int two;'
    rebuild "$1"
    assert_contains "$(nm build/lib/libparts.a)" two
    next_tick
    rm -r src/deep
    rebuild "$1"
    assert_lacks "$(nm build/lib/libparts.a)" two
    assert_nothing_to_do "$1"
}
@test "ninja follows a glob's folders as they come and go" { follows_globs ninja; }
@test "make follows a glob's folders as they come and go" { follows_globs make; }

survives_deletions() {
    build_with "$1"
    edit main.c 's/#include "offset.h"/#define OFFSET 20/'
    rm offset.h
    rebuild "$1"
    assert_equal "$(build/bin/app)" 21
    rm -r build/bin build/lib build/.cubuild/{built-by-*,commands} 2>/dev/null || true
    rebuild "$1"
    assert_equal "$(build/bin/app)" 21
    assert_nothing_to_do "$1"
}
@test "ninja survives a deleted header and deleted folders" { survives_deletions ninja; }
@test "make survives a deleted header and deleted folders" { survives_deletions make; }

recovers() {
    build_with "$1"
    edit cubuild.lua 's/deps =/dpes =/'
    run ! rebuild "$1"
    assert_contains "$output" "cubuild.lua:3"
    edit cubuild.lua 's/dpes =/deps =/'
    edit offset.h 's/0/oops/'
    run ! rebuild "$1"
    run ! rebuild "$1"
    edit offset.h 's/oops/30/'
    rebuild "$1"
    assert_equal "$(build/bin/app)" 31
}
@test "ninja recovers from a wrong description and a failed compile" { recovers ninja; }
@test "make recovers from a wrong description and a failed compile" { recovers make; }

never_loops() {
    edit cubuild.lua 's|sources = "main.c"|sources = "*.c"|'
    build_with "$1" .
    touch -d '+1 day' cubuild.lua
    assert_nothing_to_do "$1" .
    assert_equal "$(bin/app)" 1
}
@test "ninja does not loop in a watched folder or on a future date" { never_loops ninja; }
@test "make does not loop in a watched folder or on a future date" { never_loops make; }

keeps_environment() {
    edit cubuild.lua '3s/, EXTRA = 0//'
    CFLAGS=-DEXTRA=40 generate_for "$1" build
    edit cubuild.lua 's/default = 1/default = 2/'
    rebuild "$1"
    assert_equal "$(build/bin/app)" 42
}
@test "ninja regenerates with the environment that it was written in" { keeps_environment ninja; }
@test "make regenerates with the environment that it was written in" { keeps_environment make; }

@test "emitted files follow what the build folder remembers" {
    build_with ninja
    build_with make
    next_tick
    build_with runner build -D value=5
    for backend in ninja make; do
        rebuild $backend
        assert_equal "$backend $(build/bin/app)" "$backend 5"
    done
}

@test "no tool trusts what another left in the folder" {
    for first in runner ninja make; do
        for second in runner ninja make; do
            [ $first != $second ] || continue
            build_with $first build -D value=1
            build_with $second build -D value=2
            assert_equal "$first, $second: $(build/bin/app)" "$first, $second: 2"
            build_with $first build -D value=1
            assert_equal "$first, $second, $first: $(build/bin/app)" "$first, $second, $first: 1"
        done
    done
}

@test "make knows the headers of objects that ninja built last" {
    build_with make
    edit main.c 's/offset.h/other.h/'
    cp offset.h other.h
    build_with ninja
    edit other.h s/0/50/
    rebuild make
    assert_equal "$(build/bin/app)" 51
}

@test "make clean removes the outputs, and V=1 shows commands" {
    build_with make
    rebuild make build clean
    assert_equal "$(output_dates build)" ""
    run -0 rebuild make build V=1
    assert_contains "$output" -DVALUE=1
}

links_long_lists() {
    local folder=src part i
    part=$(printf '%0200d' 0)
    for i in {1..15}; do folder+=/$part; done
    for i in {1..46}; do write "$folder/$i.c" <<<"int v$i;"; done
    echo 'executable { name = "wide", sources = { "main.c", "src/**/*.c" },
        defines = { VALUE = 3, EXTRA = 0 } }' >>cubuild.lua
    build_with "$1" >/dev/null
    (($(find build -path '*wide*' -name '*.o' | wc -c) > 128 * 1024))
    assert_equal "$(nm build/bin/wide build/lib/libparts.a | grep -c ' v[0-9]')" 92
}
@test "ninja links and archives over 128 KiB of object paths" { links_long_lists ninja; }
@test "make links and archives over 128 KiB of object paths" { links_long_lists make; }

@test "a name that a format cannot take is refused by name" {
    write 'src/a;b.c' <<<'int ab;'
    for backend in ninja make; do
        run -2 "$CUBUILD" gen $backend
        assert_contains "$output" 'cannot take ";"'
        assert_contains "$output" 'a;b.c'
    done
    write cubuild.lua <<<'executable { name = "build.ninja", sources = "main.c" }'
    run -2 "$CUBUILD" gen ninja
    assert_contains "$output" 'a target named build.ninja'
    [ ! -e build/build.ninja ]
    [ ! -e build/Makefile ]
}

@test "make takes no name with parentheses for a member of an archive" {
    write 'src/copy (1)/two.c' <<<'int two;'
    build_with make
    run -0 rebuild make
    assert_lacks "$output" GEN
    next_tick
    write 'src/copy (1)/three.c' <<<'int three;'
    rebuild make
    assert_contains "$(nm build/lib/libparts.a)" three
    edit cubuild.lua 's/name = "app"/&, output = "app(1)"/'
    run -2 "$CUBUILD" gen make
    assert_contains "$output" 'cannot take ")"'
}

@test "gen replaces only files that it wrote" {
    for pair in ninja:build.ninja make:Makefile cmake:CMakeLists.txt; do
        echo mine >"${pair#*:}"
        run -2 "$CUBUILD" gen "${pair%:*}" -B .
        assert_contains "$output" "did not write $(pwd -P)/${pair#*:}"
        assert_equal "$(cat "${pair#*:}")" mine
    done
}

@test "gen names its formats when it is given none or another" {
    run -2 "$CUBUILD" gen
    assert_contains "$output" "ninja, make or cmake"
    run -2 "$CUBUILD" gen scons
    assert_contains "$output" "scons"
}
