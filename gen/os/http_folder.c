/* Any call here can hang for ever, on a mount whose server is gone. */
#include "base/path.h"
#include "os/file.h"
#include "os/http_state.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Progress is counted in pieces of this size. */
enum { PIECE = 256 * 1024 };

typedef struct {
    Http *http;
    HttpRequest *request;
    const char *path;
    Error err;
} Errand;

static HttpResult failed(Errand *errand, const char *verb, const char *path) {
    error_system(&errand->err, verb, path);
    return HTTP_FAILED;
}

static HttpResult read_whole(Errand *errand, int fd) {
    struct stat st;
    if (fstat(fd, &st) != 0)
        return failed(errand, "read", errand->path);
    size_t size = (size_t)st.st_size, len = 0;
    if (!S_ISREG(st.st_mode) || size > errand->http->server.max_size) {
        error_set(&errand->err, STATUS_FAILED, "%s is too large, or is no file", errand->path);
        return HTTP_UNFIT;
    }
    if (errand->request->method == HTTP_HEAD)
        return HTTP_DONE;
    char *data = arena_alloc(errand->request->arena, size + 1);
    for (ssize_t got = 1; got && len < size; len += (size_t)got) {
        got = read(fd, data + len, size - len < PIECE ? size - len : PIECE);
        if (got < 0)
            return failed(errand, "read", errand->path);
        errand->http->moved += (size_t)got;
    }
    errand->request->body = (Bytes){data, len};
    return HTTP_DONE;
}

static HttpResult carry_out(Errand *errand) {
    /* The folder is never made here: a missing one is most often a disk that is not mounted. */
    const char *folder = errand->http->server.folder;
    if (access(folder, X_OK) != 0)
        return failed(errand, "enter", folder);
    if (errand->request->method == HTTP_PUT) {
        /* Counted beforehand, since the write is one call. */
        errand->http->moved += errand->request->body.len;
        return file_replace(errand->path, errand->request->body, &errand->err) ? HTTP_DONE
                                                                               : HTTP_FAILED;
    }
    int fd = open(errand->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return errno == ENOENT || errno == ELOOP ? HTTP_ABSENT
                                                 : failed(errand, "read", errand->path);
    HttpResult result = read_whole(errand, fd);
    close(fd);
    return result;
}

static void *run(void *argument) {
    Errand *errand = argument;
    Http *http = errand->http;
    HttpResult result = carry_out(errand);
    http_finish(http, errand->request, result, errand->err.status ? errand->err.message : NULL);
    http_thread_ends(http);
    return NULL;
}

void http_folder_send(Http *http, HttpRequest *request) {
    Errand *errand = ARENA_NEW(request->arena, Errand);
    *errand = (Errand){http, request,
                       .path = path_join(request->arena, http->server.folder, request->path)};
    if (!http_start_thread(http, run, errand))
        http_finish(http, request, HTTP_FAILED, "cannot start a thread");
}
