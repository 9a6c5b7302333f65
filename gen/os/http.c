#include "os/clock.h"
#include "os/http_state.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* In milliseconds. */
enum { CLOSING_TIME = 200 };

static void free_requests(HttpRequest *requests) {
    for (HttpRequest *next; requests; requests = next) {
        next = requests->next;
        arena_free(requests->arena);
    }
}

static void release(Http *http, int *users) {
    pthread_mutex_lock(&http->mutex);
    --*users;
    bool last = !http->handles && !http->threads;
    pthread_mutex_unlock(&http->mutex);
    if (!last)
        return;
    free_requests(http->unstarted);
    free_requests(http->finished);
    if (http->curl)
        http_curl_free(http->curl);
    pthread_mutex_destroy(&http->mutex);
    arena_free(http->arena);
}

static int count_threads(Http *http, int change) {
    pthread_mutex_lock(&http->mutex);
    int threads = http->threads += change;
    pthread_mutex_unlock(&http->mutex);
    return threads;
}

bool http_start_thread(Http *http, void *(*run)(void *), void *argument) {
    /* Signals are for the event loop's thread. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    count_threads(http, 1);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (started)
        pthread_detach(thread);
    else
        count_threads(http, -1);
    return started;
}

void http_thread_ends(Http *http) {
    release(http, &http->threads);
}

static void append(HttpRequest **list, HttpRequest *request) {
    while (*list)
        list = &(*list)->next;
    request->next = NULL;
    *list = request;
}

void http_finish(Http *http, HttpRequest *request, HttpResult result, const char *reason) {
    request->result = result;
    request->reason = reason ? str_copy(request->arena, reason) : NULL;
    pthread_mutex_lock(&http->mutex);
    append(&http->finished, request);
    if (!http->closed)
        uv_async_send(&http->bell);
    pthread_mutex_unlock(&http->mutex);
}

static bool take(Http *http, HttpRequest **list, HttpRequest **requests) {
    pthread_mutex_lock(&http->mutex);
    bool open = !http->closed;
    *requests = open ? *list : NULL;
    if (open)
        *list = NULL;
    pthread_mutex_unlock(&http->mutex);
    return open;
}

bool http_take_unstarted(Http *http, HttpRequest **requests) {
    return take(http, &http->unstarted, requests);
}

static void deliver(Http *http) {
    HttpRequest *request;
    take(http, &http->finished, &request);
    for (HttpRequest *next; request; request = next) {
        next = request->next;
        if (!http->closed)
            http->events.answered(http->events.context, request);
        arena_free(request->arena);
        if (!--http->out)
            uv_timer_stop(&http->timer);
    }
}

static void on_bell(uv_async_t *bell) {
    deliver(bell->data);
}

static void on_tick(uv_timer_t *timer) {
    Http *http = timer->data;
    /* libuv runs a timer that is already due before it polls, and would then wait on. */
    uv_stop(timer->loop);
    /* An answer that came while the loop was busy is not late. */
    deliver(http);
    if (!http->closed && http->out)
        http->events.tick(http->events.context);
}

static void keep(Arena *arena, const char **text) {
    if (*text)
        *text = str_copy(arena, *text);
}

Http *http_open(Loop *loop, const HttpServer *server, HttpEvents events, Error *err) {
    Arena *arena = arena_new();
    Http *http = ARENA_NEW(arena, Http);
    *http = (Http){arena, *server, events, .handles = 2};
    HttpServer *own = &http->server;
    const char **texts[] = {&own->url,  &own->folder,   &own->token,
                            &own->user, &own->password, &own->authority};
    for (size_t i = 0; i < COUNT(texts); i++)
        keep(arena, texts[i]);
    pthread_mutex_init(&http->mutex, NULL);
    if (uv_async_init(loop_uv(loop), &http->bell, on_bell) != 0) {
        error_set(err, STATUS_FAILED, "too many files are open");
        arena_free(arena);
        return NULL;
    }
    uv_timer_init(loop_uv(loop), &http->timer);
    http->bell.data = http->timer.data = http;
    if (server->folder || http_curl_start(http, err))
        return http;
    http_close(http);
    return NULL;
}

void http_send(Http *http, HttpRequest *request) {
    if (!http->out++)
        uv_timer_start(&http->timer, on_tick, HTTP_TICK, HTTP_TICK);
    if (!http->curl) {
        http_folder_send(http, request);
        return;
    }
    pthread_mutex_lock(&http->mutex);
    append(&http->unstarted, request);
    pthread_mutex_unlock(&http->mutex);
    http_curl_wake(http->curl);
}

uint64_t http_bytes_moved(const Http *http) {
    return http->moved;
}

static void on_handle_closed(uv_handle_t *handle) {
    Http *http = handle->data;
    release(http, &http->handles);
}

/* Nobody waits for libcurl's thread, which can be stuck in a name look-up, and the TLS library's
 * exit handler would free what it still uses. This one is registered later, and so runs first. */
static void leave_at_once(int status, void *unused) {
    (void)unused;
    fflush(NULL);
    _exit(status);
}

void http_close(Http *http) {
    pthread_mutex_lock(&http->mutex);
    http->closed = true;
    pthread_mutex_unlock(&http->mutex);
    if (http->curl) {
        http_curl_wake(http->curl);
        on_exit(leave_at_once, NULL);
    }
    /* A write to a folder gets a moment to finish, and to leave no draft behind. */
    int64_t deadline = clock_now() + CLOSING_TIME * MILLISECOND;
    while (!http->curl && count_threads(http, 0) && clock_now() < deadline)
        usleep(200);
    uv_close((uv_handle_t *)&http->bell, on_handle_closed);
    uv_close((uv_handle_t *)&http->timer, on_handle_closed);
}
