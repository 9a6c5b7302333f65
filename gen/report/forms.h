/* The forms that a report takes. docs/report.md describes each. */
#ifndef CUBUILD_REPORT_FORMS_H
#define CUBUILD_REPORT_FORMS_H

#include "report/analysis.h"

/* text.c: tables for a terminal, with the longest cut short. */
Bytes report_text(Arena *arena, const Analysis *analysis);
/* json.c: all of it, but for the timeline. The caller owns the result. */
json_t *report_json(Arena *arena, const Analysis *analysis);
/* Appends `json` as Jansson's `flags` say, and frees it. */
void report_put_json(Buf *buf, json_t *json, size_t flags);
/* trace.c: the timeline in Chrome's trace event format. */
Bytes report_trace(Arena *arena, const Analysis *analysis);
/* page.c: all of it as one HTML page. */
Bytes report_page(Arena *arena, const Analysis *analysis);

#endif
