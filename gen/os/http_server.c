#include "os/http_server.h"

static const char *meaning_of(long status) {
    switch (status) {
    case 401:
    case 403:
        return " (access is refused)";
    case 405:
        return " (the method is not allowed)";
    case 413:
        return " (an entry is too large for it)";
    case 429:
        return " (it gets too many requests)";
    case 503:
        return " (it is unavailable)";
    case 507:
        return " (it is full)";
    default:
        return status / 100 == 3 ? " (a redirect that is not followed)" : "";
    }
}

static TransferResult result_of_put(long status) {
    if (status / 100 == 2)
        return TRANSFER_DONE;
    /* These are about the one entry. bazel-remote answers 400 to one that is too large. */
    bool rejected = status == 400 || status == 409 || status == 413 || status == 422;
    return rejected ? TRANSFER_REJECTED : TRANSFER_FAILED;
}

static TransferResult result_of_lookup(long status) {
    if (status == 200)
        return TRANSFER_DONE;
    /* Bazel's client takes 204 for a miss, so some servers send it. */
    return status == 204 || status == 404 || status == 410 ? TRANSFER_ABSENT : TRANSFER_FAILED;
}

HttpVerdict http_judge(Arena *arena, HttpReply reply) {
    long status = reply.status;
    /* nginx completes the handshake with any client, and then sends this page. */
    if (status == 400 && bytes_contain(reply.page, "SSL certificate"))
        return (HttpVerdict){TRANSFER_FAILED,
                             "HTTP status 400 (it wants a valid client certificate)"};
    TransferResult result = status == 429 || status == 503 ? TRANSFER_BUSY
                            : reply.method == TRANSFER_PUT ? result_of_put(status)
                                                           : result_of_lookup(status);
    if (result == TRANSFER_DONE || result == TRANSFER_ABSENT)
        return (HttpVerdict){result, NULL};
    return (HttpVerdict){result,
                         str_format(arena, "HTTP status %ld%s", status, meaning_of(status))};
}

HttpAccessTexts http_access_texts(HttpAccess *access) {
    return (HttpAccessTexts){{&access->token, &access->user, &access->password, &access->region,
                              &access->cert_file, &access->key_file, &access->key_password,
                              &access->ca_file}};
}
