#include "os/family.h"

#include "os/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* /proc/PID/stat is "PID (NAME) STATE PARENT ...", where NAME can hold anything. */
enum { FIELD_PARENT = 4, FIELD_RESIDENT_PAGES = 24 };

static bool look_at(int pid, Relative *relative) {
    char text[1024];
    snprintf(text, sizeof text, "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    ssize_t len = read(fd, text, sizeof text - 1);
    close(fd);
    text[len > 0 ? len : 0] = 0;
    char *at = strrchr(text, ')');
    if (!at || strlen(at) <= 4 || at[2] == 'Z')
        return false;
    *relative = (Relative){.pid = pid};
    at += 3;
    for (int field = FIELD_PARENT; field <= FIELD_RESIDENT_PAGES; field++) {
        uint64_t number = strtoull(at, &at, 10);
        if (field == FIELD_PARENT)
            relative->parent = (int)number;
        else if (field == FIELD_RESIDENT_PAGES)
            relative->resident = number * (uint64_t)sysconf(_SC_PAGESIZE);
    }
    return true;
}

/* The id that was given out last, or 0. */
static int newest_id(Arena *arena) {
    Bytes load;
    const char *last =
        file_read(arena, "/proc/loadavg", &load, NULL) ? strrchr(load.data, ' ') : NULL;
    return last ? (int)strtol(last, NULL, 10) : 0;
}

Family family_census(Arena *arena, int eldest) {
    Family census = {0};
    /* Ids rise until they wrap around. */
    if (eldest && newest_id(arena) < eldest)
        eldest = 0;
    Strs names = folder_list(arena, "/proc");
    VEC_EACH (name, names) {
        int pid;
        Relative relative;
        if (str_to_count(*name, &pid) && pid >= eldest && look_at(pid, &relative))
            VEC_PUSH(arena, &census, relative);
    }
    return census;
}

Family family_of(Arena *arena, Family census, int pid) {
    Family family = {0};
    Relative now;
    if (look_at(pid, &now))
        VEC_PUSH(arena, &family, now);
    for (size_t i = 0; i < family.len && family.len <= census.len; i++)
        VEC_EACH (other, census)
            if (other->parent == family.items[i].pid && look_at(other->pid, &now) &&
                now.parent == other->parent)
                VEC_PUSH(arena, &family, now);
    return family;
}

void family_kill(int pid) {
    Arena *arena = arena_new();
    /* Stopped first, so that it starts nothing more and its children stay its own. */
    kill(pid, SIGSTOP);
    Family family = family_of(arena, family_census(arena, 0), pid);
    for (size_t i = family.len; i-- > 1;)
        kill(family.items[i].pid, SIGKILL);
    kill(pid, SIGKILL);
    arena_free(arena);
}
