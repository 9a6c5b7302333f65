/* What a task needs of this machine, with the threads that it has. */
#include "pool/executor.h"

int task_slots(const Task *task, int limit) {
    int count = task->requirements.threads.count;
    return count < 1 ? 1 : count < limit ? count : limit;
}

/* Threads share the parsed input, so each further one is taken to need half of what one does. */
uint64_t task_memory(const Task *task) {
    return task->requirements.memory + task->requirements.memory / 2 * (uint64_t)task->spare;
}

Command task_command(const Task *task) {
    Command command = task->command;
    if (!task->spare)
        return command;
    command.argv = (Strs){0};
    strs_append(task->arena, &command.argv, task->command.argv);
    VEC_PUSH(task->arena, &command.argv,
             str_format(task->arena, "%s%d", task->requirements.threads.option, 1 + task->spare));
    return command;
}
