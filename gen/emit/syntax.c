#include "emit/syntax.h"

#include "base/shell.h"

/* nvcc escapes only the spaces after the colon. The launcher writes depfiles properly itself. */
static const char MEND_DEPFILE[] = " && sed -i -e 's/#/\\\\#/g; s/[$]/&&/g' -e ':a; "
                                   "1s/\\([^\\\\]\\) \\(.* : \\)/\\1\\\\ \\2/; ta' ";

/* The length of `folder` if `text` starts with that very folder, else 0. */
static size_t folder_at(const char *text, const char *folder) {
    const char *rest = folder[1] ? str_after(text, folder) : NULL;
    return rest && (!*rest || strchr("/'", *rest)) ? strlen(folder) : 0;
}

const char *syntax_spell(const Emit *emit, const Spelling *spelling, const char *text) {
    const char *root = spelling->escape(emit->arena, emit->graph->root);
    const char *build_dir = spelling->escape(emit->arena, emit->graph->build_dir);
    const char *escaped = spelling->escape(emit->arena, text), *path = strchr(escaped, '/');
    if (!path)
        return escaped;
    size_t root_len = folder_at(path, root), build_len = folder_at(path, build_dir);
    if (!root_len && !build_len)
        return escaped;
    bool in_build = build_len > root_len;
    return str_format(emit->arena, "%.*s%s%s", (int)(path - escaped), escaped,
                      in_build ? spelling->build_dir : spelling->root,
                      path + (in_build ? build_len : root_len));
}

const char *syntax_word(const Emit *emit, const Syntax *syntax, const char *word) {
    return syntax_spell(emit, &syntax->shell, shell_quote(emit->arena, word));
}

bool syntax_has_depfile(const Rule *rule) {
    VEC_EACH (arg, rule->args)
        if (arg->kind == ARG_DEPFILE)
            return true;
    return false;
}

bool syntax_launches(const Emit *emit, const Rule *rule) {
    return !emit->standalone && (rule->kind == RULE_CUDA || rule->kind == RULE_DEVICE_LINK);
}

bool *syntax_seeded_rules(const Emit *emit) {
    const Graph *graph = emit->graph;
    bool *seeded = ARENA_ARRAY(emit->arena, bool, graph->rules.len);
    VEC_EACH (action, graph->actions)
        if (*action->seed && syntax_launches(emit, graph_rule(graph, action)))
            seeded[action->rule] = true;
    return seeded;
}

/* Only clang is told the folder of its toolkit. */
static bool runs_clang(const Rule *rule) {
    VEC_EACH (arg, rule->args)
        if (arg->kind == ARG_TEXT && str_starts(arg->text, "--cuda-path="))
            return true;
    return false;
}

const char *syntax_command(const Emit *emit, const Syntax *syntax, const Rule *rule, bool seeded) {
    const char *root = syntax_word(emit, syntax, emit->graph->root);
    Buf line = buf_new(emit->arena);
    buf_printf(&line, "cd %s &&", root);
    if (syntax_launches(emit, rule))
        buf_printf(&line, " %s launch --base-dir %s", syntax_word(emit, syntax, emit->program),
                   root);
    if (seeded)
        buf_printf(&line, " --seed %s", syntax->seed);
    bool plain_cuda = emit->standalone && rule->kind == RULE_CUDA && syntax_has_depfile(rule);
    bool plain_clang = plain_cuda && runs_clang(rule);
    VEC_EACH (arg, rule->args) {
        /* Each of clang's passes would write the depfile anew, and lose what the others read. */
        if (plain_clang && arg->kind == ARG_DEPFILE)
            buf_puts(&line, " - >");
        buf_printf(&line, " %s",
                   arg->kind == ARG_TEXT     ? syntax_word(emit, syntax, arg->text)
                   : arg->kind == ARG_INPUTS ? syntax->inputs
                   : arg->kind == ARG_OUTPUT ? syntax->output
                                             : syntax->depfile);
    }
    if (plain_cuda && !plain_clang)
        buf_printf(&line, "%s%s", syntax->shell.escape(emit->arena, MEND_DEPFILE), syntax->depfile);
    return line.data;
}

bool syntax_check_name(const Syntax *syntax, const char *name, const char *refused, Error *err) {
    const char *at = strpbrk(name, refused);
    if (!at)
        return true;
    char quoted[] = {'"', *at, '"', 0};
    return error_set(err, STATUS_USAGE,
                     "%s cannot take %s in %s; avoid it, or build with cubuild itself",
                     syntax->tool,
                     *at == '\t'           ? "a tab"
                     : strchr("\r\n", *at) ? "a line break"
                                           : quoted,
                     name);
}

static bool check_files(const Graph *graph, const Syntax *syntax, FileIds files, Error *err) {
    VEC_EACH (file, files)
        if (!syntax_check_name(syntax, graph_path(graph, *file), syntax->refused_in_depfiles, err))
            return false;
    return true;
}

static bool check_rule(const Emit *emit, const Syntax *syntax, const Rule *rule, Error *err) {
    VEC_EACH (arg, rule->args) {
        if (arg->kind != ARG_TEXT)
            continue;
        if (!syntax_check_name(syntax, arg->text, "\r\n", err))
            return false;
        if (emit->standalone && str_eq(arg->text, emit->program))
            return error_set(err, STATUS_USAGE, "%s runs cubuild, so it cannot be --standalone",
                             rule->name);
    }
    return true;
}

bool syntax_check_graph(const Emit *emit, const Syntax *syntax, Error *err) {
    const Graph *graph = emit->graph;
    if (!syntax_check_name(syntax, graph->root, syntax->refused_in_names, err))
        return false;
    VEC_EACH (file, graph->files)
        if (!syntax_check_name(syntax, file->path, syntax->refused_in_names, err))
            return false;
    VEC_EACH (rule, graph->rules)
        if (!check_rule(emit, syntax, rule, err))
            return false;
    VEC_EACH (action, graph->actions)
        if (syntax_has_depfile(graph_rule(graph, action)) &&
            !(check_files(graph, syntax, action->inputs, err) &&
              check_files(graph, syntax, action->outputs, err)))
            return false;
    return true;
}
