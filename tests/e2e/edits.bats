#!/usr/bin/env bats
# A short run of the property test. CONTRIBUTING.md says how to make a long one.

load helpers

@test "random edits on a warm cache give plain nvcc's results" {
    run -0 lua5.4 "$SOURCE_DIR/tests/property/edits.lua" "$CUBUILD" "$PWD/edits" 1 20
    assert_contains "$output" "20 edits, no difference"
}
