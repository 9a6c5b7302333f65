#include "build/messages.h"

#include "base/map.h"

typedef struct {
    Arena *arena;
    Buf out;
    Map seen; /* the first step that printed each diagnostic, plus one */
} Merge;

static bool starts_with_tool(Bytes line) {
    return str_among(line.data, "ptxas* nvlink*");
}

/* A diagnostic starts at the margin, after a blank line or the indented source lines of the one
 * before. Notes, and what follows a line of context ("In function ...:"), belong to the same one.
 */
static bool starts_diagnostic(Bytes line, Bytes previous) {
    if (strchr(" \t\r\n", *line.data) || bytes_contain(line, ": note"))
        return false;
    if (starts_with_tool(line))
        return true;
    bool is_context = previous.len > 1 && strchr(":,", previous.data[previous.len - 2]);
    return !is_context && strchr(" \t\r\n", *previous.data);
}

static void add_diagnostic(Merge *merge, Bytes text, size_t step) {
    /* Statistics are about one architecture, even where their figures are equal. */
    bool statistics = starts_with_tool(text) && bytes_contain(text, " info ");
    char *key = arena_copy(merge->arena, text.data, text.len);
    char *target = starts_with_tool(text) ? strstr(key, " (target: ") : NULL;
    if (target)
        *target = 0;
    const char *place = str_starts(key, "ptxas ") ? strstr(key, "; ") : NULL;
    MapEntry *entry = map_put(merge->arena, &merge->seen, place ? place : key, NULL);
    if (!entry->number)
        entry->number = step + 1;
    if (statistics || entry->number == step + 1)
        buf_add(&merge->out, text.data, text.len);
}

static void add_text(Merge *merge, Bytes text, size_t step) {
    Bytes diagnostic = {text.data, 0}, previous = {0};
    for (Bytes line; bytes_next_line(&text, &line); previous = line) {
        if (diagnostic.len && starts_diagnostic(line, previous)) {
            add_diagnostic(merge, diagnostic, step);
            diagnostic = (Bytes){line.data, 0};
        }
        diagnostic.len += line.len;
    }
    if (diagnostic.len)
        add_diagnostic(merge, diagnostic, step);
    if (merge->out.len && merge->out.data[merge->out.len - 1] != '\n')
        buf_putc(&merge->out, '\n');
}

Bytes messages_merge(Arena *arena, Messages said) {
    Merge merge = {.arena = arena, .out = buf_new(arena)};
    for (size_t i = 0; i < said.len; i++) {
        add_text(&merge, said.items[i].out, i);
        add_text(&merge, said.items[i].err, i);
    }
    return buf_bytes(&merge.out);
}

static bool names_architecture_list(Bytes messages) {
    for (Bytes line; bytes_next_line(&messages, &line);)
        if ((bytes_contain(line, "ndefined reference") || bytes_contain(line, "ndefined symbol")) &&
            (bytes_contain(line, "THRUST_") || bytes_contain(line, "CUB_")) &&
            (bytes_contain(line, "_NS") || bytes_contain(line, "_SM_")))
            return true;
    return false;
}

const char *messages_link_hint(Bytes messages) {
    if (bytes_contain(messages, "relocation truncated to fit") ||
        bytes_contain(messages, "PC-relative offset overflow") ||
        (bytes_contain(messages, "relocation R_") && bytes_contain(messages, " out of range")))
        return "the code and data, with the device images among them, span more than the 2 GiB "
               "that "
               "32-bit relocations reach. Ask for fewer architectures, set `compress`, split the "
               "target into shared libraries, or put -mcmodel=large into `host_flags`";
    if (bytes_contain(messages, "relocation R_") && bytes_contain(messages, "recompile with -fPI"))
        return "an object with 32-bit relocations, made without -fPIC, is linked into "
               "position-independent code. Build the library that holds it again with -fPIC";
    if (names_architecture_list(messages))
        return "Thrust and CUB put the list of architectures into the names of their types, so a "
               "function that takes one links only between sources with the same list. Give both "
               "the same `arch`, compile both as CUDA, or pass plain pointers between them";
    if (bytes_contain(messages, "Undefined reference to '_ZL") && bytes_contain(messages, "nvlink"))
        return "with rdc, clang loses a static __device__ variable that a kernel uses before any "
               "host function does. Take `static` away, or define the host function first";
    return NULL;
}

const char *messages_cuda_hint(Bytes messages) {
    if (bytes_contain(messages, "'managed' attribute ignored"))
        return "clang has no __managed__ variables. Use cudaMallocManaged, or build with nvcc";
    return NULL;
}
