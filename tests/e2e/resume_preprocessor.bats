#!/usr/bin/env bats
# A held preprocessor writes the text that a fresh one would, whatever has happened to its files.

load helpers
load spy
load resume

setup() {
    resume_setup
    need_gcc_host
    export CUBUILD_RESUME=always
    # With host debugging, any difference in the text, even in a line marker, shows in a key.
    FLAGS=(-g -c "${ONE[@]}" -Iearly -Ilate -isystem system)
    mkdir late system
    write late/value.h <<<'#define VALUE 1'
    write system/one.h <<<'#define LINKED 10'$'\n''const char *linked = __FILE__;'
    write system/two.h <<<'#define LINKED 20'
    ln -s one.h system/linked.h
    write late/unread.h <<<'#define UNREAD 1000'
    write late/all.h <<'EOF'
#include <value.h>
#include <linked.h>
#if __has_include(<extra.h>) && __has_include(<unread.h>)
#define EXTRA 100
#elif __has_include(<unread.h>)
#define EXTRA 0
#endif
#include <limits>
#include <last.h>
EOF
    write late/last.h <<<'enum { FIRST = __COUNTER__ };'
    write late/stop.h <<<'int stop();'
    write k.cu <<'EOF'
#include <all.h>
#include <stop.h>
int sum() { return VALUE + LINKED + EXTRA + __COUNTER__ + __LINE__ + sizeof __FILE__; }
EOF
}

edit() {
    echo "int added_$RANDOM$RANDOM;" >>k.cu
}

# Leaves a preprocessor that has read k.cu's headers up to stop.h. It would stop before a new file.
hold_own() {
    sleep 3
    edit
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" k.cu -o k.o
    edit
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" k.cu -o k.o
    assert_contains "$(stats '.held[].label')" "cc1plus for k.cu"
}

# same_text SOURCE: a fresh preprocessor's text finds the result of a resumed one's, at rung 2.
same_text() {
    resumes 4 "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" "$1" -o k.o
    printf ' ' >>"$1"
    CUBUILD_RESUME=0 "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" "$1" -o k.o
    assert_equal "$(statistic rung2)" 1
}

@test "a shared preprocessor serves a source in another folder, however it was saved" {
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" a.cu -o a.o
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" b.cu -o b.o
    mkdir 'deep er'
    write 'deep er/value.h' <<<'#define VALUE 7'
    printf '\xef\xbb\xbf#include "value.h"\r\n\tint f() { return VALUE + sizeof __BASE_FILE__; }' >'deep er/saved.cu'
    same_text 'deep er/saved.cu'
    assert_equal "$(stats '.held[].label | select(startswith("cc1plus"))' | uniq)" "cc1plus for sources like b.cu"
}

@test "an edit below the includes resumes there, and its messages are gcc's" {
    hold_own
    sed -i 's/^int sum/\n\nlong sum/' k.cu
    # gcc has had this open since __has_include.
    printf '%s\n' '#include <unread.h>' 'int unread = UNREAD;' >>k.cu
    same_text k.cu
    echo '#warning mind this' >>k.cu
    like_nvcc "${FLAGS[@]}" k.cu
    assert_contains "$(<ours.err)" "mind this"
    sed -i 's/#warning.*/#include <missing.h>/' k.cu
    like_nvcc "${FLAGS[@]}" k.cu
    assert_contains "$(<ours.err)" "missing.h"
}

# sees COMMAND...: what it does to the headers outdates both preprocessors.
sees() {
    hold_own
    "$@"
    edit
    "$CUBUILD" cache stats --zero >/dev/null
    like_nvcc "${FLAGS[@]}" k.cu
    assert_equal "$(stats '.afresh["a header had changed since it was held"]')" 2
}

edit_in_place() {
    touch -r late/value.h earlier
    printf '#define VALUE 2\n' 1<>late/value.h
    touch -r earlier late/value.h
}

shorten_real_path() {
    mv absolute v2
    ln -s v2 absolute
}

add_earlier_folder() {
    mkdir early
    write early/value.h <<<'#define VALUE 3'
}

@test "a held preprocessor sees an edit that keeps a header's size and date, and a new header" {
    sees edit_in_place
    sees touch late/extra.h
    sees sed -i 's/FIRST/RENAMED/' late/last.h
}

@test "a held preprocessor sees a new include folder, a moved one, and a link that leads elsewhere" {
    FLAGS+=(-isystem "$PWD/late/../absolute")
    mv system absolute
    sees shorten_real_path
    sees ln -sf two.h absolute/linked.h
    sees add_earlier_folder
}

@test "the date, a source that includes itself and a last backslash are left to a fresh preprocessor" {
    "$CUBUILD" nvcc -std=c++14 -w "${FLAGS[@]}" a.cu -o a.o
    write dated.cu <<<'const char *saved = __TIMESTAMP__;'
    printf '%s\n' '#pragma once' '#include "cycle.h"' 'int once;' >cycle.cu
    write cycle.h <<<'#include "cycle.cu"'
    printf 'int joined; \\\n' >joined.cu
    printf '#define TWO \\\n 2' >unended.cu
    for name in dated cycle joined unended; do
        "$CUBUILD" cache stats --zero >/dev/null
        like_nvcc -w "${FLAGS[@]}" $name.cu
        assert_equal "$(stats '[.afresh | to_entries[] | select(.key | test("gave up|backslash")).value] | add')" 2
    done
}

@test "a forced include that names the source gets the name that a prefix map gives" {
    write forced.h <<<'__attribute__((used)) static const char *unit = __BASE_FILE__;'$'\n''#include <value.h>'
    sleep 3
    FLAGS+=(-include forced.h -Xcompiler "-ffile-prefix-map=$PWD=.")
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" "$PWD/a.cu" -o a.o
    like_nvcc "${FLAGS[@]}" "$PWD/b.cu"
    assert_equal "$(stats '.afresh["a placeholder reached the output"]')" 2
}

@test "gcc behind a program that sets a variable is not held" {
    write wrapper.c <<EOF
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    setenv("CPATH", "private", 1);
    return execv(argv[0] = "$(command -v g++)", argv);
}
EOF
    mkdir private
    gcc wrapper.c -o private/g++
    write private/linked.h <<<'#define LINKED 30'
    FLAGS+=(-ccbin "$PWD/private/g++")
    "$CUBUILD" nvcc -std=c++14 "${FLAGS[@]}" a.cu -o a.o
    like_nvcc "${FLAGS[@]}" k.cu
    assert_lacks "$(stats '.held[].label')" cc1plus
}
