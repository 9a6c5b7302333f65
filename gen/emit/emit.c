#include "emit/emit.h"

#include "base/path.h"
#include "os/file.h"

#define MARK "# Written by cubuild"

Buf emit_begin(const Emit *emit, const char *format) {
    Buf text = buf_new(emit->arena);
    buf_printf(&text, MARK " " CUBUILD_VERSION " (cubuild gen %s%s). Edit cubuild.lua instead.\n\n",
               format, emit->standalone ? " --standalone" : "");
    return text;
}

bool emit_write(const Emit *emit, const char *name, const Buf *text, Error *err) {
    const char *path = path_join(emit->arena, emit->graph->build_dir, name);
    Bytes old = bytes_of(file_is_taken(path) ? "" : MARK);
    if (!file_is_link(path) && file_info(path).is_regular &&
        !file_read(emit->arena, path, &old, err))
        return false;
    if (!str_starts(old.data, MARK))
        return error_set(err, STATUS_USAGE, FILE_NOT_OURS, path);
    return file_update(path, buf_bytes(text), err);
}
