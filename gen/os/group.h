/* Commands that each run in a process group of their own, under a time limit. When a command ends,
 * so does all that is left of its group. Not for use while a Loop catches signals. */
#ifndef CUBUILD_OS_GROUP_H
#define CUBUILD_OS_GROUP_H

#include "base/error.h"
#include "os/loop.h"

typedef struct Groups Groups;

typedef struct {
    int status; /* the exit status; 127 when it could not start */
    int signal; /* that ended it, or 0 */
    bool timed_out;
    Bytes output; /* both streams. Of a very long one, the start and the end. */
    int64_t nanoseconds;
} GroupEnd;

/* `end` is freed on return. */
typedef void GroupDone(void *context, const GroupEnd *end);

/* Holds back SIGINT, SIGTERM and SIGHUP until groups_close. NULL on failure. */
Groups *groups_open(Arena *arena, Error *err);
/* Kills what still runs, without calling its `done`. */
void groups_close(Groups *groups);

/* At `limit` nanoseconds the group gets SIGTERM, and SIGKILL two seconds later. `done` is called
 * from groups_wait. */
bool groups_spawn(Groups *groups, const Command *command, int64_t limit, GroupDone *done,
                  void *context, Error *err);
/* Waits up to `milliseconds` for something to happen. Returns a signal that came for us, or 0. */
int groups_wait(Groups *groups, int milliseconds);

#endif
