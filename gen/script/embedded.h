/* The files of lua/ and rules/, compiled into the program by embed.sh. */
#ifndef CUBUILD_SCRIPT_EMBEDDED_H
#define CUBUILD_SCRIPT_EMBEDDED_H

#include <stddef.h>

typedef struct {
    const char *name;   /* as given to require: "rules.arch" */
    const char *path;   /* "rules/arch.lua" */
    const char *source; /* also ends in a NUL */
    size_t size;
} EmbeddedModule;

/* Sorted by path, and followed by an entry whose name is NULL. */
extern const EmbeddedModule embedded_modules[];
extern const size_t embedded_module_count;

#endif
