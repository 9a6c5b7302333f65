/* page.html, with each line that is only "@NAME" replaced. Names reach the page as JSON alone, and
 * its scripts only ever set them as text. */
#include "report/forms.h"
#include "script/embedded.h"

static Bytes embedded(Arena *arena, const char *name) {
    const char *path = str_format(arena, "gen/report/%s", name);
    const EmbeddedModule *file = embedded_modules;
    while (file->name && !str_eq(file->path, path))
        file++;
    return (Bytes){file->source, file->size};
}

/* A list of names, each of which is added once and then known by its place. */
typedef struct {
    json_t *list;
    Map places;
} Names;

static int place_of(Arena *arena, Names *names, const char *name) {
    bool added;
    MapEntry *entry = map_put(arena, &names->places, name, &added);
    if (added) {
        entry->number = json_array_size(names->list);
        json_array_append_new(names->list, json_string(name));
    }
    return (int)entry->number;
}

/* Rows of numbers, as timeline.js takes them apart. Times are microseconds. */
static json_t *timeline_json(Arena *arena, const Analysis *analysis) {
    Names names = {.list = json_array()};
    json_t *slices = json_array(), *loads = json_array();
    VEC_EACH (slice, analysis->slices) {
        const StageRun *run = slice->run;
        int title = place_of(arena, &names, analysis->titles.items[slice->action]);
        int label = place_of(arena, &names, slice->label);
        json_array_append_new(
            slices,
            json_pack("[iiii IIII ii]", title, label, place_of(arena, &names, slice->kind),
                      (int)slice->slot, (json_int_t)run->started / 1000,
                      (json_int_t)run->wall / 1000, (json_int_t)run->cpu / 1000,
                      (json_int_t)run->memory, (int)slice->critical,
                      analysis->recording->actions.items[slice->action].ending == ENDING_FAILED));
    }
    VEC_EACH (load, analysis->loads)
        json_array_append_new(
            loads, json_pack("[II]", (json_int_t)load->at / 1000, (json_int_t)load->memory));
    return json_pack("{si so so so}", "slots", (int)analysis->slots_used, "names", names.list,
                     "slices", slices, "loads", loads);
}

/* With no '<' in it, nothing in a name can end the element or start a comment. */
static Bytes data(Arena *arena, const Analysis *analysis) {
    Buf text = buf_new(arena);
    report_put_json(&text,
                    json_pack("{so so}", "report", report_json(arena, analysis), "timeline",
                              timeline_json(arena, analysis)),
                    JSON_COMPACT);
    buf_putc(&text, '\n');
    return bytes_of(str_replace(arena, text.data, "<", "\\u003c"));
}

Bytes report_page(Arena *arena, const Analysis *analysis) {
    Buf page = buf_new(arena);
    Bytes rest = embedded(arena, "page.html");
    for (Bytes line; bytes_next_line(&rest, &line);) {
        if (*line.data == '@') {
            const char *name = arena_copy(arena, line.data + 1, line.len - 2);
            line = str_eq(name, "data") ? data(arena, analysis) : embedded(arena, name);
        }
        buf_add(&page, line.data, line.len);
    }
    return buf_bytes(&page);
}
