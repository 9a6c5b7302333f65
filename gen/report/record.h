/* The record of a build: what ran, when, at what cost and after what. It is read whole, and written
 * in chunks that stand alone, so that many processes can append to one file. */
#ifndef CUBUILD_REPORT_RECORD_H
#define CUBUILD_REPORT_RECORD_H

#include "base/error.h"
#include "base/str.h"

typedef VEC(uint32_t) Indexes;

/* From best to worst. */
typedef enum {
    ENDING_SKIPPED, /* an action whose inputs were made again, and came out the same */
    ENDING_OK,
    ENDING_FAILED,
    ENDING_STOPPED,
    ENDING_UNKNOWN, /* a recording with no closing */
    ENDING_COUNT
} Ending;

/* Times are nanoseconds. A moment is written as one since 1970, and read as one since the start of
 * the recording. */
typedef struct {
    const char *label; /* "cicc compute_80" */
    bool reused;       /* then it took no slot and no time */
    int64_t started, wall, cpu;
    uint64_t memory;
    Indexes needs; /* earlier stages of its action */
} StageRun;

typedef struct {
    const char *path;
    bool own; /* the project's, and not the system's or the toolkit's */
} HeaderRead;
typedef VEC(HeaderRead) HeadersRead;

typedef struct {
    uint32_t id;                     /* 0 where no edge leads to it */
    const char *cell, *verb, *label; /* the cell is "" outside a matrix */
    Ending ending;
    unsigned rung;
    const char *declined; /* why it was not cached, or "" */
    int64_t opened, closed;
    int64_t saved, full_time; /* the latter with no reuse */
    VEC(StageRun) stages;
    Indexes dependants; /* written as ids, and read as indexes of later actions */

    /* Only from a launcher, which has no journal to tell these. */
    const char *output;
    HeadersRead headers;
} ActionRun;

typedef struct {
    const char *root; /* "" from launchers */
    Strs build_dirs;  /* one for each cell */
    unsigned slots, cores;
    int64_t date; /* the start, since 1970 */

    VEC(ActionRun) actions; /* each after those that it needs */

    int64_t ended;
    int64_t own_cpu; /* cubuild's, between the stages */
    Ending ending;
    size_t damaged; /* how many chunks could not be read */
} Recording;

/* Each appends an entry. The opening is the fields before `actions`, and the closing those after.
 */
void record_put_opening(Buf *entries, const Recording *recording);
void record_put_action(Buf *entries, const ActionRun *action);
void record_put_closing(Buf *entries, const Recording *recording);
Bytes record_chunk(Arena *arena, Bytes entries);
/* Whether a file that starts with these bytes is a record, of any version. */
bool record_is_start(Bytes start);

/* Points into `file`. `name` is for the error. */
bool record_read(Arena *arena, Bytes file, const char *name, Recording *recording, Error *err);

#endif
