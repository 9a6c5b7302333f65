#include "os/demangle.h"

#include <dlfcn.h>
#include <stdlib.h>

typedef char *Demangler(const char *name, char *buffer, size_t *size, int *status);

/* Loaded on first use, so that no other command pays for it at its start. */
static Demangler *demangler(void) {
    static Demangler *function;
    static bool tried;
    if (!tried) {
        void *library = dlopen("libstdc++.so.6", RTLD_LAZY);
        function = library ? (Demangler *)dlsym(library, "__cxa_demangle") : NULL;
        tried = true;
    }
    return function;
}

const char *demangle(Arena *arena, const char *name) {
    int status;
    char *plain =
        str_starts(name, "_Z") && demangler() ? demangler()(name, NULL, NULL, &status) : NULL;
    const char *result = plain ? str_copy(arena, plain) : name;
    free(plain);
    return result;
}
