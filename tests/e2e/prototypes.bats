#!/usr/bin/env bats
# Rung 2 passes over prototypes that a source never names.

load helpers
load spy

# Two sources that share a header, both compiled. The log gets "+check" when cudafe++ reads a text
# that was cut off before the source's own code. Older toolkits run it twice on such a text.
setup() {
    common_setup
    spy_on_tools
    write base.h <<'EOF'
struct Thing { int size; };
typedef int Old __attribute__((deprecated));
const int width = 6, height = 7;
EOF
    declare_in_header ''
    for name in a b; do
        printf '#include "api.h"\n__global__ void own_code_%s(int *out) { *out = width; }\n' $name >$name.cu
        launch -c $name.cu "${ONE[@]}" -o out.o
    done
    write "$SPY/hook" <<'EOF'
[ $stage != cudafe++ ] || for word; do
    case $word in *.ii) grep -q own_code "$word" || echo +check >>"$SPY/log" ;; esac
done
EOF
}

# declare_in_header TEXT: in place of the last. It may hold \n.
declare_in_header() {
    printf '#include "base.h"\n%b\n' "$1" >api.h
}

ONLY_PREPROCESSED="cpp=2 cudafe++=0 cicc=0 probe=0 ptxas=0 fatbinary=0 host=0 assemble=0"

@test "a new or changed prototype costs one check for all sources, and a removed one nothing" {
    for prototype in 'int measure_it(const Thing *thing);' 'long measure_it(Thing thing, int scale);'; do
        declare_in_header "$prototype"
        like_nvcc -c a.cu "${ONE[@]}"
        assert_started "cudafe++=$(started check) host=1"
        like_nvcc -c b.cu "${ONE[@]}"
        assert_started "$ONLY_PREPROCESSED"
    done
    assert_equal "$(statistic rung2)" 4
    # After this edit the cache has seen the source only with the prototype.
    sed -i 's/= width/= height/' a.cu
    launch -c a.cu "${ONE[@]}" -o out.o
    declare_in_header ''
    like_nvcc -c a.cu "${ONE[@]}"
    assert_started "$ONLY_PREPROCESSED"
}

# assert_both_say PART: each source gives nvcc's messages, though only the first checks the prototype.
# The cache is then put back, so that the next prototype is new to a compile that said nothing.
assert_both_say() {
    cp -a "$CUBUILD_CACHE_DIR" cache.before
    like_nvcc -c a.cu "${ONE[@]}"
    assert_contains "$(cat ours.err)" "$1"
    (($(started check) > 0))
    like_nvcc -c b.cu "${ONE[@]}"
    assert_contains "$(cat ours.err)" "$1"
    assert_started "check=0"
    rm -r "$CUBUILD_CACHE_DIR"
    mv cache.before "$CUBUILD_CACHE_DIR"
}

@test "an error in a new prototype, and a warning from any one tool, appear for every source" {
    declare_in_header 'int measure_it(const Missing *thing);'
    assert_both_say '"Missing" is undefined'
    # cudafe++ reads the host's text, and cicc the device's.
    for condition in ifndef ifdef; do
        declare_in_header "#$condition __CUDA_ARCH__\nconst int measure_it(int scale);\n#endif"
        assert_both_say 'type qualifier on return type is meaningless'
    done
    declare_in_header 'int measure_it(const Old *old);'
    assert_both_say '[-Wdeprecated-declarations]'
}

@test "a variable that looks like a prototype is compiled" {
    for definition in 'int new_variable(width * height);' 'Thing *new_variable(new Thing);'; do
        declare_in_header "$definition"
        like_nvcc -c a.cu "${ONE[@]}"
        assert_started "check=0 host=1"
        assert_contains "$(nm ours.o)" new_variable
    done
}
