#!/bin/sh
# Prints the C definition of embedded.h for the Lua files named in the arguments.
set -eu

echo '#include "script/embedded.h"'
index=0
for path in "$@"; do
    echo "static const unsigned char source_${index}[] = {"
    od -An -v -tu1 "$path" | sed 's/ *\([0-9][0-9]*\)/\1,/g'
    echo '0};'
    index=$((index + 1))
done

echo 'const EmbeddedModule embedded_modules[] = {'
index=0
for path in "$@"; do
    name=$(echo "${path%.lua}" | tr / .)
    echo "{\"$name\", \"$path\", (const char *)source_$index, sizeof source_$index - 1},"
    index=$((index + 1))
done
echo '{NULL, NULL, NULL, 0}};'
echo "const size_t embedded_module_count = $#;"
