/* A back end gets, checks for and puts entries in one kind of storage. It makes no decisions:
 * checks, timeouts and pauses are remote.c's. To add one, write a file that defines a BackendType,
 * and list that in the table in remote_settings.c. */
#ifndef CUBUILD_STORE_BACKEND_H
#define CUBUILD_STORE_BACKEND_H

#include "store/remote/remote_settings.h"

typedef struct Backend {
    /* Starts a get, has or put of the entry `key`, and takes over the transfer. The back end may
     * replace the transfer's path. `answered` is called later, and never from inside this call. */
    void (*send)(struct Backend *backend, Digest key, Transfer *transfer);
    /* Abandons the transfers that are out. No event follows. */
    void (*close)(struct Backend *backend);
} Backend;

/* Returns NULL on failure. `arena` and `settings` outlive the back end. */
typedef Backend *BackendOpen(Arena *arena, Loop *loop, const RemoteSettings *settings,
                             TransferEvents events, Error *err);

struct BackendType {
    /* Checks the URL and reads any credentials into `settings`. It must set `server.url`. */
    bool (*configure)(Arena *arena, const char *url, RemoteSettings *settings, Error *err);
    BackendOpen *open;
};

extern const BackendType HTTP_BACKEND, S3_BACKEND, FOLDER_BACKEND;
/* For any back end that speaks HTTP. The first reads the variables that name certificates. */
bool http_backend_read_tls(HttpServer *server, Error *err);
BackendOpen http_backend_open;
/* Opens the back end of the URL's scheme, and stores entries there as a Bazel cache expects. */
BackendOpen bazel_http_open;

#endif
