/* What Ninja and Make files share: shell lines and file names, put into either one's syntax. */
#ifndef CUBUILD_EMIT_SYNTAX_H
#define CUBUILD_EMIT_SYNTAX_H

#include "emit/emit.h"

/* How text is written in one place of a file, and the variables for two folders there. */
typedef struct {
    const char *(*escape)(Arena *arena, const char *text);
    const char *root, *build_dir;
} Spelling;

typedef struct {
    const char *tool; /* "Ninja" */
    Spelling name, shell;
    const char *inputs, *output, *depfile, *seed; /* an action's own words in its rule */
    const char *refused_in_names;
    const char *refused_in_depfiles;
} Syntax;

/* Escapes `text`, and names the root and the build folder by their variables. */
const char *syntax_spell(const Emit *emit, const Spelling *spelling, const char *text);
/* One argument of a shell line. */
const char *syntax_word(const Emit *emit, const Syntax *syntax, const char *word);
/* The shell line that all actions of `rule` share. */
const char *syntax_command(const Emit *emit, const Syntax *syntax, const Rule *rule, bool seeded);
/* For each rule, whether its command takes a seed. */
bool *syntax_seeded_rules(const Emit *emit);
bool syntax_has_depfile(const Rule *rule);
/* Whether the rule goes through the launcher. */
bool syntax_launches(const Emit *emit, const Rule *rule);

/* These refuse, by name, what the syntax cannot say. */
bool syntax_check_name(const Syntax *syntax, const char *name, const char *refused, Error *err);
bool syntax_check_graph(const Emit *emit, const Syntax *syntax, Error *err);

#endif
