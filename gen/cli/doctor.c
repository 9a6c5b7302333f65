/* cubuild doctor */
#include "cli/cli.h"
#include "cli/configure.h"

int cli_doctor(Arena *arena, const Options *options) {
    bool healthy = configure_print(arena, options, "rules.commands.doctor") == STATUS_OK;
    return healthy ? STATUS_OK : STATUS_FAILED;
}
