#include "preload/regions.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A line of the map starts with "START-END MODE". This allocates nothing, which could change it. */
bool regions_list(Regions *regions) {
    static char map[1 << 18];
    const size_t room = sizeof regions->items / sizeof *regions->items;
    int fd = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    size_t len = 0;
    ssize_t got;
    while ((got = read(fd, map + len, sizeof map - 1 - len)) > 0)
        len += (size_t)got;
    close(fd);
    for (char *line = map, *rest; regions->len < room && strchr(line, '\n');
         line = strchr(line, '\n') + 1) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        Region region = {(char *)start, end - start};
        if (strncmp(rest, " rw", 3) == 0)
            regions->items[regions->len++] = region;
    }
    return !got && len < sizeof map - 1 && regions->len < room;
}
