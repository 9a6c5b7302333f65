/* A circuit breaker for the remote cache. One user's processes on this machine share it through a
 * file, so that a bad server costs a thousand launchers what it costs one. */
#ifndef CUBUILD_STORE_HEALTH_H
#define CUBUILD_STORE_HEALTH_H

#include "store/remote/remote_settings.h"

/* A pause in reading stops writing too. ACCESS_NONE is for a fault that pauses nothing. */
typedef enum { ACCESS_READ, ACCESS_WRITE, ACCESS_NONE } Access;

typedef struct {
    int64_t until; /* 0 once the server has answered again */
    int64_t began, length;
} Pause;

typedef struct {
    int64_t total, last; /* of the time spent waiting, and when it last grew */
} Delay;

typedef struct {
    Pause pauses[ACCESS_NONE];
    int64_t last_fault;
    Delay delay;       /* of all launchers */
    int64_t first_hit; /* when these credentials first read an entry, or 0 */
    char reason[256];  /* for the last pause */
} HealthState;

typedef struct {
    const char *path;       /* NULL to share nothing */
    int64_t (*clock)(void); /* the time of day */
    HealthState state;
    bool shares_delay; /* otherwise it counts `own_delay` */
    Delay own_delay;
    bool trying[ACCESS_NONE]; /* this process ignores the pause, until it has a fault itself */
} Health;

/* The file is in `folder`, which may be NULL. */
Health health_open(Arena *arena, const char *folder, const HttpServer *server,
                   int64_t (*clock)(void));
/* When a pause is over, only one process is let through, until it has had an answer. */
bool health_allows(Health *health, Access access);
void health_answered(Health *health, Access access);
void health_hit(Health *health);
/* Starts a pause. Returns false when the user was told of another fault in the last hour. */
bool health_fault(Health *health, Access access, const char *reason);
/* Makes a pause last for `time` from now at least, but no longer than the longest pause. */
void health_prolong(Health *health, Access access, int64_t time);
/* Adds time spent waiting, and returns true when the total has reached `limit` and starts again.
 * Time in which several requests or launchers waited counts once. */
bool health_add_delay(Health *health, int64_t time, int64_t limit);
/* Takes time that a hit has saved off the total. */
void health_credit(Health *health, int64_t time);

#endif
