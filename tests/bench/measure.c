/* Usage: measure RESULT COMMAND...
 * Runs COMMAND, and writes four numbers to RESULT: the wall seconds, the CPU seconds of it and all
 * that it waited for, the CPU seconds of it alone, and the bytes of the largest process. */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double read_clock(clockid_t clock) {
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time) {
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static int fail(const char *subject) {
    perror(subject);
    return 127;
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: measure RESULT COMMAND...\n", stderr);
        return 2;
    }
    double start = read_clock(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (!child) {
        execvp(argv[2], argv + 2);
        _exit(fail(argv[2]));
    }
    /* A process has a clock of its own until it is reaped. */
    siginfo_t ended;
    clockid_t clock;
    if (child < 0 || waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT) != 0)
        return fail(argv[2]);
    double wall = read_clock(CLOCK_MONOTONIC) - start;
    double own = clock_getcpuclockid(child, &clock) == 0 ? read_clock(clock) : 0;
    int status;
    struct rusage usage;
    if (wait4(child, &status, 0, &usage) < 0)
        return fail(argv[2]);
    FILE *result = fopen(argv[1], "w");
    if (!result)
        return fail(argv[1]);
    fprintf(result, "%f %f %f %ld\n", wall, seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime),
            own, usage.ru_maxrss * 1024);
    if (fclose(result) != 0)
        return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
