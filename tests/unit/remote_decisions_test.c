/* The remote cache's decisions, against a server in memory and a fake clock. */
#include "fake_remote.h"
#include "unit.h"

#include "os/clock.h"

#include <stdlib.h>

#define NEVER (1000000 * SECOND)
#define MINUTE (60 * SECOND)

static const Digest KEY = {1, 2}, OTHER = {3, 4}, NONE = {0};
static FakeServer *server;
static FakeFaults *faults;
static Cache ours, theirs;

static int setup(void **state) {
    int status = unit_setup(state);
    server = fake_server_new(arena);
    faults = fake_server_faults(server);
    ours = (Cache){.arena = arena, .dir = "ours", .limit = UINT32_MAX};
    theirs = (Cache){.arena = arena, .dir = "theirs", .limit = UINT32_MAX};
    return status;
}

static Remote *open_for(RemoteUse use) {
    return fake_remote_open_for(server, &ours, use);
}

static void settle(void) {
    while (fake_server_step(server))
        continue;
}

static void count_call(void *calls) {
    ++*(int *)calls;
}

/* Returns false when the server was not asked. */
static bool fetch(Remote *remote, Wants wants) {
    int calls = 0;
    bool asked = remote_fetch(remote, arena, wants, count_call, &calls);
    assert_int_equal(calls, 0);
    settle();
    assert_int_equal(calls, asked);
    return asked;
}

static bool ask(Remote *remote) {
    return fetch(remote, (Wants){&(Want){RECORD_PLAIN, .key = KEY}, 1, 0});
}

static Wants many_wants(size_t count) {
    Wants wants = {0};
    for (uint64_t i = 0; i < count; i++)
        VEC_PUSH(arena, &wants, (Want){RECORD_PLAIN, .key = {i, 9}});
    return wants;
}

static void upload_new(Remote *remote, Digest key) {
    cache_put(&ours, key, bytes_of("body"));
    remote_upload(remote, (Upload){RECORD_PLAIN, .key = key});
}

static size_t waiting(void) {
    return outbox_count(&ours, fake_server_settings(server)->server.url);
}

/* `text` must contain `part`, or both must be NULL. */
static void assert_text(const char *text, const char *part) {
    if (part ? !text || !strstr(text, part) : text != NULL)
        fail_msg("got \"%s\", expected \"%s\"", text ? text : "", part ? part : "");
}

#define assert_statistic(name, value) assert_int_equal(ours.unsaved.remote[REMOTE_##name], value)

typedef enum { NO_ENTRY, SOUND, TRUNCATED, FLIPPED, EMPTY, MISPLACED, GARBAGE } Stored;

static void store_on_server(Stored stored) {
    Bytes file = entry_seal(arena, stored == MISPLACED ? OTHER : KEY, bytes_of("body"));
    char *data = arena_copy(arena, file.data, file.len);
    if (stored == FLIPPED)
        data[file.len - 2] ^= 1;
    file = (Bytes){data, stored == EMPTY ? 0 : file.len - (stored == TRUNCATED)};
    if (stored != NO_ENTRY)
        *fake_server_entry(server, KEY) = stored == GARBAGE ? bytes_of("Please log in.") : file;
}

static const struct Lookup {
    const char *name;
    Stored stored;
    RecordKind kind;
    FakeFaults faults;
    bool found, paused;
    const char *warning;
} LOOKUPS[] = {
    {"a hit fills the local cache", SOUND, .found = true},
    {"a manifest is returned and not stored", SOUND, RECORD_MANIFEST, .found = true},
    {"a miss is no fault", NO_ENTRY, .found = false},
    {"a truncated entry is a miss", TRUNCATED, .warning = "failed on one entry"},
    {"a flipped bit is a miss", FLIPPED, .warning = "failed on one entry"},
    {"an empty entry is a miss", EMPTY, .warning = "failed on one entry"},
    {"another key's entry is a miss", MISPLACED, .warning = "failed on one entry"},
    {"garbage is a miss", GARBAGE, .warning = "failed on one entry"},
    {"a damaged manifest is a miss", FLIPPED, RECORD_MANIFEST, .warning = "failed on one entry"},
    {"a stage must parse", SOUND, RECORD_STAGE, .warning = "not of the kind"},
    {"a result must parse", SOUND, RECORD_RESULT, .warning = "not of the kind"},
    {"a rejected reply pauses nothing", SOUND, .faults = {.reads = TRANSFER_REJECTED},
     .warning = "failed on one entry: refused"},
    {"a failed look-up pauses reading", SOUND, .faults = {.reads = TRANSFER_FAILED}, .paused = true,
     .warning = "is not being used: refused"},
    {"a hidden entry is a miss", SOUND, .faults = {.reads = TRANSFER_HIDDEN}},
    {"a back end that does not open pauses reading", SOUND, .faults = {.cannot_open = true},
     .paused = true, .warning = "is not being used: cannot open"},
    {"nothing is asked after a signal", SOUND, .faults = {.interrupted = true}, .paused = true},
};

static void test_lookup(void **state) {
    const struct Lookup *row = *state;
    store_on_server(row->stored);
    *faults = row->faults;
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    Want want = {row->kind, .key = KEY};
    fetch(remote, (Wants){&want, 1, 0});
    assert_int_equal(want.found, row->found);
    assert_int_equal(cache_has(&ours, KEY), row->found && row->kind != RECORD_MANIFEST);
    if (row->found)
        assert_true(bytes_eq(want.manifest.len ? want.manifest : cache_get(&ours, arena, KEY).rest,
                             bytes_of("body")));
    assert_statistic(ERRORS, row->warning != NULL);
    assert_int_equal(ask(remote), !row->paused);
    assert_text(remote_close(remote), row->warning);
}

/* The timeout is 3 s. Times are in milliseconds. */
static const struct Timeout {
    const char *name;
    int64_t latency;
    int64_t took; /* in all, without the idle time */
    bool paused, useless, new_process;
    RemoteUse use;
    int rounds; /* of look-ups, one after the other */
    size_t at_once;
    uint64_t bytes_per_tick;
    int64_t saved, idle; /* after each round */
} TIMEOUTS[] = {
    {"a stall costs the timeout and the time to connect", -1, 3600, true, .rounds = 5},
    {"a stall of many look-ups costs the same", -1, 3600, true, .at_once = 100},
    {"a trickle is a stall", -1, 3600, true, .bytes_per_tick = 1},
    {"a push waits ten times as long", -1, 36000, true, .use = REMOTE_FOR_PUSH},
    {"answers within 0.3 s are never late", 300, 30000, false, .rounds = 100},
    {"late answers add up", 800, 5400, true, .rounds = 100},
    {"hits make up for late answers", 800, 16000, false, .rounds = 20, .saved = 500},
    {"small hits do not", 800, 9600, true, .rounds = 100, .saved = 250},
    {"delays far apart are forgotten", 2000, 10000, false, .rounds = 5, .idle = 301000},
    {"a large transfer gets more time", 20000, 20000, false, .bytes_per_tick = 50000},
    {"an endless transfer gets 30 s", -1, 33300, true, .bytes_per_tick = 1000000},
    {"useless replies add up", 250, 3250, true, .rounds = 100, .useless = true},
    {"a stall costs all launchers one wait", -1, 3600, true, .use = REMOTE_FOR_LAUNCHER, 20,
     .new_process = true},
    {"launchers add up their delays", 1600, 4800, true, .use = REMOTE_FOR_LAUNCHER, 20,
     .new_process = true},
    {"launchers' hits make up for them", 1600, 32000, false, .use = REMOTE_FOR_LAUNCHER, 20,
     .saved = 1000, .new_process = true},
    {"launchers forget delays far apart", 2600, 13000, false, .use = REMOTE_FOR_LAUNCHER, 5,
     .idle = 301000, .new_process = true},
    {"each build starts with no delay", 1600, 8000, false, .rounds = 5, .new_process = true},
};

static void test_timeout(void **state) {
    const struct Timeout *row = *state;
    faults->latency = row->latency < 0 ? NEVER : row->latency * MILLISECOND;
    faults->bytes_per_tick = row->bytes_per_tick;
    faults->reads = row->useless ? TRANSFER_REJECTED : TRANSFER_DONE;
    Remote *remote = open_for(row->use);
    int64_t took = 0;
    for (int round = 0; round < row->rounds || !round; round++) {
        int64_t start = fake_remote_time;
        fetch(remote, many_wants(row->at_once ? row->at_once : 1));
        took += fake_remote_time - start;
        remote_credit(remote, row->saved * MILLISECOND);
        if (row->new_process) {
            remote_close(remote);
            remote = open_for(row->use);
        }
        fake_remote_time += row->idle * MILLISECOND;
    }
    assert_in_range(took / MILLISECOND, row->took - 300, row->took);
    assert_true(row->useless || ours.unsaved.remote[REMOTE_ERRORS] == row->paused);
    *faults = (FakeFaults){0};
    assert_int_equal(ask(remote), !row->paused);
    remote_close(remote);
}

/* The server is busy for some requests, and then has the entry. Times are in milliseconds. */
static const struct Busy {
    const char *name, *requests;
    int busy;
    int64_t retry_after, took;
    const char *warning;
} BUSY[] = {
    {"a busy server is asked again soon", "GG", 1, .took = 100},
    {"the waits double", "GGGG", 3, .took = 650},
    {"the fourth refusal pauses", "GGGG", 4, .took = 650, .warning = "is not being used: refused"},
    {"Retry-After is obeyed", "GG", 1, 2000, .took = 2000},
    {"a long Retry-After is not waited for", "G", 1, 3000, .warning = "is not being used: refused"},
    {"the waits end at the timeout", "GGG", 3, 2000, 3600, "it is too busy"},
};

static void test_busy(void **state) {
    const struct Busy *row = *state;
    store_on_server(SOUND);
    *faults = (FakeFaults){.busy = row->busy, .retry_after = row->retry_after * MILLISECOND};
    int64_t start = fake_remote_time;
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    ask(remote);
    assert_int_equal((fake_remote_time - start) / MILLISECOND, row->took);
    assert_string_equal(fake_server_log(server), row->requests);
    assert_int_equal(cache_has(&ours, KEY), !row->warning);
    assert_text(remote_close(remote), row->warning);
}

/* In a script, a number is minutes that pass. A word is a process that makes one look-up and one
 * upload. Its letters are:
 *   l or b      a launcher or a build
 *   + - or w    the server works, fails, or fails only on writes
 *   G, P and !  what must follow: a get, a put and a warning */
static const struct Script {
    const char *name, *script;
} PAUSES[] = {
    {"launchers share a pause", "l-G! l+ l+"},
    {"a pause ends after a minute", "l-G! 1 l+GP l+GP"},
    {"a pause doubles up to 16 minutes",
     "l-G! 1 l-G 1 l+ 1 l-G 3 l+ 1 l-G 7 l+ 1 l-G 15 l+ 1 l-G 15 l+ 1 l+GP"},
    {"an hour without a fault starts over", "l-G! 1 l-G 61 l-G! 1 l+GP"},
    {"a build tries afresh and always warns", "l-G! b-G! b-G!"},
    {"a build's answer ends the pause", "l-G! b+GP l+GP"},
    {"launchers obey a build's pause", "b-G! l+"},
    {"a full server is still read", "lwGP! l+G 1 l+GP"},
};

static void test_pause(void **state) {
    const struct Script *row = *state;
    char *rest = str_copy(arena, row->script);
    for (const char *word; (word = strsep(&rest, " "));) {
        int minutes;
        if (str_to_count(word, &minutes)) {
            fake_remote_time += minutes * MINUTE;
            continue;
        }
        faults->reads = word[1] == '-' ? TRANSFER_FAILED : TRANSFER_DONE;
        faults->writes = word[1] == '+' ? TRANSFER_DONE : TRANSFER_FAILED;
        size_t before = fake_server_requests(server);
        Remote *remote = open_for(word[0] == 'l' ? REMOTE_FOR_LAUNCHER : REMOTE_FOR_BUILD);
        ask(remote);
        upload_new(remote, OTHER);
        const char *warned = remote_close(remote) ? "!" : "";
        outbox_take(&ours, arena, fake_server_settings(server)->server.url, SIZE_MAX);
        const char *sent = fake_server_log(server) + before;
        assert_string_equal(str_format(arena, "%.2s%s%s", word, sent, warned), word);
    }
}

static const struct Uploading {
    const char *name, *requests;
    Stored stored;
    FakeFaults faults;
    RemoteUse use;
    bool if_missing, evicted, read_only;
    int uploaded, waiting;
    int64_t took; /* the milliseconds that closing takes */
    const char *warning;
} UPLOADS[] = {
    {"an upload is one put", "P", .uploaded = 1},
    {"an upload replaces a damaged entry", "P", FLIPPED, .uploaded = 1},
    {"if_missing uploads what the server lacks", "HP", .if_missing = true, .uploaded = 1},
    {"if_missing leaves what the server has", "H", SOUND, .if_missing = true},
    {"an evicted entry is dropped", "", .evicted = true},
    {"read-only sends and keeps nothing", "", .read_only = true},
    {"a refused upload pauses writing", "P", .faults = {.writes = TRANSFER_FAILED},
     .warning = "is not being written to: refused"},
    {"a rejected upload pauses nothing", "P", .faults = {.writes = TRANSFER_REJECTED},
     .warning = "failed on one entry"},
    {"an upload is sent again to a busy server", "PP", .faults = {.busy = 1, .retry_after = SECOND},
     .uploaded = 1, .took = 1000},
    {"an upload outlasts a server that stays busy", "P",
     .faults = {.busy = 1, .retry_after = MINUTE}, .waiting = 1,
     .warning = "is not being written to: refused"},
    {"a launcher leaves a later try to others", "PP",
     .faults = {.busy = 1, .retry_after = 2 * SECOND}, .use = REMOTE_FOR_LAUNCHER, .waiting = 1,
     .took = 1000},
    {"an upload that cannot start waits in the outbox", "", .faults = {.cannot_open = true},
     .waiting = 1, .warning = "is not being used"},
    {"a signal leaves the upload in the outbox", "", .faults = {.interrupted = true}, .waiting = 1},
    {"a build waits for a slow upload", "P", .faults = {.latency = 2 * SECOND}, .uploaded = 1,
     .took = 2000},
    {"a build gives up on a stalled upload", "P", .faults = {.latency = NEVER}, .waiting = 1,
     .took = 3600, .warning = "is not being written to: it is too slow"},
    {"a launcher waits for one second", "P", .faults = {.latency = NEVER},
     .use = REMOTE_FOR_LAUNCHER, .waiting = 1, .took = 1000},
};

static void test_upload(void **state) {
    const struct Uploading *row = *state;
    store_on_server(row->stored);
    *faults = row->faults;
    fake_server_settings(server)->read_only = row->read_only;
    if (!row->evicted)
        cache_put(&ours, KEY, bytes_of("body"));
    int64_t start = fake_remote_time;
    Remote *remote = open_for(row->use);
    remote_upload(remote, (Upload){RECORD_PLAIN, KEY, .if_missing = row->if_missing});
    assert_text(remote_close(remote), row->warning);
    assert_int_equal((fake_remote_time - start) / MILLISECOND, row->took);
    assert_string_equal(fake_server_log(server), row->requests);
    assert_statistic(UPLOADS, row->uploaded);
    assert_int_equal(waiting(), row->waiting);
    if (row->uploaded)
        assert_false(entry_open(arena, KEY, *fake_server_entry(server, KEY), 100).failed);
}

/* Each letter is one state of a source's headers. */
static const struct Merge {
    const char *name, *by_them, *by_us, *on_server, *requests;
    bool damaged, at_one_moment;
} MERGES[] = {
    {"the first state makes the manifest", "", "a", "a", .requests = "GP"},
    {"two machines' states are merged", "a", "b", "ab", .requests = "GPGP"},
    {"merges of one key go one by one", "", "abc", "abc", .requests = "GPGPGP"},
    {"a damaged manifest is replaced", "a", "b", "b", "GPGP", .damaged = true},
    {"of two merges at one moment one survives", "a", "b", "b", "GGPP", .at_one_moment = true},
};

static Digest state_digest(char letter) {
    return (Digest){(uint64_t)letter, 1};
}

static Remote *upload_states(Cache *cache, const char *letters) {
    Remote *remote = fake_remote_open(server, cache);
    for (; *letters; letters++) {
        Digest variant =
            manifest_add(cache, KEY, &(Variant){.conditions.seed = state_digest(*letters)});
        remote_upload(remote, (Upload){RECORD_MANIFEST, KEY, .variant = variant});
    }
    return remote;
}

static void test_merge(void **state) {
    const struct Merge *row = *state;
    Remote *other = upload_states(&theirs, row->by_them);
    if (!row->at_one_moment)
        settle();
    if (row->damaged)
        store_on_server(FLIPPED);
    remote_close(upload_states(&ours, row->by_us));
    remote_close(other);
    assert_string_equal(fake_server_log(server), row->requests);
    Bytes merged = entry_open(arena, KEY, *fake_server_entry(server, KEY), 1000).rest;
    for (const char *letter = "abc"; *letter; letter++)
        assert_int_equal(manifest_find_foreign(&(Digests){.arena = arena}, arena, merged,
                                               (Conditions){NONE, state_digest(*letter)},
                                               &(Variant){0}),
                         strchr(row->on_server, *letter) != NULL);
}

/* The outbox holds 40 uploads. */
static const struct Resume {
    const char *name;
    RemoteUse use;
    int at_once, uploaded;
    bool closes_at_once, read_only;
} RESUMES[] = {
    {"a build makes old uploads, four at a time", REMOTE_FOR_BUILD, 4, .uploaded = 40},
    {"a launcher takes on 32", REMOTE_FOR_LAUNCHER, 4, .uploaded = 32},
    {"a build does not wait for old uploads", REMOTE_FOR_BUILD, 4, 0, .closes_at_once = true},
    {"a push waits for them all", REMOTE_FOR_PUSH, 16, 40, .closes_at_once = true},
    {"read-only leaves the outbox alone", REMOTE_FOR_PUSH, 0, 0, .read_only = true},
};

static void test_resume(void **state) {
    const struct Resume *row = *state;
    faults->interrupted = true;
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    for (uint64_t i = 0; i < 40; i++)
        upload_new(remote, (Digest){i, 9});
    remote_close(remote);
    faults->interrupted = false;
    fake_server_settings(server)->read_only = row->read_only;
    remote = open_for(row->use);
    remote_resume_uploads(remote);
    assert_int_equal(fake_server_requests(server), row->at_once);
    if (!row->closes_at_once)
        settle();
    assert_text(remote_close(remote), NULL);
    assert_statistic(UPLOADS, row->uploaded);
    assert_int_equal(waiting(), 40 - row->uploaded);
}

#define URL "CUBUILD_REMOTE_CACHE="
static const struct Setting {
    const char *name, *variables[3];
    const char *error, *url, *user, *password;
} SETTINGS[] = {
    {"a URL loses its last slashes",
     {URL "https://cache.invalid/a//"},
     .url = "https://cache.invalid/a"},
    {"a URL loses its credentials",
     {URL "http://me:SECRET%2F@cache.invalid"},
     .url = "http://cache.invalid",
     "me",
     "SECRET/"},
    {"a folder takes no credentials",
     {URL "file:///a%20b", "CUBUILD_REMOTE_USER=me"},
     .url = "file:///a%20b"},
    {"an unknown scheme",
     {URL "ftp://SECRET@cache.invalid"},
     .error = "must start with https://, http://, s3:// or file:///"},
    {"a relative folder", {URL "file://folder"}, .error = "must start with https://"},
    {"no host", {URL "https://me:SECRET@/path"}, .error = "names no host"},
    {"a slash in a password",
     {URL "https://me:SECRET/1@cache.invalid"},
     .error = "'/' before an '@'"},
    {"a query", {URL "https://cache.invalid/?key=SECRET"}, .error = "a query is not supported"},
    {"a line break in a token", {"CUBUILD_REMOTE_TOKEN=SECRET\n"}, .error = "line break"},
    {"a token and a user",
     {"CUBUILD_REMOTE_TOKEN=SECRET", "CUBUILD_REMOTE_USER=me"},
     .error = "not both"},
    {"a password alone", {"CUBUILD_REMOTE_PASSWORD=SECRET"}, .error = "needs CUBUILD_REMOTE_USER"},
    {"a key alone", {"CUBUILD_REMOTE_KEY=key.pem"}, .error = "needs CUBUILD_REMOTE_CERT"},
    {"a certificate without TLS", {"CUBUILD_REMOTE_CERT=me.pem"}, .error = "needs an https://"},
    {"a key in place of its file",
     {"CUBUILD_REMOTE_CERT=me.pem", "CUBUILD_REMOTE_KEY=-----BEGIN SECRET"},
     .error = "KEY must name a file"},
    {"a certificate in place of its file",
     {"CUBUILD_REMOTE_CERT=-----BEGIN SECRET"},
     .error = "CERT must name a file"},
    {"an unknown layout", {"CUBUILD_REMOTE_LAYOUT=flat"}, .error = "not folders or bazel"},
    {"a timeout of 0", {"CUBUILD_REMOTE_TIMEOUT=0"}, .error = "not a number of seconds"},
};

/* This only parses: nothing connects to these URLs. */
static void test_setting(void **state) {
    const struct Setting *row = *state;
    static const char *const NAMES[] = {"TOKEN",   "USER", "PASSWORD", "LAYOUT",
                                        "TIMEOUT", "CERT", "KEY"};
    for (size_t i = 0; i < COUNT(NAMES); i++)
        unsetenv(str_format(arena, "CUBUILD_REMOTE_%s", NAMES[i]));
    putenv(URL "http://cache.invalid");
    for (const char *const *variable = row->variables; *variable; variable++)
        putenv((char *)*variable);
    RemoteSettings settings;
    Error err = {0};
    assert_text(remote_settings_read(arena, &settings, &err) ? NULL : err.message, row->error);
    assert_null(strstr(err.message, "SECRET"));
    if (row->error)
        return;
    assert_string_equal(settings.server.url, row->url);
    assert_text(settings.server.access.user, row->user);
    assert_text(settings.server.access.password, row->password);
}

TEST(at_most_48_lookups_are_out) {
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    int calls = 0;
    assert_true(remote_fetch(remote, arena, many_wants(100), count_call, &calls));
    assert_int_equal(fake_server_requests(server), 48);
    settle();
    assert_int_equal(fake_server_requests(server), 100);
    assert_int_equal(calls, 1);
    remote_close(remote);
}

/* Starts a look-up that the server does not answer. */
static Remote *stall(RemoteUse use, int *calls) {
    faults->latency = NEVER;
    Remote *remote = open_for(use);
    assert_true(remote_fetch(remote, arena, many_wants(1), count_call, calls));
    return remote;
}

TEST(a_signal_ends_a_lookup_at_the_next_tick) {
    int calls = 0;
    Remote *remote = stall(REMOTE_FOR_BUILD, &calls);
    faults->interrupted = true;
    fake_server_step(server);
    assert_int_equal(calls, 1);
    assert_text(remote_close(remote), NULL);
}

TEST(time_in_which_the_process_was_stopped_does_not_count) {
    int calls = 0;
    Remote *remote = stall(REMOTE_FOR_BUILD, &calls);
    fake_remote_time += 10 * MINUTE;
    fake_server_step(server);
    faults->latency = 0;
    settle();
    assert_text(remote_close(remote), NULL);
}

TEST(a_launcher_stops_waiting_when_another_gives_up) {
    int calls = 0;
    int64_t start = fake_remote_time;
    Remote *first = stall(REMOTE_FOR_LAUNCHER, &calls);
    while (fake_remote_time < start + 2 * SECOND)
        fake_server_step(server);
    Remote *second = stall(REMOTE_FOR_LAUNCHER, &calls);
    settle();
    assert_int_equal(calls, 2);
    assert_int_equal(fake_remote_time - start, 3600 * MILLISECOND);
    assert_text(remote_close(first), "too slow");
    assert_text(remote_close(second), NULL);
}

TEST(launchers_that_wait_side_by_side_count_once) {
    int calls = 0;
    Remote *launchers[8];
    for (size_t i = 0; i < COUNT(launchers); i++)
        launchers[i] = stall(REMOTE_FOR_LAUNCHER, &calls);
    faults->latency = 1600 * MILLISECOND;
    settle();
    for (size_t i = 0; i < COUNT(launchers); i++)
        remote_close(launchers[i]);
    Remote *next = open_for(REMOTE_FOR_LAUNCHER);
    assert_true(ask(next));
    assert_text(remote_close(next), NULL);
}

TEST(launchers_that_wait_in_turn_add_up_while_all_still_run) {
    Remote *launchers[4];
    int asked = 0;
    faults->latency = 1600 * MILLISECOND;
    for (size_t i = 0; i < COUNT(launchers); i++)
        asked += ask(launchers[i] = open_for(REMOTE_FOR_LAUNCHER));
    assert_int_equal(asked, 3);
    for (size_t i = 0; i < COUNT(launchers); i++)
        remote_close(launchers[i]);
}

static void begin_pause(void) {
    faults->reads = TRANSFER_FAILED;
    Remote *remote = open_for(REMOTE_FOR_LAUNCHER);
    ask(remote);
    remote_close(remote);
    faults->reads = TRANSFER_DONE;
}

TEST(after_a_pause_only_one_launcher_tries) {
    begin_pause();
    fake_remote_time += MINUTE;
    int calls = 0;
    Remote *first = stall(REMOTE_FOR_LAUNCHER, &calls), *second = open_for(REMOTE_FOR_LAUNCHER);
    faults->latency = 0;
    assert_false(ask(second));
    assert_true(ask(second));
    remote_close(first);
    remote_close(second);
}

static void assert_a_launcher_asks(void) {
    Remote *remote = open_for(REMOTE_FOR_LAUNCHER);
    assert_true(ask(remote));
    remote_close(remote);
}

TEST(a_pause_lasts_as_long_as_the_server_asks_up_to_16_minutes) {
    const int64_t asked[] = {5 * MINUTE, 600 * MINUTE}, kept[] = {5 * MINUTE, 16 * MINUTE};
    for (size_t i = 0; i < COUNT(asked); i++) {
        *faults = (FakeFaults){.busy = 1, .retry_after = asked[i]};
        assert_a_launcher_asks();
        fake_remote_time += kept[i] - SECOND;
        Remote *remote = open_for(REMOTE_FOR_LAUNCHER);
        assert_false(ask(remote));
        remote_close(remote);
        fake_remote_time += SECOND;
        assert_a_launcher_asks();
    }
}

static const char *warning_of_a_build(TransferResult reads) {
    faults->reads = reads;
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    ask(remote);
    return remote_close(remote);
}

TEST(a_reader_is_warned_of_hidden_entries_until_its_first_hit) {
    fake_server_settings(server)->read_only = true;
    store_on_server(SOUND);
    assert_text(warning_of_a_build(TRANSFER_HIDDEN), "there are no credentials");
    fake_server_settings(server)->server.access.user = "reader";
    assert_text(warning_of_a_build(TRANSFER_HIDDEN), "the credentials may not read it");
    assert_text(warning_of_a_build(TRANSFER_DONE), NULL);
    assert_text(warning_of_a_build(TRANSFER_HIDDEN), NULL);
}

TEST(faulty_credentials_cost_a_warning_and_no_request) {
    fake_server_settings(server)->fault = "half a key";
    assert_text(warning_of_a_build(TRANSFER_DONE), "is not being used: half a key");
    assert_int_equal(fake_server_requests(server), 0);
}

TEST(other_credentials_are_not_paused) {
    begin_pause();
    fake_server_settings(server)->server.access.token = "new";
    assert_a_launcher_asks();
}

TEST(a_clock_that_is_set_back_does_not_lengthen_a_pause) {
    begin_pause();
    fake_remote_time -= 60 * MINUTE;
    assert_a_launcher_asks();
}

TEST(the_bazel_layout_wraps_and_unwraps_an_entry) {
    fake_server_settings(server)->bazel = true;
    faults->busy = 1; /* A second try must not wrap it twice. */
    Remote *remote = open_for(REMOTE_FOR_BUILD);
    upload_new(remote, KEY);
    remote_close(remote);
    assert_int_equal(fake_server_entry(server, KEY)->data[0], 0x2a);
    remote = fake_remote_open(server, &theirs);
    ask(remote);
    assert_text(remote_close(remote), NULL);
    assert_true(cache_has(&theirs, KEY));
}

#define ADD(name, function, row)                                                                   \
    VEC_PUSH(list, &tests, (struct CMUnitTest){name, function, setup, unit_teardown, (void *)(row)})
#define ADD_TEST(function) ADD(#function, function, NULL)
#define ADD_TABLE(table, function)                                                                 \
    for (size_t i = 0; i < COUNT(table); i++)                                                      \
    ADD((table)[i].name, function, &(table)[i])

int main(void) {
    Arena *list = arena_new();
    VEC(struct CMUnitTest) tests = {0};
    ADD_TABLE(LOOKUPS, test_lookup);
    ADD_TABLE(TIMEOUTS, test_timeout);
    ADD_TABLE(BUSY, test_busy);
    ADD_TABLE(PAUSES, test_pause);
    ADD_TABLE(UPLOADS, test_upload);
    ADD_TABLE(MERGES, test_merge);
    ADD_TABLE(RESUMES, test_resume);
    ADD_TABLE(SETTINGS, test_setting);
    ADD_TEST(at_most_48_lookups_are_out);
    ADD_TEST(a_signal_ends_a_lookup_at_the_next_tick);
    ADD_TEST(time_in_which_the_process_was_stopped_does_not_count);
    ADD_TEST(a_launcher_stops_waiting_when_another_gives_up);
    ADD_TEST(launchers_that_wait_side_by_side_count_once);
    ADD_TEST(launchers_that_wait_in_turn_add_up_while_all_still_run);
    ADD_TEST(after_a_pause_only_one_launcher_tries);
    ADD_TEST(a_pause_lasts_as_long_as_the_server_asks_up_to_16_minutes);
    ADD_TEST(a_reader_is_warned_of_hidden_entries_until_its_first_hit);
    ADD_TEST(faulty_credentials_cost_a_warning_and_no_request);
    ADD_TEST(other_credentials_are_not_paused);
    ADD_TEST(a_clock_that_is_set_back_does_not_lengthen_a_pause);
    ADD_TEST(the_bazel_layout_wraps_and_unwraps_an_entry);
    int failed = _cmocka_run_group_tests("remote", tests.items, tests.len, NULL, NULL);
    arena_free(list);
    return failed;
}
