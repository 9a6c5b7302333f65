/* Every decision about the remote cache. From top to bottom: faults, delays, requests, look-ups,
 * uploads, a busy server, the back end's events, and the functions of remote.h. */
#include "store/remote/remote.h"

#include "os/clock.h"
#include "os/scratch.h"
#include "store/remote/health.h"

enum { MAX_LOOKUPS_AT_ONCE = 48, MAX_UPLOADS_AT_ONCE = 16, MAX_RESUMED_AT_ONCE = 4 };
enum { MAX_RESUMED_BY_LAUNCHER = 32, MAX_RETRIES = 3 };

/* One call of remote_fetch. */
typedef struct {
    Arena *arena;
    size_t unanswered;
    Wake *done;
    void *context;
} Fetch;

typedef struct {
    Uploads uploads;
    size_t started;
} UploadQueue;

/* One transfer, for a look-up or for an upload. */
typedef struct Request {
    Transfer transfer; /* first, so that a pointer to it is a pointer to the request */
    Fetch *fetch;      /* a look-up has these two */
    Want *want;
    UploadQueue *queue; /* and an upload has these two */
    Upload upload;
    int retries;    /* how often the server was too busy for it */
    int64_t age;    /* it starts below 0 for a request that must connect first */
    uint64_t bytes; /* that all transfers have moved since this one was sent */
    struct Request *next;
} Request;

struct Remote {
    const RemoteSystem *system;
    Cache *cache;
    void *loop;
    RemoteSettings settings;
    RemoteUse use;
    Health health;    /* it has no clock until it is first needed */
    Backend *backend; /* NULL until it is first needed, and after a fault */
    bool connected;   /* the back end has answered */
    Request *sent, *unsent;
    int64_t last_tick;
    UploadQueue own, resumed; /* nobody waits for the resumed uploads, even at the end */
    bool outbox_read, closing;
    bool met_hidden; /* a look-up ended in TRANSFER_HIDDEN */
    const char *warning;
};

static void report(Remote *remote, Access access, const char *outcome, const char *reason) {
    remote->cache->unsaved.remote[REMOTE_ERRORS]++;
    bool news = health_fault(&remote->health, access, reason);
    if (!remote->warning && (news || remote->use != REMOTE_FOR_LAUNCHER))
        remote->warning = str_format(remote->cache->arena, "the remote cache %s %s: %s",
                                     remote->settings.server.url, outcome, reason);
}

static void note_fault(Remote *remote, Access access, const char *reason) {
    static const char *const OUTCOMES[] = {[ACCESS_READ] = "is not being used",
                                           [ACCESS_WRITE] = "is not being written to",
                                           [ACCESS_NONE] = "failed on one entry"};
    report(remote, access, OUTCOMES[access], reason);
}

/* A hidden entry is a miss. But a reader who has never had anything else may have no access at all.
 * A writer learns that from its first upload. */
static void note_if_all_is_hidden(Remote *remote) {
    if (!remote->met_hidden || !remote->settings.read_only || remote->health.state.first_hit)
        return;
    const char *reason =
        remote->settings.server.access.user
            ? "the credentials may not read it, or may not list it and found nothing"
            : "there are no credentials, and it is not public or had nothing for this build";
    if (remote->settings.lack)
        reason = str_format(remote->cache->arena, "%s (%s)", reason, remote->settings.lack);
    report(remote, ACCESS_NONE, "denied every look-up", reason);
}

static void end_lookup(Fetch *fetch) {
    if (!--fetch->unanswered)
        fetch->done(fetch->context);
}

/* Ends every request: look-ups find nothing, and uploads go back into their queue. */
static void abandon_requests(Remote *remote) {
    Arena *arena = arena_new();
    VEC(Fetch *) lookups = {0};
    for (const Request *request = remote->sent; request; request = request->next) {
        if (request->fetch)
            VEC_PUSH(arena, &lookups, request->fetch);
        else
            VEC_PUSH(remote->cache->arena, &request->queue->uploads, request->upload);
    }
    for (Request *request = remote->unsent, *next; request; request = next) {
        next = request->next;
        VEC_PUSH(arena, &lookups, request->fetch);
        arena_free(request->transfer.arena);
    }
    if (remote->backend)
        remote->backend->close(remote->backend);
    remote->backend = NULL;
    remote->sent = remote->unsent = NULL;
    /* The callbacks come last, since they may ask for more at once. */
    VEC_EACH (lookup, lookups)
        end_lookup(*lookup);
    arena_free(arena);
}

static void pause_server(Remote *remote, Access access, const char *reason) {
    note_fault(remote, access, reason);
    if (access == ACCESS_READ || remote->closing)
        abandon_requests(remote);
}

/* A request is late after a tenth of the timeout, and one more timeout for each 3 MB that has moved
 * meanwhile, up to ten timeouts. By default that is 0.3 s and 1 s for each megabyte, up to 30 s. */
static bool is_late(const Remote *remote, const Request *request) {
    double timeouts = 0.1 + (double)request->bytes / 3e6;
    return (double)request->age >
           (timeouts < 10 ? timeouts : 10) * (double)remote->settings.timeout;
}

/* No single request has a time limit. Instead, the time spent waiting for late or useless replies
 * is added up, and the server is paused when the total reaches the timeout. So a stall, a trickle
 * and a thousand slow answers all end the same way. */
static void add_delay(Remote *remote, int64_t delay, const char *reason) {
    if (health_add_delay(&remote->health, delay, remote->settings.timeout))
        pause_server(remote, remote->closing ? ACCESS_WRITE : ACCESS_READ, reason);
}

static void open_health(Remote *remote) {
    Arena *arena = remote->cache->arena;
    const char *folder =
        remote->use == REMOTE_FOR_PUSH ? NULL : remote->system->shared_folder(arena);
    Health *health = &remote->health;
    *health = health_open(arena, folder, &remote->settings.server, remote->system->wall);
    health->trying[ACCESS_READ] = health->trying[ACCESS_WRITE] = remote->use == REMOTE_FOR_BUILD;
    health->shares_delay = remote->use == REMOTE_FOR_LAUNCHER;
}

static void on_answered(void *context, Transfer *transfer);
static void on_tick(void *context, uint64_t bytes);

/* Whether requests of this kind may be sent now. If so, the back end is open. */
static bool is_usable(Remote *remote, Access access) {
    if (!remote->health.clock)
        open_health(remote);
    if (remote->system->interrupted(remote->loop) || !health_allows(&remote->health, access))
        return false;
    if (remote->backend)
        return true;
    if (remote->settings.fault) {
        note_fault(remote, ACCESS_READ, remote->settings.fault);
        return false;
    }
    Error err;
    BackendOpen *open = remote->settings.bazel ? bazel_http_open : remote->settings.backend->open;
    remote->connected = false;
    remote->backend = open(remote->cache->arena, remote->loop, &remote->settings,
                           (TransferEvents){on_answered, on_tick, remote}, &err);
    if (!remote->backend)
        note_fault(remote, ACCESS_READ, err.message);
    return remote->backend != NULL;
}

static Request *new_request(TransferMethod method, Digest key) {
    Arena *arena = arena_new();
    Request *request = ARENA_NEW(arena, Request);
    const char *hex = digest_hex(arena, key);
    request->transfer = (Transfer){
        arena, method, .path = str_format(arena, REMOTE_FORMAT "/%.2s/%s", hex, hex + 2)};
    return request;
}

static void append(Request **list, Request *request) {
    while (*list)
        list = &(*list)->next;
    request->next = NULL;
    *list = request;
}

static void send_request(Remote *remote, Request *request, Digest key) {
    if (!remote->sent)
        remote->last_tick = remote->system->now();
    request->age = remote->connected ? 0 : -remote->settings.timeout / 10;
    append(&remote->sent, request);
    remote->backend->send(remote->backend, key, &request->transfer);
}

/* Returns the body of the entry that a get brought, and reports a damaged one. */
static Reader open_reply(Remote *remote, const Transfer *transfer, Arena *arena, RecordKind kind,
                         Digest key) {
    if (transfer->result != TRANSFER_DONE)
        return (Reader){.failed = true};
    remote->cache->unsaved.remote[REMOTE_BYTES_DOWN] += (int64_t)transfer->body.len;
    Reader body = entry_open(arena, key, transfer->body,
                             kind == RECORD_MANIFEST ? REMOTE_MAX_MANIFEST : REMOTE_MAX_ENTRY);
    if (body.failed)
        note_fault(remote, ACCESS_NONE,
                   "a reply is damaged, too large, or not the entry asked for");
    return body;
}

static void start_lookups(Remote *remote) {
    size_t count = 0;
    for (const Request *request = remote->sent; request; request = request->next)
        count += request->fetch != NULL;
    for (; remote->unsent && count < MAX_LOOKUPS_AT_ONCE; count++) {
        Request *request = remote->unsent;
        remote->unsent = request->next;
        send_request(remote, request, request->want->key);
    }
}

/* A bad entry is only a miss, which the compile then replaces, but its time counts as delay. */
static void finish_lookup(Remote *remote, const Request *request) {
    Want *want = request->want;
    bool manifest = want->kind == RECORD_MANIFEST;
    int64_t started = remote->system->now() - (request->age > 0 ? request->age : 0);
    Arena *arena = manifest ? request->fetch->arena : request->transfer.arena;
    Reader body = open_reply(remote, &request->transfer, arena, want->kind, want->key);
    if (manifest)
        want->manifest = body.rest;
    want->found = !body.failed &&
                  (manifest || record_import(remote->cache, want->kind, want->key, body.rest));
    if (!want->found && !body.failed)
        note_fault(remote, ACCESS_NONE, "an entry is not of the kind asked for");
    TransferResult result = request->transfer.result;
    remote->met_hidden |= result == TRANSFER_HIDDEN;
    if (want->found)
        health_hit(&remote->health);
    else if (result != TRANSFER_ABSENT && result != TRANSFER_HIDDEN)
        add_delay(remote, remote->system->now() - started, "its replies are of no use");
}

/* A put is dropped when its entry has left the local cache meanwhile, or is too large. */
static void send_upload(Remote *remote, UploadQueue *queue, Upload upload, TransferMethod method,
                        Bytes server_manifest) {
    Request *request = new_request(method, upload.key);
    request->queue = queue;
    request->upload = upload;
    Arena *arena = request->transfer.arena;
    Bytes *file = &request->transfer.body;
    if (method == TRANSFER_PUT && upload.kind == RECORD_MANIFEST) {
        Bytes merged =
            manifest_merge(remote->cache, arena, upload.key, upload.variant, server_manifest);
        *file = merged.len ? entry_seal(arena, upload.key, merged) : merged;
    } else if (method == TRANSFER_PUT) {
        *file = cache_get_sealed(remote->cache, arena, upload.key, REMOTE_MAX_ENTRY);
    }
    if (method == TRANSFER_PUT && !file->len)
        arena_free(arena);
    else
        send_request(remote, request, upload.key);
}

/* A manifest's put follows a get of the server's, and an `if_missing` one follows a has. */
static void continue_upload(Remote *remote, const Request *request) {
    const Transfer *transfer = &request->transfer;
    Upload upload = request->upload;
    if (transfer->method == TRANSFER_GET) {
        Reader theirs = open_reply(remote, transfer, transfer->arena, upload.kind, upload.key);
        send_upload(remote, request->queue, upload, TRANSFER_PUT, theirs.rest);
    } else if (transfer->method == TRANSFER_HAS && transfer->result != TRANSFER_DONE) {
        send_upload(remote, request->queue, upload, TRANSFER_PUT, (Bytes){0});
    } else if (transfer->method == TRANSFER_PUT && transfer->result == TRANSFER_DONE) {
        remote->cache->unsaved.remote[REMOTE_UPLOADS]++;
        remote->cache->unsaved.remote[REMOTE_BYTES_UP] += (int64_t)transfer->body.len;
    }
}

/* Uploads of one key go one after the other, so that each merge sees the one before. */
static bool has_room_for(const Remote *remote, const Upload *upload, size_t most) {
    size_t count = 0;
    for (const Request *request = remote->sent; request; request = request->next) {
        if (request->queue && digest_eq(request->upload.key, upload->key))
            return false;
        count += request->queue != NULL;
    }
    return count < most;
}

static void start_uploads_from(Remote *remote, UploadQueue *queue, size_t most) {
    while (queue->started < queue->uploads.len &&
           has_room_for(remote, &queue->uploads.items[queue->started], most) &&
           is_usable(remote, ACCESS_WRITE)) {
        Upload upload = queue->uploads.items[queue->started++];
        TransferMethod first = upload.if_missing ? TRANSFER_HAS : TRANSFER_PUT;
        send_upload(remote, queue, upload, upload.kind == RECORD_MANIFEST ? TRANSFER_GET : first,
                    (Bytes){0});
    }
}

static void start_uploads(Remote *remote) {
    start_uploads_from(remote, &remote->own, MAX_UPLOADS_AT_ONCE);
    if (!remote->closing)
        start_uploads_from(remote, &remote->resumed, MAX_RESUMED_AT_ONCE);
}

/* Sends a request again, after the time that a busy server asked for. If it named none, that is
 * about 0.1, 0.2 and then 0.4 s, and differs between keys so that the requests spread out. The
 * request keeps its age, so all of the wait counts like that for a slow answer. */
static bool retry(Remote *remote, const Request *request) {
    const Transfer *old = &request->transfer;
    Digest key = request->fetch ? request->want->key : request->upload.key;
    int64_t wait = old->retry_after;
    if (!wait)
        wait = (int64_t)(75 + key.low % 50) * MILLISECOND << request->retries;
    if (request->retries == MAX_RETRIES || wait >= remote->settings.timeout)
        return false;
    Request *again = new_request(old->method, key);
    *again = (Request){again->transfer, request->fetch,  request->want,
                       request->queue,  request->upload, .retries = request->retries + 1};
    if (old->method == TRANSFER_PUT)
        again->transfer.body = bytes_copy(again->transfer.arena, old->body);
    again->transfer.wait = wait;
    send_request(remote, again, key);
    again->age = request->age;
    again->bytes = request->bytes;
    return true;
}

/* There is nothing wrong with an upload that met a busy server, so it is kept for later. */
static void give_up_on_busy(Remote *remote, const Request *request) {
    Access access = request->fetch ? ACCESS_READ : ACCESS_WRITE;
    if (request->queue)
        VEC_PUSH(remote->cache->arena, &request->queue->uploads, request->upload);
    pause_server(remote, access, request->transfer.reason);
    health_prolong(&remote->health, access, request->transfer.retry_after);
}

static void on_answered(void *context, Transfer *transfer) {
    Remote *remote = context;
    Request *request = (Request *)transfer, **link = &remote->sent;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    remote->connected = true;
    if (transfer->result == TRANSFER_BUSY && retry(remote, request))
        return;
    if (transfer->result == TRANSFER_REJECTED)
        note_fault(remote, ACCESS_NONE, transfer->reason);
    if (transfer->result == TRANSFER_BUSY) {
        give_up_on_busy(remote, request);
    } else if (transfer->result == TRANSFER_FAILED) {
        pause_server(remote, request->fetch ? ACCESS_READ : ACCESS_WRITE, transfer->reason);
    } else {
        health_answered(&remote->health,
                        transfer->method == TRANSFER_PUT ? ACCESS_WRITE : ACCESS_READ);
        (request->fetch ? finish_lookup : continue_upload)(remote, request);
    }
    start_lookups(remote);
    start_uploads(remote);
    if (request->fetch)
        end_lookup(request->fetch);
}

static void on_tick(void *context, uint64_t bytes) {
    Remote *remote = context;
    /* A long gap between ticks is not the server's fault: it is Ctrl-Z, or a crowded machine. */
    int64_t passed = remote->system->now() - remote->last_tick;
    int64_t most = MILLISECOND * TRANSFER_TICK * 2;
    remote->last_tick += passed;
    passed = passed < most ? passed : most;
    bool late = false, busy = false;
    for (Request *request = remote->sent; request; request = request->next) {
        bool awaited = request->fetch || (remote->closing && request->queue == &remote->own);
        request->age += passed;
        request->bytes += bytes;
        late |= awaited && is_late(remote, request);
        busy |= awaited && request->retries;
    }
    /* A launcher also stops waiting as soon as another one has given up. */
    if (remote->system->interrupted(remote->loop) ||
        (late && !health_allows(&remote->health, ACCESS_READ)))
        abandon_requests(remote);
    else if (late)
        add_delay(remote, passed,
                  busy ? "it is too busy (see CUBUILD_REMOTE_TIMEOUT)"
                       : "it is too slow (see CUBUILD_REMOTE_TIMEOUT)");
}

Remote *remote_open_on(const RemoteSystem *system, Cache *cache, void *loop,
                       const RemoteSettings *settings, RemoteUse use) {
    Remote *remote = ARENA_NEW(cache->arena, Remote);
    *remote = (Remote){system, cache, loop, *settings, .use = use};
    if (use == REMOTE_FOR_PUSH)
        remote->settings.timeout *= 10;
    return remote;
}

static void wait_on_loop(void *loop) {
    loop_step(loop, true);
}

static bool loop_is_interrupted(void *loop) {
    return loop_signal(loop) != 0;
}

Remote *remote_open(Cache *cache, Loop *loop, const RemoteSettings *settings, RemoteUse use) {
    static const RemoteSystem REAL = {clock_now, clock_wall, scratch_user_folder, wait_on_loop,
                                      loop_is_interrupted};
    return remote_open_on(&REAL, cache, loop, settings, use);
}

bool remote_fetch(Remote *remote, Arena *arena, Wants wants, Wake *done, void *context) {
    if (!wants.len || !is_usable(remote, ACCESS_READ))
        return false;
    Fetch *fetch = ARENA_NEW(arena, Fetch);
    *fetch = (Fetch){arena, wants.len, done, context};
    VEC_EACH (want, wants) {
        Request *request = new_request(TRANSFER_GET, want->key);
        request->fetch = fetch;
        request->want = want;
        append(&remote->unsent, request);
    }
    start_lookups(remote);
    return true;
}

void remote_credit(Remote *remote, int64_t nanoseconds) {
    health_credit(&remote->health, nanoseconds);
}

void remote_resume_uploads(Remote *remote) {
    if (remote->outbox_read || remote->settings.read_only || !is_usable(remote, ACCESS_WRITE))
        return;
    remote->outbox_read = true;
    size_t most = remote->use == REMOTE_FOR_LAUNCHER ? MAX_RESUMED_BY_LAUNCHER : SIZE_MAX;
    Arena *arena = remote->cache->arena;
    Uploads left = outbox_take(remote->cache, arena, remote->settings.server.url, most);
    UploadQueue *queue = remote->use == REMOTE_FOR_PUSH ? &remote->own : &remote->resumed;
    VEC_EACH (upload, left)
        VEC_PUSH(arena, &queue->uploads, *upload);
    start_uploads(remote);
}

void remote_upload(Remote *remote, Upload upload) {
    if (remote->settings.read_only)
        return;
    VEC_PUSH(remote->cache->arena, &remote->own.uploads, upload);
    start_uploads(remote);
    remote_resume_uploads(remote);
}

static bool has_awaited_request(const Remote *remote) {
    for (const Request *request = remote->sent; request; request = request->next)
        if (request->queue != &remote->resumed)
            return true;
    return remote->sent && remote->own.started < remote->own.uploads.len;
}

static void leave_in_outbox(const Remote *remote, const UploadQueue *queue) {
    size_t left = queue->uploads.len - queue->started;
    if (left)
        outbox_add(remote->cache, remote->settings.server.url,
                   (Uploads){queue->uploads.items + queue->started, left, 0});
}

const char *remote_close(Remote *remote) {
    /* A build is waiting for the launcher to end, so it gets only a third of the timeout. */
    bool launcher = remote->use == REMOTE_FOR_LAUNCHER;
    int64_t deadline = launcher ? remote->system->now() + remote->settings.timeout / 3 : INT64_MAX;
    remote->closing = true;
    /* Once the server has refused an upload, those that are still out are not worth the wait. */
    while (has_awaited_request(remote) && remote->system->now() < deadline &&
           is_usable(remote, ACCESS_WRITE))
        remote->system->wait(remote->loop);
    abandon_requests(remote);
    note_if_all_is_hidden(remote);
    leave_in_outbox(remote, &remote->resumed);
    leave_in_outbox(remote, &remote->own);
    return remote->warning;
}
