# shellcheck shell=bash
# For tests that compare the launcher with the plain compiler.

# capture FOLDER COMMAND...: runs it, and keeps its output and its exit status in a new folder.
capture() {
    local folder=$1 status=0
    shift
    rm -rf "$folder"
    mkdir "$folder"
    "$@" >"$folder/stdout" 2>"$folder/stderr" || status=$?
    echo "$status" >"$folder/status"
}

# The kinds of result that the cache has counted since `cache stats --zero`.
counted_results() {
    "$CUBUILD" cache stats --json |
        jq -r '.hits + {miss: .misses, failed} + .uncached | with_entries(select(.value > 0)) | keys | join(", ")'
}
