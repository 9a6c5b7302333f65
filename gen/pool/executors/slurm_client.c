#include "pool/executors/slurm_client.h"

#include "base/digest.h"
#include "base/shell.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/process.h"
#include "os/scratch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* Launchers are many processes, so each leaves a file to show that it has warned. */
static bool another_launcher_warned(const SlurmClient *client, Arena *arena, const char *topic) {
    const char *folder = scratch_user_folder(arena);
    if (!folder)
        return false;
    Digest key = digest_of(bytes_of(topic));
    digest_add_str(&key, client->borrowed_job ? client->borrowed_job : "");
    const char *path = str_format(arena, "%s/said-%s", folder, digest_hex(arena, key));
    if (file_exists(path) && file_info(path).mtime < clock_file_time() - 600 * SECOND)
        unlink(path);
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0)
        close(fd);
    return fd < 0 && file_exists(path);
}

void slurm_warn(SlurmClient *client, const char *topic, const char *format, ...) {
    if (map_find(&client->warned, topic))
        return;
    map_add(client->arena, &client->warned, str_copy(client->arena, topic));
    if (client->launcher && another_launcher_warned(client, client->arena, topic))
        return;
    Buf text = buf_new(client->arena);
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    /* The warning overwrites the runner's progress line, which is then drawn again. */
    if (!client->launcher && isatty(STDOUT_FILENO) && env_get("TERM") &&
        !str_eq(env_get("TERM"), "dumb"))
        fputs("\r\033[K", stdout);
    warn("slurm: %s", text.data);
}

const char *slurm_complaint(Arena *arena, const char *output) {
    Strs lines = str_split(arena, output, "\n");
    VEC_EACH (line, lines)
        if (strstr(*line, "error"))
            return *line;
    return lines.len ? lines.items[lines.len - 1] : "no message";
}

Strs slurm_words(Arena *arena, ...) {
    Strs words = {0};
    va_list args;
    va_start(args, arena);
    for (const char *word; (word = va_arg(args, const char *));)
        VEC_PUSH(arena, &words, word);
    va_end(args);
    return words;
}

/* An enclosing job's variables and the user's defaults would change the shape of our steps and the
 * answers to our questions. Those that lead to the cluster, or say who we are, must stay. The
 * remote cache's credentials are of no use to a node. */
static Strs environment(Arena *arena) {
    Strs env = {0};
    for (char **entry = process_environment(arena, (Strs){0}); *entry; entry++)
        if (str_among(*entry,
                      "SLURM_CONF* SLURM_JWT=* SLURM_SACK_SOCKET=* SLURM_WORKING_CLUSTER=*") ||
            !str_among(*entry, "SLURM_* SRUN_* SQUEUE_* SINFO_* SCANCEL_* SCONTROL_* CUBUILD_*"))
            VEC_PUSH(arena, &env, str_copy(arena, *entry));
    return env;
}

static bool read_count(const char *name, int *count, Error *err) {
    const char *value = env_get(name);
    return !value || str_to_count(value, count) ||
           error_set(err, STATUS_USAGE, "%s is '%s', not a number above 0", name, value);
}

static const char *either(const char *first, const char *second) {
    return first ? first : second;
}

static const char *unique_name(Arena *arena) {
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    Digest digest = digest_of(bytes_of(host));
    digest_add_number(&digest, (uint64_t)getpid());
    digest_add_number(&digest, (uint64_t)clock_now());
    return str_format(arena, "cubuild-%.12s", digest_hex(arena, digest));
}

bool slurm_client_open(Arena *arena, const PoolOptions *options, SlurmClient *client, Error *err) {
    *client = (SlurmClient){arena, unique_name(arena), env_get("SLURM_JOB_ID"),
                            .env = environment(arena), .launcher = options->launcher};
    client->partition = either(options->partition, env_get("CUBUILD_SLURM_PARTITION"));
    client->partition = either(client->partition, env_get("SALLOC_PARTITION"));
    client->account = either(options->account, env_get("CUBUILD_SLURM_ACCOUNT"));
    client->cpus = options->slurm_cpus;
    int seconds = 60;
    if ((!client->cpus && !read_count("CUBUILD_SLURM_CPUS", &client->cpus, err)) ||
        !read_count("CUBUILD_SLURM_TIMEOUT", &seconds, err))
        return false;
    client->timeout = seconds * SECOND;
    const char *words = env_get("CUBUILD_SLURM_OPTIONS");
    if (words && (!shell_split(arena, words, &client->salloc_options) ||
                  (client->salloc_options.len && *client->salloc_options.items[0] != '-')))
        return error_set(err, STATUS_USAGE,
                         "CUBUILD_SLURM_OPTIONS is '%s', not plain options for salloc", words);
    return true;
}
