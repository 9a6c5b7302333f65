/* The back end for Bazel's HTTP cache. It renames and wraps entries, and leaves the transfer to
 * the back end of the URL's scheme. */
#include "base/codec.h"
#include "store/remote/backend.h"

/* A Bazel cache takes only an ActionResult message, so an entry goes as its field stdout_raw. */
enum { STDOUT_RAW_TAG = 5 << 3 | 2 };

typedef struct {
    Backend backend, *inner;
    const RemoteSettings *settings;
    TransferEvents events;
} Bazel;

static void send_bazel(Backend *backend, Digest key, Transfer *transfer) {
    Arena *arena = transfer->arena;
    /* A second digest makes the name as long as a SHA-256. */
    Digest tail = key;
    digest_add_str(&tail, REMOTE_FORMAT);
    transfer->path = str_format(arena, "ac/%s%s", digest_hex(arena, key), digest_hex(arena, tail));
    if (transfer->method == TRANSFER_PUT) {
        Buf message = buf_new(arena);
        put_number(&message, STDOUT_RAW_TAG);
        put_number(&message, transfer->body.len);
        buf_add(&message, transfer->body.data, transfer->body.len);
        transfer->body = buf_bytes(&message);
    }
    Backend *inner = ((Bazel *)backend)->inner;
    inner->send(inner, key, transfer);
}

/* The server may have added fields after ours. */
Bytes remote_unwrap(const RemoteSettings *settings, Bytes reply) {
    if (!settings->bazel)
        return reply;
    Reader message = {.rest = reply};
    if (get_number(&message) != STDOUT_RAW_TAG)
        return (Bytes){0};
    size_t len = get_count(&message);
    return (Bytes){message.rest.data, len};
}

static void on_answered(void *context, Transfer *transfer) {
    const Bazel *bazel = context;
    /* A put's body is unwrapped too, since it may be sent again. */
    transfer->body = remote_unwrap(bazel->settings, transfer->body);
    bazel->events.answered(bazel->events.context, transfer);
}

static void on_tick(void *context, uint64_t bytes) {
    const Bazel *bazel = context;
    bazel->events.tick(bazel->events.context, bytes);
}

static void close_bazel(Backend *backend) {
    Backend *inner = ((Bazel *)backend)->inner;
    inner->close(inner);
}

Backend *bazel_http_open(Arena *arena, Loop *loop, const RemoteSettings *settings,
                         TransferEvents events, Error *err) {
    Bazel *bazel = ARENA_NEW(arena, Bazel);
    TransferEvents own = {on_answered, on_tick, bazel};
    Backend *inner = settings->backend->open(arena, loop, settings, own, err);
    *bazel = (Bazel){{send_bazel, close_bazel}, inner, settings, events};
    return inner ? &bazel->backend : NULL;
}
