#include "report/headers.h"

#include "report/shown.h"

#include <stdlib.h>

static HeaderCost *cost_of(HeaderCount *count, const HeaderRead *header) {
    MapEntry *entry = map_find(&count->places, header->path);
    if (!entry) {
        const char *path = str_copy(count->arena, header->path);
        entry = map_put(count->arena, &count->places, path, NULL);
        entry->number = count->costs.len;
        VEC_PUSH(count->arena, &count->costs, (HeaderCost){path, .own = header->own});
    }
    return &count->costs.items[entry->number];
}

void headers_add(HeaderCount *count, HeadersRead headers, int64_t time) {
    count->compiles++;
    VEC_EACH (header, headers) {
        HeaderCost *cost = cost_of(count, header);
        if (cost->last_compile == count->compiles)
            continue;
        cost->last_compile = count->compiles;
        cost->compiles++;
        cost->time += time;
    }
}

void headers_add_recorded(HeaderCount *count, const Recording *recording) {
    Map outputs = {0};
    for (size_t i = recording->actions.len; i-- > 0;) {
        const ActionRun *action = &recording->actions.items[i];
        if (action->ending == ENDING_OK && map_add(count->arena, &outputs, action->output))
            headers_add(count, action->headers, action->full_time);
    }
}

static int by_rank(const void *first, const void *second) {
    const HeaderCost *a = first, *b = second;
    if (a->own != b->own)
        return a->own ? -1 : 1;
    if (a->time != b->time)
        return a->time > b->time ? -1 : 1;
    return strcmp(a->path, b->path);
}

HeaderCosts headers_ranked(const HeaderCount *count, const char *folder) {
    HeaderCosts ranked = {0};
    VEC_EACH (cost, count->costs) {
        HeaderCost copy = *cost;
        copy.path = shown(count->arena, shown_from(cost->path, folder));
        VEC_PUSH(count->arena, &ranked, copy);
    }
    if (ranked.len)
        qsort(ranked.items, ranked.len, sizeof *ranked.items, by_rank);
    return ranked;
}
