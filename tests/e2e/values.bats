#!/usr/bin/env bats
# Users' names and values stay text on their way through nvcc.

load helpers
load configure

@test "defines, flags and header folders with awkward characters arrive intact in every pass" {
    write "it's, \$odd \`x\`/odd.h" <<<'#define ODD 7'
    write 'sys #é/sys.h' <<<'#define SYS 8'
    write 'src é#/a,b/main.cu' <<'EOF'
#include "odd.h"
#include <sys.h>
template <class A, class B> struct pair {};
PAIR object;
constexpr bool same(const char *a, const char *b) { return *a == *b && (!*a || same(a + 1, b + 1)); }
static_assert(same(TEXT, "a b\n$HOME"), "");
static_assert(same(MORE, "\\\"`touch ran`,'$(touch ran)' \\"), "");
static_assert(same(VIA_HOST, "x, 'y' $HOME\\") && LETTER == ',' && ODD + SYS == 15, "");
__global__ void kernel(PAIR) {}
int main() {}
EOF
    describe <<'EOF'
executable {
  name = "app", arch = "sm_80", sources = "src é#/**/*.cu",
  includes = "it's, $odd `x`", system_includes = "sys #é",
  defines = {
    "PAIR=pair<int, int>", [[TEXT="a b\n$HOME"]], LETTER = "','",
    MORE = [["\\\"`touch ran`,'$(touch ran)' \\"]],
  },
  host_flags = { [[-DVIA_HOST="x, 'y' $HOME\\"]], "-fsanitize=address,undefined" },
}
EOF
    "$CUBUILD"
    [[ ! -e ran ]]
    assert_contains "$(nm -u build/obj/app/*/*/main.cu.o)" __asan
    assert_contains "$(nm -u build/obj/app/*/*/main.cu.o)" __ubsan
    run -0 "$CUBUILD" -v
    assert_lacks "$output" nvcc
}

@test "a name that nvcc cannot take is refused, and nothing in it is run" {
    # shellcheck disable=SC2016 # the names are meant as they stand
    for name in '$(touch ran).cu' '`touch ran`.cu' 'a"b.cu' 'a,b.cu'; do
        rm -rf src
        describe "src/$name" <<<'executable { name = "app", sources = "src/*", arch = "sm_80" }'
        refused "$name" 'rename it'
    done
    [[ ! -e ran ]]
}

@test "odd source, build and temporary folders build, and a second build does nothing" {
    export TMPDIR="$BATS_TEST_TMPDIR/my #tmp é"
    mkdir "$TMPDIR"
    write 'the #inc é/k.h' </dev/null
    write 'the #src é/k #é.cu' <<<'#include "k.h"'
    describe <<<'library { name = "k", sources = "**/*.cu", includes = "the #inc é", arch = "sm_80", std = "c++14" }'
    "$CUBUILD" -B 'out #é'
    assert_equal "$("$CUBUILD" -B 'out #é')" "cubuild: nothing to do"
    "$CUBUILD" nvcc -std=c++14 -arch=sm_80 -c 'the #src é/k #é.cu' -I'the #inc é' -o 'out #é/k #é.o'
    assert_contains "$("$CUBUILD" cache stats --json)" '"uncached": {}'
    assert_images 'out #é/k #é.o' 'compute_80 sm_80'
}

# builds_or_refuses NAME [OPTION]...
builds_or_refuses() {
    run "$CUBUILD" "${@:2}"
    assert_equal "$(find "$BATS_TEST_TMPDIR" -name ran)" ""
    ((status == 0)) || assert_contains "$output" "$1"
}

@test "a shell's characters in any other name build or are refused, and nothing in it is run" {
    export CUDAARCHS=80-virtual
    local name project='device_code { name = "k", format = "ptx", sources = "*.cu", std = "c++14" }'
    # shellcheck disable=SC2016 # the names are meant as they stand
    for name in '$(touch ran)`touch ran`' 'a";touch ran;"b' "it's, odd"; do
        describe k.cu <<<"$project"
        mkdir "$name" "tmp $name"
        builds_or_refuses "$name" -B "out $name"
        TMPDIR="$PWD/tmp $name" builds_or_refuses "$name" -B "tmp-${#name}"
        (cd "$name" && describe k.cu <<<"$project")
        builds_or_refuses "$name" -C "$name"
        # nvcc writes a source's real path into a shell line.
        ln -sf "$name/k.cu" k.cu
        builds_or_refuses "$name" -B "link-${#name}"
        run ! "$CUBUILD" nvcc -c k.cu --nonsense
        [[ $name == it* ]] || assert_contains "$output" "nvcc cannot take '$(pwd -P)/$name/k.cu'"
        rm k.cu
    done
}

@test "C sources, headers and programs take a shell's characters" {
    # shellcheck disable=SC2016 # the name is meant as it stands
    local name='$(touch ran)`touch ran`, it'\''s'
    write "$name.h" <<<'#define VALUE 1'
    write "$name\".c" <<<"#include \"$name.h\"
int main(void) { return VALUE; }"
    describe <<<"executable { name = 'app', sources = '*.c', output = [[$name]] }"
    "$CUBUILD"
    write "$name.h" <<<'#define VALUE 2'
    "$CUBUILD"
    run -2 "build/bin/$name"
    assert_equal "$("$CUBUILD")" "cubuild: nothing to do"
    [[ ! -e ran ]]
}

@test "a description with a BOM and CRLF, and other spellings of architectures, is as the clean one" {
    describe k.cu <<<$'library { name = "k", sources = "k.cu",\n  arch = { "sm_80", "sm_86" }, defines = [[\nA=1]] }'
    plan
    local clean=$output
    for spelling in '"sm80", 8.6' '"SM_80", "8.6"'; do
        printf '\357\273\277library { name = "k", sources = "k.cu",\r\n  arch = { %s }, defines = [[\r\nA=1]] }\r\n' \
            "$spelling" >cubuild.lua
        plan
        assert_equal "$output" "$clean"
    done
}
