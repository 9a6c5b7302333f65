/* The inside of an Http, shared by the files that carry it out:
 *
 *   http.c         the hand-over between the event loop and the threads
 *   http_curl.c    one thread that runs every request to a server
 *   http_folder.c  a thread for each request to a folder */
#ifndef CUBUILD_OS_HTTP_STATE_H
#define CUBUILD_OS_HTTP_STATE_H

#include "os/http.h"

#include <pthread.h>
#include <stdatomic.h>
#include <uv.h>

typedef struct Curl Curl;

struct Http {
    Arena *arena;
    HttpServer server; /* a copy, since a stuck thread can outlive the caller's */
    HttpEvents events;
    uv_async_t bell;
    uv_timer_t timer;
    size_t out; /* requests that are not answered yet */
    Curl *curl;
    atomic_uint_least64_t moved;

    pthread_mutex_t mutex; /* guards the rest */
    HttpRequest *unstarted, *finished;
    int handles, threads; /* the last of them to go frees it */
    bool closed;
};

/* http.c */
/* The thread must end with http_thread_ends. */
bool http_start_thread(Http *http, void *(*run)(void *), void *argument);
void http_thread_ends(Http *http);
/* From any thread. `reason` may be NULL. */
void http_finish(Http *http, HttpRequest *request, HttpResult result, const char *reason);
/* Moves the requests that wait into `requests`. False once the Http is closed. */
bool http_take_unstarted(Http *http, HttpRequest **requests);

/* http_curl.c */
bool http_curl_start(Http *http, Error *err);
void http_curl_wake(const Curl *curl);
void http_curl_free(const Curl *curl);

/* http_folder.c */
void http_folder_send(Http *http, HttpRequest *request);

#endif
