#!/usr/bin/env bats
# A short run of the property test. CONTRIBUTING.md says how to make a long one.

load helpers

@test "random edits on a warm cache give plain nvcc's results" {
    run -0 lua5.4 "$SOURCE_DIR/tests/property/edits.lua" "$CUBUILD" "$PWD/edits" "${EDIT_SEED:-1}" "${EDIT_COUNT:-20}"
    assert_contains "$output" "${EDIT_COUNT:-20} edits, no difference"
}
