#include "drivers/drivers.h"

#include "drivers/clang_cuda/driver.h"
#include "drivers/host/command.h"
#include "drivers/host/driver.h"
#include "drivers/nvcc/driver.h"
#include "drivers/steering.h"
#include "plan/keys.h"

static const struct {
    const Driver *driver;
    RuleKind kind;
    void (*add_steering)(Site *site, const Rule *rule, Digest *digest);
} DRIVERS[] = {{&NVCC_DRIVER, RULE_CUDA, nvcc_add_steering},
               {&NVCC_DRIVER, RULE_DEVICE_LINK, nvcc_add_steering},
               {&HOST_DRIVER, RULE_HOST, host_add_steering},
               {&CLANG_CUDA_DRIVER, RULE_CUDA, host_add_steering},
               {NULL, RULE_LINK, host_add_link_steering}};

static bool claims(size_t row, const char *program) {
    const Driver *driver = DRIVERS[row].driver;
    return driver && driver->claims && driver->claims(program);
}

const Driver *drivers_claiming(const char *program) {
    for (size_t i = 0; i < COUNT(DRIVERS); i++)
        if (claims(i, program))
            return DRIVERS[i].driver;
    return NULL;
}

const Driver *drivers_for_command(Arena *arena, const Driver *claimer, Strs argv) {
    return claimer == &HOST_DRIVER && host_command_has_cuda(arena, argv) ? &CLANG_CUDA_DRIVER
                                                                         : claimer;
}

static const char *program_of(const Rule *rule) {
    return rule->args.len && rule->args.items[0].kind == ARG_TEXT ? rule->args.items[0].text : NULL;
}

/* The first row of the rule's kind takes it, unless a later one claims its program. */
static size_t row_of(const Rule *rule) {
    size_t row = COUNT(DRIVERS);
    for (size_t i = 0; i < COUNT(DRIVERS); i++)
        if (DRIVERS[i].kind == rule->kind &&
            (row == COUNT(DRIVERS) || (program_of(rule) && claims(i, program_of(rule)))))
            row = i;
    return row;
}

const Driver *drivers_for_rule(const Rule *rule) {
    size_t row = row_of(rule);
    return row < COUNT(DRIVERS) ? DRIVERS[row].driver : NULL;
}

void drivers_add_steering(Site *site, const Rule *rule, Digest *digest) {
    size_t row = row_of(rule);
    if (drivers_for_rule(rule)) {
        digest_add_str(digest, RESULT_VERSION);
        steering_add_variables(digest, FIXED_DIRS_VARIABLE);
    }
    if (row < COUNT(DRIVERS) && program_of(rule))
        DRIVERS[row].add_steering(site, rule, digest);
}
