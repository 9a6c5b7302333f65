#!/usr/bin/env bats
# Architectures that add nothing, in what nvcc makes. tests/unit/spare_test.c has the rules.

load helpers

setup() {
    common_setup
    need_program jq
    write k.cu <<'END'
#if defined(OWN) && __CUDA_ARCH__ == 890
#define VALUE 2
#else
#define VALUE 1
#endif
__constant__ int table[2] = {VALUE, 3};
__global__ void k(int *p) { *p = table[*p]; }
int main() {}
END
}

BOTH=(-gencode 'arch=compute_86,code=sm_86' -gencode 'arch=compute_89,code=sm_89')
SPARE='[.spare_architectures[] | "\(.name)=\(.same_as | join(","))"] | join(" ")'

inspected() {
    "$CUBUILD" inspect --json "$1" | jq -r "$2"
}

reported() {
    "$CUBUILD" report --json "${@:2}" | jq -r "$1"
}

# The time saved is that of the stages in the trace whose names match.
assert_saves_stages() {
    "$CUBUILD" report --trace trace.json
    assert_equal "$(jq --arg names "$1" --argjson saved "$(reported '.spare_architectures[0].seconds')" \
        '[.[] | select(.ph == "X" and (tostring | test($names)))] | unique_by(.ts)
         | (map(.dur) | add) - $saved * 1e6 | fabs < 20' trace.json)" true
}

@test "inspect finds equal machine code, packed or not, and one other constant ends the advice" {
    nvcc -fatbin "${BOTH[@]}" -Xfatbin -compress-all k.cu -o same.fatbin
    assert_equal "$(inspected same.fatbin "$SPARE")" sm_89=sm_86
    assert_equal "$(inspected same.fatbin '.spare_architectures[0].bytes')" \
        "$(inspected same.fatbin '.totals[] | select(.name == "sm_89") | .stored')"
    assert_contains "$("$CUBUILD" inspect same.fatbin)" "sm_89 adds nothing"
    nvcc -fatbin "${BOTH[@]}" -DOWN k.cu -o other.fatbin
    assert_equal "$(inspected other.fatbin "$SPARE")" ""
}

@test "report gives the stages that only the spare architecture needs, while the objects last" {
    write cubuild.lua <<<'project { name = "p" } executable { name = "app", sources = "k.cu" }'
    "$CUBUILD" build --arch sm_86,sm_89
    assert_equal "$(reported "$SPARE")" sm_89=sm_86
    assert_saves_stages ' (890|compute_89|sm_89)'
    assert_contains "$("$CUBUILD" report)" "of this build's CPU time"
    strip build/bin/app
    assert_equal "$(inspected build/bin/app "$SPARE")" sm_89=sm_86

    CUBUILD_CACHE_DIR=$PWD/other "$CUBUILD" build --arch sm_86,sm_89+ptx
    assert_contains "$("$CUBUILD" report)" "Keep compute_89"
    assert_saves_stages ' sm_89'

    local object
    object=$(find build -name 'k*.o')
    touch -d tomorrow "$object"
    assert_equal "$(reported "$SPARE")" ""
    rm "$object"
    assert_equal "$(reported "$SPARE")" ""
}

@test "a launcher's record gives the advice too" {
    CUBUILD_RECORD=$PWD/record "$CUBUILD" nvcc -c "${BOTH[@]}" k.cu -o k.o
    assert_equal "$(reported "$SPARE" record)" sm_89=sm_86
}
