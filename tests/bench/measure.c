/* Usage: measure RESULT COMMAND...
 * Runs COMMAND, and writes six numbers to RESULT: the wall seconds, the CPU seconds of it and all
 * that it waited for, the CPU seconds of it alone, and the bytes of the largest process. The last
 * two are for the whole machine: its busy seconds, and the most that the memory of processes grew
 * by. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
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

/* The sum of the first `count` numbers after `label`. */
static long read_proc(const char *path, const char *label, int count) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    if (!file)
        return 0;
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    char *at = strstr(text, label);
    long sum = 0;
    for (at = at ? at + strlen(label) : NULL; at && count--;)
        sum += strtol(at, &at, 10);
    return sum;
}

static double machine_seconds(void) {
    return (double)read_proc("/proc/stat", "cpu ", 3) / (double)sysconf(_SC_CLK_TCK);
}

static long machine_memory(void) {
    return read_proc("/proc/meminfo", "AnonPages:", 1) * 1024;
}

static void on_alarm(int signal) {
    (void)signal;
}

/* Leaves the child unreaped. Returns the machine's peak memory meanwhile, or -1. */
static long await(pid_t child) {
    const struct timeval period = {.tv_usec = 50000};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL);
    long peak = 0;
    for (siginfo_t ended; waitid(P_PID, (id_t)child, &ended, WEXITED | WNOWAIT) != 0;) {
        if (errno != EINTR)
            return -1;
        long now = machine_memory();
        peak = now > peak ? now : peak;
    }
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    return peak;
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
    long memory = machine_memory();
    double busy = machine_seconds(), start = read_clock(CLOCK_MONOTONIC);
    pid_t child = fork();
    if (!child) {
        execvp(argv[2], argv + 2);
        _exit(fail(argv[2]));
    }
    /* A process has a clock of its own until it is reaped. */
    clockid_t clock;
    long peak = child < 0 ? -1 : await(child);
    if (peak < 0)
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
    fprintf(result, "%f %f %f %ld %f %ld\n", wall,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), own, usage.ru_maxrss * 1024,
            machine_seconds() - busy, peak > memory ? peak - memory : 0);
    if (fclose(result) != 0)
        return fail(argv[1]);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
