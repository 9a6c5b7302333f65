/* GET, HEAD and PUT under one URL, or the same on a folder. The transfers run on other threads, so
 * neither a silent server nor a hung mount can stop the event loop. */
#ifndef CUBUILD_OS_HTTP_H
#define CUBUILD_OS_HTTP_H

#include "base/error.h"
#include "os/loop.h"

typedef struct Http Http;

typedef struct {
    const char *url;    /* with no credentials in it, and no slash at its end */
    const char *folder; /* what a file:// URL names, or NULL */
    /* Each may be NULL. They go only to the scheme, host and port of `url`. */
    const char *token, *user, *password;
    const char *authority; /* a file of certificates to trust, or NULL for the system's */
    const char *signature; /* a constant that every sound reply has among its first bytes */
    size_t max_size;       /* of a reply; all under way may be twice that */
    int stall_seconds;     /* a transfer in which nothing moves for so long fails */
} HttpServer;

typedef enum { HTTP_GET, HTTP_HEAD, HTTP_PUT } HttpMethod;
typedef enum {
    HTTP_DONE,
    HTTP_ABSENT,
    HTTP_UNFIT, /* this one body is too large or lacks the signature; others may do */
    HTTP_FAILED
} HttpResult;

typedef struct HttpRequest {
    Arena *arena; /* holds the request and all that it points at, and is freed after `answered` */
    HttpMethod method;
    const char *path; /* under the server's URL */
    Bytes body;       /* to put, or what was got */
    HttpResult result;
    const char *reason; /* unless done or absent. It quotes no credentials and no server's text. */
    struct HttpRequest *next;
} HttpRequest;

/* Both are called from the event loop, and may close the Http. */
typedef struct {
    void (*answered)(void *context, HttpRequest *request);
    Wake *tick; /* every HTTP_TICK milliseconds, while a request is out */
    void *context;
} HttpEvents;
enum { HTTP_TICK = 50 };

/* Loads libcurl, unless the server is a folder. NULL when it cannot. */
Http *http_open(Loop *loop, const HttpServer *server, HttpEvents events, Error *err);
/* Takes over the request and its arena, until `answered`. Connections are kept for later requests.
 */
void http_send(Http *http, HttpRequest *request);
/* Bytes sent and received so far, also by transfers under way. */
uint64_t http_bytes_moved(const Http *http);
/* Abandons the requests that are out, with no more events. */
void http_close(Http *http);

#endif
