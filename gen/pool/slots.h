/* A slot is the right to run one thread. Slots are counted here, and may also be shared with other
 * processes: through a jobserver, or as one lock file each. */
#ifndef CUBUILD_POOL_SLOTS_H
#define CUBUILD_POOL_SLOTS_H

#include "base/error.h"
#include "pool/jobserver.h"

typedef struct {
    enum { SLOT_COUNTED, SLOT_OWN_TOKEN, SLOT_TOKEN, SLOT_LOCK } kind;
    char token;
    int lock;
} Slot;

typedef struct {
    Arena *arena;
    int limit, used;
    Jobserver server;
    bool own_token_used; /* a jobserver's client has one token without asking */
    bool wants_locks;
    bool is_full; /* our own count, and no other process, made slots_gather refuse the last task */
    Strs lock_paths;
    const char *turn_path;
    int bell;           /* a fifo that is written to when a lock has come free, or -1 */
    int announced;      /* the value of `used` that other processes last heard of */
    VEC(Slot) gathered; /* they count as used, and are handed out before any other */
    int turn;           /* the lock that lets us gather, or LOCK_FAILED or LOCK_BUSY */
} Slots;

/* For the runner. The limit is the first of `jobs` (0 for none), CUBUILD_JOBS, a jobserver and
 * the cores. */
bool slots_for_runner(Arena *arena, int jobs, Slots *slots, Error *err);
/* For a launcher. The slots are a jobserver's, or else locks that all of this user's launchers
 * share. The limit is the first of CUBUILD_JOBS, Make's -j and the cores. */
bool slots_for_launcher(Arena *arena, Slots *slots, Error *err);

/* Never blocks. */
bool slots_try_acquire(Slots *slots, Slot *slot);
/* Whether a task that needs `count` slots may start. If so, slots_try_acquire then gives that many,
 * except that a jobserver may have only some of them yet. If not, the slots that there are may be
 * kept for the next call. Never blocks. */
bool slots_gather(Slots *slots, int count);
/* Releases what slots_gather has kept. */
void slots_stop_gathering(Slots *slots);
void slots_release(Slots *slots, Slot slot);
/* How many could be taken now. */
int slots_count_free(Slots *slots);
/* Shows other processes that the slot's holder is at work. */
void slots_renew(Slot slot);
/* Whether any process took or renewed one of the shared locks in the last `seconds`. */
bool slots_are_in_use(const Slots *slots, int seconds);
/* Wakes other processes for the slots that we have released and not taken again. */
void slots_announce(Slots *slots);
/* A descriptor that becomes readable when another process may have freed a slot, or -1. */
int slots_descriptor(const Slots *slots);
void slots_close(Slots *slots);

#endif
