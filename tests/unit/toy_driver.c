#include "toy_driver.h"

#include "base/units.h"
#include "deps/text.h"
#include "os/clock.h"

#include <stdlib.h>

#define TICK (10 * MILLISECOND)
#define PREAMBLE "<toy>"
#define STAND_IN "id_stand"

Toy toy;

static const char *fault_of(Arena *arena, const char *label) {
    Strs faults = str_split(arena, toy.faults ? toy.faults : "", " ");
    VEC_EACH (fault, faults)
        if (str_starts(*fault, str_format(arena, "%s=", label)))
            return strchr(*fault, '=') + 1;
    return "";
}

static int64_t length_of(const char *label) {
    static const char *const LABELS[] = {"front", "cc_a", "as_a", "cc_b", "as_b", "launch"};
    static const int TICKS[] = {2, 10, 5, 20, 6, 4};
    for (size_t i = 0; i < COUNT(LABELS); i++)
        if (str_eq(label, LABELS[i]))
            return TICKS[i] * TICK;
    return TICK;
}

/* The language. */

static const char *content_of(Arena *arena, const char *path) {
    Bytes content = bytes_of("");
    file_read(arena, path, &content, NULL);
    return content.data;
}

/* The lines that start with one of `words`, each after `prefix`. */
static const char *pick(Arena *arena, const char *text, const char *words, const char *prefix) {
    Buf out = buf_new(arena);
    Strs lines = str_split(arena, text, "\n");
    VEC_EACH (line, lines)
        if (str_among(arena_copy(arena, *line, strcspn(*line, " ")), words))
            buf_printf(&out, "%s%s\n", prefix, *line);
    return out.data;
}

static const char *preprocess(Arena *arena, const char *source) {
    Buf out = buf_new(arena);
    buf_puts(&out, "# 1 \"" PREAMBLE "\" 1\n# 1 \"<command-line>\" 2\n");
    buf_printf(&out, "# 1 \"%s\"\n", source);
    Strs lines = str_split(arena, content_of(arena, source), "\n");
    for (size_t i = 0; i < lines.len; i++) {
        const char *line = lines.items[i], *header = str_after(line, "include ");
        if (header)
            buf_printf(&out, "# 1 \"%s\" 1\n%s# %zu \"%s\" 2\n", header, content_of(arena, header),
                       i + 2, source);
        else
            buf_printf(&out, "%s\n", str_starts(line, "//") ? "" : line);
    }
    return out.data;
}

/* As long as STAND_IN, unless the name has more than five letters. */
static const char *id_of(Arena *arena, const char *text, const char *seed) {
    Strs name = str_split(arena, pick(arena, text, "name", ""), " \n");
    return *pick(arena, text, "static", "")
               ? seed
               : str_format(arena, "id_%-5s", name.len ? name.items[1] : "");
}

static const char *quote_id(Arena *arena, const char *text, const char *id) {
    return *pick(arena, text, "name", "") ? str_format(arena, "%s\n", id) : "";
}

static const char *stub_of(Arena *arena, const char *text, const char *id) {
    return str_format(arena, "%s%s", quote_id(arena, text, id), pick(arena, text, "host", "stub "));
}

static const char *compile(Arena *arena, const char *text, const char *id, char target, bool fast) {
    return str_format(arena, "%s%s", quote_id(arena, text, id),
                      pick(arena, text, target == 'a' ? "device kernel only_a" : "device kernel",
                           str_format(arena, "%c%s: ", target, fast ? " fast" : "")));
}

static const char *assemble(Arena *arena, const char *code, bool optimises) {
    return str_format(arena, "%s{\n%s}\n", optimises ? "O2 " : "", code);
}

const char *toy_expected(Arena *arena, Strs argv) {
    const char *text = preprocess(arena, argv.items[1]), *id = id_of(arena, text, "");
    bool fast = strs_contain(argv, "fast"), optimises = strs_contain(argv, "O2");
    return str_format(arena, "%s%s%s%s", pick(arena, text, "host", ""),
                      assemble(arena, compile(arena, text, id, 'a', fast), optimises),
                      assemble(arena, compile(arena, text, id, 'b', fast), optimises),
                      stub_of(arena, text, id));
}

/* The tools. A command is LABEL OPTION INPUT... -o OUTPUT..., or the user's own. */

/* A stub that names another path than its own spoils the output. */
static const char *stub_in(Arena *arena, const char *path) {
    const char *stub = str_after(content_of(arena, path), path);
    return stub ? stub : "a foreign stub";
}

/* For a cc stage or launch. */
static bool reads_wrong_guess(Arena *arena, Strs argv) {
    const char *copy = argv.items[3];
    if (str_ends(copy, ".stub"))
        return str_eq(stub_in(arena, copy), "draft\n");
    return !str_eq(content_of(arena, copy), id_of(arena, content_of(arena, argv.items[2]), ""));
}

static Strs carry_out(Arena *arena, const char *label, const char *option, Strs inputs,
                      Strs outputs) {
    const char *text = content_of(arena, inputs.items[0]);
    Strs made = {0};
    if (str_eq(label, "pre")) {
        VEC_PUSH(arena, &made, preprocess(arena, inputs.items[0]));
    } else if (str_eq(label, "front")) {
        VEC_PUSH(arena, &made, pick(arena, text, "host", ""));
        VEC_PUSH(arena, &made, id_of(arena, text, option));
    } else if (str_starts(label, "as_")) {
        VEC_PUSH(arena, &made, assemble(arena, text, str_eq(option, "O2")));
    } else if (str_eq(label, "launch")) {
        VEC_PUSH(arena, &made, stub_in(arena, inputs.items[1]));
    } else if (str_eq(label, "join")) {
        const char *last = inputs.items[3];
        const char *stub = str_ends(last, ".stub") ? stub_in(arena, last) : content_of(arena, last);
        VEC_PUSH(arena, &made,
                 str_format(arena, "%s%s%s%s", text, content_of(arena, inputs.items[1]),
                            content_of(arena, inputs.items[2]), stub));
    } else {
        const char *id = content_of(arena, inputs.items[1]);
        VEC_PUSH(arena, &made,
                 compile(arena, text, id, label[strlen(label) - 1], str_eq(option, "fast")));
        VEC_PUSH(arena, &made,
                 str_format(arena, "%s%s", outputs.items[1], stub_of(arena, text, id)));
    }
    return made;
}

static void write_outputs(Arena *arena, Strs outputs, Strs made, const char *fault) {
    if (str_eq(fault, "wrong"))
        made.items[0] = "wrong";
    if (str_eq(fault, "random"))
        made.items[0] = str_format(arena, "random %zu", toy.started.len);
    if (str_eq(fault, "twin"))
        file_write(str_format(arena, "%s.twin", outputs.items[0]), bytes_of(""), NULL);
    if (str_among(fault, "late_stub draft") && outputs.len == 2) {
        fake_write_at_end(outputs.items[1], made.items[1]);
        made.items[1] = str_format(arena, "%s%s", outputs.items[1],
                                   str_eq(fault, "draft") ? "draft\n" : "half");
    }
    for (size_t i = 0; i < outputs.len; i++)
        file_write(outputs.items[i], bytes_of(made.items[i]), NULL);
    toy.last_output = str_copy(toy.arena, outputs.items[0]);
}

static int run_tool(Arena *arena, const char *label, Strs argv, const char *fault) {
    Strs inputs = {0}, outputs = {0}, made = {0}, *list = &inputs;
    if (str_among(label, "whole given")) {
        VEC_PUSH(arena, &outputs, argv.items[2]);
        VEC_PUSH(arena, &made, toy_expected(arena, argv));
        write_outputs(arena, outputs, made, fault);
        return 0;
    }
    for (size_t i = 2; i < argv.len; i++) {
        if (str_eq(argv.items[i], "-o"))
            list = &outputs;
        else if (list == &inputs && !file_exists(argv.items[i]))
            return 1;
        else
            VEC_PUSH(arena, list, argv.items[i]);
    }
    if (inputs.len && outputs.len)
        write_outputs(arena, outputs, carry_out(arena, label, argv.items[1], inputs, outputs),
                      fault);
    return 0;
}

void toy_run(void *context, Arena *arena, const Command *command, Outcome *outcome) {
    (void)context;
    Strs argv = command->argv;
    const char *label = str_eq(argv.items[0], "./toycc") ? "given" : argv.items[0];
    const char *fault = fault_of(arena, label);
    outcome->status =
        str_eq(fault, "once") ? !strs_contain(toy.started, label) : (int)strtol(fault, NULL, 10);
    outcome->usage.cpu = str_eq(fault, "slow") ? 100 * TICK : length_of(label);
    VEC_PUSH(toy.arena, &toy.started, str_copy(toy.arena, label));
    VEC_PUSH(toy.arena, &toy.times, (ToyTime){clock_now(), clock_now() + outcome->usage.cpu});
    toy.last_output = NULL;
    if (!outcome->status && !str_eq(fault, "lost"))
        outcome->status = run_tool(arena, label, argv, fault);
    if (str_eq(fault, "picky") && reads_wrong_guess(arena, argv))
        outcome->status = 1;
    if (outcome->status || str_eq(fault, "warn") ||
        (str_eq(fault, "grumpy") && reads_wrong_guess(arena, argv)))
        outcome->err =
            bytes_of(str_format(arena, "%s: %s\n", label, outcome->status ? "error" : "warning"));
    if (str_eq(fault, "quote"))
        outcome->err = bytes_of(str_format(arena, "%s: in b.stub\n", label));
    if (str_eq(fault, "quote_id"))
        outcome->err =
            bytes_of(str_format(arena, "%s: in %s\n", label, content_of(arena, argv.items[3])));
    if (strchr(fault, '.'))
        outcome->err = bytes_of(str_format(arena, "%s: in %s\n", label, fault));
}

/* The stages. */

static Strs words_of(Arena *arena, const char *text) {
    return str_split(arena, text, " ");
}

static StageFiles files_in(Arena *arena, const char *folder, const char *names) {
    StageFiles files = {0};
    Strs list = words_of(arena, names);
    VEC_EACH (name, list) {
        FileRole role = str_starts(*name, "id")  ? FILE_ID
                        : strstr(*name, ".stub") ? FILE_STUB
                                                 : FILE_PLAIN;
        VEC_PUSH(arena, &files, (StageFile){str_format(arena, "%s/%s", folder, *name), role});
    }
    return files;
}

static Stage stage_of(Arena *arena, const char *label, const char *option, StageFiles inputs,
                      StageFiles outputs) {
    Stage stage = {label,
                   .inputs = inputs,
                   .outputs = outputs,
                   .estimate = {length_of(label), .memory = MEGABYTE},
                   .key_version = label,
                   .options = words_of(arena, option),
                   .ignores_lines = true,
                   .stub_ignores_lines = true,
                   .uses_remote = true};
    Strs *argv = &stage.command.argv;
    VEC_PUSH(arena, &stage.tools, str_starts(label, "as_") ? "as.tool" : "toycc");
    VEC_PUSH(arena, argv, label);
    VEC_PUSH(arena, argv, option);
    VEC_EACH (file, inputs)
        VEC_PUSH(arena, argv, file->path);
    VEC_PUSH(arena, argv, "-o");
    VEC_EACH (file, outputs)
        VEC_PUSH(arena, argv, file->path);
    return stage;
}

static Stage make_probe(Arena *arena, const Stage *stage, const char *folder) {
    const char *kind = str_ends(folder, ".new") ? "probe" : strrchr(folder, '.') + 1;
    return stage_of(arena, str_format(arena, "%s%s", kind, strchr(stage->label, '_')),
                    stage->options.items[0], files_in(arena, folder, "text id"),
                    files_in(arena, folder, "ir probe.stub"));
}

static Digest fingerprint(const Stage *probe) {
    Bytes code;
    return file_read(toy.arena, probe->outputs.items[0].path, &code, NULL) ? digest_of(code)
                                                                           : (Digest){0};
}

static Bytes outline(Arena *arena, Bytes text, Bytes stub) {
    (void)stub;
    return bytes_of(pick(arena, text.data, "kernel", ""));
}

static bool is_edited(Bytes earlier, Bytes text) {
    return !bytes_eq(earlier, outline(toy.arena, text, text));
}

static bool starts_early(const Request *request) {
    return strs_contain(request->argv, "early") && !request->is_plain;
}

static Digest essence_of_launch(const Stage *stage, const Text *text) {
    (void)text;
    return digest_of(bytes_of(stub_in(toy.arena, stage->inputs.items[1].path)));
}

static bool prepare(Arena *arena, const Stage *stage) {
    return !str_eq(fault_of(arena, stage->label), "unready");
}

static void add_launch(const Request *request, Plan *plan) {
    Arena *arena = request->arena;
    Stage launch = stage_of(arena, "launch", "-", files_in(arena, request->folder, "host b.stub"),
                            files_in(arena, request->folder, "launch.s"));
    launch.needs_essence = true;
    launch.essence = essence_of_launch;
    launch.doubtful = "b.stub";
    launch.prepare = prepare;
    VEC_PUSH(arena, &plan->stages, launch);
    const char *stub = launch.inputs.items[1].path;
    VEC_PUSH(arena, &plan->copies,
             (Copy){stub, str_format(arena, "%s.original", stub), .ending = "\n"});
}

static void add_target(const Request *request, Plan *plan, char target) {
    static const Shortcut SHORTCUT = {make_probe, fingerprint, outline, is_edited};
    Arena *arena = request->arena;
    const char *folder = request->folder;
    bool is_early = starts_early(request);
    const char *inputs = is_early ? str_format(arena, "text id.%c", target) : "text id";
    const char *outputs = str_format(arena, "%c.s %c.stub%s", target, target,
                                     is_early && target == 'b' ? ".original" : "");
    Stage cc = stage_of(arena, str_format(arena, "cc_%c", target),
                        strs_contain(request->argv, "fast") ? "fast" : "exact",
                        files_in(arena, folder, inputs), files_in(arena, folder, outputs));
    if (is_early)
        VEC_PUSH(arena, &plan->copies,
                 (Copy){cc.inputs.items[1].path, str_format(arena, "%s/id", folder),
                        .stand_in = STAND_IN});
    cc.shortcut = &SHORTCUT;
    cc.stub_is_compiled = target == 'b';
    cc.stub_ignores_lines = !request->is_plain;
    VEC_PUSH(arena, &plan->stages, cc);
    VEC_PUSH(arena, &plan->stages,
             stage_of(arena, str_format(arena, "as_%c", target),
                      strs_contain(request->argv, "O2") ? "O2" : "O0",
                      files_in(arena, folder, str_format(arena, "%c.s", target)),
                      files_in(arena, folder, str_format(arena, "%c.bin", target))));
}

static void add_stages(const Request *request, Plan *plan) {
    Arena *arena = request->arena;
    const char *folder = request->folder;
    StageFiles source = {0}, made = {0};
    VEC_PUSH(arena, &source, (StageFile){.path = request->invocation.source});
    VEC_PUSH(arena, &made, (StageFile){.path = request->temp_output});
    Stage pre = stage_of(arena, "pre", "-", source, files_in(arena, folder, "text"));
    Stage front = stage_of(arena, "front", plan->seed_in_id, files_in(arena, folder, "text"),
                           files_in(arena, folder, "host id"));
    const char *parts =
        starts_early(request) ? "host a.bin b.bin launch.s" : "host a.bin b.bin b.stub";
    Stage join = stage_of(arena, "join", "-", files_in(arena, folder, parts), made);
    pre.preprocesses = true;
    pre.key_version = join.key_version = NULL;
    front.options.len = 0;
    VEC_PUSH(arena, &plan->stages, pre);
    VEC_PUSH(arena, &plan->stages, front);
    add_target(request, plan, 'a');
    add_target(request, plan, 'b');
    if (starts_early(request)) {
        add_launch(request, plan);
        join.doubtful = "";
        join.prepare = prepare;
    }
    VEC_PUSH(arena, &plan->stages, join);
}

/* The driver. */

static bool parse(Request *request, Error *err) {
    const char *output = request->argv.items[2];
    request->invocation =
        (Invocation){strs_contain(request->argv, "given") ? "it was asked for" : NULL,
                     .source = request->argv.items[1], .output = output,
                     .depfile = {str_format(request->arena, "%s.d", output), .target = output}};
    return !strs_contain(request->argv, "bad") || error_set(err, STATUS_FAILED, "a bad option");
}

static Digest digest_of_options(Strs argv) {
    Digest options = digest_of(bytes_of("toy"));
    for (size_t i = 3; i < argv.len; i++)
        digest_add_str(&options, argv.items[i]);
    return options;
}

static Identity identify(const Request *request) {
    Identity identity = {digest_of_options(request->argv), .source = request->invocation.source};
    digest_add_str(&identity.command, identity.source);
    return identity;
}

static Questions ask(Request *request) {
    Site *site = request->site;
    Questions questions = {.label = "question"};
    bool has_topic = strs_contain(request->argv, "topic");
    if (has_topic && request->answers.len && !request->answers.items[0].status)
        map_add(site->arena, &site->compilers, "toy");
    if (has_topic)
        questions.topic = digest_of(bytes_of("toy"));
    bool must_ask =
        has_topic ? !map_find(&site->compilers, "toy") : strs_contain(request->argv, "ask");
    if (must_ask && !request->answers.len)
        VEC_PUSH(request->arena, &questions.commands,
                 (Command){.argv = words_of(request->arena, "question")});
    return questions;
}

static void trace_files(const Plan *plan, Trace *trace, Inputs headers) {
    const char *source = plan->detail;
    trace_content(trace, source, LISTED_ALWAYS);
    if (plan->kind != PLAN_IN_STAGES)
        headers = text_examine(trace->arena, bytes_of(preprocess(trace->arena, source))).headers;
    VEC_EACH (header, headers)
        trace_content(trace, header->path, header->listed);
}

static Plan make_plan(Request *request) {
    Arena *arena = request->arena;
    const char *fault = fault_of(arena, "plan");
    Plan plan = {.declined = request->invocation.declined,
                 .warnings = bytes_of(str_eq(fault, "warn") ? "plan: warning\n" : ""),
                 .options = digest_of_options(request->argv),
                 .ignores_lines = true,
                 .seed_in_id = str_format(arena, "%x", request->seed),
                 .stub_in_text = ".stub",
                 .preamble = strs_contain(request->argv, "bare") ? PREAMBLE : NULL,
                 .shared_options = digest_of_options(request->argv),
                 .trace = trace_files,
                 .detail = request->invocation.source};
    if (!plan.declined && !strs_contain(request->argv, "whole")) {
        plan.gauge = "front";
        add_stages(request, &plan);
        return plan;
    }
    Stage stage = {.label = plan.declined ? "given" : "whole"};
    strs_append(arena, &stage.command.argv, request->argv);
    if (!plan.declined) {
        stage.command.argv.items[0] = "whole";
        stage.command.argv.items[2] = request->temp_output;
    }
    plan.kind = plan.declined ? PLAN_AS_GIVEN : PLAN_WHOLE;
    plan.unstaged = str_eq(fault, "unstaged") ? "it is a toy" : NULL;
    VEC_PUSH(arena, &plan.stages, stage);
    return plan;
}

const Driver TOY_DRIVER = {NULL, parse, identify, ask, make_plan, NULL};
