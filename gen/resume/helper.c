#include "resume/helper.h"

#include "base/path.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/holders.h"
#include "os/process.h"
#include "resume/attempt.h"
#include "resume/sightings.h"

#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const Way *const WAYS[] = {[RESUME_PREPROCESSOR] = &HELD_PREPROCESSOR,
                                  [RESUME_HELD] = &HELD_FRONT_END,
                                  [RESUME_PRECOMPILED] = &PRECOMPILED_HEADER};

/* An attempt writes the text twice more, and must not starve the stages that run beside it. */
static bool has_disk_space(Arena *arena, const char *text) {
    enum { TEXTS_OF_ROOM = 64 };
    struct statvfs disk;
    return statvfs(path_dir(arena, text), &disk) != 0 || !disk.f_blocks ||
           disk.f_bavail * disk.f_frsize / TEXTS_OF_ROOM > file_info(text).size;
}

/* Returns an obstacle, or NULL. */
static const char *prepare(Attempt *attempt, const Way *way) {
    Arena *arena = attempt->arena;
    const ResumeOrder *order = attempt->order;
    const char *obstacle = NULL;
    attempt->family = way->family(arena, order, &obstacle);
    if (obstacle)
        return obstacle;
    if (!has_disk_space(arena, order->resumable.text))
        return "the temporary folder is nearly full";
    attempt->holders = holders_folder(arena);
    folder_remove(order->folder);
    if (!attempt->holders || !folder_create(order->folder, NULL))
        return "no private folder";
    const char *input = way == &HELD_PREPROCESSOR ? order->resumable.source : order->resumable.text;
    if (file_info(input).is_regular && file_read(arena, input, &attempt->text, NULL))
        attempt->cuts = way->cut(arena, attempt->text);
    attempt->facts = (ChoiceFacts){&attempt->cuts, .may_prepare = order->may_hold,
                                   .is_forced = order->resumable.is_forced};
    return attempt->cuts.list.len ? NULL : "no place to stop in the text";
}

/* The attempt's files may have taken the room that the tool needs. */
static Outcome run_afresh(Arena *arena, const ResumeOrder *order) {
    folder_remove(order->folder);
    return resume_run_tool(arena, order, &order->command);
}

static int hand_over(const Outcome *outcome) {
    file_write_all(STDOUT_FILENO, outcome->out);
    file_write_all(STDERR_FILENO, outcome->err);
    return outcome->status;
}

int resume_helper_main(Arena *arena, const char *order_path) {
    ResumeOrder order;
    prctl(PR_SET_NAME, "cubuild");
    if (!resume_read_order(arena, order_path, &order))
        return STATUS_FAILED;
    const Way *way = WAYS[order.resumable.kind];
    Attempt attempt = {arena, .order = &order};
    Resumed resumed = {.obstacle = prepare(&attempt, way)};
    Subject subject = {attempt.holders,      attempt.family, order.resumable.source,
                       order.resumable.text, &attempt.cuts,  clock_wall()};
    bool is_sighted = !resumed.obstacle;
    if (is_sighted) {
        attempt.facts.sightings = sightings_begin(arena, &subject);
        resumed = way->run(&attempt);
    }
    Outcome outcome = resumed.obstacle ? run_afresh(arena, &order) : resumed.outcome;
    Sighting ending = {.nanoseconds =
                           outcome.usage.cpu + (resumed.obstacle ? 0 : resumed.head_start),
                       .has_printed = way->must_be_silent && (outcome.out.len || outcome.err.len),
                       .was_resumed = !resumed.obstacle};
    ending.has_failed = resumed.has_failed && !ending.has_printed;
    /* A run that ended in an error says nothing of how long the next will take. */
    if (is_sighted && !outcome.status) {
        ending.notes = way->notes ? way->notes(&attempt) : (Bytes){0};
        ending.has_failed &=
            !resumed.failed_note || bytes_contain(ending.notes, resumed.failed_note);
        sightings_end(&subject, ending);
    }
    /* Where nothing was tried, this process's little time counts as the tool's. */
    bool was_tried = ending.was_resumed || resumed.has_failed || resumed.cpu;
    Resumption resumption = {ending.was_resumed, was_tried ? ending.nanoseconds : 0,
                             resumed.obstacle};
    resume_write_report(&order, &(ResumeReport){.is_final = true,
                                                .cpu = resumed.cpu,
                                                .peak_memory = outcome.usage.peak_memory,
                                                .resumption = resumption});
    return hand_over(&outcome);
}
