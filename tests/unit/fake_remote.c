#include "fake_remote.h"

#include "os/clock.h"

typedef struct {
    Backend backend;
    FakeServer *server;
    TransferEvents events;
    size_t unanswered;
} Connection;

typedef struct {
    Connection *connection;
    Transfer *transfer; /* NULL once it is answered or abandoned */
    Digest key;
    int64_t sent;
} Received;

typedef struct {
    Digest key;
    Bytes *file;
} Stored;

struct FakeServer {
    Arena *arena;
    RemoteSettings settings;
    FakeFaults faults;
    VEC(Connection *) connections;
    VEC(Received) requests;
    VEC(Stored) entries;
    Buf log;
};

int64_t fake_remote_time = 1000000 * SECOND;

Bytes *fake_server_entry(FakeServer *server, Digest key) {
    VEC_EACH (entry, server->entries)
        if (digest_eq(entry->key, key))
            return entry->file;
    Bytes *file = ARENA_NEW(server->arena, Bytes);
    VEC_PUSH(server->arena, &server->entries, (Stored){key, file});
    return file;
}

static void send_fake(Backend *backend, Digest key, Transfer *transfer) {
    Connection *connection = (Connection *)backend;
    FakeServer *server = connection->server;
    connection->unanswered++;
    buf_putc(&server->log, "GHP"[transfer->method]);
    VEC_PUSH(server->arena, &server->requests,
             (Received){connection, transfer, key, fake_remote_time + transfer->wait});
}

static void close_fake(Backend *backend) {
    Connection *connection = (Connection *)backend;
    connection->unanswered = 0;
    VEC_EACH (request, connection->server->requests) {
        if (request->connection == connection && request->transfer) {
            arena_free(request->transfer->arena);
            request->transfer = NULL;
        }
    }
}

/* The server takes the place of the loop. */
static Backend *open_fake(Arena *arena, Loop *loop, const RemoteSettings *settings,
                          TransferEvents events, Error *err) {
    (void)arena, (void)settings;
    FakeServer *server = (FakeServer *)loop;
    if (server->faults.cannot_open) {
        error_set(err, STATUS_FAILED, "cannot open");
        return NULL;
    }
    Connection *connection = ARENA_NEW(server->arena, Connection);
    *connection = (Connection){{send_fake, close_fake}, server, events, 0};
    VEC_PUSH(server->arena, &server->connections, connection);
    return &connection->backend;
}

static void answer(FakeServer *server, Received request) {
    Transfer *transfer = request.transfer;
    Bytes *file = fake_server_entry(server, request.key);
    bool put = transfer->method == TRANSFER_PUT;
    transfer->result = put ? server->faults.writes : server->faults.reads;
    if (server->faults.busy) {
        server->faults.busy--;
        transfer->result = TRANSFER_BUSY;
        transfer->retry_after = server->faults.retry_after;
    }
    if (transfer->result != TRANSFER_DONE)
        transfer->reason = "refused";
    else if (put)
        *file = (Bytes){arena_copy(server->arena, transfer->body.data, transfer->body.len),
                        transfer->body.len};
    else if (!file->data)
        transfer->result = TRANSFER_ABSENT;
    else if (transfer->method == TRANSFER_GET)
        transfer->body = *file;
    request.connection->unanswered--;
    request.connection->events.answered(request.connection->events.context, transfer);
    arena_free(transfer->arena);
}

bool fake_server_step(FakeServer *server) {
    bool any = false, answered = false;
    for (size_t i = 0, count = server->requests.len; i < count; i++) {
        Received request = server->requests.items[i];
        any |= request.transfer != NULL;
        if (request.transfer && fake_remote_time - request.sent >= server->faults.latency) {
            server->requests.items[i].transfer = NULL;
            answer(server, request);
            answered = true;
        }
    }
    if (answered || !any)
        return any;
    fake_remote_time += TRANSFER_TICK * MILLISECOND;
    for (size_t i = 0; i < server->connections.len; i++) {
        const Connection *connection = server->connections.items[i];
        if (connection->unanswered)
            connection->events.tick(connection->events.context, server->faults.bytes_per_tick);
    }
    return true;
}

static int64_t read_clock(void) {
    return fake_remote_time;
}

static const char *shared_folder(Arena *arena) {
    (void)arena;
    return ".";
}

static void wait_on_server(void *server) {
    fake_server_step(server);
}

static bool is_interrupted(void *server) {
    return ((FakeServer *)server)->faults.interrupted;
}

FakeServer *fake_server_new(Arena *arena) {
    static const BackendType TYPE = {.open = open_fake};
    FakeServer *server = ARENA_NEW(arena, FakeServer);
    *server = (FakeServer){
        arena, {{.url = "fake://"}, &TYPE, .timeout = 3 * SECOND}, .log = buf_new(arena)};
    return server;
}

Remote *fake_remote_open_for(FakeServer *server, Cache *cache, RemoteUse use) {
    static const RemoteSystem SYSTEM = {read_clock, read_clock, shared_folder, wait_on_server,
                                        is_interrupted};
    return remote_open_on(&SYSTEM, cache, server, &server->settings, use);
}

Remote *fake_remote_open(FakeServer *server, Cache *cache) {
    return fake_remote_open_for(server, cache, REMOTE_FOR_BUILD);
}

size_t fake_server_requests(const FakeServer *server) {
    return server->requests.len;
}

const char *fake_server_log(const FakeServer *server) {
    return server->log.len ? server->log.data : "";
}

FakeFaults *fake_server_faults(FakeServer *server) {
    return &server->faults;
}

RemoteSettings *fake_server_settings(FakeServer *server) {
    return &server->settings;
}
