/* An HTTP server: where it is, how to get in, and what its replies mean. */
#ifndef CUBUILD_OS_HTTP_SERVER_H
#define CUBUILD_OS_HTTP_SERVER_H

#include "os/transfer.h"

typedef struct {
    TransferMethod method;
    long status;
    Bytes page; /* the body, unless it is an entry; a zero byte follows it */
} HttpReply;

typedef struct {
    TransferResult result;
    const char *reason;
} HttpVerdict;

typedef HttpVerdict HttpJudge(Arena *arena, HttpReply reply);

/* Each may be NULL. The credentials go only to the scheme, host and port of the server's URL. */
typedef struct {
    const char *token, *user, *password;
    /* With a region, requests are signed for S3. `user` and `password` are then the key's id and
     * its secret, and `token` is the session's. */
    const char *region;
    const char *cert_file, *key_file, *key_password; /* the client's certificate */
    const char *ca_file; /* the certificates to trust, or NULL for the system's */
} HttpAccess;

typedef struct {
    const char *url; /* with no credentials in it, and no slash at its end */
    HttpAccess access;
    HttpJudge *judge;
    const char *signature; /* a constant that every valid reply has among its first bytes */
    size_t max_size;       /* of one reply; all replies under way may total twice that */
    int stall_seconds;     /* a transfer in which nothing moves for so long fails */
    bool same_origin_only; /* a redirect to another scheme, host or port is not followed */
} HttpServer;

/* What a status means on an ordinary server. */
HttpJudge http_judge;

/* The places of all the members, for code that treats them alike. */
typedef struct {
    const char **items[sizeof(HttpAccess) / sizeof(const char *)];
} HttpAccessTexts;
HttpAccessTexts http_access_texts(HttpAccess *access);

#endif
