#include "os/mapping.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool map(int fd, const char *path, Bytes *content, Error *err) {
    struct stat st;
    if (fstat(fd, &st) != 0)
        return error_system(err, "read", path);
    if (!S_ISREG(st.st_mode))
        return error_set(err, STATUS_USAGE, "%s is not a regular file", path);
    size_t len = (size_t)st.st_size;
    const char *data = len ? mmap(NULL, len, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    *content = (Bytes){data, len};
    return data != MAP_FAILED || error_system(err, "read", path);
}

bool mapping_open(const char *path, Bytes *content, Error *err) {
    /* Opening a named pipe would wait for a writer. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_system(err, "read", path);
    bool ok = map(fd, path, content, err);
    close(fd);
    return ok;
}

void mapping_close(Bytes content) {
    if (content.len)
        munmap((void *)content.data, content.len);
}
