#include "os/libcurl.h"

#include <dlfcn.h>

#define LOAD(name) found &= (curl->name = dlsym(library, "curl_" #name)) != NULL;

static bool load(Libcurl *curl, const char *name) {
    void *library = dlopen(name, RTLD_LAZY);
    if (!library)
        return false;
    bool found = true;
    LIBCURL_FUNCTIONS(LOAD)
    curl->sha256 = dlsym(library, "SHA256");
    return found;
}

bool libcurl_load(Libcurl *curl, Error *err) {
    return load(curl, "libcurl.so.4") || load(curl, "libcurl-gnutls.so.4") ||
           error_set(err, STATUS_FAILED, "cannot load libcurl.so.4");
}
