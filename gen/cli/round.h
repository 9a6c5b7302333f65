/* A round of `cubuild watch` is a process that does what `build`, `test` or `run` does. On the way
 * it tells the watcher, through a pipe, what it has looked at. Each function here does nothing when
 * `round` is NULL, as it is in any other process. */
#ifndef CUBUILD_CLI_ROUND_H
#define CUBUILD_CLI_ROUND_H

#include "build/survey.h"

#define WATCH_NAME "watch"

typedef struct Round {
    Arena *arena;
    int pipe;
    bool may_mean_target; /* the word "watch" asks for a target of that name, if there is one */
    bool means_target;    /* there is one, so this is a plain build, and the only round */
    Survey survey;
} Round;

void round_tell_configured(Round *round, const Graph *graph, bool failed);
void round_tell_goals(Round *round, const Graph *graph, FileIds goals);
void round_tell_built(Round *round, bool failed);
/* The watcher starts the program, so that stopping it ends nothing that the build left running. */
void round_tell_program(Round *round, Strs argv);

/* The watcher's side. */
typedef struct {
    int pipe; /* which does not block */
    Buf unread;
    Premises premises; /* of the last round that came as far as its goals, and any newer ones */
    /* Of the present round: */
    bool has_told, is_configured, means_target;
    Strs program;
} News;

News news_new(int pipe);
void news_free(News *news);
/* Forgets all but the premises. */
void news_begin_round(News *news);
/* Takes what the pipe holds. Returns whether there was something new. */
bool news_read(News *news);

#endif
