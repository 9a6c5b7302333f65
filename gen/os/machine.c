#include "os/machine.h"

#include "base/path.h"
#include "os/file.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CPUS = 8192 };

static const char *text_of(Arena *arena, const char *folder, const char *name) {
    Bytes text = bytes_of("");
    file_read(arena, str_format(arena, "%s/%s", folder, name), &text, NULL);
    return text.data ? text.data : "";
}

/* The number after `name` at the start of a line. 0 when there is none, as for "max" or "-1". */
static uint64_t number_after(const char *text, const char *name) {
    Bytes rest = bytes_of(text);
    for (Bytes line; bytes_next_line(&rest, &line);) {
        if (!str_starts(line.data, name))
            continue;
        long long number = strtoll(line.data + strlen(name), NULL, 10);
        return number > 0 ? (uint64_t)number : 0;
    }
    return 0;
}

static uint64_t number_in(Arena *arena, const char *folder, const char *name) {
    return number_after(text_of(arena, folder, name), "");
}

/* Our group's path in the hierarchy of `controller`, where "" is the unified one; or NULL. */
static const char *own_group(Arena *arena, Strs groups, const char *controller) {
    VEC_EACH (line, groups) {
        const char *names = strchr(*line, ':'), *path = names ? strchr(names + 1, ':') : NULL;
        if (!path)
            continue;
        Strs list = str_split(arena, arena_copy(arena, names + 1, (size_t)(path - names - 1)), ",");
        if (*controller ? strs_contain(list, controller) : !list.len)
            return path + 1;
    }
    return NULL;
}

/* The folders of our groups and of all above them, since each one's limit binds us. */
static Strs group_folders(Arena *arena, const char *root, const char *controller) {
    Strs folders = {0};
    Strs groups = str_split(arena, text_of(arena, root, "proc/self/cgroup"), "\n");
    Strs mounts = str_split(arena, text_of(arena, root, "proc/self/mountinfo"), "\n");
    VEC_EACH (line, mounts) {
        /* "ID PARENT DEVICE TOP FOLDER ... - TYPE SOURCE OPTIONS" */
        const char *type = strstr(*line, " - cgroup");
        Strs words = type ? str_split(arena, *line, " ") : (Strs){0};
        if (!type || words.len < 8)
            continue;
        bool unified = str_starts(type, " - cgroup2 ");
        if (!unified &&
            !strs_contain(str_split(arena, words.items[words.len - 1], ","), controller))
            continue;
        const char *group = own_group(arena, groups, unified ? "" : controller);
        const char *top = words.items[3];
        /* A container sees its own group as the top of the mount. */
        const char *below = group && !str_eq(top, "/") ? str_after(group, top) : group;
        const char *folder = str_format(arena, "%s%s", root, words.items[4]);
        VEC_PUSH(arena, &folders, folder);
        Strs parts = str_split(arena, below ? below : "", "/");
        VEC_EACH (part, parts) {
            folder = path_join(arena, folder, *part);
            VEC_PUSH(arena, &folders, folder);
        }
    }
    return folders;
}

int machine_cores(const char *root) {
    Arena *arena = arena_new();
    size_t size = CPU_ALLOC_SIZE(MAX_CPUS);
    cpu_set_t *set = arena_alloc(arena, size);
    long found = sched_getaffinity(0, size, set) == 0 ? CPU_COUNT_S(size, set)
                                                      : sysconf(_SC_NPROCESSORS_ONLN);
    uint64_t cores = found > 0 ? (uint64_t)found : 1;
    Strs folders = group_folders(arena, root, "cpu");
    VEC_EACH (folder, folders) {
        const char *both = text_of(arena, *folder, "cpu.max"), *space = strchr(both, ' ');
        uint64_t quota =
            space ? number_after(both, "") : number_in(arena, *folder, "cpu.cfs_quota_us");
        uint64_t period =
            space ? number_after(space, "") : number_in(arena, *folder, "cpu.cfs_period_us");
        if (quota && period && (quota + period - 1) / period < cores)
            cores = (quota + period - 1) / period;
    }
    arena_free(arena);
    return (int)cores;
}

static void apply_limit(Arena *arena, const char *folder, const char *limit_name,
                        const char *use_name, const char *prefix, Memory *memory) {
    uint64_t limit = number_in(arena, folder, limit_name);
    if (!limit || limit > UINT64_C(1) << 60)
        return;
    const char *stat = text_of(arena, folder, "memory.stat");
    uint64_t used = number_in(arena, folder, use_name);
    uint64_t cached = number_after(stat, str_format(arena, "%sinactive_file ", prefix)) +
                      number_after(stat, str_format(arena, "%sactive_file ", prefix));
    used = used > cached ? used - cached : 0;
    uint64_t available = limit > used ? limit - used : 0;
    if (!memory->total || available < memory->available)
        memory->available = available;
    if (!memory->total || limit < memory->total)
        memory->total = limit;
}

Memory machine_memory(const char *root) {
    Arena *arena = arena_new();
    const char *info = text_of(arena, root, "proc/meminfo");
    Memory memory = {number_after(info, "MemTotal:") << 10, number_after(info, "MemAvailable:")
                                                                << 10};
    if (!strstr(info, "MemAvailable:"))
        memory.available = memory.total;
    Strs folders = group_folders(arena, root, "memory");
    VEC_EACH (folder, folders) {
        apply_limit(arena, *folder, "memory.max", "memory.current", "", &memory);
        apply_limit(arena, *folder, "memory.high", "memory.current", "", &memory);
        apply_limit(arena, *folder, "memory.limit_in_bytes", "memory.usage_in_bytes", "total_",
                    &memory);
    }
    arena_free(arena);
    return memory;
}
