/* Runs test programs side by side, each with its test's folder, variables, time limit and GPUs. */
#ifndef CUBUILD_TEST_QUEUE_H
#define CUBUILD_TEST_QUEUE_H

#include "os/loop.h"
#include "test/devices.h"

#include <stdio.h>

typedef struct Queue Queue;

typedef struct {
    GpuRequirements requirements; /* they name the test */
    Strs argv;
    Strs env;          /* on top of the test's own */
    bool without_gpus; /* run it even though the machine lacks them */
    bool two_streams;  /* keep standard error apart */
    size_t keep_bytes; /* as in a Command */
    ProcessDone *done; /* its outcome lasts only for the call; it may add to the queue */
    void *context;
} TestProcess;

/* `jobs` is 0 for the default. With `verbose`, each command is printed to that stream. */
Queue *queue_new(Arena *arena, int jobs, FILE *verbose, Error *err);
/* Why this machine can never meet the requirements, or NULL. */
const char *queue_lack(Queue *queue, GpuRequirements requirements);
void queue_add(Queue *queue, TestProcess process);
/* Returns when all have ended, or dies by the signal that interrupted them. */
void queue_run(Queue *queue);
/* "exit status 3" and the like, or NULL for a process that ended well. */
const char *queue_fault(Arena *arena, const Test *test, const Outcome *end);
/* The reason for a skip if the process ended with the test's skip_code, or NULL. */
const char *queue_skip(Arena *arena, const Test *test, const Outcome *end);

#endif
