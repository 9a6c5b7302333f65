#include "preload/placeholders.h"

#include "preload/library.h"

#include <string.h>
#include <unistd.h>

enum { MAX_COPIES = 1024, MAGIC_LENGTH = sizeof HOLD_MAGIC - 1 };

static char *copies[MAX_COPIES];
static size_t count;

static unsigned number_of(const char *placeholder) {
    return (unsigned)(placeholder[MAGIC_LENGTH] - '0');
}

/* Only a whole string counts. If any other copy matters, it shows in what the tool writes. */
static bool find_in(char *at, const char *end) {
    for (; (at = memmem(at, (size_t)(end - at), HOLD_MAGIC, MAGIC_LENGTH)); at += MAGIC_LENGTH) {
        if (end - at <= HOLD_PLACEHOLDER_LENGTH || number_of(at) >= HOLD_MAX_VALUES ||
            strnlen(at, HOLD_PLACEHOLDER_LENGTH + 1) != HOLD_PLACEHOLDER_LENGTH)
            continue;
        if (count == MAX_COPIES)
            return false;
        copies[count++] = at;
    }
    return true;
}

bool placeholders_find(const Regions *regions) {
    for (const Region *region = regions->items; region < regions->items + regions->len; region++)
        if (!find_in(region->start, region->start + region->size))
            return false;
    return true;
}

/* A copy in freed memory, or on the stack, may have been written over since it was found. */
static bool is_whole(const char *copy) {
    return memcmp(copy, HOLD_MAGIC, MAGIC_LENGTH) == 0 &&
           strnlen(copy, HOLD_PLACEHOLDER_LENGTH + 1) == HOLD_PLACEHOLDER_LENGTH;
}

bool placeholders_fill(int values_fd) {
    static char text[HOLD_MAX_VALUES * (HOLD_MAX_VALUE_LENGTH + 1) + 1];
    const char *values[HOLD_MAX_VALUES];
    size_t known = 0;
    ssize_t len = read(values_fd, text, sizeof text - 1);
    for (const char *at = text; at - text < len && known < HOLD_MAX_VALUES; at += strlen(at) + 1)
        values[known++] = at;
    for (size_t i = 0; i < count; i++) {
        if (!is_whole(copies[i]))
            continue;
        if (number_of(copies[i]) >= known)
            return false;
        const char *value = values[number_of(copies[i])];
        memcpy(copies[i], value, strlen(value) + 1);
    }
    return len >= 0;
}
