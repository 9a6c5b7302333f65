/* The CUBUILD_REMOTE_* variables. */
#ifndef CUBUILD_STORE_REMOTE_SETTINGS_H
#define CUBUILD_STORE_REMOTE_SETTINGS_H

#include "base/digest.h"
#include "os/http.h"

/* This is part of every entry's name, so that cubuilds with other formats can share a server. */
#define REMOTE_FORMAT "v1"
/* An entry with a larger body is neither uploaded nor accepted. */
enum { REMOTE_MAX_ENTRY = 512 << 20, REMOTE_MAX_MANIFEST = 32 << 20 };

typedef struct BackendType BackendType;

typedef struct {
    HttpServer server; /* its `url` is safe to print, and NULL when there is no remote cache */
    const BackendType *backend;
    /* What is wrong with settings that are not cubuild's own. It costs only a warning. */
    const char *fault;
    const char *lack; /* a likely reason why there are no credentials, or NULL */
    bool read_only, bazel;
    int64_t timeout; /* the nanoseconds that a bad server may cost */
} RemoteSettings;

/* An error quotes nothing that may be a secret. */
bool remote_settings_read(Arena *arena, RemoteSettings *settings, Error *err);
/* Returns the entry's file inside a reply, which only the Bazel layout wraps (bazel_http.c). */
Bytes remote_unwrap(const RemoteSettings *settings, Bytes reply);

#endif
