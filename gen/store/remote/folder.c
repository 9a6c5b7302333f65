/* The back end for file://: a shared folder. Any system call can hang for ever on a mount whose
 * server is gone, so each transfer has a thread of its own. */
#include "base/path.h"
#include "os/clock.h"
#include "os/file.h"
#include "store/remote/backend.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A read reports its progress after each chunk of this size. */
enum { CHUNK = 256 * 1024 };

typedef struct {
    Backend backend;
    const char *path;
    size_t max_size;
    TransferQueue *queue;
} Folder;

static TransferResult failed(Error *err, const char *verb, const char *path) {
    error_system(err, verb, path);
    return TRANSFER_FAILED;
}

static TransferResult read_entry(const Folder *folder, Transfer *transfer, int fd, Error *err) {
    struct stat st;
    if (fstat(fd, &st) != 0)
        return failed(err, "read", transfer->path);
    size_t size = (size_t)st.st_size, len = 0;
    if (!S_ISREG(st.st_mode) || size > folder->max_size) {
        error_set(err, STATUS_FAILED, "%s is too large, or is no file", transfer->path);
        return TRANSFER_REJECTED;
    }
    if (transfer->method == TRANSFER_HAS)
        return TRANSFER_DONE;
    char *data = arena_alloc(transfer->arena, size + 1);
    for (ssize_t got = 1; got && len < size; len += (size_t)got) {
        got = read(fd, data + len, size - len < CHUNK ? size - len : CHUNK);
        if (got < 0)
            return failed(err, "read", transfer->path);
        transfers_count_bytes(folder->queue, (uint64_t)got);
    }
    transfer->body = (Bytes){data, len};
    return TRANSFER_DONE;
}

static TransferResult carry_out(const Folder *folder, Transfer *transfer, Error *err) {
    /* The folder is never made here: a missing one is most often a disk that is not mounted. */
    if (access(folder->path, X_OK) != 0)
        return failed(err, "enter", folder->path);
    const char *path = transfer->path = path_join(transfer->arena, folder->path, transfer->path);
    if (transfer->method == TRANSFER_PUT) {
        /* The bytes are counted beforehand, since the write is one call. */
        transfers_count_bytes(folder->queue, transfer->body.len);
        return file_replace(path, transfer->body, err) ? TRANSFER_DONE : TRANSFER_FAILED;
    }
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP ? TRANSFER_ABSENT : failed(err, "read", path);
    TransferResult result = read_entry(folder, transfer, fd, err);
    close(fd);
    return result;
}

static void work(void *worker) {
    const Folder *folder = worker;
    Transfer *transfer = transfers_take(folder->queue);
    Error err = {0};
    TransferResult result = carry_out(folder, transfer, &err);
    transfers_finish(folder->queue, transfer, result, err.status ? err.message : NULL);
}

static void send_folder(Backend *backend, Digest key, Transfer *transfer) {
    (void)key;
    TransferQueue *queue = ((Folder *)backend)->queue;
    transfers_submit(queue, transfer);
    if (!transfers_start_thread(queue))
        transfers_finish(queue, transfers_take(queue), TRANSFER_FAILED, "cannot start a thread");
}

/* A write gets a moment to finish, so that it leaves no temporary file behind. */
static void close_folder(Backend *backend) {
    transfers_close(((Folder *)backend)->queue, 200 * MILLISECOND);
}

static Backend *open_folder(Arena *unused, Loop *loop, const RemoteSettings *settings,
                            TransferEvents events, Error *err) {
    (void)unused;
    Arena *arena = arena_new(); /* A stuck thread can outlive the caller's arena. */
    const char *path = str_after(settings->server.url, "file://");
    Folder *folder = ARENA_NEW(arena, Folder);
    TransferQueue *queue = transfers_open(arena, loop, events, work, folder, err);
    if (!queue)
        return NULL;
    *folder = (Folder){{send_folder, close_folder},
                       url_decode(arena, path, strlen(path)),
                       settings->server.max_size,
                       queue};
    return &folder->backend;
}

static bool configure(Arena *arena, const char *url, RemoteSettings *settings, Error *err) {
    (void)arena, (void)err;
    settings->server.url = url;
    return true;
}

const BackendType FOLDER_BACKEND = {configure, open_folder};
