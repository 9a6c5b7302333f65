/* A journal, with each entry's checksum made right. Whatever was read must outlast a new record
 * and compaction. */
#include "fuzz.h"

#include "build/journal.h"

#define PATH "journal"
#define ROOT "/root"

static Bytes reseal(Arena *arena, Bytes file) {
    Reader reader = {.rest = file};
    get_str(&reader);
    get_number(&reader);
    get_digest(&reader);
    if (reader.failed)
        return file;
    Buf sealed = buf_new(arena);
    buf_add(&sealed, file.data, file.len - reader.rest.len);
    while (reader.rest.len) {
        Bytes rest = reader.rest, entry = get_bytes(&reader);
        get_word(&reader);
        if (reader.failed) {
            buf_add(&sealed, rest.data, rest.len);
        } else {
            put_bytes(&sealed, entry);
            put_word(&sealed, digest_of(entry).low);
        }
    }
    return buf_bytes(&sealed);
}

static void add(Journal *journal, const char *output, int64_t nanoseconds) {
    Input files[] = {{"a.c", .stamp = 2},
                     {"a.h", .kind = INPUT_ABSENT},
                     {"/", .kind = INPUT_FOLDER},
                     {"inc/b.h", .stamp = STAMP_UNKNOWN}};
    Record record = {.command = {1, 2}, .nanoseconds = nanoseconds, .untraceable = ""};
    REQUIRE(journal_add(journal, output, record, (Inputs){files, COUNT(files), 0}, 0, NULL));
}

static void run(Arena *arena, Bytes input) {
    REQUIRE(file_write(PATH, reseal(arena, input), NULL));
    Journal *journal = journal_open(arena, PATH, ROOT);
    add(journal, "new.o", 7);
    journal_close(journal);
    Journal *again = journal_open(arena, PATH, ROOT);
    const Record *added = journal_find(again, "new.o");
    REQUIRE(added && added->nanoseconds == 7 && journal_first_change(again, added));
    Strs outputs = journal_outputs(journal);
    VEC_EACH (output, outputs) {
        const Record *first = journal_find(journal, *output), *kept = journal_find(again, *output);
        if (!first)
            continue;
        REQUIRE(kept && digest_eq(first->command, kept->command));
        REQUIRE(str_eq(first->untraceable, kept->untraceable));
        journal_first_change(again, kept);
    }
    journal_close(again);
}

/* The second is due for compaction. */
static Seeds seeds(Arena *arena) {
    Seeds made = {0};
    REQUIRE(file_write(PATH, bytes_of(""), NULL));
    Journal *journal = journal_open(arena, PATH, ROOT);
    add(journal, "/outside/a.o", 1);
    add(journal, "b.o", 2);
    VEC_PUSH(arena, &made, fuzz_read(arena, PATH));
    for (int i = 0; i < 110; i++)
        add(journal, "b.o", i);
    VEC_PUSH(arena, &made, fuzz_read(arena, PATH));
    journal_close(journal);
    VEC_EACH (seed, made)
        REQUIRE(bytes_eq(reseal(arena, *seed), *seed));
    return made;
}

const FuzzTarget FUZZ_JOURNAL = {"journal", run, seeds};
