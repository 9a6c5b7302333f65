#include "os/http.h"

#include "os/clock.h"
#include "os/http_credentials.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum { MAX_REDIRECTS = 5, MAX_CONNECTIONS = 64, SIGNATURE_WITHIN = 64, MAX_ERROR_PAGE = 1 << 16 };
enum { MAX_RETRY_AFTER = 86400 };

typedef struct Http Http;

/* One HTTP request. A transfer makes another after a redirect. */
typedef struct Call {
    Http *http;
    Transfer *transfer;
    CURL *easy;
    const char *url;
    int redirects;
    bool without_bundle;
    struct curl_slist *headers;
    Buf reply;
    const char *rejection; /* why the reply was cut off */
    char detail[CURL_ERROR_SIZE];
    curl_off_t counted;
    struct Call *next;
} Call;

typedef struct Waiting {
    Transfer *transfer;
    int64_t due;
    struct Waiting *next;
} Waiting;

/* Once the thread has started, only it uses this. */
struct Http {
    Libcurl curl;
    HttpServer server; /* a copy, since a stuck thread can outlive the caller's */
    TransferQueue *queue;
    CURLM *multi;
    Waiting *waiting;
    Call *calls;
    size_t buffered; /* by all of them */
    bool needs_bundle;
};

static long status_of(const Call *call) {
    long status = 0;
    call->http->curl.easy_getinfo(call->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static bool brings_entry(const Call *call) {
    return call->transfer->method == TRANSFER_GET && status_of(call) == 200;
}

/* A body that is not an entry is read only so that its connection can be used again. */
static size_t on_data(char *data, size_t size, size_t count, void *context) {
    Call *call = context;
    const HttpServer *server = &call->http->server;
    Buf *reply = &call->reply;
    bool entry = brings_entry(call);
    Http *http = call->http;
    size_t len = size * count;
    if (reply->len + len > (entry ? server->max_size : MAX_ERROR_PAGE) ||
        (entry && http->buffered + len > 2 * server->max_size)) {
        call->rejection = "a reply is too large";
        return 0;
    }
    buf_add(reply, data, len);
    http->buffered += len;
    if (entry && reply->len >= SIGNATURE_WITHIN &&
        !bytes_contain((Bytes){reply->data, SIGNATURE_WITHIN}, server->signature))
        call->rejection = "a reply is not a cache entry";
    return call->rejection ? 0 : len;
}

static int on_progress(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                       curl_off_t sent) {
    (void)to_get, (void)to_send;
    Call *call = context;
    if (got + sent > call->counted) {
        transfers_count_bytes(call->http->queue, (uint64_t)(got + sent - call->counted));
        call->counted = got + sent;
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

/* Parsing the system's bundle of certificates takes longer than a whole hit, for each connection.
 * The system's folder of certificates is read only as needed, so the folder is tried first. */
static bool may_skip_bundle(const Call *call) {
    const char *folder = "";
#if LIBCURL_VERSION_NUM >= 0x075400
    call->http->curl.easy_getinfo(call->easy, CURLINFO_CAPATH, &folder);
#endif
    return folder && !call->http->needs_bundle && !call->http->server.access.ca_file;
}

static bool set_access(Call *call) {
    const Libcurl *curl = &call->http->curl;
    const HttpServer *server = &call->http->server;
    Arena *arena = call->transfer->arena;
    CURL *easy = call->easy;
    bool ok = true;
    Strs headers = {0};
    VEC_PUSH(arena, &headers, "Content-Type: application/octet-stream");
    /* An empty Expect saves an upload a round trip. libcurl 7.86 to 8.2 would sign it, though it is
     * not sent. */
    if (!server->access.region)
        VEC_PUSH(arena, &headers, "Expect:");
    if (is_same_origin(call->url, server->url))
        ok = credentials_apply(curl, easy, server, call->transfer, &headers);
    VEC_EACH (header, headers)
        call->headers = curl->slist_append(call->headers, *header);
    LIBCURL_SET(HTTPHEADER, call->headers);
    if (server->access.ca_file) {
        LIBCURL_SET(CAINFO, server->access.ca_file);
        /* Some TLS libraries have no such folder, and refuse the option. */
        curl->easy_setopt(easy, CURLOPT_CAPATH, NULL);
    }
    call->without_bundle = may_skip_bundle(call);
    if (call->without_bundle)
        curl->easy_setopt(easy, CURLOPT_CAINFO, NULL);
    return ok;
}

static bool set_options(Call *call) {
    const Libcurl *curl = &call->http->curl;
    const Transfer *transfer = call->transfer;
    CURL *easy = call->easy;
    long stall = call->http->server.stall_seconds;
    bool ok = set_access(call);
    LIBCURL_SET(URL, call->url);
    LIBCURL_SET(USERAGENT, "cubuild/" CUBUILD_VERSION);
    LIBCURL_SET(NOSIGNAL, 1L);
    LIBCURL_SET(ERRORBUFFER, call->detail);
    LIBCURL_SET(CONNECTTIMEOUT, stall);
    LIBCURL_SET(LOW_SPEED_TIME, stall);
    LIBCURL_SET(LOW_SPEED_LIMIT, 1L);
    LIBCURL_SET(OPENSOCKETFUNCTION, open_socket);
    LIBCURL_SET(WRITEFUNCTION, on_data);
    LIBCURL_SET(WRITEDATA, call);
    LIBCURL_SET(XFERINFOFUNCTION, on_progress);
    LIBCURL_SET(XFERINFODATA, call);
    LIBCURL_SET(NOPROGRESS, 0L);
    LIBCURL_SET(NOBODY, (long)(transfer->method == TRANSFER_HAS));
    if (transfer->method == TRANSFER_PUT) {
        LIBCURL_SET(CUSTOMREQUEST, "PUT");
        LIBCURL_SET(POSTFIELDSIZE_LARGE, (curl_off_t)transfer->body.len);
        LIBCURL_SET(POSTFIELDS, transfer->body.data);
    }
    return ok;
}

static void start(Http *http, Transfer *transfer, const char *url, int redirects) {
    Call *call = ARENA_NEW(transfer->arena, Call);
    *call = (Call){http,
                   transfer,
                   http->curl.easy_init(),
                   url,
                   redirects,
                   .reply = buf_new(transfer->arena),
                   .next = http->calls};
    if (call->easy && set_options(call) &&
        http->curl.multi_add_handle(http->multi, call->easy) == CURLM_OK) {
        http->calls = call;
        return;
    }
    http->curl.easy_cleanup(call->easy);
    http->curl.slist_free_all(call->headers);
    transfers_finish(http->queue, transfer, TRANSFER_FAILED, "libcurl refuses the request");
}

static void remove_call(Http *http, Call **place) {
    Call *call = *place;
    *place = call->next;
    http->buffered -= call->reply.len;
    http->curl.multi_remove_handle(http->multi, call->easy);
    http->curl.easy_cleanup(call->easy);
    http->curl.slist_free_all(call->headers);
}

/* Redirects are followed here, since old versions of libcurl send credentials on to another port.
 * Returns NULL when there is no redirect, or it may not be followed. */
static const char *redirect_of(const Call *call, long status) {
    const char *url = NULL;
    call->http->curl.easy_getinfo(call->easy, CURLINFO_REDIRECT_URL, &url);
    if (!url || call->redirects == MAX_REDIRECTS ||
        (call->transfer->method == TRANSFER_PUT && status != 307 && status != 308))
        return NULL;
    const HttpServer *server = &call->http->server;
    if (server->same_origin_only && !is_same_origin(url, server->url))
        return NULL;
    bool allowed = str_starts(url, "https://") ||
                   (str_starts(url, "http://") && str_starts(call->url, "http://"));
    return allowed ? str_copy(call->transfer->arena, url) : NULL;
}

/* libcurl's own detail is not shown, since it may quote the server. */
static const char *explain_failure(const Call *call, CURLcode code) {
    if (code == CURLE_SSL_CERTPROBLEM || strstr(call->detail, "key file") ||
        strstr(call->detail, "X.509 key"))
        return "the client certificate or its key is not PEM, they do not match, or the key's "
               "password is wrong";
    if (code != CURLE_PEER_FAILED_VERIFICATION && strstr(call->detail, "alert") &&
        (strcasestr(call->detail, "certificate") || strstr(call->detail, "unknown ca")))
        return "it wants a valid client certificate";
    return call->http->curl.easy_strerror(code);
}

static int64_t retry_after_of(const Call *call) {
    curl_off_t seconds = 0;
    call->http->curl.easy_getinfo(call->easy, CURLINFO_RETRY_AFTER, &seconds);
    return seconds < 0 ? 0 : (seconds < MAX_RETRY_AFTER ? seconds : MAX_RETRY_AFTER) * SECOND;
}

static void finish_call(Http *http, Call **place, CURLcode code) {
    Call *call = *place;
    Transfer *transfer = call->transfer;
    HttpReply reply = {transfer->method, status_of(call), bytes_of("")};
    bool entry = brings_entry(call);
    const char *redirect = redirect_of(call, reply.status);
    transfer->retry_after = retry_after_of(call);
    remove_call(http, place);
    *(entry ? &transfer->body : &reply.page) = buf_bytes(&call->reply);
    bool untrusted = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    http->needs_bundle |= untrusted;
    if (untrusted && call->without_bundle) {
        start(http, transfer, call->url, call->redirects);
    } else if (call->rejection && entry) {
        transfers_finish(http->queue, transfer, TRANSFER_REJECTED, call->rejection);
    } else if (code != CURLE_OK && !call->rejection && reply.status < 400) {
        transfers_finish(http->queue, transfer, TRANSFER_FAILED, explain_failure(call, code));
    } else if (redirect) {
        start(http, transfer, redirect, call->redirects + 1);
    } else {
        HttpVerdict verdict = http->server.judge(transfer->arena, reply);
        transfers_finish(http->queue, transfer, verdict.result, verdict.reason);
    }
}

/* Starts the submitted transfers whose time has come. */
static void start_due(Http *http) {
    Waiting **place = &http->waiting;
    while (*place)
        place = &(*place)->next;
    for (Transfer *next; (next = transfers_take(http->queue)); place = &(*place)->next) {
        *place = ARENA_NEW(next->arena, Waiting);
        **place = (Waiting){next, clock_now() + next->wait, NULL};
    }
    for (place = &http->waiting; *place;) {
        if ((*place)->due > clock_now()) {
            place = &(*place)->next;
            continue;
        }
        Transfer *due = (*place)->transfer;
        *place = (*place)->next;
        start(http, due, str_format(due->arena, "%s/%s", http->server.url, due->path), 0);
    }
}

static void advance(Http *http) {
    int count;
    http->curl.multi_perform(http->multi, &count);
    for (CURLMsg *message; (message = http->curl.multi_info_read(http->multi, &count));) {
        Call **place = &http->calls;
        while (*place && (*place)->easy != message->easy_handle)
            place = &(*place)->next;
        if (*place && message->msg == CURLMSG_DONE)
            finish_call(http, place, message->data.result);
    }
    struct curl_waitfd wake = {.fd = transfers_wake_fd(http->queue), .events = CURL_WAIT_POLLIN};
    int milliseconds = http->waiting ? TRANSFER_TICK / 2 : http->calls ? 1000 : 60000;
    http->curl.multi_wait(http->multi, &wake, 1, milliseconds, NULL);
    eventfd_t wakes;
    eventfd_read(wake.fd, &wakes);
}

static void run(void *worker) {
    Http *http = worker;
    http->curl.multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)MAX_CONNECTIONS);
    for (; !transfers_closed(http->queue); advance(http))
        start_due(http);
    while (http->waiting) {
        Transfer *transfer = http->waiting->transfer;
        http->waiting = http->waiting->next;
        transfers_finish(http->queue, transfer, TRANSFER_FAILED, NULL);
    }
    while (http->calls) {
        Transfer *transfer = http->calls->transfer;
        remove_call(http, &http->calls);
        transfers_finish(http->queue, transfer, TRANSFER_FAILED, NULL);
    }
    http->curl.multi_cleanup(http->multi);
}

static bool start_libcurl(Http *http, Error *err) {
    Libcurl *curl = &http->curl;
    if (!libcurl_load(curl, err))
        return false;
    if (curl->global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return error_set(err, STATUS_FAILED, "libcurl does not start");
    if (!credentials_check(curl, &http->server.access, err))
        return false;
    http->multi = curl->multi_init();
    if (http->multi && transfers_start_thread(http->queue))
        return true;
    curl->multi_cleanup(http->multi);
    return error_set(err, STATUS_FAILED, "libcurl does not start");
}

TransferQueue *http_open(Loop *loop, const HttpServer *server, TransferEvents events, Error *err) {
    Arena *arena = arena_new();
    Http *http = ARENA_NEW(arena, Http);
    HttpServer *own = &http->server;
    *own = *server;
    own->url = str_copy(arena, own->url);
    HttpAccessTexts texts = http_access_texts(&own->access);
    for (size_t i = 0; i < COUNT(texts.items); i++)
        *texts.items[i] = *texts.items[i] ? str_copy(arena, *texts.items[i]) : NULL;
    TransferQueue *queue = transfers_open(arena, loop, events, run, http, err);
    if (!queue)
        return NULL;
    http->queue = queue;
    if (start_libcurl(http, err))
        return queue;
    transfers_close(queue, 0);
    return NULL;
}

/* Nobody waits for libcurl's thread, which can be stuck in a name look-up, and the TLS library's
 * exit handler would free what the thread uses. This handler is registered later, so runs first. */
static void exit_at_once(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    _exit(status);
}

void http_close(TransferQueue *queue) {
    transfers_close(queue, 0);
    on_exit(exit_at_once, NULL);
}

const char *url_decode(Arena *arena, const char *text, size_t len) {
    Buf decoded = buf_new(arena);
    for (size_t i = 0; i < len; i++) {
        char c = text[i];
        if (c == '%' && i + 2 < len && isxdigit((unsigned char)text[i + 1]) &&
            isxdigit((unsigned char)text[i + 2])) {
            c = (char)strtol((char[]){text[i + 1], text[i + 2], 0}, NULL, 16);
            i += 2;
        }
        buf_putc(&decoded, c);
    }
    return decoded.data;
}
