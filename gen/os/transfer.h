/* A queue that hands transfers from the event loop to worker threads, and their answers back. So
 * neither a silent server nor a hung mount can stop the event loop. */
#ifndef CUBUILD_OS_TRANSFER_H
#define CUBUILD_OS_TRANSFER_H

#include "base/error.h"
#include "os/loop.h"

typedef enum { TRANSFER_GET, TRANSFER_HAS, TRANSFER_PUT } TransferMethod;
typedef enum {
    TRANSFER_DONE,
    TRANSFER_ABSENT,
    TRANSFER_HIDDEN,   /* absent or forbidden, and the server does not say which */
    TRANSFER_BUSY,     /* the same request may succeed a little later */
    TRANSFER_REJECTED, /* this body is too large or is no entry, but others may be fine */
    TRANSFER_FAILED
} TransferResult;

typedef struct Transfer {
    Arena *arena; /* holds the transfer and all that it points at, and is freed after `answered` */
    TransferMethod method;
    const char *path; /* relative to the server's URL */
    Bytes body;       /* what to put, or what was got */
    int64_t wait;     /* the nanoseconds before it is sent; only for a server that can be busy */
    TransferResult result;
    int64_t retry_after; /* the nanoseconds that a busy server asks for, or 0 */
    const char *reason;  /* for a rejection or failure; never a credential or the server's text */
    struct Transfer *next;
} Transfer;

/* The event loop calls both, and either may close the queue. `tick` comes every TRANSFER_TICK
 * milliseconds while a transfer is out, with the bytes sent and received since the last tick. */
typedef struct {
    void (*answered)(void *context, Transfer *transfer);
    void (*tick)(void *context, uint64_t bytes);
    void *context;
} TransferEvents;
enum { TRANSFER_TICK = 50 };

typedef struct TransferQueue TransferQueue;

/* Each thread will run `work(worker)`. The queue takes over `arena`, even on failure, and frees it
 * once it is closed and its last thread has ended. */
TransferQueue *transfers_open(Arena *arena, Loop *loop, TransferEvents events, Wake *work,
                              void *worker, Error *err);
bool transfers_start_thread(TransferQueue *queue);
void transfers_submit(TransferQueue *queue, Transfer *transfer);
/* Abandons the transfers that are out. Waits up to `grace` nanoseconds for the threads to end. */
void transfers_close(TransferQueue *queue, int64_t grace);

/* The rest is for the threads. This returns the oldest transfer that none has taken, or NULL. */
Transfer *transfers_take(TransferQueue *queue);
bool transfers_closed(const TransferQueue *queue);
/* An eventfd that is written to on each submission, and on closing. */
int transfers_wake_fd(const TransferQueue *queue);
void transfers_count_bytes(TransferQueue *queue, uint64_t bytes);
void transfers_finish(TransferQueue *queue, Transfer *transfer, TransferResult result,
                      const char *reason);

#endif
