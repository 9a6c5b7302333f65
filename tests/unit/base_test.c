#include "unit.h"

#include "base/codec.h"
#include "base/frame.h"
#include "base/path.h"
#include "base/shell.h"
#include "base/units.h"
#include "os/glob.h"

#include <zstd.h>

TEST(paths_are_cleaned_and_related) {
    assert_string_equal(path_clean(arena, "/a/./b//../c/"), "/a/c");
    assert_string_equal(path_clean(arena, "a/../../b"), "../b");
    assert_string_equal(path_clean(arena, "/.."), "/");
    assert_string_equal(path_resolve(arena, "/a/b", "./../c/../d"), "/a/c/../d");
    assert_string_equal(path_relative(arena, "/a/src/k.cu", "/a/build/x"), "../../src/k.cu");
    assert_string_equal(path_relative(arena, "/a", "/a"), ".");
    assert_null(path_under("/ab", "/a"));
}

TEST(shell_words_survive_quoting) {
    const char *words[] = {"plain", "", "a b", "it's", "$HOME `x` \"\\", "*"};
    Strs back = {0};
    assert_true(shell_split(arena, shell_join(arena, (Strs){words, COUNT(words), 0}), &back));
    assert_list(back, "plain||a b|it's|$HOME `x` \"\\|*");
}

TEST(a_line_that_needs_a_shell_is_refused) {
    const char *lines[] = {"a $B", "a \"`b`\"", "a > b", "a; b", "a *.c", "a \"b", "a ~"};
    for (size_t i = 0; i < COUNT(lines); i++)
        assert_false(shell_split(arena, lines[i], &(Strs){0}));
}

TEST(a_sealed_file_shows_any_damage) {
    Bytes file = codec_seal(arena, "test", 1, bytes_of("body"));
    assert_true(bytes_eq(codec_open(file, "test", 1).rest, bytes_of("body")));
    assert_true(codec_open(file, "test", 2).failed);
    for (size_t i = 0; i < file.len; i++) {
        char *flipped = arena_copy(arena, file.data, file.len);
        flipped[i] ^= 1;
        assert_true(codec_open((Bytes){flipped, file.len}, "test", 1).failed);
        assert_true(codec_open((Bytes){file.data, i}, "test", 1).failed);
    }
}

TEST(sizes_are_read_as_people_write_them) {
    uint64_t size;
    assert_true(units_parse_size("1.5 GB", &size) && size == 1500000000);
    assert_true(units_parse_size("2Mi", &size) && size == 2097152);
    assert_false(units_parse_size("-1G", &size) || units_parse_size("1X", &size));
}

TEST(globs_are_sorted_and_skip_build_folders) {
    const char *files[] = {"b.cu", "a/z.cu", "a/z.h", ".hidden/h.cu", "out/g.cu", "out/.cubuild/x"};
    for (size_t i = 0; i < COUNT(files); i++)
        unit_write(files[i], "");
    assert_list(glob_expand(arena, ".", "**/*.cu").files, "./a/z.cu|./b.cu");
    assert_true(glob_match("**/z.*", "a/b/z.h"));
    assert_false(glob_match("*.h", "a/z.h"));
}

TEST(a_frame_s_size_is_not_trusted) {
    enum { SIZE = 3 << 20 };
    char packed[1024];
    Bytes content, zeros = {arena_alloc(arena, SIZE), SIZE};
    Bytes frame = {packed, ZSTD_compress(packed, sizeof packed, zeros.data, zeros.len, 1)};
    assert_true(frame_unpack(arena, frame, SIZE, &content) && bytes_eq(content, zeros));
    const uint64_t wrong[] = {0, SIZE - 1, SIZE + 1, UINT64_C(1) << 60, UINT64_MAX - 1, UINT64_MAX};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_false(frame_unpack(arena, frame, wrong[i], &content));
    for (frame.len--; frame.len; frame.len--)
        assert_false(frame_unpack(arena, frame, SIZE, &content));
}

int main(void) {
    const struct CMUnitTest tests[] = {ENTRY(a_frame_s_size_is_not_trusted),
                                       ENTRY(paths_are_cleaned_and_related),
                                       ENTRY(shell_words_survive_quoting),
                                       ENTRY(a_line_that_needs_a_shell_is_refused),
                                       ENTRY(a_sealed_file_shows_any_damage),
                                       ENTRY(sizes_are_read_as_people_write_them),
                                       ENTRY(globs_are_sorted_and_skip_build_folders)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
