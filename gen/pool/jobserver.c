#include "pool/jobserver.h"

#include "os/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A jobserver for the whole machine may be a character device. Ninja joins those too. */
static int open_fifo(const char *path) {
    struct stat st;
    if (stat(path, &st) != 0 || !(S_ISFIFO(st.st_mode) || S_ISCHR(st.st_mode)))
        return -1;
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
}

/* Make names its pipe even to recipes for which it has closed it, so the numbers may be anything
 * by now. Descriptors of our own are told apart by close-on-exec. */
static bool is_inherited(const char *number, int *fd, struct stat *st) {
    return str_to_count(number, fd) && fcntl(*fd, F_GETFD) == 0 && fstat(*fd, st) == 0 &&
           S_ISFIFO(st->st_mode);
}

static int open_pipe(Arena *arena, const char *pair) {
    Strs numbers = str_split(arena, pair, ",");
    int in, out;
    struct stat in_stat, out_stat;
    if (numbers.len != 2 || !is_inherited(numbers.items[0], &in, &in_stat) ||
        !is_inherited(numbers.items[1], &out, &out_stat) || in_stat.st_ino != out_stat.st_ino)
        return -1;
    /* Opened anew, because O_NONBLOCK on the inherited description would reach Make too. */
    return open_fifo(str_format(arena, "/proc/self/fd/%d", in));
}

/* Make puts a backslash before each blank and backslash inside a word. */
static Strs split_flags(Arena *arena, const char *text) {
    Strs words = {0};
    while (*(text += strspn(text, " \t"))) {
        Buf word = buf_new(arena);
        for (; *text && !strchr(" \t", *text); text++) {
            text += *text == '\\' && text[1];
            buf_putc(&word, *text);
        }
        VEC_PUSH(arena, &words, word.data);
    }
    return words;
}

Jobserver jobserver_connect(Arena *arena, const char *makeflags) {
    Jobserver server = {.fd = -1};
    const char *address = NULL;
    Strs words = split_flags(arena, makeflags ? makeflags : "");
    for (size_t i = 0; i < words.len && !str_eq(words.items[i], "--"); i++) {
        const char *word = words.items[i];
        if (str_among(word, "--jobserver-auth=* --jobserver-fds=*"))
            address = strchr(word, '=') + 1;
        else if (str_starts(word, "-j"))
            str_to_count(word + 2, &server.jobs);
    }
    if (address)
        server.fd = str_starts(address, "fifo:") ? open_fifo(str_after(address, "fifo:"))
                                                 : open_pipe(arena, address);
    return server;
}

bool jobserver_take(const Jobserver *server, char *token) {
    return read(server->fd, token, 1) == 1;
}

void jobserver_give(const Jobserver *server, char token) {
    file_write_all(server->fd, (Bytes){&token, 1});
}
