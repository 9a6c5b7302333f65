#include "cli/settings.h"

#include "base/codec.h"
#include "base/path.h"
#include "os/file.h"
#include "os/glob.h"

#define FORMAT "cubuild settings"
/* Version 1 ends before the interpreter. */
enum { VERSION = 2 };

const char *settings_path(Arena *arena, const Options *options) {
    return path_join(arena, options->build_dir, STATE_FOLDER "/settings");
}

Bytes settings_encode(Arena *arena, const Request *request) {
    Buf body = buf_new(arena);
    const char *values[] = {request->arch, request->profile, request->toolkit, request->cxx};
    for (size_t i = 0; i < COUNT(values); i++)
        put_str(&body, values[i] ? values[i] : "");
    put_strs(&body, request->defines);
    put_str(&body, request->python ? request->python : "");
    return codec_seal(arena, FORMAT, VERSION, buf_bytes(&body));
}

/* Unlike the graph, settings cannot be made again, so a file that cannot be read is an error. */
static bool load(Arena *arena, const char *path, Request *request, Error *err) {
    Bytes file;
    if (!file_exists(path))
        return true;
    if (!file_read(arena, path, &file, err))
        return false;
    Reader reader = codec_open(file, FORMAT, VERSION);
    bool is_first_version = reader.failed;
    if (is_first_version)
        reader = codec_open(file, FORMAT, 1);
    const char **values[] = {&request->arch, &request->profile, &request->toolkit, &request->cxx};
    for (size_t i = 0; i < COUNT(values); i++) {
        const char *value = get_str(&reader);
        *values[i] = *value ? value : NULL;
    }
    request->defines = get_strs(&reader, arena);
    const char *python = is_first_version ? "" : get_str(&reader);
    request->python = *python ? python : NULL;
    return !reader.failed || error_set(err, STATUS_USAGE,
                                       "%s is damaged or from another version of cubuild; "
                                       "give the options again, with --fresh",
                                       path);
}

/* A typed path is relative to where it was typed. */
static const char *absolute(Arena *arena, const char *path) {
    const char *here = folder_current(arena);
    return here ? path_resolve(arena, here, path) : path;
}

static bool set_define(Arena *arena, Strs *defines, const char *define, Error *err) {
    size_t name_len = strcspn(define, "=");
    if (!name_len || !define[name_len])
        return error_set(err, STATUS_USAGE, "-D %s: write -D name=value", define);
    VEC_EACH (old, *defines) {
        if (strncmp(*old, define, name_len + 1) == 0) {
            *old = define;
            return true;
        }
    }
    VEC_PUSH(arena, defines, define);
    return true;
}

bool settings_merge(Arena *arena, const Options *options, Request *request, Error *err) {
    *request = (Request){
        .typed_defines = options->defines, .words = options->words, .json = options->json};
    request->format = options->format;
    request->shard = options->shard;
    request->cells = options->cells;
    if (!options->fresh && !load(arena, settings_path(arena, options), request, err))
        return false;
    if (options->arch)
        request->arch = options->arch;
    if (options->profile)
        request->profile = options->profile;
    if (options->toolkit)
        request->toolkit = absolute(arena, options->toolkit);
    if (options->cxx)
        request->cxx = strchr(options->cxx, '/') ? absolute(arena, options->cxx) : options->cxx;
    if (options->python)
        request->python =
            strchr(options->python, '/') ? absolute(arena, options->python) : options->python;
    VEC_EACH (define, options->defines)
        if (!set_define(arena, &request->defines, *define, err))
            return false;
    strs_sort_unique(&request->defines);
    return true;
}

bool settings_are_remembered(Arena *arena, const Options *options, const Request *request) {
    Request remembered = {0};
    return load(arena, settings_path(arena, options), &remembered, NULL) &&
           bytes_eq(settings_encode(arena, &remembered), settings_encode(arena, request));
}
