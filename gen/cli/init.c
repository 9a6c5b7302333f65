/* cubuild init */
#include "cli/cli.h"
#include "cli/configure.h"

int cli_init(Arena *arena, const Options *options) {
    Options fresh = *options;
    fresh.fresh = true;
    return configure_print(arena, &fresh,
                           options->types ? "rules.commands.types" : "rules.commands.init");
}
