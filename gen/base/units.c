#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>

static const char PREFIXES[] = "KMGT";

bool units_parse_size(const char *text, uint64_t *size) {
    char *unit;
    double value = strtod(text, &unit);
    if (unit == text)
        return false;
    unit += strspn(unit, " ");
    const char *prefix = *unit ? strchr(PREFIXES, toupper((unsigned char)*unit)) : NULL;
    if (prefix) {
        bool binary = unit[1] == 'i';
        for (const char *step = PREFIXES; step <= prefix; step++)
            value *= binary ? 1024 : 1000;
        unit += 1 + binary;
    }
    if ((*unit && !str_among(unit, "B b")) || !(value >= 1 && value < 9e18))
        return false;
    *size = (uint64_t)value;
    return true;
}

const char *units_size(Arena *arena, uint64_t size) {
    if (size < 1000)
        return str_format(arena, "%d B", (int)size);
    double value = (double)size / 1000;
    const char *prefix = PREFIXES;
    for (; value >= 1000 && prefix[1]; prefix++)
        value /= 1000;
    return str_format(arena, "%.1f %cB", value, *prefix);
}

const char *units_duration(Arena *arena, int64_t milliseconds) {
    long seconds = (long)(milliseconds / 1000);
    if (seconds < 100)
        return str_format(arena, "%.1f s", (double)milliseconds / 1000);
    if (seconds < 3600)
        return str_format(arena, "%ld min %ld s", seconds / 60, seconds % 60);
    return str_format(arena, "%ld h %ld min", seconds / 3600, seconds / 60 % 60);
}
