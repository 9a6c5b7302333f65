#include "os/http_credentials.h"

#include <unistd.h>

/* The first versions of libcurl that sign a body with a zero byte in it, that sign our own headers,
 * and that take the body's digest from one of those. */
enum { SIGNS_BODIES = 0x075000, SIGNS_HEADERS = 0x075600, TAKES_DIGEST = 0x075700 };

static bool can_sign(const Libcurl *curl, const HttpAccess *access, Error *err) {
    const curl_version_info_data *info = curl->version_info(CURLVERSION_FIRST);
    unsigned least = !curl->sha256 ? TAKES_DIGEST : access->token ? SIGNS_HEADERS : SIGNS_BODIES;
    return info->version_num >= least ||
           error_set(err, STATUS_FAILED, "%s needs libcurl 7.%u or later, and this is %s",
                     access->token ? "S3 with a session token" : "S3", least >> 8 & 0xff,
                     info->version);
}

bool credentials_check(const Libcurl *curl, const HttpAccess *access, Error *err) {
    /* A name is not quoted, since it may be the key itself, in base64. */
    if (access->cert_file && euidaccess(access->cert_file, R_OK) != 0)
        return error_system(err, "read", "the file of the client certificate");
    if (access->key_file && euidaccess(access->key_file, R_OK) != 0)
        return error_system(err, "read", "the file of the client certificate's key");
    return !access->region || can_sign(curl, access, err);
}

/* S3 requires this in a header, which libcurl adds only from 8.0 on. Before 7.87 libcurl signs the
 * true digest whatever the header says, so the header holds that if it can. */
static const char *body_digest(const Libcurl *curl, const Transfer *transfer) {
    if (!curl->sha256)
        return "UNSIGNED-PAYLOAD";
    Bytes body = transfer->method == TRANSFER_PUT ? transfer->body : bytes_of("");
    unsigned char digest[32];
    curl->sha256(body.data, body.len, digest);
    Buf hex = buf_new(transfer->arena);
    for (size_t i = 0; i < sizeof digest; i++)
        buf_printf(&hex, "%02x", digest[i]);
    return hex.data;
}

static void add_s3_headers(const Libcurl *curl, const char *url, const Transfer *transfer,
                           Strs *headers) {
    Arena *arena = transfer->arena;
    VEC_PUSH(arena, headers,
             str_format(arena, "x-amz-content-sha256: %s", body_digest(curl, transfer)));
    /* An older libcurl signs the host without its port, so it must be sent that way. */
    if (curl->version_info(CURLVERSION_FIRST)->version_num < SIGNS_HEADERS) {
        const char *host = strstr(url, "://") + strlen("://");
        if (*host != '[')
            VEC_PUSH(arena, headers,
                     str_format(arena, "Host: %.*s", (int)strcspn(host, ":/"), host));
    }
}

/* Given none, OpenSSL would ask on the terminal. Given an empty one, GnuTLS refuses a plain key. */
static const char *no_password(const Libcurl *curl) {
    const char *library = curl->version_info(CURLVERSION_FIRST)->ssl_version;
    return library && str_starts(library, "GnuTLS") ? NULL : "";
}

bool credentials_apply(const Libcurl *curl, CURL *easy, const HttpServer *server,
                       const Transfer *transfer, Strs *headers) {
    const HttpAccess *access = &server->access;
    Arena *arena = transfer->arena;
    bool ok = true;
    if (access->user) {
        LIBCURL_SET(USERNAME, access->user);
        LIBCURL_SET(PASSWORD, access->password ? access->password : "");
    }
    if (access->region) {
        LIBCURL_SET(AWS_SIGV4, str_format(arena, "aws:amz:%s:s3", access->region));
        add_s3_headers(curl, server->url, transfer, headers);
    }
    if (access->token) {
        const char *start = access->region ? "x-amz-security-token:" : "Authorization: Bearer";
        VEC_PUSH(arena, headers, str_format(arena, "%s %s", start, access->token));
    }
    if (access->cert_file) {
        LIBCURL_SET(SSLCERT, access->cert_file);
        LIBCURL_SET(SSLKEY, access->key_file ? access->key_file : access->cert_file);
        LIBCURL_SET(KEYPASSWD, access->key_password ? access->key_password : no_password(curl));
    }
    return ok;
}
