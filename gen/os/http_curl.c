/* libcurl is loaded here and never linked: with all that it needs, it takes longer to load than a
 * local hit takes. */
#include "os/http_state.h"

/* Its checking macros have the names of the functions, and need them linked. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>
#include <dlfcn.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_REDIRECTS = 5, MAX_CONNECTIONS = 64, SIGNATURE_WITHIN = 64, MAX_ERROR_PAGE = 1 << 16 };

#define FUNCTIONS(X)                                                                               \
    X(global_init)                                                                                 \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_strerror)                                                                               \
    X(easy_cleanup)                                                                                \
    X(multi_init)                                                                                  \
    X(multi_setopt)                                                                                \
    X(multi_add_handle)                                                                            \
    X(multi_remove_handle)                                                                         \
    X(multi_perform)                                                                               \
    X(multi_wait)                                                                                  \
    X(multi_info_read)                                                                             \
    X(multi_cleanup)                                                                               \
    X(slist_append)                                                                                \
    X(slist_free_all)
#define DECLARE(name) __typeof__(curl_##name) *(name);
#define LOAD(name) found &= (curl->name = dlsym(library, "curl_" #name)) != NULL;

typedef struct Transfer {
    Http *http;
    HttpRequest *request;
    CURL *easy;
    const char *url;
    int redirects;
    bool without_bundle;
    Buf reply;
    const char *unfit; /* why the reply was cut off */
    curl_off_t counted;
    struct Transfer *next;
} Transfer;

struct Curl {
    FUNCTIONS(DECLARE)
    int wake_fd;
    /* The rest belongs to the thread. */
    CURLM *multi;
    struct curl_slist *headers, *headers_with_token;
    Transfer *transfers;
    size_t buffered; /* by all of them */
    bool needs_bundle;
};

static long status_of(const Transfer *transfer) {
    long status = 0;
    transfer->http->curl->easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool brings_entry(const Transfer *transfer) {
    return transfer->request->method == HTTP_GET && status_of(transfer) == 200;
}

/* Any other body is read only to keep its connection. */
static size_t on_data(char *data, size_t size, size_t count, void *context) {
    Transfer *transfer = context;
    const HttpServer *server = &transfer->http->server;
    Buf *reply = &transfer->reply;
    bool entry = brings_entry(transfer);
    Curl *curl = transfer->http->curl;
    size_t len = size * count;
    if (reply->len + len > (entry ? server->max_size : MAX_ERROR_PAGE) ||
        (entry && curl->buffered + len > 2 * server->max_size)) {
        transfer->unfit = "a reply is too large";
        return 0;
    }
    buf_add(reply, data, len);
    curl->buffered += len;
    if (entry && reply->len >= SIGNATURE_WITHIN &&
        !bytes_contain((Bytes){reply->data, SIGNATURE_WITHIN}, server->signature))
        transfer->unfit = "a reply is not a cache entry";
    return transfer->unfit ? 0 : len;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent) {
    (void)to_get, (void)to_send;
    Transfer *transfer = context;
    if (got + sent > transfer->counted) {
        transfer->http->moved += (uint64_t)(got + sent - transfer->counted);
        transfer->counted = got + sent;
    }
    return 0;
}

/* libcurl's own sockets would stay open in the compilers. */
static curl_socket_t open_socket(void *unused, curlsocktype purpose,
                                 struct curl_sockaddr *address) {
    (void)unused, (void)purpose;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Whether `url` has the scheme, host and port of `home`, spelt the same. */
static bool is_same_origin(const char *url, const char *home) {
    const char *host = strstr(home, "://") + strlen("://");
    size_t len = (size_t)(host - home) + strcspn(host, "/");
    return strncmp(url, home, len) == 0 && url[len] == '/';
}

#define SET(option, value) (ok &= curl->easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

/* Parsing the system's bundle of certificates costs more than a whole hit, and for each connection.
 * Its folder of them is read only as needed, so that is tried first. */
static bool may_skip_bundle(const Transfer *transfer) {
    const char *folder = "";
#if LIBCURL_VERSION_NUM >= 0x075400
    transfer->http->curl->easy_getinfo(transfer->easy, CURLINFO_CAPATH, &folder);
#endif
    return folder && !transfer->http->curl->needs_bundle && !transfer->http->server.authority;
}

static bool set_access(Transfer *transfer) {
    const Curl *curl = transfer->http->curl;
    const HttpServer *server = &transfer->http->server;
    CURL *easy = transfer->easy;
    bool ok = true, home = is_same_origin(transfer->url, server->url);
    SET(HTTPHEADER, home ? curl->headers_with_token : curl->headers);
    if (home && server->user) {
        SET(USERNAME, server->user);
        SET(PASSWORD, server->password ? server->password : "");
    }
    if (server->authority) {
        SET(CAINFO, server->authority);
        /* Some TLS libraries have no such folder, and refuse the option. */
        curl->easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    transfer->without_bundle = may_skip_bundle(transfer);
    if (transfer->without_bundle)
        curl->easy_setopt(easy, CURLOPT_CAINFO, NULL);
    return ok;
}

static bool set_options(Transfer *transfer) {
    const Curl *curl = transfer->http->curl;
    const HttpRequest *request = transfer->request;
    CURL *easy = transfer->easy;
    long stall = transfer->http->server.stall_seconds;
    bool ok = set_access(transfer);
    SET(URL, transfer->url);
    SET(USERAGENT, "cubuild/" CUBUILD_VERSION);
    SET(NOSIGNAL, 1L);
    SET(CONNECTTIMEOUT, stall);
    SET(LOW_SPEED_TIME, stall);
    SET(LOW_SPEED_LIMIT, 1L);
    SET(OPENSOCKETFUNCTION, open_socket);
    SET(WRITEFUNCTION, on_data);
    SET(WRITEDATA, transfer);
    SET(XFERINFOFUNCTION, on_progress);
    SET(XFERINFODATA, transfer);
    SET(NOPROGRESS, 0L);
    SET(NOBODY, (long)(request->method == HTTP_HEAD));
    if (request->method == HTTP_PUT) {
        SET(CUSTOMREQUEST, "PUT");
        SET(POSTFIELDSIZE_LARGE, (curl_off_t)request->body.len);
        SET(POSTFIELDS, request->body.data);
    }
    return ok;
}

static void start(Http *http, HttpRequest *request, const char *url, int redirects) {
    Curl *curl = http->curl;
    Transfer *transfer = ARENA_NEW(request->arena, Transfer);
    *transfer = (Transfer){http,
                           request,
                           curl->easy_init(),
                           url,
                           redirects,
                           .reply = buf_new(request->arena),
                           .next = curl->transfers};
    if (transfer->easy && set_options(transfer) &&
        curl->multi_add_handle(curl->multi, transfer->easy) == CURLM_OK) {
        curl->transfers = transfer;
        return;
    }
    curl->easy_cleanup(transfer->easy);
    http_finish(http, request, HTTP_FAILED, "libcurl refuses the request");
}

static void retire(Curl *curl, Transfer **place) {
    Transfer *transfer = *place;
    *place = transfer->next;
    curl->buffered -= transfer->reply.len;
    curl->multi_remove_handle(curl->multi, transfer->easy);
    curl->easy_cleanup(transfer->easy);
}

/* Redirects are followed here, since old versions of libcurl send credentials on to another port.
 * NULL when there is none that may be followed. */
static const char *redirect_of(const Transfer *transfer, long status) {
    const char *url = NULL;
    transfer->http->curl->easy_getinfo(transfer->easy, CURLINFO_REDIRECT_URL, &url);
    if (!url || transfer->redirects == MAX_REDIRECTS ||
        (transfer->request->method == HTTP_PUT && status != 307 && status != 308))
        return NULL;
    bool fit = str_starts(url, "https://") ||
               (str_starts(url, "http://") && str_starts(transfer->url, "http://"));
    return fit ? str_copy(transfer->request->arena, url) : NULL;
}

static const char *explain_status(Arena *arena, long status) {
    const char *meaning = status == 401 || status == 403  ? " (access is refused)"
                          : status == 405                 ? " (the method is not allowed)"
                          : status == 413                 ? " (an entry is too large for it)"
                          : status == 507                 ? " (it is full)"
                          : status >= 300 && status < 400 ? " (a redirect that is not followed)"
                                                          : "";
    return str_format(arena, "HTTP status %ld%s", status, meaning);
}

static void conclude(Http *http, Transfer **place, CURLcode code) {
    Transfer *transfer = *place;
    HttpRequest *request = transfer->request;
    long status = status_of(transfer);
    bool entry = brings_entry(transfer), put = request->method == HTTP_PUT;
    const char *redirect = redirect_of(transfer, status);
    retire(http->curl, place);
    if (entry)
        request->body = buf_bytes(&transfer->reply);
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    http->curl->needs_bundle |= untrusted;
    if (untrusted && transfer->without_bundle)
        start(http, request, transfer->url, transfer->redirects);
    else if (transfer->unfit && entry)
        http_finish(http, request, HTTP_UNFIT, transfer->unfit);
    else if (code != CURLE_OK && !transfer->unfit && status < 400)
        http_finish(http, request, HTTP_FAILED, http->curl->easy_strerror(code));
    else if (redirect)
        start(http, request, redirect, transfer->redirects + 1);
    else if (status == 200 || (put && status / 100 == 2))
        http_finish(http, request, HTTP_DONE, NULL);
    else if (!put && (status == 404 || status == 410))
        http_finish(http, request, HTTP_ABSENT, NULL);
    else
        http_finish(http, request, status == 413 ? HTTP_UNFIT : HTTP_FAILED,
                    explain_status(request->arena, status));
}

static void advance(Http *http) {
    Curl *curl = http->curl;
    int count;
    curl->multi_perform(curl->multi, &count);
    for (CURLMsg *message; (message = curl->multi_info_read(curl->multi, &count));) {
        Transfer **place = &curl->transfers;
        while (*place && (*place)->easy != message->easy_handle)
            place = &(*place)->next;
        if (*place && message->msg == CURLMSG_DONE)
            conclude(http, place, message->data.result);
    }
    struct curl_waitfd wake = {.fd = curl->wake_fd, .events = CURL_WAIT_POLLIN};
    curl->multi_wait(curl->multi, &wake, 1, curl->transfers ? 1000 : 60000, NULL);
    eventfd_t rings;
    eventfd_read(curl->wake_fd, &rings);
}

static struct curl_slist *make_headers(const Curl *curl, const char *token) {
    /* An empty Expect saves each upload a round trip. */
    struct curl_slist *headers = curl->slist_append(NULL, "Expect:");
    headers = curl->slist_append(headers, "Content-Type: application/octet-stream");
    Arena *arena = arena_new();
    if (token)
        headers = curl->slist_append(headers, str_format(arena, "Authorization: Bearer %s", token));
    arena_free(arena);
    return headers;
}

static void *run(void *argument) {
    Http *http = argument;
    Curl *curl = http->curl;
    curl->headers = make_headers(curl, NULL);
    curl->headers_with_token = make_headers(curl, http->server.token);
    curl->multi_setopt(curl->multi, CURLMOPT_MAXCONNECTS, (long)MAX_CONNECTIONS);
    for (HttpRequest *request; http_take_unstarted(http, &request); advance(http)) {
        for (HttpRequest *next; request; request = next) {
            next = request->next;
            const char *url = str_format(request->arena, "%s/%s", http->server.url, request->path);
            start(http, request, url, 0);
        }
    }
    while (curl->transfers) {
        HttpRequest *request = curl->transfers->request;
        retire(curl, &curl->transfers);
        http_finish(http, request, HTTP_FAILED, NULL);
    }
    curl->multi_cleanup(curl->multi);
    curl->slist_free_all(curl->headers);
    curl->slist_free_all(curl->headers_with_token);
    http_thread_ends(http);
    return NULL;
}

static bool load(Curl *curl, const char *name) {
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return false;
    bool found = true;
    FUNCTIONS(LOAD)
    return found;
}

bool http_curl_start(Http *http, Error *err) {
    Curl *curl = ARENA_NEW(http->arena, Curl);
    if (!load(curl, "libcurl.so.4") && !load(curl, "libcurl-gnutls.so.4"))
        return error_set(err, STATUS_FAILED, "cannot load libcurl.so.4");
    if (curl->global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
        curl->multi = curl->multi_init();
    curl->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    http->curl = curl;
    if (curl->multi && curl->wake_fd >= 0 && http_start_thread(http, run, http))
        return true;
    curl->multi_cleanup(curl->multi);
    return error_set(err, STATUS_FAILED, "libcurl does not start");
}

void http_curl_wake(const Curl *curl) {
    eventfd_write(curl->wake_fd, 1);
}

void http_curl_free(const Curl *curl) {
    close(curl->wake_fd);
}
