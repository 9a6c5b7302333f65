/* The file is a sealed one (base/codec.h) with the members of HealthState in their order. */
#include "store/remote/health.h"

#include "base/codec.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/lock.h"

#include <stdio.h>

#define FORMAT "cubuild remote health"
#define FIRST_PAUSE (60 * SECOND)
#define LONGEST_PAUSE (16 * FIRST_PAUSE)
#define FAULT_MEMORY (3600 * SECOND)
/* After this long with no delay, earlier delays are forgotten. */
#define DELAY_MEMORY (300 * SECOND)
enum { VERSION = 3 };

typedef struct {
    int64_t *items[3 * ACCESS_NONE + 4];
} Times;

static Times times_of(HealthState *state) {
    Pause *read = &state->pauses[ACCESS_READ], *write = &state->pauses[ACCESS_WRITE];
    return (Times){{&read->until, &read->began, &read->length, &write->until, &write->began,
                    &write->length, &state->last_fault, &state->delay.total, &state->delay.last,
                    &state->first_hit}};
}

static void load(Health *health) {
    Arena *arena = arena_new();
    Bytes file;
    if (health->path && file_read(arena, health->path, &file, NULL)) {
        Reader reader = codec_open(file, FORMAT, VERSION);
        Times times = times_of(&health->state);
        /* A later time than this was written before the clock was set back. */
        uint64_t horizon = (uint64_t)(health->clock() + LONGEST_PAUSE);
        for (size_t i = 0; i < COUNT(times.items); i++) {
            uint64_t time = get_number(&reader);
            *times.items[i] = time <= horizon ? (int64_t)time : 0;
        }
        snprintf(health->state.reason, sizeof health->state.reason, "%s", get_str(&reader));
    }
    arena_free(arena);
}

/* Returns the lock, for end_change. */
static int begin_change(Health *health) {
    Arena *arena = arena_new();
    int lock = health->path ? lock_wait(str_format(arena, "%s.lock", health->path), NULL) : -1;
    arena_free(arena);
    load(health);
    return lock;
}

static void end_change(Health *health, int lock) {
    Buf body = buf_new(arena_new());
    Times times = times_of(&health->state);
    for (size_t i = 0; i < COUNT(times.items); i++)
        put_number(&body, (uint64_t)*times.items[i]);
    put_str(&body, health->state.reason);
    Bytes file = codec_seal(body.arena, FORMAT, VERSION, buf_bytes(&body));
    if (health->path && !file_replace(health->path, file, NULL))
        health->path = NULL;
    lock_release(lock);
    arena_free(body.arena);
}

/* Other credentials get another file, so that correcting them takes effect at once. Two bytes of
 * their digest are enough for that, and give no secret away. */
Health health_open(Arena *arena, const char *folder, const HttpServer *server,
                   int64_t (*clock)(void)) {
    HttpAccess access = server->access;
    HttpAccessTexts texts = http_access_texts(&access);
    Digest name = digest_of(bytes_of(server->url)), secret = {0};
    for (size_t i = 0; i < COUNT(texts.items); i++)
        digest_add_str(&secret, *texts.items[i] ? *texts.items[i] : "");
    digest_add_number(&name, secret.low & 0xffff);
    Health health = {.clock = clock};
    if (folder)
        health.path =
            str_format(arena, "%s/remote-v%d-%s", folder, VERSION, digest_hex(arena, name));
    load(&health);
    return health;
}

static bool allows(Health *health, Access access) {
    Pause *pause = &health->state.pauses[access];
    if (health->trying[access] || !pause->until)
        return true;
    if (pause->until > health->clock())
        return false;
    int lock = begin_change(health);
    health->trying[access] = pause->until <= health->clock();
    if (health->trying[access] && pause->until)
        pause->until = health->clock() + FIRST_PAUSE;
    end_change(health, lock);
    return health->trying[access];
}

bool health_allows(Health *health, Access access) {
    if (!health->trying[ACCESS_READ] || !health->trying[access])
        load(health);
    return allows(health, ACCESS_READ) && allows(health, access);
}

void health_answered(Health *health, Access access) {
    if (!health->trying[access] || !health->state.pauses[access].until)
        return;
    int lock = begin_change(health);
    health->state.pauses[access].until = 0;
    end_change(health, lock);
}

void health_hit(Health *health) {
    if (health->state.first_hit)
        return;
    int lock = begin_change(health);
    health->state.first_hit = health->clock();
    end_change(health, lock);
}

/* Each pause is twice as long as the last, unless another process has just met the same fault. */
static void begin_pause(Pause *pause, int64_t now) {
    if (now - pause->began > FAULT_MEMORY)
        pause->length = FIRST_PAUSE;
    else if (now - pause->began >= pause->length && pause->length < LONGEST_PAUSE)
        pause->length *= 2;
    pause->began = now;
    pause->until = now + pause->length;
}

bool health_fault(Health *health, Access access, const char *reason) {
    HealthState *state = &health->state;
    int lock = begin_change(health);
    int64_t now = health->clock();
    bool news = now - state->last_fault > FAULT_MEMORY;
    state->last_fault = now;
    if (access != ACCESS_NONE) {
        begin_pause(&state->pauses[access], now);
        health->trying[access] = false;
        snprintf(state->reason, sizeof state->reason, "%s", reason);
    }
    end_change(health, lock);
    return news;
}

void health_prolong(Health *health, Access access, int64_t time) {
    int lock = begin_change(health);
    int64_t until = health->clock() + (time < LONGEST_PAUSE ? time : LONGEST_PAUSE);
    if (until > health->state.pauses[access].until)
        health->state.pauses[access].until = until;
    end_change(health, lock);
}

static bool add_delay(Delay *delay, int64_t now, int64_t time, int64_t limit) {
    int64_t since = now - delay->last;
    if (since > DELAY_MEMORY)
        delay->total = 0;
    delay->total += since >= 0 && since < time ? since : time;
    delay->last = now;
    bool is_reached = delay->total >= limit;
    if (is_reached)
        delay->total = 0;
    return is_reached;
}

bool health_add_delay(Health *health, int64_t time, int64_t limit) {
    if (!health->shares_delay)
        return add_delay(&health->own_delay, health->clock(), time, limit);
    int lock = begin_change(health);
    bool is_reached = add_delay(&health->state.delay, health->clock(), time, limit);
    end_change(health, lock);
    return is_reached;
}

void health_credit(Health *health, int64_t time) {
    Delay *delay = health->shares_delay ? &health->state.delay : &health->own_delay;
    if (!delay->total)
        return;
    int lock = health->shares_delay ? begin_change(health) : -1;
    delay->total = delay->total > time ? delay->total - time : 0;
    if (health->shares_delay)
        end_change(health, lock);
}
