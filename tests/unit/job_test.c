/* The job, driven through the toy compiler (toy_driver.h). Each row is a few builds in a row, and
 * each build has a session of its own, as a new process would. */
#include "base/units.h"
#include "engine/job.h"
#include "fake_remote.h"
#include "toy_driver.h"
#include "unit.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SOURCE "include a.h\nhost 1\ndevice 1\nkernel 1\n"
#define COMMENT_EDIT "// moves every line\n" SOURCE
#define HOST_EDIT SOURCE "host 2\n"
#define DEVICE_EDIT SOURCE "device 2\n"

#define COMPILERS "cc_b cc_a as_b as_a"
#define ALL "pre front " COMPILERS " join"
#define PROBES "probe_a old_a probe_b old_b"
#define TARGETS "cc_a as_a cc_b as_b"
#define COLD                                                                                       \
    { .ends = "compiled" }
#define TWO_OBJECTS "a.toy a.o;a.toy b.o"

#define NAME_EDIT SOURCE "name 2\n"
#define LONG_NAME SOURCE "name too_long\n"
#define EARLY .commands = "a.toy a.o early", .slots = 8
#define ALL_EARLY "pre front cc_b cc_a launch as_a as_b join"
#define EARLY_COLD                                                                                 \
    { EARLY, .ends = "compiled" }
#define NAMED_COLD                                                                                 \
    { SOURCE "name 1\n", EARLY, .ends = "compiled" }
#define NO_PROBES .probe = PROBE_NEVER
#define BARE .commands = "a.toy a.o bare"
#define BARE_COLD                                                                                  \
    { BARE, .ends = "compiled" }
#define TWO_BARE .commands = "a.toy a.o bare;b.toy b.o bare"
#define PROTOTYPE .header = "void unnamed(int);\ndevice 0\n"

typedef enum { NO_SERVER, SERVER_UP, SERVER_DOWN } ServerState;

typedef struct {
    const char *source;       /* a new text for a.toy */
    const char *header;       /* a new text for a.h */
    const char *edit;         /* another file that gets a new text */
    const char *commands;     /* separated by ';'; "a.toy a.o" unless given */
    const char *faults;       /* see Toy */
    const char *cache;        /* its folder; "" for none */
    const char *interrupt_at; /* the tool whose start brings a signal, or "start" for at once */
    const char *edit_at;      /* the tool whose start brings an edit of a.toy */
    int slots;                /* 1 unless given */
    unsigned memory;          /* for all stages at once, which need 1 MB each; ample unless given */
    ServerState server;
    ProbePolicy probe;
    bool verify, only_plans, for_launcher;

    const char *ends; /* how each job must end; see ending_of */
    /* Each of these is checked where it is given. The last three are of the last job. */
    const char *started; /* the tools, in the order in which they start */
    const char *during;  /* a tool, and then those that start during its first run */
    const char *files;   /* those beside the first output */
    const char *counts;  /* see counts_of */
    const char *reused, *messages, *reasons;
} Build;

typedef struct {
    const char *name;
    Build builds[5];
    /* The last build is also tried with a stop, and with a signal, after each of its steps. */
    bool sweeps;
} Row;

// clang-format off
static const Row ROWS[] = {
    /* The order of stages. */
    {"a cold build starts the longest chain first", .builds = {
        {.ends = "compiled", .started = ALL, .reused = "", .messages = "", .files = "a.o a.o.d"}}},
    {"with two slots the chains overlap", .builds = {
        {.slots = 2, .ends = "compiled", .started = "pre front cc_b cc_a as_a as_b join"}}},
    {"recorded times outrank guesses", .builds = {
        {.faults = "as_a=slow", .ends = "compiled", .started = ALL},
        {SOURCE "kernel 2\n", .ends = "compiled",
         .started = "pre front cc_a as_a cc_b as_b join"}}},
    {"without a cache everything runs each time", .builds = {
        {.cache = "", .ends = "compiled", .started = ALL},
        {.cache = "", .ends = "compiled", .started = ALL}}},

    /* The ladder. */
    {"rung 1 runs nothing", .builds = {
        COLD, {.ends = "rung 1", .started = "", .files = "a.o a.o.d"}}},
    {"rung 1 sees a header's edit", .builds = {COLD, {.edit = "a.h", .ends = "compiled"}}},
    {"rung 1 finds an earlier text again", .builds = {
        COLD, {DEVICE_EDIT, .ends = "compiled"}, {SOURCE, .ends = "rung 1"}}},
    {"rung 2 follows a comment, and leads to rung 1", .builds = {
        COLD, {COMMENT_EDIT, .ends = "rung 2", .started = "pre"}, {.ends = "rung 1"}}},
    {"rung 3 follows a host edit, and probes the basis only once", .builds = {
        COLD,
        {HOST_EDIT, .ends = "rung 3", .started = "pre front " PROBES " join", .reused = TARGETS},
        {SOURCE "host 3\n", .ends = "rung 3", .started = "pre front probe_a probe_b join"},
        {.ends = "rung 1"}}},
    {"rung 3 follows a hit at rung 1 on an earlier text", .builds = {
        COLD, {SOURCE "kernel 2\n", .ends = "compiled"}, {SOURCE, .ends = "rung 1"},
        {HOST_EDIT, .ends = "rung 3", .reused = TARGETS}}},
    {"rung 4 follows an option of one stage", .builds = {
        COLD, {.commands = "a.toy a.o O2", .ends = "rung 4", .started = "pre as_b as_a join",
               .reused = "front cc_a cc_b"}}},
    {"rung 4 follows a new tool", .builds = {
        COLD, {.edit = "as.tool", .ends = "rung 4", .started = "pre as_b as_a join"}}},
    {"rung 4 follows an edit for one target", .builds = {
        COLD, {SOURCE "only_a 1\n", .ends = "rung 4", .reused = "as_b"}}},
    {"another object reuses a result without a seed", .builds = {
        COLD, {.commands = "a.toy b.o", .ends = "rung 1"}}},
    {"another object does not reuse what holds a seed", .builds = {
        {SOURCE "static\n", .ends = "compiled"},
        {.commands = "a.toy b.o", .ends = "rung 4", .reused = "as_b as_a"},
        {.ends = "rung 1"}}},
    {"a second command keeps the first one's history", .builds = {
        COLD, {.commands = "a.toy a.o fast", .ends = "rung 4", .reused = "front"},
        {HOST_EDIT, .ends = "rung 3", .reused = TARGETS},
        {.commands = "a.toy a.o fast", .ends = "rung 3", .reused = "front " TARGETS}}},
    {"a source that is edited meanwhile is not recorded", .builds = {
        {.edit_at = "pre", .ends = "compiled",
         .reasons = "rung 1 is off, as a file changed while it was being read"},
        {.ends = "compiled"}}},

    /* Messages. */
    {"messages come in the order of the plan, and are replayed", .builds = {
        {.faults = "plan=warn pre=warn as_a=warn cc_b=warn", .ends = "compiled",
         .messages = "plan: warning|pre: warning|as_a: warning|cc_b: warning"},
        {.ends = "rung 1", .messages = "plan: warning|pre: warning|as_a: warning|cc_b: warning"},
        {SOURCE "host 9\n", .probe = PROBE_NEVER, .ends = "rung 4", .messages = "as_a: warning"}}},
    {"rung 2 replays the later messages after fresh early ones", .builds = {
        {SOURCE "// one\n", .faults = "cc_a=warn", .ends = "compiled"},
        {SOURCE "// two\n", .faults = "pre=warn", .ends = "rung 2",
         .messages = "pre: warning|cc_a: warning"}}},
    {"a message is not replayed once its lines have moved", .builds = {
        {.faults = "front=warn", .ends = "compiled"},
        {COMMENT_EDIT, .ends = "rung 4", .started = "pre front join", .messages = ""}}},
    {"a message that quotes an old stub starts the job again", .builds = {
        COLD, {COMMENT_EDIT, .commands = "a.toy a.o O2", .faults = "join=quote", .ends = "rung 3",
               .messages = "join: in b.stub"}}},

    /* Probes. */
    {"one target probes first, also with free slots", .builds = {
        COLD, {DEVICE_EDIT, .slots = 8, .ends = "compiled", .reasons = "the device code changed",
               .started = "pre front probe_a old_a cc_b cc_a as_a as_b join"}}},
    {"an edit in the outline is not probed", .builds = {
        COLD, {SOURCE "kernel 2\n", .ends = "compiled", .started = ALL,
               .reasons = "a kernel or a device function was edited"}}},
    {"a probe that would not pay does not run", .builds = {
        {.faults = "front=slow", .ends = "compiled"},
        {HOST_EDIT, .faults = "front=slow", .ends = "rung 4", .reused = "as_b as_a",
         .reasons = "a probe would cost more than it could save"}}},
    {"probes can be turned off", .builds = {
        COLD, {HOST_EDIT, .probe = PROBE_NEVER, .ends = "rung 4",
               .started = "pre front cc_b cc_a join"}}},
    {"a probe that fails is not heard of", .builds = {
        COLD, {HOST_EDIT, .faults = "probe_a=1", .ends = "rung 4", .messages = "",
               .started = "pre front probe_a old_a cc_b cc_a join"}}},
    {"a probe that writes nothing counts as failed", .builds = {
        COLD, {HOST_EDIT, .faults = "probe_b=lost", .ends = "rung 3", .reasons = "the probe failed",
               .started = "pre front " PROBES " cc_b join"}}},
    {"a basis that fails makes a miss", .builds = {
        COLD, {HOST_EDIT, .faults = "old_a=1", .ends = "rung 4", .messages = "",
               .started = "pre front probe_a old_a cc_b cc_a join"}}},
    {"a probe that prints is repeated on the real text", .builds = {
        COLD, {HOST_EDIT, .faults = "probe_a=warn real_a=warn", .ends = "rung 3",
               .started = "pre front probe_a old_a real_a probe_b old_b join",
               .messages = "real_a: warning"}}},
    {"a stage that printed what its probe does not runs again", .builds = {
        {.faults = "cc_b=warn", .ends = "compiled"},
        {HOST_EDIT, .ends = "rung 3", .started = "pre front " PROBES " real_b cc_b join",
         .messages = ""}}},

    /* Failures. The stages that the compiler would have run earlier go on. */
    {"pre fails", .builds = {
        {.faults = "pre=2", .ends = "status 2", .started = "pre", .messages = "pre: error",
         .files = "", .counts = "failed"},
        {.ends = "compiled", .started = ALL}}},
    {"front fails", .builds = {
        {.faults = "pre=warn front=3", .ends = "status 3", .started = "pre front",
         .messages = "pre: warning|front: error", .files = "a.o.d"},
        {.ends = "compiled", .started = ALL}}},
    {"cc_a fails", .builds = {
        {.faults = "cc_a=4 cc_b=warn", .ends = "status 4", .started = "pre front cc_b cc_a",
         .messages = "cc_a: error", .files = "a.o.d"},
        {.ends = "rung 4", .reused = "front cc_b", .messages = "cc_b: warning"}}},
    {"as_a fails", .builds = {
        {.faults = "as_a=5", .ends = "status 5", .started = "pre front " COMPILERS},
        {.ends = "rung 4", .started = "pre as_a join"}}},
    {"cc_b fails", .builds = {
        {.faults = "cc_b=6 as_a=warn", .ends = "status 6", .started = "pre front cc_b cc_a as_a",
         .messages = "as_a: warning|cc_b: error"},
        {.ends = "rung 4", .started = "pre cc_b as_b join"}}},
    {"as_b fails", .builds = {
        {.faults = "as_b=7", .ends = "status 7", .started = "pre front " COMPILERS},
        {.ends = "rung 4", .started = "pre as_b join"}}},
    {"join fails", .builds = {
        {.faults = "join=8", .ends = "status 8", .started = ALL, .files = "a.o.d"},
        {.ends = "rung 4", .started = "pre join"}}},
    {"the earlier stage's failure wins when it comes last", .builds = {
        {.faults = "cc_b=6 as_a=5", .ends = "status 5", .messages = "as_a: error"}}},
    {"the earlier stage's failure wins when it comes first", .builds = {
        {.faults = "cc_b=6 cc_a=4", .slots = 2, .ends = "status 4", .messages = "cc_a: error"}}},
    {"a stage fails while a later one probes", .builds = {
        COLD, {HOST_EDIT, .commands = "a.toy a.o O2", .faults = "as_a=5",
               .ends = "status 5", .messages = "as_a: error"}}},
    {"a stage dies of a signal", .builds = {
        {.faults = "cc_a=139", .ends = "status 139",
         .messages = "cc_a: error|cubuild: error: cc_a died of signal 11"}}},
    {"pre writes nothing", .builds = {
        {.faults = "pre=lost", .ends = "status 1", .started = "pre", .files = ""}, COLD}},
    {"a stage that writes nothing is not stored", .builds = {
        {.faults = "cc_b=lost", .ends = "status 1", .messages = "as_b: error"},
        {.ends = "rung 4", .reused = "front"}}},
    {"join writes nothing", .builds = {
        {.faults = "join=lost", .ends = "status 1"}, {.ends = "rung 4", .started = "pre join"}}},
    {"the driver refuses a command", .builds = {
        {.commands = "a.toy a.o bad", .ends = "status 1", .started = "",
         .messages = "cubuild: error: a bad option"}}},

    /* Cancellation. */
    {"a signal before anything has started", .builds = {
        {.interrupt_at = "start", .ends = "cancelled", .started = "", .counts = ""}, COLD}},
    {"a signal while planning", .builds = {
        {.commands = "a.toy a.o ask", .interrupt_at = "question", .ends = "cancelled",
         .started = "question"}}},
    {"a signal while preprocessing", .builds = {
        {.interrupt_at = "pre", .ends = "cancelled", .files = "", .messages = ""}, COLD}},
    {"a signal while running", .builds = {
        {.interrupt_at = "cc_a", .ends = "cancelled", .files = "", .messages = "", .counts = ""},
        {.ends = "rung 4", .reused = "front cc_b"}}},
    {"a failure outranks a later signal", .builds = {
        {.faults = "cc_b=6", .interrupt_at = "cc_a", .ends = "status 6"}}},
    {"a signal while probing", .builds = {
        COLD, {HOST_EDIT, .interrupt_at = "old_a", .ends = "cancelled"}, {.ends = "rung 3"}}},
    {"a signal while checking", .builds = {
        COLD, {.verify = true, .interrupt_at = "cc_b", .ends = "cancelled", .files = "",
               .counts = ""}}},
    {"a signal while waiting for the server", .builds = {
        {.server = SERVER_UP, .interrupt_at = "start", .ends = "cancelled", .started = ""}}},
    {"a signal while waiting for a claim", .builds = {
        {.commands = TWO_OBJECTS, .slots = 4, .interrupt_at = "front",
         .ends = "cancelled, cancelled", .started = "pre pre front"}}},
    {"a signal while waiting for a topic", .builds = {
        {.commands = "a.toy a.o topic;b.toy b.o topic", .interrupt_at = "question",
         .ends = "cancelled, cancelled", .started = "question"}}},
    {"a signal while queued", .builds = {
        {.commands = TWO_OBJECTS ";a.toy c.o;a.toy d.o", .interrupt_at = "pre", .started = "pre",
         .ends = "cancelled, cancelled, cancelled, cancelled"}}},
    {"a cold build stops at any step", {COLD}, .sweeps = true},
    {"a build that probes stops at any step", {COLD, {HOST_EDIT, .ends = "rung 3"}},
     .sweeps = true},
    {"a check stops at any step", {COLD, {.verify = true, .ends = "rung 1"}}, .sweeps = true},
    {"jobs that share stages stop at any step",
     {{.commands = TWO_OBJECTS, .slots = 2, .ends = "compiled, rung 4"}}, .sweeps = true},
    {"a build with a server stops at any step", {{.server = SERVER_UP, .ends = "compiled"}},
     .sweeps = true},

    /* Several jobs. */
    {"two jobs run a shared stage once", .builds = {
        {.commands = "a.toy a.o;a.toy b.o O2", .slots = 8, .ends = "compiled, rung 4",
         .started = "pre pre front cc_b cc_a as_a as_a as_b as_b join join"}}},
    {"a job runs a shared stage that failed for the other", .builds = {
        {.commands = TWO_OBJECTS, .faults = "front=once", .ends = "status 1, compiled",
         .started = "pre pre front front " COMPILERS " join"}}},
    {"a question with a topic is asked once", .builds = {
        {.commands = "a.toy a.o topic whole;b.toy b.o topic whole", .slots = 2,
         .ends = "compiled, compiled", .started = "question whole whole"}}},
    {"a question that failed is asked by the next job", .builds = {
        {.commands = "a.toy a.o topic whole;b.toy b.o topic whole", .faults = "question=once",
         .ends = "compiled, compiled", .started = "question question whole whole"}}},
    {"a question without a topic is asked by each job", .builds = {
        {.commands = "a.toy a.o ask whole;b.toy b.o ask whole", .ends = "compiled, compiled",
         .started = "question question whole whole"}}},
    {"jobs beyond the pool's width wait for room", .builds = {
        {.commands = "a.toy a.o ask whole;a.toy b.o ask whole;a.toy c.o ask whole;"
                     "a.toy d.o ask whole",
         .ends = "compiled, compiled, compiled, compiled",
         .started = "question question question whole question whole whole whole"}}},
    {"checks do not wait for the room that their jobs hold", .builds = {
        COLD, {COMMENT_EDIT, .commands = TWO_OBJECTS ";a.toy c.o;a.toy d.o", .verify = true,
               .ends = "rung 2, rung 2, rung 2, rung 2"}}},

    /* A guess at the id from the last run. */
    {"a right guess lets the readers start before the maker ends", .builds = {
        EARLY_COLD,
        {DEVICE_EDIT, EARLY, NO_PROBES, .ends = "rung 4", .during = "front cc_b cc_a",
         .started = "pre front cc_b cc_a as_a as_b join", .reused = "launch"},
        {EARLY, .ends = "rung 1"}}},
    {"a wrong guess stops its readers, which run again", .builds = {
        NAMED_COLD,
        {NAME_EDIT, EARLY, NO_PROBES, .ends = "compiled", .messages = "", .counts = "",
         .started = "pre front cc_b cc_a cc_b launch cc_a as_a as_b join"}}},
    {"a wrong guess undoes the stages after its readers too", .builds = {
        NAMED_COLD,
        {NAME_EDIT "device 2\n", EARLY, NO_PROBES, .faults = "front=slow", .ends = "compiled",
         .during = "front cc_b cc_a as_a as_b",
         .started = "pre front cc_b cc_a as_a as_b cc_b cc_a launch as_a as_b join"}}},
    {"a wrong guess stops a probe", .builds = {
        NAMED_COLD, {NAME_EDIT, EARLY, .faults = "probe_a=slow", .ends = "compiled",
                     .during = "front probe_a old_a", .messages = ""}}},
    {"a wrong guess undoes a hit at rung 3", .builds = {
        NAMED_COLD, {NAME_EDIT, EARLY, .probe = PROBE_ALWAYS, .faults = "front=slow",
                     .ends = "compiled", .during = "front " PROBES}}},
    {"a right guess keeps a hit at rung 3", .builds = {
        EARLY_COLD, {HOST_EDIT, EARLY, .probe = PROBE_ALWAYS, .faults = "front=slow",
                     .ends = "rung 3", .started = "pre front " PROBES " launch join"}}},
    {"a failure from a wrong guess is not shown", .builds = {
        NAMED_COLD, {NAME_EDIT, EARLY, NO_PROBES, .faults = "front=slow cc_a=picky",
                     .ends = "compiled", .messages = "", .during = "front cc_b cc_a"}}},
    {"a message from a wrong guess is neither shown nor stored", .builds = {
        NAMED_COLD,
        {NAME_EDIT, EARLY, NO_PROBES, .faults = "front=slow cc_a=grumpy", .ends = "compiled",
         .messages = "", .during = "front cc_b cc_a"},
        {EARLY, .ends = "rung 1", .messages = ""}}},
    {"a failure from a right guess is shown", .builds = {
        EARLY_COLD, {DEVICE_EDIT, EARLY, NO_PROBES, .faults = "front=slow cc_a=4",
                     .ends = "status 4", .messages = "cc_a: error"}}},
    {"a message from a right guess is shown once", .builds = {
        EARLY_COLD, {DEVICE_EDIT, EARLY, NO_PROBES, .faults = "front=slow cc_a=warn",
                     .ends = "rung 4", .messages = "cc_a: warning",
                     .started = "pre front cc_b cc_a as_b as_a join"}}},
    {"the maker fails while its readers run", .builds = {
        EARLY_COLD,
        {DEVICE_EDIT, EARLY, NO_PROBES, .faults = "front=3 cc_a=4 cc_b=warn", .ends = "status 3",
         .started = "pre front cc_b cc_a", .messages = "front: error"},
        {EARLY, NO_PROBES, .ends = "rung 4", .reused = "launch"}}},
    {"without a cache nothing is guessed", .builds = {
        {EARLY, .cache = "", .ends = "compiled", .during = "front"}}},

    /* A stand-in for the id, where there was no last run. */
    {"a stand-in is renamed, and the run is stored under the real id", .builds = {
        {NAME_EDIT, EARLY, .ends = "compiled", .during = "front cc_b cc_a", .started = ALL_EARLY},
        {.commands = "a.toy a.o early O2", .ends = "rung 4", .started = "pre as_b as_a join"}}},
    {"a reader that ends before the maker waits for the real id", .builds = {
        {NAME_EDIT, EARLY, .faults = "front=slow", .ends = "compiled", .during = "front cc_b cc_a",
         .started = "pre front cc_b cc_a as_b as_a launch join"},
        {.commands = "a.toy a.o early O2", .ends = "rung 4", .started = "pre as_b as_a join"}}},
    {"a run on a stand-in is the basis of a later probe", .builds = {
        {NAME_EDIT, EARLY, .ends = "compiled"},
        {NAME_EDIT "host 2\n", EARLY, .ends = "rung 3", .reused = TARGETS}}},
    {"a stand-in may stand for the seed", .builds = {
        {SOURCE "static\n", EARLY, .ends = "compiled", .started = ALL_EARLY},
        {.commands = "a.toy b.o early", .ends = "rung 4", .started = "pre front cc_b cc_a join"}}},
    {"an id of another length stops the readers, which run again", .builds = {
        {LONG_NAME, EARLY, .ends = "compiled", .messages = "", .counts = "",
         .started = "pre front cc_b cc_a cc_b launch cc_a as_a as_b join"}}},
    {"an id of another length undoes readers that have ended", .builds = {
        {LONG_NAME, EARLY, .faults = "front=slow", .ends = "compiled", .during = "front cc_b cc_a",
         .started = "pre front cc_b cc_a cc_b cc_a launch as_a as_b join"}}},
    {"nothing is shown from a stand-in of another length", .builds = {
        {LONG_NAME, EARLY, .faults = "front=slow cc_a=picky cc_b=grumpy", .ends = "compiled",
         .during = "front cc_b cc_a", .messages = ""}}},
    {"a message that quotes the stand-in leads to a plain plan", .builds = {
        {SOURCE "name short\n", EARLY, .faults = "cc_a=quote_id", .ends = "rung 4", .counts = "",
         .messages = "cc_a: in id_short"},
        {EARLY, .ends = "rung 1", .messages = "cc_a: in id_short"}}},
    {"another message from a run on a stand-in is shown and stored", .builds = {
        {NAME_EDIT, EARLY, .faults = "cc_a=warn", .ends = "compiled", .started = ALL_EARLY,
         .messages = "cc_a: warning"},
        {.commands = "a.toy a.o early O2", .ends = "rung 4", .started = "pre as_b as_a join",
         .messages = "cc_a: warning"}}},
    {"a failure from a run on a stand-in is shown", .builds = {
        {NAME_EDIT, EARLY, .faults = "front=slow cc_a=4", .ends = "status 4",
         .started = "pre front cc_b cc_a", .messages = "cc_a: error"}}},
    {"outputs that cannot be renamed lead to a plain plan", .builds = {
        {NAME_EDIT, EARLY, .faults = "cc_a=lost", .ends = "status 1", .messages = "as_a: error"}}},
    {"only as many readers get a stand-in as there are idle slots", .builds = {
        {NAME_EDIT, .commands = "a.toy a.o early", .slots = 2, .faults = "cc_b=picky",
         .ends = "compiled", .during = "front cc_a"}}},
    {"without an idle slot there is no stand-in", .builds = {
        {NAME_EDIT, .commands = "a.toy a.o early", .faults = "cc_a=picky cc_b=picky",
         .ends = "compiled", .started = "pre front " COMPILERS " launch join"}}},
    {"a reader that is still queued looks in the cache instead", .builds = {
        {.commands = "a.toy b.o early", .faults = "front=warn", .ends = "compiled"},
        {COMMENT_EDIT, EARLY, .memory = MEGABYTE, .ends = "rung 4", .started = "pre front join"}}},
    {"a reader that still waits for a claim takes the real id", .builds = {
        {SOURCE "static\n", .commands = "a.toy a.o;a.toy b.o early", .slots = 8,
         .faults = "cc_a=quote_id", .ends = "compiled, rung 4", .reused = "as_a as_b"}}},
    {"the maker fails while its readers have a stand-in", .builds = {
        {EARLY, .faults = "front=3 cc_a=4", .ends = "status 3", .messages = "front: error",
         .started = "pre front cc_b cc_a"},
        EARLY_COLD}},

    /* A stub that is read before its maker ends. */
    {"a stub that is written early is read early", .builds = {
        {EARLY, .ends = "compiled", .during = "cc_b cc_a launch as_a"}}},
    {"half a stub is not read", .builds = {
        {EARLY, .faults = "cc_b=late_stub", .ends = "compiled", .during = "cc_b cc_a as_a",
         .started = "pre front cc_b cc_a as_a as_b launch join"}}},
    {"a stub that changes afterwards is read again", .builds = {
        {EARLY, .faults = "cc_b=draft", .ends = "compiled",
         .started = "pre front cc_b cc_a launch as_a as_b launch join"}}},
    {"a stub that changes stops its reader", .builds = {
        {EARLY, .faults = "cc_b=draft launch=slow", .ends = "compiled", .messages = "",
         .started = "pre front cc_b cc_a launch as_a as_b launch join"}}},
    {"a failure from a stub that changes is not shown", .builds = {
        {EARLY, .faults = "cc_b=draft launch=picky", .ends = "compiled", .messages = "",
         .started = "pre front cc_b cc_a launch as_a as_b launch join"}}},
    {"a message from a stub that changes is not shown", .builds = {
        {EARLY, .faults = "cc_b=draft launch=grumpy", .ends = "compiled", .messages = ""}}},
    {"an earlier stage's failure outranks that of an early reader", .builds = {
        {EARLY, .faults = "as_b=7 launch=8", .ends = "status 7", .messages = "as_b: error"}}},

    /* Cancellation and other jobs, with guesses. */
    {"a build with stand-ins stops at any step", {{NAME_EDIT, EARLY, .ends = "compiled"}},
     .sweeps = true},
    {"a build with stand-ins of another length stops at any step",
     {{LONG_NAME, EARLY, .ends = "compiled"}}, .sweeps = true},
    {"a build that quotes a stand-in stops at any step",
     {{NAME_EDIT, EARLY, .faults = "cc_a=quote_id", .ends = "rung 4"}}, .sweeps = true},
    {"a build with a stub that changes stops at any step",
     {{EARLY, .faults = "cc_b=draft", .ends = "compiled"}}, .sweeps = true},
    {"a build with a right guess stops at any step",
     {EARLY_COLD, {DEVICE_EDIT, EARLY, NO_PROBES, .ends = "rung 4"}}, .sweeps = true},
    {"a build with a wrong guess stops at any step",
     {NAMED_COLD, {NAME_EDIT, EARLY, .faults = "cc_a=picky", .ends = "compiled"}}, .sweeps = true},
    {"a build with a wrong guess and a server stops at any step",
     {NAMED_COLD, {NAME_EDIT, EARLY, .server = SERVER_UP, .ends = "compiled"}}, .sweeps = true},
    {"two jobs that start early run a shared stage once", .builds = {
        {.commands = "a.toy a.o early;a.toy b.o early O2", .slots = 8, .ends = "compiled, rung 4",
         .started = "pre pre front cc_b cc_a launch as_a as_a as_b as_b join join"}}},
    {"two jobs with the same wrong guess both get the right output", .builds = {
        {.commands = "a.toy a.o early;a.toy b.o early O2", .slots = 8, .ends = "compiled, rung 4"},
        {NAME_EDIT, .commands = "a.toy a.o early;a.toy b.o early O2", .slots = 8, NO_PROBES,
         .faults = "cc_a=picky", .ends = "compiled, rung 4", .messages = ""}}},
    {"two jobs that start early stop at any step",
     {{.commands = "a.toy a.o early;a.toy b.o early O2", .slots = 8, .ends = "compiled, rung 4"}},
     .sweeps = true},

    /* Stages that are doubted, keyed by their essence, or prepared. */
    {"a doubtful message leads to a plain plan", .builds = {
        {EARLY, .faults = "launch=quote", .ends = "rung 4", .messages = "", .counts = ""}}},
    {"another message of a doubtful stage is shown", .builds = {
        {EARLY, .faults = "launch=warn", .ends = "compiled", .messages = "launch: warning"}}},
    {"a message that the plain plan repeats is shown once", .builds = {
        {EARLY, .faults = "join=warn", .ends = "rung 4", .messages = "join: warning",
         .started = "pre front cc_b cc_a launch as_a as_b join pre cc_b cc_a join"}}},
    {"a doubtful failure leads to only one plain plan", .builds = {
        {EARLY, .faults = "join=8", .ends = "status 8", .messages = "join: error",
         .counts = "failed",
         .started = "pre front cc_b cc_a launch as_a as_b join pre cc_b cc_a join"}}},
    {"a stage with the same essence is reused", .builds = {
        EARLY_COLD, {SOURCE "kernel 2\n", EARLY, .ends = "rung 4", .reused = "launch"}}},
    {"a stage with another essence runs", .builds = {
        EARLY_COLD, {HOST_EDIT, EARLY, NO_PROBES, .ends = "rung 4", .reused = "as_a as_b"}}},
    {"a message is replayed by its essence while the file that it cites is unchanged", .builds = {
        {EARLY, .faults = "launch=a.h", .ends = "compiled"},
        {SOURCE "kernel 2\n", EARLY, .ends = "rung 4", .reused = "launch",
         .messages = "launch: in a.h"}}},
    {"a message is not replayed by its essence once the file that it cites has changed", .builds = {
        {EARLY, .faults = "launch=a.toy", .ends = "compiled"},
        {SOURCE "kernel 2\n", EARLY, .ends = "compiled", .reused = "", .messages = ""}}},
    {"a message about a file that is edited meanwhile is not stored by its essence", .builds = {
        {EARLY, .faults = "launch=a.toy", .edit_at = "front", .ends = "compiled"},
        {EARLY, .ends = "compiled", .reused = "", .messages = ""}}},
    {"a stage that cannot be prepared fails without running", .builds = {
        {EARLY, .faults = "launch=unready", .ends = "status 1",
         .started = "pre front cc_b cc_a as_a as_b"}}},
    {"a doubtful stage that cannot be prepared leads to a plain plan", .builds = {
        {EARLY, .faults = "join=unready", .ends = "rung 4", .messages = "",
         .started = "pre front cc_b cc_a launch as_a as_b pre cc_b cc_a join"}}},

    /* Prototypes that the code never names. A trial runs every stage but pre. */
    {"a new prototype costs one trial for several jobs", .builds = {
        {TWO_BARE, .ends = "compiled, compiled"},
        {PROTOTYPE, TWO_BARE, .slots = 2, .ends = "rung 2, rung 2", .messages = "",
         .started = "pre pre front cc_b cc_a as_a as_b join"},
        {TWO_BARE, .ends = "rung 1, rung 1"}}},
    {"a stored verdict serves a later build", .builds = {
        {TWO_BARE, .ends = "compiled, compiled"},
        {PROTOTYPE, BARE, .ends = "rung 2", .started = ALL},
        {.commands = "b.toy b.o bare", .ends = "rung 2", .started = "pre"}}},
    {"a trial that cites the prototype's file leads to a compile, whose message alone is shown",
     .builds = {
        BARE_COLD,
        {PROTOTYPE, BARE, NO_PROBES, .faults = "front=a.h", .ends = "rung 4",
         .started = ALL " front cc_b cc_a join", .messages = "front: in a.h",
         .reasons = "a new prototype may cause a message"}}},
    {"a trial that cites only another file is quiet, and is not heard of", .builds = {
        BARE_COLD,
        {PROTOTYPE, BARE, .faults = "front=a.toy", .ends = "rung 2", .started = ALL,
         .messages = ""}}},
    {"a loud verdict serves the jobs that waited for it", .builds = {
        {TWO_BARE, .ends = "compiled, compiled"},
        {PROTOTYPE, TWO_BARE, NO_PROBES, .slots = 8, .faults = "front=once", .messages = "",
         .ends = "rung 4, rung 4",
         .started = "pre pre front front front cc_b cc_a cc_b cc_a join join",
         .reasons = "a new prototype may cause a message"}}},
    {"a trial that is killed leaves no verdict", .builds = {
        BARE_COLD, {PROTOTYPE, BARE, .faults = "front=139", .ends = "status 139"},
        {BARE, .ends = "rung 2", .started = ALL}}},
    {"a trial that fails is not heard of, and is not repeated", .builds = {
        {TWO_BARE, .ends = "compiled, compiled"},
        {PROTOTYPE, BARE, NO_PROBES, .faults = "front=once", .ends = "rung 4", .messages = "",
         .started = "pre front front cc_b cc_a join"},
        {.commands = "b.toy b.o bare", NO_PROBES, .ends = "rung 4",
         .started = "pre front cc_b cc_a join"}}},
    {"a removed prototype needs no trial", .builds = {
        {PROTOTYPE, BARE, .ends = "compiled"},
        {.header = "device 0\n", BARE, .ends = "rung 2", .started = "pre"}}},
    {"a message about an unchanged file is replayed without the prototypes", .builds = {
        {BARE, .faults = "front=a.toy", .ends = "compiled"},
        {PROTOTYPE, BARE, .ends = "rung 2", .started = ALL, .messages = "front: in a.toy"},
        {BARE, .ends = "rung 1", .messages = "front: in a.toy"}}},
    {"a message about a changed file is not replayed without the prototypes", .builds = {
        {PROTOTYPE, BARE, .faults = "front=a.h", .ends = "compiled"},
        {.header = "device 0\n", BARE, NO_PROBES, .ends = "rung 4", .messages = "",
         .started = "pre front cc_b cc_a join"}}},
    {"a message about the stub is not replayed without the prototypes", .builds = {
        {PROTOTYPE, BARE, .faults = "join=quote", .ends = "compiled"},
        {.header = "device 0\n", BARE, NO_PROBES, .ends = "rung 4", .messages = ""}}},
    {"a prototype that the code names is compiled", .builds = {
        {SOURCE "host unnamed\n", BARE, .ends = "compiled"},
        {PROTOTYPE, BARE, NO_PROBES, .ends = "rung 4", .started = "pre front cc_b cc_a join"}}},
    {"a result that holds another object's seed is not found without its prototypes", .builds = {
        {SOURCE "static\n", BARE, .ends = "compiled"},
        {PROTOTYPE, .commands = "a.toy b.o bare", .ends = "rung 4", .reused = "as_b as_a"}}},
    {"a result that holds its own seed is found without its prototypes", .builds = {
        {SOURCE "static\n", BARE, .ends = "compiled"}, {PROTOTYPE, BARE, .ends = "rung 2"}}},
    {"a trial may start stages early", .builds = {
        {.commands = "a.toy a.o bare early", .slots = 8, .ends = "compiled"},
        {PROTOTYPE, .commands = "a.toy a.o bare early", .slots = 8, .ends = "rung 2",
         .during = "front cc_b cc_a"}}},
    {"a loud trial leaves no file for an early reader", .builds = {
        {.commands = "a.toy a.o bare early", .slots = 8, .ends = "compiled"},
        {PROTOTYPE, .commands = "a.toy a.o bare early", .slots = 8, NO_PROBES,
         .faults = "as_a=a.h", .ends = "rung 4", .messages = ""}}},
    {"a cancelled trial leaves no verdict", .builds = {
        BARE_COLD, {PROTOTYPE, BARE, .interrupt_at = "cc_b", .ends = "cancelled"},
        {BARE, .ends = "rung 2", .started = ALL}}},
    {"jobs that share a trial stop at any step",
     {{TWO_BARE, .ends = "compiled, compiled"}, {PROTOTYPE, TWO_BARE, .ends = "rung 2, rung 2"}},
     .sweeps = true},
    {"a result is found without its prototypes through the server", .builds = {
        {PROTOTYPE, BARE, .server = SERVER_UP, .ends = "compiled"},
        {.header = "device 0\n", BARE, .cache = "second", .server = SERVER_UP, .ends = "rung 2",
         .started = "pre"}}},

    /* Other kinds of plan. */
    {"a plan that runs whole has only rung 1", .builds = {
        {.commands = "a.toy a.o whole", .faults = "whole=warn", .ends = "compiled"},
        {.commands = "a.toy a.o whole", .ends = "rung 1", .messages = "whole: warning"},
        {COMMENT_EDIT, .commands = "a.toy a.o whole", .ends = "compiled", .started = "whole"},
        {.edit = "a.h", .commands = "a.toy a.o whole", .ends = "compiled"}}},
    {"a plan that runs whole fails", .builds = {
        {.commands = "a.toy a.o whole", .faults = "whole=139", .ends = "status 139", .files = "",
         .messages = "whole: error"}}},
    {"a second output makes the command run as given", .builds = {
        {.commands = "a.toy a.o whole", .faults = "whole=twin", .ends = "not cached",
         .started = "whole given"}}},
    {"a command that is planned twice warns once", .builds = {
        {.commands = "a.toy a.o whole", .faults = "whole=twin plan=warn", .ends = "not cached",
         .messages = "plan: warning"}}},
    {"a command that runs as given is never reused", .builds = {
        {.commands = "a.toy a.o given", .ends = "not cached", .files = "a.o a.o.d"},
        {.commands = "a.toy a.o given", .ends = "not cached", .started = "given"}}},
    {"a launcher gets a declined command back", .builds = {
        {.commands = "a.toy a.o given", .for_launcher = true, .ends = "passed back", .started = "",
         .files = ""}}},
    {"a launcher's other commands are cached", .builds = {
        {.for_launcher = true, .ends = "compiled"}, {.for_launcher = true, .ends = "rung 1"}}},
    {"only_plans runs no stage", .builds = {
        {.commands = "a.toy a.o ask", .only_plans = true, .started = "question", .files = "",
         .ends = "planned pre front " TARGETS " join", .counts = ""}}},
    {"only_plans reuses nothing", .builds = {
        COLD, {.only_plans = true, .ends = "planned pre front " TARGETS " join", .files = ""}}},

    /* CUBUILD_VERIFY. */
    {"a fresh result is not checked", .builds = {
        {.verify = true, .ends = "compiled", .started = ALL, .counts = ""}}},
    {"a hit equals a fresh compile", .builds = {
        COLD, {.verify = true, .ends = "rung 1", .started = ALL, .counts = "verified"},
        {HOST_EDIT, .verify = true, .ends = "rung 3", .counts = "verified"}}},
    {"a hit differs from a fresh compile", .builds = {
        COLD, {.verify = true, .faults = "as_a=wrong", .ends = "status 1",
               .files = "a.o.compiled a.o.reused", .counts = "failed differed"},
        {.ends = "rung 1"}}},
    {"the fresh compile fails", .builds = {
        COLD, {.verify = true, .faults = "cc_a=4", .ends = "status 1", .files = "",
               .counts = "failed",
               .messages = "cc_a: error|cubuild: error: CUBUILD_VERIFY: a.o could not be checked, "
                           "because the fresh compile failed"}}},
    {"a source that is edited during the check decides nothing", .builds = {
        COLD, {.verify = true, .faults = "as_a=wrong", .edit_at = "pre", .ends = "rung 1",
               .counts = ""}}},
    {"a whole compiler that differs each time decides nothing", .builds = {
        {.commands = "a.toy a.o whole", .ends = "compiled"},
        {.commands = "a.toy a.o whole", .verify = true, .faults = "plan=unstaged whole=random",
         .ends = "rung 1", .started = "whole whole", .counts = ""}}},
    {"a whole compiler must differ twice alike", .builds = {
        {.commands = "a.toy a.o whole", .ends = "compiled"},
        {.commands = "a.toy a.o whole", .verify = true, .faults = "plan=unstaged whole=wrong",
         .ends = "status 1", .started = "whole whole", .counts = "failed differed"}}},

    /* A second machine. */
    {"rung 1 through the server", .builds = {
        {.server = SERVER_UP, .ends = "compiled", .counts = "remote_miss"},
        {.cache = "second", .server = SERVER_UP, .ends = "rung 1", .started = "",
         .counts = "remote_hit"},
        {.cache = "second", .ends = "rung 1"}}},
    {"rung 2 through the server", .builds = {
        {.server = SERVER_UP, .ends = "compiled"},
        {COMMENT_EDIT, .cache = "second", .server = SERVER_UP, .ends = "rung 2", .started = "pre",
         .counts = "remote_hit"},
        {.cache = "third", .server = SERVER_UP, .ends = "rung 1"}}},
    {"rung 3 through the server", .builds = {
        {.server = SERVER_UP, .ends = "compiled"},
        {HOST_EDIT, .cache = "second", .server = SERVER_UP, .ends = "rung 3",
         .started = "pre front " PROBES " join", .counts = "remote_hit"},
        {SOURCE "host 3\n", .cache = "third", .server = SERVER_UP, .ends = "rung 3",
         .started = "pre front probe_a probe_b join"}}},
    {"rung 4 through the server", .builds = {
        {.server = SERVER_UP, .ends = "compiled"},
        {.commands = "a.toy a.o O2", .cache = "second", .server = SERVER_UP, .ends = "rung 4",
         .started = "pre as_b as_a join", .counts = "remote_hit"}}},
    {"the server's result is not taken for another header", .builds = {
        {.server = SERVER_UP, .ends = "compiled"},
        {.edit = "a.h", .cache = "second", .server = SERVER_UP, .ends = "compiled"}}},
    {"a server that is down changes no result", .builds = {
        {.server = SERVER_DOWN, .ends = "compiled", .started = ALL, .messages = ""},
        {.server = SERVER_DOWN, .ends = "rung 1"},
        {HOST_EDIT, .server = SERVER_DOWN, .ends = "rung 3", .reused = TARGETS}}},
};
// clang-format on

/* One job of a build. */
typedef struct {
    Strs argv;
    bool only_plans;
    const char *expected; /* the output's bytes */
    int calls;            /* of `done` */
    const char *ending, *reused, *messages, *reasons;
} Watched;

/* Stops the pool after a number of steps. */
typedef struct {
    int step;
    bool by_signal;
} Stop;

typedef struct {
    VEC(Watched) jobs;
    const char *endings, *counts;
    bool was_stopped;
} Built;

static FakeServer *server;

static const char *words(Strs list) {
    return strs_join(arena, list, " ");
}

static const char *content_of(const char *path) {
    Bytes content = bytes_of("(missing)");
    file_read(arena, path, &content, NULL);
    return content.data;
}

static const char *ending_of(const Watched *job, const JobResult *result) {
    if (result->status)
        return result->status == STATUS_CANCELLED ? "cancelled"
                                                  : str_format(arena, "status %d", result->status);
    if (result->rung)
        return str_format(arena, "rung %d", (int)result->rung);
    if (job->only_plans)
        return str_format(arena, "planned %s", words(result->timeline.ran));
    return result->passed_back ? "passed back" : result->declined ? "not cached" : "compiled";
}

static const char *counts_of(const Stats *stats) {
    const char *const names[] = {"failed", "verified", "differed", "remote_hit", "remote_miss"};
    const int64_t counts[] = {stats->failed, stats->verified, stats->differed,
                              stats->remote[REMOTE_HITS], stats->remote[REMOTE_MISSES]};
    Strs list = {0};
    for (size_t i = 0; i < COUNT(names); i++)
        for (int64_t count = counts[i]; count > 0; count--)
            VEC_PUSH(arena, &list, names[i]);
    return words(list);
}

static void on_done(void *context, const JobResult *result) {
    Watched *job = context;
    Buf messages = buf_new(arena);
    VEC_EACH (message, result->messages)
        buf_add(&messages, message->err.data, message->err.len);
    job->calls++;
    job->ending = ending_of(job, result);
    job->reused = words(result->timeline.reused);
    job->reasons = strs_join(arena, result->timeline.reasons, "|");
    job->messages = strs_join(arena, str_split(arena, messages.data, "\n"), "|");
}

static Session *open_session(const Build *build) {
    const char *folder = build->cache ? build->cache : "cache";
    Cache *cache = *folder ? ARENA_NEW(arena, Cache) : NULL;
    if (cache)
        *cache = (Cache){arena, str_format(arena, "%s/%s", folder_current(arena), folder),
                         .limit = 1 << 30};
    FakeFaults *faults = fake_server_faults(server);
    faults->reads = faults->writes = build->server == SERVER_DOWN ? TRANSFER_FAILED : TRANSFER_DONE;
    Executor *executor =
        fake_executor_new(arena, build->slots ? build->slots : 1,
                          build->memory ? build->memory : 1000 * MEGABYTE, toy_run, NULL);
    Pool *pool = pool_new(arena, &executor, 1);
    Session *session = session_new(arena, pool, cache,
                                   build->server ? fake_remote_open(server, cache) : NULL, NULL);
    session->verify = build->verify;
    session->probe = build->probe;
    return session;
}

static void start_jobs(Session *session, const Build *build, Built *built) {
    Strs commands = str_split(arena, build->commands ? build->commands : "a.toy a.o", ";");
    VEC_EACH (command, commands) {
        Strs argv = str_split(arena, str_format(arena, "./toycc %s", *command), " ");
        VEC_PUSH(arena, &built->jobs,
                 (Watched){argv, build->only_plans, .expected = toy_expected(arena, argv)});
    }
    Strs files = folder_list(arena, ".");
    VEC_EACH (file, files)
        if (strstr(*file, ".o"))
            unlink(*file);
    VEC_EACH (job, built->jobs)
        job_start(session, &(JobSpec){&TOY_DRIVER, job->argv,
                                      build->for_launcher ? FOR_LAUNCHER : FOR_RUNNER,
                                      build->only_plans, .done = on_done, .context = job});
}

static bool has_started(const char *label) {
    return label && (str_eq(label, "start") || strs_contain(toy.started, label));
}

/* The tool that the signal kills leaves half an output. */
static void interrupt(Pool *pool) {
    if (pool_limit(pool) == 1 && pool_running(pool) && toy.last_output)
        file_write(toy.last_output, bytes_of("half"), NULL);
    pool_interrupt(pool, SIGINT);
}

static void run_to_end(Session *session, const Build *build, Stop stop, Built *built) {
    bool busy = true, is_edited = false;
    for (int step = 1; busy; step++) {
        assert_in_range(step, 1, 1000);
        assert_in_range(session->compiling, 0, pool_width(session->pool));
        if (!built->was_stopped && (step == stop.step || has_started(build->interrupt_at))) {
            (stop.step && !stop.by_signal ? pool_stop : interrupt)(session->pool);
            built->was_stopped = true;
        }
        if (!is_edited && has_started(build->edit_at)) {
            unit_write("a.toy", SOURCE "kernel 9\n");
            is_edited = true;
        }
        busy = session_step(session, false);
        busy |= fake_server_step(server);
    }
}

static void check_job(const Watched *job) {
    const char *output = job->argv.items[2];
    assert_int_equal(job->calls, 1);
    if (!str_starts(job->ending, "rung") && !str_eq(job->ending, "compiled") &&
        !str_eq(job->ending, "not cached")) {
        assert_false(file_exists(output));
        return;
    }
    assert_string_equal(content_of(output), job->expected);
    const char *depfile = content_of(str_format(arena, "%s.d", output));
    assert_non_null(strstr(depfile, job->argv.items[1]));
    assert_non_null(strstr(depfile, "a.h"));
}

/* Runs a build, and checks what must hold for every one. */
static Built run_build(const Build *build, Stop stop) {
    Built built = {0};
    toy = (Toy){arena, .faults = build->faults};
    Session *session = open_session(build);
    start_jobs(session, build, &built);
    run_to_end(session, build, stop, &built);

    Strs endings = {0};
    VEC_EACH (job, built.jobs) {
        check_job(job);
        VEC_PUSH(arena, &endings, job->ending);
    }
    built.endings = strs_join(arena, endings, ", ");
    built.counts = session->store.cache ? counts_of(&session->store.cache->unsaved) : "";
    assert_int_equal(session->compiling, 0);
    assert_int_equal(session->store.waiting, 0);
    for (unsigned i = 0; i < session->folders_made; i++)
        assert_false(file_exists(str_format(arena, "%s/%u", session->scratch.path, i)));
    /* The session would print the warning about a server that is down. */
    if (session->store.remote && remote_close(session->store.remote))
        assert_int_equal(build->server, SERVER_DOWN);
    session->store.remote = NULL;
    session_close(session);
    return built;
}

static void expect(const Build *build, const char *what, const char *got, const char *wanted) {
    if (wanted && !str_eq(got, wanted))
        fail_msg("in the build that ends with '%s', %s: '%s', not '%s'", build->ends, what, got,
                 wanted);
}

static const char *started_during(const char *labels) {
    const char *label = str_split(arena, labels, " ").items[0];
    Strs list = {0};
    int64_t ends = 0;
    for (size_t i = 0; i < toy.started.len; i++) {
        if (!ends && str_eq(toy.started.items[i], label))
            ends = toy.times.items[i].ends;
        if (toy.times.items[i].starts < ends)
            VEC_PUSH(arena, &list, toy.started.items[i]);
    }
    return words(list);
}

static void check_build(const Build *build) {
    Built built = run_build(build, (Stop){0});
    const Watched *last = &built.jobs.items[built.jobs.len - 1];
    Strs files = {0}, all = folder_list(arena, ".");
    VEC_EACH (file, all)
        if (str_starts(*file, "a.o"))
            VEC_PUSH(arena, &files, *file);
    expect(build, "started", words(toy.started), build->started);
    if (build->during)
        expect(build, "during", started_during(build->during), build->during);
    expect(build, "ends", built.endings, build->ends);
    expect(build, "files", words(files), build->files);
    expect(build, "counts", built.counts, build->counts);
    expect(build, "reused", last->reused, build->reused);
    expect(build, "messages", last->messages, build->messages);
    expect(build, "reasons", last->reasons, build->reasons);
}

static void copy_folder(const char *from, const char *to) {
    Strs names = folder_list(arena, from);
    VEC_EACH (name, names) {
        const char *source = str_format(arena, "%s/%s", from, *name);
        const char *target = str_format(arena, "%s/%s", to, *name);
        Bytes content;
        if (file_info(source).is_folder)
            copy_folder(source, target);
        else
            assert_true(file_read(arena, source, &content, NULL) &&
                        folder_create_for(target, NULL) && file_write(target, content, NULL));
    }
}

/* Whatever a stopped build has stored, the next one must give the right bytes. */
static void sweep(Build build) {
    build.cache = "copy";
    for (int turn = 2;; turn++) {
        folder_remove("copy");
        copy_folder("cache", "copy");
        server = fake_server_new(arena);
        Built stopped = run_build(&build, (Stop){turn / 2, turn % 2});
        if (!stopped.was_stopped)
            return;
        assert_null(strstr(stopped.endings, "status"));
        Built next = run_build(&build, (Stop){0});
        assert_true(!strstr(next.endings, "status") && !strstr(next.endings, "cancelled"));
    }
}

static void check_row(void **state) {
    const Row *row = *state;
    static const char *const FILES[][2] = {
        {"toycc", ""}, {"as.tool", ""}, {"a.h", "device 0\n"}, {"b.toy", DEVICE_EDIT}};
    for (size_t i = 0; i < COUNT(FILES); i++)
        assert_true(file_write(FILES[i][0], bytes_of(FILES[i][1]), NULL));
    assert_int_equal(chmod("toycc", 0700), 0);
    unit_write("a.toy", SOURCE);
    /* Trials take their locks there. */
    setenv("XDG_RUNTIME_DIR", folder_current(arena), 1);
    server = fake_server_new(arena);
    for (const Build *build = row->builds; build->ends; build++) {
        if (build->source)
            unit_write("a.toy", build->source);
        if (build->header)
            unit_write("a.h", build->header);
        if (build->edit)
            unit_write(build->edit, "kernel 3\n");
        if (row->sweeps && !build[1].ends)
            sweep(*build);
        server = row->sweeps ? fake_server_new(arena) : server;
        check_build(build);
    }
}

int main(void) {
    struct CMUnitTest tests[COUNT(ROWS)];
    for (size_t i = 0; i < COUNT(ROWS); i++)
        tests[i] = (struct CMUnitTest){ROWS[i].name, check_row, unit_setup, unit_teardown,
                                       (void *)&ROWS[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
