/* CMakeLists.txt: the project's targets, after a part that keeps the file up to date. */
#include "emit/emit.h"
#include "emit/regenerate.h"

/* CMake has read the file by the time that it runs this, so a new text is read again. */
static const char REGENERATION[] =
    "# Follows cubuild.lua and its globs.\n"
    "if(NOT cubuild_ran STREQUAL CMAKE_CURRENT_LIST_FILE)\n"
    "  file(SHA256 \"${CMAKE_CURRENT_LIST_FILE}\" before)\n"
    "  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND%s)\n"
    "  file(SHA256 \"${CMAKE_CURRENT_LIST_FILE}\" after)\n"
    "  if(NOT before STREQUAL after)\n"
    "    set(cubuild_ran \"${CMAKE_CURRENT_LIST_FILE}\")\n"
    "    include(\"${CMAKE_CURRENT_LIST_FILE}\")\n"
    "    return()\n"
    "  endif()\n"
    "endif()\n"
    "set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS%s)\n\n";

static const char *quote_all(Arena *arena, Strs words, const char *separator) {
    Buf text = buf_new(arena);
    VEC_EACH (word, words) {
        buf_printf(&text, "%s\"", separator);
        for (const char *c = *word; *c; c++)
            buf_printf(&text, "%s%c", strchr("\\\"$", *c) ? "\\" : "", *c);
        buf_putc(&text, '"');
    }
    return text.data;
}

/* CMake writes the folder "/" as an empty name, which is never up to date. It sorts first. */
static Strs inputs_for_cmake(const Emit *emit) {
    Strs inputs = regenerate_inputs(emit);
    size_t skipped = inputs.len && str_eq(inputs.items[0], "/");
    return (Strs){inputs.items + skipped, inputs.len - skipped, 0};
}

bool emit_cmake(const Emit *emit, Bytes project, Error *err) {
    bool is_portable = emit->standalone && str_eq(emit->graph->build_dir, emit->graph->root);
    Buf text = emit_begin(emit, is_portable ? "cmake -B ." : "cmake");
    buf_puts(&text, "cmake_minimum_required(VERSION 3.25)\n\n");
    if (!emit->standalone)
        buf_printf(&text, REGENERATION,
                   quote_all(emit->arena, regenerate_command(emit, "cmake"), " "),
                   quote_all(emit->arena, inputs_for_cmake(emit), "\n  "));
    buf_add(&text, project.data, project.len);
    return emit_write(emit, "CMakeLists.txt", &text, err);
}
