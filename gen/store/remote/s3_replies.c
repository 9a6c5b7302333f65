#include "store/remote/s3_replies.h"

enum { MAX_REGION = 64 };

/* Only these codes are ever printed, since an error page quotes the key's id and the token. */
static const struct {
    const char *codes;
    TransferResult result;
    const char *meaning;
} ERRORS[] = {
    {"NoSuchBucket", TRANSFER_FAILED, "the bucket does not exist"},
    {"InvalidBucketName", TRANSFER_FAILED, "the bucket's name is not valid"},
    {"InvalidAccessKeyId", TRANSFER_FAILED, "the credentials are wrong: the key's id is unknown"},
    {"SignatureDoesNotMatch", TRANSFER_FAILED,
     "the credentials are wrong: the secret is not that key's"},
    {"InvalidSecurity Unauthorized", TRANSFER_FAILED, "the credentials are wrong"},
    {"InvalidToken InvalidTokenId", TRANSFER_FAILED,
     "the credentials are wrong: the session token is not valid"},
    {"ExpiredToken TokenRefreshRequired", TRANSFER_FAILED, "the credentials have expired"},
    {"AccessDenied AllAccessDisabled", TRANSFER_FAILED, "access is denied"},
    {"RequestTimeTooSkewed", TRANSFER_FAILED, "this machine's clock is wrong"},
    {"AuthorizationHeaderMalformed PermanentRedirect IllegalLocationConstraintException "
     "InvalidRegion InvalidRegionName",
     TRANSFER_FAILED, "AWS_REGION is not the bucket's region"},
    {"XMinioAdminBucketQuotaExceeded QuotaExceeded", TRANSFER_FAILED, "the bucket is full"},
    {"EntityTooLarge", TRANSFER_REJECTED, "an entry is too large for it"},
    {"SlowDown", TRANSFER_BUSY, "it gets too many requests"},
    {"InternalError RequestTimeout", TRANSFER_BUSY, "it keeps failing"},
};

bool s3_is_region(const char *text) {
    size_t len = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_");
    return len && len <= MAX_REGION && !text[len];
}

/* The text after `tag`, or "". */
static const char *element(Arena *arena, Bytes page, const char *tag) {
    const char *text = page.len ? strstr(page.data, tag) : NULL;
    if (!text)
        return "";
    text += strlen(tag);
    return arena_copy(arena, text, strcspn(text, "<"));
}

HttpVerdict s3_judge(Arena *arena, HttpReply reply) {
    HttpVerdict plain = http_judge(arena, reply);
    /* The reply to a HEAD has no body. The upload that follows a miss will learn the cause. */
    if (reply.method == TRANSFER_HAS && plain.result == TRANSFER_FAILED && reply.status < 500)
        return (HttpVerdict){TRANSFER_ABSENT, NULL};
    const char *code = element(arena, reply.page, "<Code>");
    /* S3 hides a missing key from one who may not list the bucket. At times it says which right
     * is lacking. */
    if (reply.method == TRANSFER_GET && str_eq(code, "AccessDenied") &&
        !bytes_contain(reply.page, "s3:GetObject"))
        return (HttpVerdict){TRANSFER_HIDDEN, NULL};
    for (size_t i = 0; i < COUNT(ERRORS) && reply.status >= 300; i++) {
        if (!str_among(code, ERRORS[i].codes))
            continue;
        const char *meaning = ERRORS[i].meaning, *region = element(arena, reply.page, "<Region>");
        if (str_starts(meaning, "AWS_REGION") && s3_is_region(region))
            meaning = str_format(arena, "%s, which is %s", meaning, region);
        return (HttpVerdict){ERRORS[i].result, str_format(arena, "%s (HTTP status %ld, %s)",
                                                          meaning, reply.status, code)};
    }
    return plain;
}
