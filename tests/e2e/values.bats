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
