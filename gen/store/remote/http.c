/* The back end for http:// and https://: any server that takes GET, HEAD and PUT. */
#include "os/process.h"
#include "store/remote/backend.h"

#define VARIABLE "CUBUILD_REMOTE_CACHE"

typedef struct {
    Backend backend;
    TransferQueue *queue;
} HttpBackend;

static bool has_blank(const char *text) {
    for (; *text; text++)
        if ((unsigned char)*text <= ' ' || *text == '\177')
            return true;
    return false;
}

/* Takes USER:PASSWORD@ out of the URL. */
static bool read_url(Arena *arena, const char *url, HttpServer *server, Error *err) {
    const char *start = strstr(url, "://") + strlen("://"), *at = strrchr(start, '@');
    const char *host = at ? at + 1 : start;
    if (has_blank(url) || strpbrk(url, "?#") || (at && memchr(start, '/', (size_t)(at - start))))
        return error_set(err, STATUS_USAGE,
                         VARIABLE " has a space, '?', '#', or a '/' before an '@'. Write such a "
                                  "character as %%XX; a query is not supported.");
    if (!*host || strchr("/:", *host))
        return error_set(err, STATUS_USAGE, VARIABLE " names no host");
    if (at) {
        const char *colon = memchr(start, ':', (size_t)(at - start));
        server->access.user = url_decode(arena, start, (size_t)((colon ? colon : at) - start));
        if (colon)
            server->access.password = url_decode(arena, colon + 1, (size_t)(at - colon - 1));
    }
    size_t len = strlen(host);
    while (host[len - 1] == '/')
        len--;
    server->url = str_format(arena, "%.*s%.*s", (int)(start - url), url, (int)len, host);
    return true;
}

bool http_backend_read_tls(HttpServer *server, Error *err) {
    HttpAccess *access = &server->access;
    if (env_get("CUBUILD_REMOTE_CA"))
        access->ca_file = env_get("CUBUILD_REMOTE_CA");
    access->cert_file = env_get("CUBUILD_REMOTE_CERT");
    access->key_file = env_get("CUBUILD_REMOTE_KEY");
    access->key_password = env_get("CUBUILD_REMOTE_KEY_PASSWORD");
    if (access->key_file && !access->cert_file)
        return error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_KEY needs CUBUILD_REMOTE_CERT");
    if (access->key_file && strstr(access->key_file, "-----BEGIN"))
        return error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_KEY must name a file, not hold a key");
    if (access->cert_file && strstr(access->cert_file, "-----BEGIN"))
        return error_set(err, STATUS_USAGE,
                         "CUBUILD_REMOTE_CERT must name a file, not hold a certificate");
    return !access->cert_file || str_starts(server->url, "https://") ||
           error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_CERT needs an https:// server");
}

static bool configure(Arena *arena, const char *url, RemoteSettings *settings, Error *err) {
    HttpServer *server = &settings->server;
    HttpAccess *access = &server->access;
    server->judge = http_judge;
    access->token = env_get("CUBUILD_REMOTE_TOKEN");
    access->user = env_get("CUBUILD_REMOTE_USER");
    access->password = env_get("CUBUILD_REMOTE_PASSWORD");
    if (!read_url(arena, url, server, err) || !http_backend_read_tls(server, err))
        return false;
    if (access->token && has_blank(access->token))
        return error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_TOKEN has a space or a line break");
    if (access->token && access->user)
        return error_set(err, STATUS_USAGE,
                         "the remote cache takes CUBUILD_REMOTE_TOKEN or a user's name, not both");
    return !access->password || access->user ||
           error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_PASSWORD needs CUBUILD_REMOTE_USER");
}

static void send_http(Backend *backend, Digest key, Transfer *transfer) {
    (void)key;
    transfers_submit(((HttpBackend *)backend)->queue, transfer);
}

static void close_http(Backend *backend) {
    http_close(((HttpBackend *)backend)->queue);
}

Backend *http_backend_open(Arena *arena, Loop *loop, const RemoteSettings *settings,
                           TransferEvents events, Error *err) {
    HttpBackend *http = ARENA_NEW(arena, HttpBackend);
    *http = (HttpBackend){{send_http, close_http}, http_open(loop, &settings->server, events, err)};
    return http->queue ? &http->backend : NULL;
}

const BackendType HTTP_BACKEND = {configure, http_backend_open};
