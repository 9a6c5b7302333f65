/* What each output was last made from. Records are appended whole and checksummed, so a crash can
 * lose only the last one, and that action simply runs again. */
#ifndef CUBUILD_BUILD_JOURNAL_H
#define CUBUILD_BUILD_JOURNAL_H

#include "os/glob.h"
#include "store/inputs.h"

/* In the build folder. */
#define JOURNAL_FILE STATE_FOLDER "/journal"

typedef struct Journal Journal;

typedef struct {
    Digest command;
    int64_t nanoseconds;     /* the work that it takes with no reuse */
    const char *untraceable; /* why it must run every time, or "" */
    VEC(uint32_t) sets;      /* of the files that it read and wrote */
} Record;

/* Paths inside `root`, which must be the current folder, are kept relative to it. A missing or
 * unreadable file gives an empty journal. */
Journal *journal_open(Arena *arena, const char *path, const char *root);
void journal_close(Journal *journal);

const Record *journal_find(const Journal *journal, const char *output);
/* Every output that has a record. */
Strs journal_outputs(const Journal *journal);
/* The files whose content the record depends on, its outputs too. One may be there twice. */
Strs journal_contents(const Journal *journal, Arena *arena, const Record *record);
/* The record's files as it has them, with where it looked. Leaves out most of those that an earlier
 * call has given. */
Inputs journal_new_inputs(Journal *journal, Arena *arena, const Record *record);
/* The stamp that `path` had when the record was made, or STAMP_ABSENT if it is none of its files.
 */
Stamp journal_recorded_stamp(const Journal *journal, const Record *record, const char *path);
/* Why the record's files are no longer as they were, or NULL. Each file is looked at once until
 * journal_forget_disk. */
const char *journal_first_change(Journal *journal, const Record *record);
void journal_forget_disk(Journal *journal);

/* `files` were looked at from the file time `since` on. `record` needs no `sets`. */
bool journal_add(Journal *journal, const char *output, Record record, Inputs files, int64_t since,
                 Error *err);

#endif
