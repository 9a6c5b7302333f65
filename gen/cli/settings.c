#include "cli/settings.h"

#include "base/codec.h"
#include "base/path.h"
#include "os/file.h"
#include "os/glob.h"

#define FORMAT "cubuild settings"
enum { VERSION = 3, BEFORE_DEFINES = 4 };

/* The texts that are remembered, in the file's order. The defines follow the first BEFORE_DEFINES
 * of them. Each version has added some at the end. */
static const struct {
    size_t field;
    unsigned since;
} TEXTS[] = {
    {offsetof(Request, arch), 1},     {offsetof(Request, profile), 1},
    {offsetof(Request, toolkit), 1},  {offsetof(Request, cxx), 1},
    {offsetof(Request, python), 2},   {offsetof(Request, cudacxx), 3},
    {offsetof(Request, target), 3},   {offsetof(Request, sysroot), 3},
    {offsetof(Request, emulator), 3},
};

const char *settings_path(Arena *arena, const Options *options) {
    return path_join(arena, options->build_dir, STATE_FOLDER "/settings");
}

Bytes settings_encode(Arena *arena, const Request *request) {
    Buf body = buf_new(arena);
    for (size_t i = 0; i < COUNT(TEXTS); i++) {
        const char *text = *(const char *const *)((const char *)request + TEXTS[i].field);
        put_str(&body, text ? text : "");
        if (i + 1 == BEFORE_DEFINES)
            put_strs(&body, request->defines);
    }
    return codec_seal(arena, FORMAT, VERSION, buf_bytes(&body));
}

/* Unlike the graph, settings cannot be made again, so a file that cannot be read is an error. */
static bool load(Arena *arena, const char *path, Request *request, Error *err) {
    Bytes file;
    if (!file_exists(path))
        return true;
    if (!file_read(arena, path, &file, err))
        return false;
    unsigned version = VERSION;
    Reader reader = codec_open(file, FORMAT, version);
    while (reader.failed && version > 1)
        reader = codec_open(file, FORMAT, --version);
    for (size_t i = 0; i < COUNT(TEXTS) && TEXTS[i].since <= version; i++) {
        const char *text = get_str(&reader);
        *(const char **)((char *)request + TEXTS[i].field) = *text ? text : NULL;
        if (i + 1 == BEFORE_DEFINES)
            request->defines = get_strs(&reader, arena);
    }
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

/* A program that is named without a folder is looked for on PATH. */
static const char *program(Arena *arena, const char *typed) {
    return strchr(typed, '/') ? absolute(arena, typed) : typed;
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
    request->jobs = options->pool.jobs;
    request->format = options->format;
    request->shard = options->shard;
    request->cells = options->cells;
    request->standalone = options->standalone;
    request->from_cmake = options->from_cmake ? absolute(arena, options->from_cmake) : NULL;
    if (!options->fresh && !load(arena, settings_path(arena, options), request, err))
        return false;
    if (options->arch)
        request->arch = options->arch;
    if (options->profile)
        request->profile = options->profile;
    if (options->toolkit)
        request->toolkit = absolute(arena, options->toolkit);
    if (options->cxx)
        request->cxx = program(arena, options->cxx);
    if (options->cudacxx)
        request->cudacxx = program(arena, options->cudacxx);
    if (options->python)
        request->python = program(arena, options->python);
    if (options->target)
        request->target = options->target;
    if (options->sysroot)
        request->sysroot = absolute(arena, options->sysroot);
    if (options->emulator)
        request->emulator = options->emulator;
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
