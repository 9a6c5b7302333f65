/* A client of GNU Make's jobserver, in its pipe form (Make 4.3) and its fifo form (Make 4.4),
 * whose path may also name a character device. */
#ifndef CUBUILD_POOL_JOBSERVER_H
#define CUBUILD_POOL_JOBSERVER_H

#include "base/str.h"

typedef struct {
    int fd;   /* ours alone, non-blocking, for reading and writing; -1 without a working server */
    int jobs; /* the N of -jN, or 0 */
} Jobserver;

/* `makeflags` may be NULL. */
Jobserver jobserver_connect(Arena *arena, const char *makeflags);
/* Never blocks. The token must be given back as it was taken. */
bool jobserver_take(const Jobserver *server, char *token);
void jobserver_give(const Jobserver *server, char token);

#endif
