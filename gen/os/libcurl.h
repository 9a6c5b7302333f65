/* libcurl's functions. It is loaded on first use and never linked, because loading it and its
 * dependencies takes longer than a local hit does. */
#ifndef CUBUILD_OS_LIBCURL_H
#define CUBUILD_OS_LIBCURL_H

#include "base/error.h"

/* libcurl's type-checking macros have the names of its functions, and would need them linked. */
#define CURL_DISABLE_TYPECHECK
#include <curl/curl.h>

/* The library that is loaded may be newer than the headers. */
#if LIBCURL_VERSION_NUM < 0x074200
#define CURLINFO_RETRY_AFTER ((CURLINFO)(CURLINFO_OFF_T + 57))
#endif
#if LIBCURL_VERSION_NUM < 0x074b00
#define CURLOPT_AWS_SIGV4 ((CURLoption)(CURLOPTTYPE_OBJECTPOINT + 305))
#endif

#define LIBCURL_FUNCTIONS(X)                                                                       \
    X(global_init)                                                                                 \
    X(version_info)                                                                                \
    X(easy_init)                                                                                   \
    X(easy_setopt)                                                                                 \
    X(easy_getinfo)                                                                                \
    X(easy_perform)                                                                                \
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
#define LIBCURL_DECLARE(name) __typeof__(curl_##name) *(name);

typedef struct {
    LIBCURL_FUNCTIONS(LIBCURL_DECLARE)
    /* OpenSSL's SHA256, or NULL when libcurl uses another TLS library. */
    unsigned char *(*sha256)(const void *data, size_t len, unsigned char digest[32]);
} Libcurl;

/* Needs `curl`, `easy` and `ok` in scope, and clears `ok` when the option is refused. */
#define LIBCURL_SET(option, value)                                                                 \
    (ok &= curl->easy_setopt(easy, CURLOPT_##option, value) == CURLE_OK)

bool libcurl_load(Libcurl *curl, Error *err);

#endif
