#include "os/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static int acquire(const char *path, int how, Error *err) {
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (fd < 0) {
        error_system(err, "lock", path);
        return LOCK_FAILED;
    }
    while (flock(fd, how) != 0) {
        if (errno == EINTR)
            continue;
        int result = errno == EWOULDBLOCK ? LOCK_BUSY : LOCK_FAILED;
        error_system(err, "lock", path);
        close(fd);
        return result;
    }
    return fd;
}

int lock_try(const char *path, Error *err) {
    return acquire(path, LOCK_EX | LOCK_NB, err);
}

int lock_wait(const char *path, Error *err) {
    return acquire(path, LOCK_EX, err);
}

void lock_release(int lock) {
    if (lock < 0)
        return;
    flock(lock, LOCK_UN);
    close(lock);
}
