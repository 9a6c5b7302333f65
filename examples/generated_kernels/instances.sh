#!/bin/sh
# Usage: instances.sh FOLDER BLOCK_SIZE...
set -eu

folder=$1
shift
list=''
for size in "$@"; do
    printf '#include "count.cuh"\ntemplate int count_threads<%s>();\n' "$size" >"$folder/count_$size.cu"
    list="$list X($size)"
done
echo "#define FOR_EACH_BLOCK_SIZE(X)$list" >"$folder/block_sizes.h"
