/* What an edit to each header would recompile, were nothing reused. */
#ifndef CUBUILD_REPORT_HEADERS_H
#define CUBUILD_REPORT_HEADERS_H

#include "base/map.h"
#include "report/record.h"

typedef struct {
    const char *path;
    bool own;
    size_t compiles;
    int64_t time;
    size_t last_compile;
} HeaderCost;
typedef VEC(HeaderCost) HeaderCosts;

/* Start with only the arena set. */
typedef struct {
    Arena *arena;
    HeaderCosts costs;
    Map places;
    size_t compiles;
} HeaderCount;

/* Adds one compile. A header that it lists twice counts once. Copies the paths. */
void headers_add(HeaderCount *count, HeadersRead headers, int64_t time);
/* Adds what launchers recorded: for each output, its last compile that ended well. */
void headers_add_recorded(HeaderCount *count, const Recording *recording);
/* The project's own first, and the dearest first among them, with paths fit to show. */
HeaderCosts headers_ranked(const HeaderCount *count, const char *folder);

#endif
