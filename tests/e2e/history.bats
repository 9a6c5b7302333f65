#!/usr/bin/env bats
# A short run of the history test. CONTRIBUTING.md says how to make a long one.

load helpers

# This seed's first steps hide a header, rename a CUDA source, switch to the debug profile and back,
# and damage the cache, the journal and the graph.
@test "after a random history the runner, Ninja and Make give a clean build's outputs" {
    need_program ninja
    run -0 lua5.4 "$SOURCE_DIR/tests/property/history.lua" "$CUBUILD" "$PWD/history" 81 13
    [[ $output =~ 13\ steps,\ [1-9][0-9]*\ with\ CUDA,\ [1-9][0-9]*\ kills,\ [1-9].*no\ difference ]]
}
