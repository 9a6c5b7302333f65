/* A message is bytes (base/codec.h): its kind, premises, and a program's arguments. */
#include "cli/round.h"

#include <unistd.h>

typedef enum {
    /* These two add to the premises. */
    TOLD_BROKEN,
    TOLD_CONFIGURED,
    TOLD_ALL, /* replaces them */
    TOLD_TARGET,
    TOLD_PROGRAM,
    TOLD_COUNT
} Told;

static void tell(const Round *round, Told kind, Premises premises, Strs program) {
    Buf body = buf_new(round->arena), message = buf_new(round->arena);
    put_number(&body, kind);
    premises_put(&body, &premises);
    put_strs(&body, program);
    put_bytes(&message, buf_bytes(&body));
    file_write_all(round->pipe, buf_bytes(&message));
}

void round_tell_configured(Round *round, const Graph *graph, bool failed) {
    if (!round)
        return;
    round->means_target = round->may_mean_target && graph_find_target(graph, WATCH_NAME);
    Told kind = round->means_target ? TOLD_TARGET : failed ? TOLD_BROKEN : TOLD_CONFIGURED;
    tell(round, kind, survey_configuring(round->arena, graph), (Strs){0});
}

void round_tell_goals(Round *round, const Graph *graph, FileIds goals) {
    if (!round || round->means_target)
        return;
    round->survey.graph = graph;
    round->survey.goals = goals;
    tell(round, TOLD_ALL, survey_before_build(round->arena, &round->survey), (Strs){0});
}

void round_tell_built(Round *round, bool failed) {
    if (round && !round->means_target)
        tell(round, TOLD_ALL, survey_after_build(round->arena, &round->survey, failed), (Strs){0});
}

void round_tell_program(Round *round, Strs argv) {
    if (round)
        tell(round, TOLD_PROGRAM, (Premises){0}, argv);
}

News news_new(int pipe) {
    return (News){pipe, buf_new(arena_new()), .premises.arena = arena_new()};
}

void news_free(News *news) {
    arena_free(news->unread.arena);
    arena_free(news->premises.arena);
}

/* A round that was stopped may have left half a message. */
void news_begin_round(News *news) {
    arena_free(news->unread.arena);
    *news = (News){news->pipe, buf_new(arena_new()), .premises = news->premises};
}

static void take(News *news, Bytes message) {
    Reader reader = {.rest = bytes_copy(news->unread.arena, message)};
    Told kind = get_index(&reader, TOLD_COUNT);
    if (kind == TOLD_ALL) {
        arena_free(news->premises.arena);
        news->premises = (Premises){.arena = arena_new()};
    }
    premises_get(&reader, &news->premises);
    news->program = get_strs(&reader, news->unread.arena);
    news->has_told = true;
    news->is_configured |= kind == TOLD_CONFIGURED;
    news->means_target |= kind == TOLD_TARGET;
}

bool news_read(News *news) {
    Buf *unread = &news->unread;
    char chunk[65536];
    for (ssize_t len; (len = read(news->pipe, chunk, sizeof chunk)) > 0;)
        buf_add(unread, chunk, (size_t)len);
    for (bool any = false;; any = true) {
        Reader reader = {.rest = buf_bytes(unread)};
        Bytes message = get_bytes(&reader);
        if (reader.failed)
            return any;
        take(news, message);
        memmove(unread->data, reader.rest.data, reader.rest.len + 1);
        unread->len = reader.rest.len;
    }
}
