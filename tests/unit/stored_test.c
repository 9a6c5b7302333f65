/* The journal and the cache's store. */
#include "unit.h"

#include "build/journal.h"
#include "os/clock.h"

static Journal *reopen(void) {
    return journal_open(arena, "state/journal", folder_current(arena));
}

static void add(Journal *journal, const char *output, int64_t nanoseconds) {
    Input files[] = {{"src/a.c", .stamp = file_info("src/a.c").stamp},
                     {"src/a.h", .kind = INPUT_ABSENT}};
    Record record = {.nanoseconds = nanoseconds, .untraceable = ""};
    assert_true(journal_add(journal, output, record, (Inputs){files, COUNT(files), 0},
                            clock_file_time(), NULL));
}

static Journal *start_journal(void) {
    unit_write("src/a.c", "");
    unit_write("state/journal", "");
    return reopen();
}

static const char *change_of(const char *output) {
    Journal *journal = reopen();
    return journal_first_change(journal, journal_find(journal, output));
}

TEST(the_journal_names_what_changed) {
    Journal *journal = start_journal();
    add(journal, "a.o", 1);
    journal_close(journal);
    unit_write("src/other.h", "");
    assert_null(change_of("a.o"));
    unit_write("src/a.h", "");
    assert_string_equal(change_of("a.o"), "src/a.h has appeared");
    unit_write("src/a.c", "");
    assert_string_equal(change_of("a.o"), "src/a.c changed");
}

TEST(a_journal_torn_anywhere_keeps_its_whole_records_and_takes_new_ones) {
    Journal *journal = start_journal();
    add(journal, "a.o", 1);
    uint64_t first_end = file_info("state/journal").size;
    add(journal, "b.o", 2);
    journal_close(journal);
    Bytes whole;
    assert_true(file_read(arena, "state/journal", &whole, NULL));
    for (size_t len = 0; len < whole.len; len++) {
        assert_true(file_write("state/journal", (Bytes){whole.data, len}, NULL));
        journal = reopen();
        assert_int_equal(journal_find(journal, "a.o") != NULL, len >= first_end);
        assert_null(journal_find(journal, "b.o"));
        add(journal, "c.o", 3);
        journal_close(journal);
        assert_null(change_of("c.o"));
    }
}

TEST(the_journal_is_compacted) {
    Journal *journal = start_journal();
    for (int i = 1; i <= 300; i++)
        add(journal, "a.o", i);
    journal_close(journal);
    assert_in_range(file_info("state/journal").size, 1, 400);
    assert_int_equal(journal_find(reopen(), "a.o")->nanoseconds, 300);
    assert_null(change_of("a.o"));
}

TEST(trimming_removes_the_least_recently_used_entry) {
    Cache cache = {.arena = arena, .dir = "cache", .limit = 1000000};
    for (uint64_t i = 1; i <= 3; i++) {
        cache_put(&cache, (Digest){i, 0}, bytes_of("entry"));
        clock_settle();
    }
    assert_true(bytes_eq(cache_get(&cache, arena, (Digest){1, 0}).rest, bytes_of("entry")));
    assert_int_equal(cache_trim(&cache, (uint64_t)cache.unsaved.size - 1).removed_entries, 1);
    assert_false(cache_get(&cache, arena, (Digest){1, 0}).failed);
    assert_true(cache_get(&cache, arena, (Digest){2, 0}).failed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(the_journal_names_what_changed),
        ENTRY(a_journal_torn_anywhere_keeps_its_whole_records_and_takes_new_ones),
        ENTRY(the_journal_is_compacted), ENTRY(trimming_removes_the_least_recently_used_entry)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
