/* The back end for s3://BUCKET/PREFIX. It works out the bucket's URL and credentials, and leaves
 * the transfers to the HTTP back end. */
#include "store/remote/aws_profile.h"
#include "store/remote/backend.h"
#include "store/remote/s3_replies.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz0123456789"
#define ALPHANUMERIC LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DEFAULT_REGION "us-east-1"

static bool is_made_of(const char *text, const char *characters) {
    return !text[strspn(text, characters)];
}

/* Escapes as S3 does before it checks a signature, since libcurl signs the path as it is given. */
static void add_path_part(Buf *path, const char *part) {
    buf_putc(path, '/');
    for (; *part; part++) {
        if (strchr(ALPHANUMERIC "-._~", *part))
            buf_putc(path, *part);
        else
            buf_printf(path, "%%%02X", (unsigned char)*part);
    }
}

static bool read_location(Arena *arena, const char *url, const char **bucket, Buf *prefix,
                          Error *err) {
    const char *rest = str_after(url, "s3://");
    size_t len = strcspn(rest, "/");
    *bucket = arena_copy(arena, rest, len);
    if (!len || !strchr(ALPHANUMERIC, *rest) || !is_made_of(*bucket, ALPHANUMERIC "-._"))
        return error_set(err, STATUS_USAGE,
                         "CUBUILD_REMOTE_CACHE must have a bucket's name after s3://. The server "
                         "goes in AWS_ENDPOINT_URL, and the credentials in AWS_* variables.");
    Strs parts = str_split(arena, rest + len, "/");
    VEC_EACH (part, parts) {
        if (str_among(*part, ". ..") || strchr(*part, '?'))
            return error_set(err, STATUS_USAGE,
                             "CUBUILD_REMOTE_CACHE has a '?', or a folder named '.' or '..'. "
                             "Options go in AWS_* variables.");
        add_path_part(prefix, *part);
    }
    return true;
}

/* AWS's certificate covers a bucket's own host name only if the bucket's name has no dot. */
static const char *aws_url(Arena *arena, const char *bucket, const char *region) {
    const char *host =
        str_format(arena, "s3.%s.amazonaws.com%s", region, str_starts(region, "cn-") ? ".cn" : "");
    return is_made_of(bucket, LOWER "-") ? str_format(arena, "https://%s.%s", bucket, host)
                                         : str_format(arena, "https://%s/%s", host, bucket);
}

static const char *endpoint_url(Arena *arena, const char *bucket, const AwsProfile *profile,
                                Error *err) {
    const char *url = profile->endpoint;
    const char *host = str_after(url, str_starts(url, "http://") ? "http://" : "https://");
    if (!host || !*host || strchr("/:", *host) || !is_made_of(host, ALPHANUMERIC "-._~:/[]%")) {
        error_set(err, STATUS_USAGE,
                  "the S3 endpoint (AWS_ENDPOINT_URL, AWS_ENDPOINT_URL_S3 or endpoint_url) must "
                  "be https://HOST or http://HOST, with no credentials and no query");
        return NULL;
    }
    int scheme_len = (int)(host - url);
    host = strs_join(arena, str_split(arena, host, "/"), "/");
    return profile->virtual_hosts ? str_format(arena, "%.*s%s.%s", scheme_len, url, bucket, host)
                                  : str_format(arena, "%.*s%s/%s", scheme_len, url, host, bucket);
}

static bool configure(Arena *arena, const char *url, RemoteSettings *settings, Error *err) {
    const char *bucket;
    Buf prefix = buf_new(arena);
    if (!read_location(arena, url, &bucket, &prefix, err))
        return false;
    AwsProfile profile;
    Error fault;
    if (!aws_profile_read(arena, &profile, &fault))
        settings->fault = str_copy(arena, fault.message);
    const char *region = profile.region ? profile.region : DEFAULT_REGION;
    if (!s3_is_region(region))
        return error_set(err, STATUS_USAGE,
                         "the S3 region (AWS_REGION, AWS_DEFAULT_REGION or the profile's) must be "
                         "a name such as " DEFAULT_REGION);
    const char *base = profile.endpoint ? endpoint_url(arena, bucket, &profile, err)
                                        : aws_url(arena, bucket, region);
    if (!base)
        return false;
    HttpServer *server = &settings->server;
    server->url = str_format(arena, "%s%s", base, prefix.data);
    server->judge = s3_judge;
    server->same_origin_only = true;
    server->access = (HttpAccess){profile.session_token, profile.key_id, profile.secret,
                                  profile.key_id ? region : NULL, .ca_file = profile.ca_file};
    settings->lack = profile.lack;
    settings->read_only |= !profile.key_id && !settings->fault;
    return http_backend_read_tls(server, err);
}

const BackendType S3_BACKEND = {configure, http_backend_open};
