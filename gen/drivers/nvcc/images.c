#include "drivers/nvcc/images.h"

#define LENGTH "fatbinData["
#define FILE_DIRECTIVE "\t.file\t\""
#define CONSTRUCTOR "_GLOBAL__sub_"

/* Appends the lines of the images to `quads` as assembly code, and all the rest but the array's
 * length to `frame`. */
static void take_apart(Bytes c_file, Buf *frame, Buf *quads) {
    static const char END[] = "\\n\"\n";
    const size_t end_len = sizeof END - 1;
    bool in_images = false;
    for (Bytes line; bytes_next_line(&c_file, &line);) {
        bool is_quad = str_starts(line.data, "\".quad ") &&
                       memcmp(line.data + line.len - end_len, END, end_len) == 0;
        if (is_quad) {
            buf_add(quads, line.data + 1, line.len - 1 - end_len);
            buf_putc(quads, '\n');
            buf_puts(frame, in_images ? "" : "the images\n");
        } else {
            const char *length = memmem(line.data, line.len, LENGTH, strlen(LENGTH));
            size_t before = length ? (size_t)(length - line.data) + strlen(LENGTH) : line.len;
            size_t after = before + (length ? strspn(line.data + before, "0123456789") : 0);
            buf_add(frame, line.data, before);
            buf_add(frame, line.data + after, line.len - after);
        }
        in_images = is_quad;
    }
}

/* gcc records its input's name, and names the function that runs constructors after it if there is
 * no better name. Two such names differ only in their ends, as in "k.compute_90.cudafe1.cpp". */
static Bytes renamed(Arena *arena, Bytes assembly, const char *source) {
    const char *start = strstr(assembly.data, FILE_DIRECTIVE);
    if (!start)
        return (Bytes){0};
    start += strlen(FILE_DIRECTIVE);
    const char *old = arena_copy(arena, start, strcspn(start, "\"\n"));
    const char *old_end = strstr(old, ".compute_"), *new_end = strstr(source, ".compute_");
    old_end = old_end ? old_end : strstr(old, ".cudafe1.");
    new_end = new_end ? new_end : strstr(source, ".cudafe1.");
    if (!old_end || !new_end)
        return (Bytes){0};
    if (str_eq(old_end, new_end))
        return assembly;
    Buf out = buf_new(arena);
    for (Bytes line; bytes_next_line(&assembly, &line);) {
        bool is_name = str_starts(line.data, FILE_DIRECTIVE) ||
                       (bytes_contain(line, CONSTRUCTOR) && !str_starts(line.data, "\t.string") &&
                        !str_starts(line.data, "\t.ascii"));
        if (is_name)
            line = bytes_of(str_replace(arena, bytes_copy(arena, line).data, old_end, new_end));
        buf_add(&out, line.data, line.len);
    }
    return buf_bytes(&out);
}

Bytes images_insert(Arena *arena, const Unassembled *parts) {
    Buf empty_frame = buf_new(arena), full_frame = buf_new(arena);
    Buf marker = buf_new(arena), out = buf_new(arena);
    Bytes assembly = renamed(arena, parts->assembly, parts->source);
    take_apart(parts->empty, &empty_frame, &marker);
    const char *place = assembly.data && marker.len ? strstr(assembly.data, marker.data) : NULL;
    if (!place || strstr(place + 1, marker.data))
        return (Bytes){0};
    size_t before = (size_t)(place - assembly.data);
    buf_add(&out, assembly.data, before);
    take_apart(parts->full, &full_frame, &out);
    buf_add(&out, place + marker.len, assembly.len - before - marker.len);
    return bytes_eq(buf_bytes(&empty_frame), buf_bytes(&full_frame)) ? buf_bytes(&out) : (Bytes){0};
}
