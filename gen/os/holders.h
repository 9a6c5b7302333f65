/* This user's holders (docs/held.md), as seen from outside. */
#ifndef CUBUILD_OS_HOLDERS_H
#define CUBUILD_OS_HOLDERS_H

#include "base/str.h"

typedef struct {
    const char *name;
    const char *label; /* NULL while it is still parsing */
    int pid;           /* 0 if it is in another process namespace */
    uint64_t memory;
    int64_t last_use; /* by clock_wall */
} Holder;
typedef VEC(Holder) Holders;

/* A private folder for their sockets, or NULL. */
const char *holders_folder(Arena *arena);
/* The least recently used first. Removes what dead ones have left. */
Holders holders_list(Arena *arena, const char *folder);
/* It takes no more requests, and leaves when its compiles have ended. */
void holder_dismiss(const Holder *holder);
/* Ends it now, with its compiles. */
void holder_kill(const char *folder, const Holder *holder);
/* A build adopts orphans, holders among them. Call this before becoming another program, which must
 * not find that it has children. */
void holders_disown(void);
/* A connected socket, or -1. */
int holder_connect(const char *folder, const char *name);

#endif
