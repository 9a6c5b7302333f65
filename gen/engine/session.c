#include "engine/session.h"

#include "os/file_clock.h"
#include "os/process.h"

#include <malloc.h>

enum { LOOK_AHEAD = 32, KEPT_HEAP = 32 << 20, POLL_MILLISECONDS = 50 };

static bool read_probe_policy(ProbePolicy *policy, Error *err) {
    const char *value = env_get("CUBUILD_PROBE");
    if (!value || str_eq(value, "auto"))
        return true;
    *policy = str_eq(value, "always") ? PROBE_ALWAYS : PROBE_NEVER;
    return str_among(value, "always never") ||
           error_set(err, STATUS_USAGE, "CUBUILD_PROBE is '%s', not auto, always or never", value);
}

static bool read_resume_policy(const char **policy, Error *err) {
    *policy = env_get("CUBUILD_RESUME") ? env_get("CUBUILD_RESUME") : "auto";
    return str_among(*policy, "0 off false no 1 on true yes auto always") ||
           error_set(err, STATUS_USAGE, "CUBUILD_RESUME is '%s', not 0, 1 or always", *policy);
}

Session *session_new(Arena *arena, Pool *pool, Cache *cache, Remote *remote, const char *base) {
    Session *session = ARENA_NEW(arena, Session);
    *session =
        (Session){.pool = pool,
                  .store = {cache, remote, .digests = &session->site.digests},
                  .site = {arena, paths_here(arena, base), .digests = {arena, .cache = cache}},
                  .events = events_new(arena)};
    return session;
}

Session *session_open(Arena *arena, const PoolOptions *options, const char *base, bool no_cache,
                      Error *err) {
    /* Each text that is read would otherwise get fresh pages from the kernel. */
    mallopt(M_MMAP_THRESHOLD, KEPT_HEAP);
    mallopt(M_TRIM_THRESHOLD, KEPT_HEAP);
    ProbePolicy probe = PROBE_WHEN_IT_PAYS;
    const char *resume;
    if (!read_probe_policy(&probe, err) || !read_resume_policy(&resume, err))
        return NULL;
    Cache *cache = NULL;
    RemoteSettings settings = {0};
    if (!no_cache && !env_flag("CUBUILD_NO_CACHE")) {
        cache = cache_open(arena, err);
        if (!cache || !remote_settings_read(arena, &settings, err))
            return NULL;
        file_clock_measure(cache->dir);
    }
    Pool *pool = pool_open(arena, options, err);
    if (!pool)
        return NULL;
    RemoteUse use = options->launcher ? REMOTE_FOR_LAUNCHER : REMOTE_FOR_BUILD;
    Remote *remote =
        settings.server.url ? remote_open(cache, pool_loop(pool), &settings, use) : NULL;
    Session *session = session_new(arena, pool, cache, remote, base);
    session->verify = env_flag("CUBUILD_VERIFY");
    session->probe = probe;
    if (!str_among(resume, "0 off false no"))
        session->resumes = str_eq(resume, "always") ? RESUMES_ALWAYS : RESUMES_WHEN_IT_PAYS;
    return session;
}

void session_close(Session *session) {
    const char *warning = session->store.remote ? remote_close(session->store.remote) : NULL;
    if (warning)
        warn("%s", warning);
    pool_free(session->pool);
    scratch_remove(&session->scratch);
    if (session->store.cache)
        cache_flush(session->store.cache);
}

bool session_step(Session *session, bool wait) {
    bool advanced = events_drain(session->events);
    int held = session->store.waiting + session->is_polling;
    if (session->is_polling)
        pool_poll_within(session->pool, POLL_MILLISECONDS);
    pool_hold(session->pool, held);
    advanced |= pool_step(session->pool, wait && !advanced);
    pool_hold(session->pool, -held);
    if (session->is_polling)
        events_wake_waiting(session->events);
    session->is_polling = false;
    return events_drain(session->events) || advanced;
}

void session_poll(Session *session, Event *event) {
    session->is_polling = true;
    event_wait(event);
}

size_t session_room(const Session *session) {
    return pool_width(session->pool) + (session->store.remote ? LOOK_AHEAD : 0);
}

bool session_admit(Session *session, Event *event) {
    bool has_room = session->compiling < pool_width(session->pool);
    if (!has_room)
        event_wait(event);
    session->compiling += has_room;
    return has_room;
}

void session_dismiss(Session *session) {
    session->compiling--;
    events_wake_waiting(session->events);
}

const char *session_folder(Session *session, Arena *arena, Error *err) {
    session->scratch.parent = pool_shared_folder(session->pool);
    if (!session->scratch.path && !scratch_create(session->site.arena, &session->scratch, err))
        return NULL;
    const char *path = str_format(arena, "%s/%u", session->scratch.path, session->folders_made++);
    return folder_create(path, err) ? path : NULL;
}
