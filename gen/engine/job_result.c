#include "engine/job_result.h"

#include "os/clock.h"
#include "os/scratch.h"
#include "pool/pool.h"

#include <errno.h>
#include <sys/stat.h>

static void add(Arena *arena, Messages *list, Message message) {
    VEC_PUSH(arena, list, message);
    for (size_t i = list->len - 1; i && list->items[i - 1].step > message.step; i--) {
        list->items[i] = list->items[i - 1];
        list->items[i - 1] = message;
    }
}

void job_result_add_messages(Arena *arena, JobResult *result, Messages messages) {
    VEC_EACH (message, messages)
        if (message->out.len || message->err.len)
            add(arena, &result->messages, *message);
}

static void add_own(Arena *arena, JobResult *result, const char *kind, const char *text) {
    const char *line = str_format(arena, "cubuild: %s: %s\n", kind, text);
    add(arena, &result->messages, (Message){SIZE_MAX, bytes_of(""), bytes_of(line)});
}

void job_result_fail(Arena *arena, JobResult *result, const Error *err) {
    add_own(arena, result, "error", err->message);
    result->status = STATUS_FAILED;
}

/* The marks are folders, since of many processes that make one, exactly one succeeds. */
static bool is_first_to_tell(Arena *arena, Digest subject) {
    const char *folder = scratch_user_folder(arena);
    return !folder ||
           mkdir(str_format(arena, "%s/told-%s", folder, digest_hex(arena, subject)), 0700) == 0 ||
           errno != EEXIST;
}

void job_result_note_unstaged(Arena *arena, JobResult *result, const char *compiler,
                              const Cache *cache) {
    if (!result->unstaged || result->status)
        return;
    Digest subject = digest_of(bytes_of(cache ? cache->dir : ""));
    digest_add_str(&subject, compiler);
    digest_add_str(&subject, result->unstaged);
    if (!is_first_to_tell(arena, subject))
        return;
    const char *cost = "Such commands are reused only while their source and headers are unchanged";
    if (result->declined)
        cost = str_eq(result->declined, result->unstaged)
                   ? "It was not cached either"
                   : str_format(arena, "It was not cached either (%s)", result->declined);
    add_own(arena, result, "note",
            str_format(arena, "this command did not run in stages, because %s. %s.",
                       result->unstaged, cost));
}

void job_result_count(const JobResult *result, Arena *arena, Stats *stats) {
    stats->untimed += result->passed_back;
    stats->resumed += (int64_t)result->timeline.resumed.len;
    VEC_EACH (obstacle, result->timeline.obstacles)
        reasons_count(arena, &stats->afresh, *obstacle, 1);
    if (!result->status) {
        stats->plain_microseconds += result->nanoseconds / MICROSECOND;
        stats->spent_microseconds += result->timeline.spent / MICROSECOND;
    }
    if (result->declined) {
        reasons_count(arena, &stats->uncached, result->declined, 1);
    } else if (result->status) {
        stats->failed++;
    } else {
        stats->by_rung[result->rung]++;
        stats->saved_milliseconds += result->saved / MILLISECOND;
        if (result->unstaged)
            reasons_count(arena, &stats->unstaged, result->unstaged, 1);
    }
}
