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
    Bytes old = bytes_of(MARK);
    if (file_exists(path) && !file_read(emit->arena, path, &old, err))
        return false;
    if (!str_starts(old.data, MARK))
        return error_set(err, STATUS_USAGE,
                         "cubuild did not write %s, so it will not replace it; move it away, or "
                         "choose another build folder with -B",
                         path);
    return file_update(path, buf_bytes(text), err);
}
