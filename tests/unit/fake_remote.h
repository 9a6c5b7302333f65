/* A remote cache in memory, with a fake clock. It needs no Loop, thread, socket or sleep. */
#ifndef CUBUILD_TESTS_FAKE_REMOTE_H
#define CUBUILD_TESTS_FAKE_REMOTE_H

#include "store/remote/remote.h"

typedef struct FakeServer FakeServer;

FakeServer *fake_server_new(Arena *arena);
/* Opens the real Remote, for a build, over this server. Several caches can share one server.
 * remote_close steps the server itself. Faults are recorded in the current folder. */
Remote *fake_remote_open(FakeServer *server, Cache *cache);
/* Answers the requests that are out, but not those that the answers lead to. If none is due yet,
 * one tick of the clock passes instead. Returns false when no request was out. */
bool fake_server_step(FakeServer *server);
/* The number of requests that have been sent to the server. */
size_t fake_server_requests(const FakeServer *server);

/* The rest is for tests of the remote cache itself. */
typedef struct {
    int64_t latency;
    TransferResult reads, writes; /* TRANSFER_DONE for a server that works */
    int busy;                     /* for so many more requests */
    int64_t retry_after;
    uint64_t bytes_per_tick;
    bool cannot_open, interrupted;
} FakeFaults;

/* A test may change these at any time. */
FakeFaults *fake_server_faults(FakeServer *server);
/* The default settings, for a test to change before it opens a Remote. */
RemoteSettings *fake_server_settings(FakeServer *server);
Remote *fake_remote_open_for(FakeServer *server, Cache *cache, RemoteUse use);
/* The file that the server holds for a key, which a test may replace. Its data is NULL if none. */
Bytes *fake_server_entry(FakeServer *server, Digest key);
/* A letter for each request so far: G for get, H for has and P for put. */
const char *fake_server_log(const FakeServer *server);

/* The time of all fake servers. A test may move it. */
extern int64_t fake_remote_time;

#endif
