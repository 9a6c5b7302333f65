#!/usr/bin/env bats
# Each rung of the reuse ladder: what it skips, and where it must not hold.

load helpers
load spy

setup() {
    common_setup
    spy_on_tools
    write_kernel
}

need_rung_3() {
    nvcc --version | grep -qE 'release (12\.[0124689]|13\.[0-5]),' || skip "rung 3 is off on this toolkit"
    export CUBUILD_PROBE=always
}

@test "rung 1: a touched header and a branch switched back start nothing" {
    launch -c k.cu "${ONE[@]}" -o first.o
    touch k.h
    launch -c k.cu "${ONE[@]}" -o k.o
    assert_equal "$(cat "$SPY/log")" ""
    write k.h <<<'#define VALUE 2'
    launch -c k.cu "${ONE[@]}" -o k.o
    run -1 cmp -s k.o first.o
    write k.h <<<'#define VALUE 1'
    launch -c k.cu "${ONE[@]}" -o k.o
    assert_equal "$(cat "$SPY/log")" ""
    cmp k.o first.o
}

@test "rung 1: checkouts share through the base folder, and are equal without a cache" {
    mkdir -p a/inc a/out
    mv k.h a/inc
    mv k.cu a
    cp -r a b
    build() (
        cd "$1/out" && CUBUILD_BASE_DIR=${PWD%/out} launch -dc "${PWD%/out}/k.cu" -I"${PWD%/out}/inc" "${ONE[@]}" -MD
    )
    build a
    build b
    assert_equal "$(cat "$SPY/log")" ""
    assert_contains "$(cat b/out/k.d)" "$PWD/b/inc/k.h"
    CUBUILD_NO_CACHE=1 build b
    assert_started "cicc=1"
    cmp a/out/k.o b/out/k.o
}

@test "two projects' src/init.cu link together under a base folder" {
    for name in one two; do
        write $name/src/init.cu <<<"template <int> __global__ void $name() {} template __global__ void $name<1>();"
        (cd $name && CUBUILD_BASE_DIR=$PWD launch -dc src/init.cu "${ONE[@]}")
    done
    # So do equal sources in two folders of one project.
    cp one/src/init.cu two/src/init.cu
    for name in one two; do
        (cd $name && CUBUILD_BASE_DIR=${PWD%/*} launch -dc src/init.cu "${ONE[@]}" -o equal.o)
    done
    nvcc -dlink {one,two}/{init,equal}.o "${ONE[@]}" -o link.o
}

@test "rung 1 misses on a shadowing header, on a header that __has_include finds, and on CPATH" {
    mkdir early late extra
    mv k.h late
    printf '#if __has_include(<more.h>)\nint more;\n#endif\n' >>k.cu
    launch -c k.cu -Iearly -Ilate "${ONE[@]}"
    write early/k.h <<<'#define VALUE 2'
    like_nvcc -c k.cu -Iearly -Ilate "${ONE[@]}"
    touch extra/more.h
    CPATH=extra launch -c k.cu -Iearly -Ilate "${ONE[@]}"
    nm k.o | grep -q more
    touch late/more.h
    launch -c k.cu -Iearly -Ilate "${ONE[@]}"
    nm k.o | grep -q more
}

@test "rung 2: a comment line starts only the preprocessor, unless lines are output" {
    launch -c k.cu "${TWO[@]}"
    sed -i '1i // why' k.cu
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "cpp=3 cudafe++=0 cicc=0 probe=0 ptxas=0 host=0"
    launch -c k.cu "${ONE[@]}" -lineinfo
    sed -i '1i // more' k.cu
    like_nvcc -c k.cu "${ONE[@]}" -lineinfo
}

@test "rung 2 sees a source's size under -lineinfo, though its text and its mtime are the same" {
    sed -i '1i // why' k.cu
    touch -d 2001-02-03 k.cu
    launch -c k.cu "${ONE[@]}" -lineinfo -o out.o
    mv out.o first.o
    sed -i '1s/why/why, at greater length/' k.cu
    touch -d 2001-02-03 k.cu
    like_nvcc -c k.cu "${ONE[@]}" -lineinfo
    ! cmp -s out.o first.o || skip "this toolkit records no sizes"
}

@test "rung 2 sees a blank line in a raw string, __builtin_LINE, and a renamed header" {
    printf 'const char *text = R"(a\nb)";\n' >>k.cu
    launch -c k.cu "${ONE[@]}"
    sed -i 's/^b)/\nb)/' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    echo 'int line = __builtin_LINE(); const char *name = __builtin_FILE();' >>k.h
    launch -c k.cu "${ONE[@]}"
    sed -i '1i // why' k.h
    like_nvcc -c k.cu "${ONE[@]}"
    mv k.h renamed.h
    sed -i 's/k\.h/renamed.h/' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
}

@test "-isystem changed to -I under -Werror fails as nvcc does" {
    write lib/noisy.h <<<'inline int noisy() { int unused; return 1; }'
    echo '#include <noisy.h>' >>k.cu
    launch -c k.cu -isystem lib -Werror all-warnings "${ONE[@]}"
    like_nvcc -c k.cu -I lib -Werror all-warnings "${ONE[@]}"
    [ ! -e ours.o ]
}

@test "warnings and -Xptxas -v are shown again on a hit, and never with an old line number" {
    sed -i 's/\*out = VALUE;/int unused;/' k.cu
    CUBUILD_PROBE=always launch -c k.cu "${ONE[@]}" -Xptxas -v -o out.o 2>/dev/null
    like_nvcc -c k.cu "${ONE[@]}" -Xptxas -v
    assert_started "cpp=0"
    assert_contains "$(cat ours.err)" "registers"
    sed -i '1i // why' k.cu
    CUBUILD_PROBE=always like_nvcc -c k.cu "${ONE[@]}" -Xptxas -v
    assert_contains "$(cat ours.err)" "k.cu(4): warning"
    assert_started "ptxas=0"
}

@test "rung 3: a host-only edit runs neither cicc's optimiser nor ptxas; a cold build does not probe" {
    need_rung_3
    launch -c k.cu "${TWO[@]}" -o out.o
    assert_started "probe=0"
    sed -i 's/return 100/\n return 200/' k.cu
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "probe=4 cicc=0 ptxas=0"
    echo 'struct Declared;' >>k.h
    launch -c k.cu "${TWO[@]}" -o out.o
    assert_started "probe=2 cicc=0 ptxas=0"
    assert_equal "$(statistic rung3)" 2
}

@test "rung 3 holds after the same object was compiled with other flags, or for other architectures" {
    need_rung_3
    launch -c k.cu "${ONE[@]}" -O3 -o out.o
    launch -c k.cu "${ONE[@]}" -g -G -o out.o
    sed -i 's/return 100/return 200/' k.cu
    like_nvcc -c k.cu "${ONE[@]}" -O3
    assert_started "cicc=0 ptxas=0"
    assert_equal "$(statistic rung3)" 1
    launch -c k.cu "${TWO[@]}" -O3 -o out.o
    launch -c k.cu "${ONE[@]}" -O3 -o out.o
    sed -i 's/return 200/return 300/' k.cu
    like_nvcc -c k.cu "${TWO[@]}" -O3
    assert_started "cicc=0 ptxas=0"
    assert_equal "$(statistic rung3)" 2
}

@test "rung 3 sees launch bounds, and stops probing at the first architecture that differs" {
    need_rung_3
    launch -c k.cu "${TWO[@]}" -o out.o
    sed -i 's/void kernel/void __launch_bounds__(64) kernel/' k.cu
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "probe=2 cicc=2 ptxas=2"
}

@test "rung 3 sees which local pointer is __restrict__, though the IR does not" {
    need_rung_3
    write k.cu <<'EOF'
__global__ void kernel(const float *a_, const float *b_, float *out) {
    const float *__restrict__ a = a_;
    const float *             b = b_;
    out[0] = a[0] + b[0], out[1] = a[0] * b[0] + a[1] * b[1];
}
EOF
    launch -c k.cu "${ONE[@]}" -o out.o
    sed -i 's/\*  *b = /*__restrict__ b = /' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "probe=2 cicc=1"
    sed -i '1i struct Extra { int n; }; inline int more() { return Extra{1}.n; }' k.cu
    echo 'int later() { int n = more(); return [&] { return n; }(); }' >>k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "probe=1 cicc=0"
}

@test "rung 3 sees a __restrict__ that comes through typedefs" {
    need_rung_3
    write k.cu <<'EOF'
template <class T> struct Restricted { typedef T *__restrict__ Ptr; };
template <class T> struct Ordinary { typedef T *Ptr; };
using First = Restricted<const float>::Ptr;
using Second = Restricted<const float>::Ptr;
__global__ void kernel(const float *a_, const float *b_, float *out) {
    First a = a_;
    Second b = b_;
    out[0] = a[0] + b[0], out[1] = a[0] * b[0] + a[1] * b[1];
}
EOF
    launch -c k.cu "${ONE[@]}" -o out.o
    sed -i 's/Second = Restricted/Second = Ordinary/' k.cu
    like_nvcc -c k.cu "${ONE[@]}"
    assert_started "probe=2 cicc=1"
}

@test "rung 3 is tried by itself where cicc is slow, but not after an edit to a kernel" {
    need_rung_3
    unset CUBUILD_PROBE
    write "$SPY/hook" <<'EOF'
[ "$stage" != cicc ] || sh -c '(ulimit -t 3; while :; do :; done); :' 2>/dev/null
EOF
    launch -c k.cu "${ONE[@]}"
    sed -i 's/out = VALUE/out = -VALUE/' k.cu
    launch -c k.cu "${ONE[@]}"
    assert_started "probe=0 cicc=1"
    sed -i 's/return 100/return 200/' k.cu
    launch -c k.cu "${ONE[@]}"
    assert_started "probe=2 cicc=0"
}

@test "rung 4: one architecture's code, one more architecture, and a small source's host code" {
    launch -c k.cu "${ONE[@]}"
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "cicc=1 ptxas=1"
    sed -i 's/+= 90/+= 91/' k.cu
    like_nvcc -c k.cu "${TWO[@]}"
    assert_started "cicc=1 ptxas=1"
    sed -i 's/return 100/return 200/' k.cu
    CUBUILD_PROBE=never launch -c k.cu "${TWO[@]}"
    assert_started "ptxas=0 host=1"
}

@test "rung 5: a host-only edit starts no nvlink, unless it changes which kernels are used" {
    write k.cu <<<'__global__ void a(int *p) { *p = 1; } __global__ void b(int *p) { *p = 2; }
                   int run() { a<<<1, 1>>>(0); return 100; }'
    launch -dc k.cu "${ONE[@]}"
    launch -dlink k.o "${ONE[@]}" -o out.o
    sed -i 's/return 100/return 200/' k.cu
    launch -dc k.cu "${ONE[@]}"
    like_nvcc -dlink k.o "${ONE[@]}"
    assert_equal "$(cat "$SPY/log")" ""
    sed -i 's/a<<</b<<</' k.cu
    launch -dc k.cu "${ONE[@]}"
    like_nvcc -dlink k.o "${ONE[@]}"
    assert_started "nvlink=1"
}

@test "__TIME__, __TIMESTAMP__ and .incbin are never stale" {
    echo 'const char *when = __TIME__ __TIMESTAMP__;' >>k.cu
    launch -c k.cu "${ONE[@]}"
    touch -d 2001-02-03 k.cu
    launch -c k.cu "${ONE[@]}"
    grep -q 'Feb  3 00:00:00 2001' k.o
    write_kernel
    printf '%s\n' 'asm(".section .rodata\n.incbin \"data.txt\"\n.previous");' >>k.cu
    for word in earlier-data changed-data; do
        echo $word >data.txt
        launch -c k.cu "${ONE[@]}"
        grep -q $word k.o
    done
}

@test "a tool or the host compiler upgraded in place misses" {
    launch -c k.cu "${ONE[@]}"
    echo '# newer' >>"$SPY/ptxas"
    launch -c k.cu "${ONE[@]}"
    assert_started "cicc=0 ptxas=1"
    echo '# newer' >>"$SPY/gcc"
    launch -c k.cu "${ONE[@]}"
    assert_started "cpp=2 host=1"
}

@test "a source saved again while it compiles stores nothing wrong" {
    # shellcheck disable=SC2016 # for the hook's shell
    echo '[ $stage != cpp ] || [ "$(grep -c +cpp "$SPY/log")" != 2 ] || sed -i s/1/2/ k.h' >"$SPY/hook"
    CUBUILD_JOBS=1 launch -c k.cu "${ONE[@]}"
    rm "$SPY/hook"
    like_nvcc -c k.cu "${ONE[@]}"
    write k.h <<<'#define VALUE 1'
    like_nvcc -c k.cu "${ONE[@]}"
}

@test "CUBUILD_VERIFY passes a right hit, and fails loudly on a wrong one" {
    export CUBUILD_VERIFY=1
    launch -c k.cu "${ONE[@]}" -g
    launch -c k.cu "${ONE[@]}" -g
    assert_equal "$(statistic verified)" 1
    # shellcheck disable=SC2016 # for the hook's shell
    echo '[ $stage != ptxas ] || set -- "$@" -O0' >"$SPY/hook"
    run -1 launch -c k.cu "${ONE[@]}" -g
    assert_contains "$output" "WRONG result at rung 1"
    [ ! -e k.o ]
    run -1 cmp -s k.o.reused k.o.compiled
    assert_equal "$(statistic differed)" 1
}

@test "CUBUILD_VERIFY does not blame the cache when its own compile fails" {
    launch -c k.cu "${ONE[@]}"
    # shellcheck disable=SC2016 # for the hook's shell
    echo '[ $stage != ptxas ] || { echo "no space left" >&2; exit 3; }' >"$SPY/hook"
    CUBUILD_VERIFY=1 run -1 launch -c k.cu "${ONE[@]}"
    assert_contains "$output" $'no space left\ncubuild: error: CUBUILD_VERIFY: k.o could not be checked'
    assert_equal "$(statistic differed)" 0
}

@test "rung 1 follows an -isystem link that is pointed elsewhere" {
    write v2/k.h <<<'#define VALUE 2'
    mkdir v1
    mv k.h v1
    ln -s v1 current
    launch -c k.cu -isystem "$PWD/current" "${ONE[@]}"
    ln -sfn v2 current
    like_nvcc -c k.cu -isystem "$PWD/current" "${ONE[@]}"
}

@test "rung 1 sees what a wrapper around the host compiler, or cicc itself, takes from a variable" {
    # shellcheck disable=SC2016 # for the wrapper's shell
    printf '#!/bin/sh\nexec "%s" $SITE_FLAGS "$@"\n' "$SPY/g++" | write site/g++
    chmod +x site/g++
    echo 'int site = SITE;' >>k.cu
    SITE_FLAGS=-DSITE=1 launch -c k.cu -ccbin "$PWD/site/g++" "${ONE[@]}"
    export SITE_FLAGS=-DSITE=2
    like_nvcc -c k.cu -ccbin "$PWD/site/g++" "${ONE[@]}"
    NV_NVVM_VERSION=nvvm70 launch -c k.cu -ccbin "$PWD/site/g++" "${ONE[@]}"
    assert_started "cicc=1"
}

@test ".incbin through a macro is never stale, whatever else cannot be traced" {
    printf '#define NAME <none.h>\n#if __has_include(NAME)\n#endif\n' >>k.h
    printf '%s\n' '#define EMBED(f) asm(".section .rodata\n.incbin \"" f "\"\n.previous");' 'EMBED("data.txt")' >>k.cu
    for word in earlier-data changed-data; do
        echo $word >data.txt
        launch -c k.cu "${ONE[@]}"
        grep -q $word k.o
    done
    assert_contains "$("$CUBUILD" cache stats)" "the assembler is given a file through a macro"
}
