#include "os/clock.h"
#include "os/process.h"
#include "store/cache.h"
#include "store/remote/backend.h"

enum { DEFAULT_TIMEOUT = 3, MAX_TIMEOUT = 3600 };

static const struct {
    const char *prefix;
    const BackendType *type;
} BACKENDS[] = {
    {"https://", &HTTP_BACKEND},
    {"http://", &HTTP_BACKEND},
    {"s3://", &S3_BACKEND},
    {"file:///", &FOLDER_BACKEND},
};

static bool choose_backend(Arena *arena, const char *url, RemoteSettings *settings, Error *err) {
    const char *known = "";
    for (size_t i = 0; i < COUNT(BACKENDS); i++) {
        if (str_starts(url, BACKENDS[i].prefix)) {
            settings->backend = BACKENDS[i].type;
            return settings->backend->configure(arena, url, settings, err);
        }
        const char *separator = !i ? "" : i + 1 < COUNT(BACKENDS) ? ", " : " or ";
        known = str_format(arena, "%s%s%s", known, separator, BACKENDS[i].prefix);
    }
    return error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_CACHE must start with %s", known);
}

bool remote_settings_read(Arena *arena, RemoteSettings *settings, Error *err) {
    *settings = (RemoteSettings){.read_only = env_flag("CUBUILD_REMOTE_READONLY")};
    const char *url = env_get("CUBUILD_REMOTE_CACHE"), *layout = env_get("CUBUILD_REMOTE_LAYOUT");
    const char *timeout = env_get("CUBUILD_REMOTE_TIMEOUT");
    if (!url)
        return true;
    if (layout && !str_among(layout, "folders bazel"))
        return error_set(err, STATUS_USAGE, "CUBUILD_REMOTE_LAYOUT is '%s', not folders or bazel",
                         layout);
    int seconds = DEFAULT_TIMEOUT;
    if (timeout && (!str_to_count(timeout, &seconds) || seconds > MAX_TIMEOUT))
        return error_set(err, STATUS_USAGE,
                         "CUBUILD_REMOTE_TIMEOUT is '%s', not a number of seconds from 1 to %d",
                         timeout, MAX_TIMEOUT);
    settings->bazel = layout && str_eq(layout, "bazel");
    settings->timeout = seconds * SECOND;
    settings->server = (HttpServer){.signature = ENTRY_FORMAT,
                                    .max_size = REMOTE_MAX_ENTRY + REMOTE_MAX_ENTRY / 64,
                                    .stall_seconds = 10 * seconds};
    return choose_backend(arena, url, settings, err);
}
