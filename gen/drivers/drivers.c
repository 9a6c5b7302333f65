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
    bool (*fits)(const char *program); /* NULL for any program */
} DRIVERS[] = {{&CLANG_CUDA_DRIVER, RULE_CUDA, host_add_steering, clang_cuda_is_compiler},
               {&NVCC_DRIVER, RULE_CUDA, nvcc_add_steering, NULL},
               {&NVCC_DRIVER, RULE_DEVICE_LINK, nvcc_add_steering, NULL},
               {&HOST_DRIVER, RULE_HOST, host_add_steering, NULL},
               {NULL, RULE_LINK, host_add_link_steering, NULL}};

const Driver *drivers_claiming(const char *program) {
    for (size_t i = 0; i < COUNT(DRIVERS); i++) {
        const Driver *driver = DRIVERS[i].driver;
        if (driver && driver->claims && driver->claims(program))
            return driver;
    }
    return NULL;
}

const Driver *drivers_for_command(Arena *arena, const Driver *claimer, Strs argv) {
    return claimer == &HOST_DRIVER && host_command_has_cuda(arena, argv) ? &CLANG_CUDA_DRIVER
                                                                         : claimer;
}

static const char *program_of(const Rule *rule) {
    return rule->args.len && rule->args.items[0].kind == ARG_TEXT ? rule->args.items[0].text : NULL;
}

/* The first row of the rule's kind that fits its program. */
static size_t row_of(const Rule *rule) {
    const char *program = program_of(rule);
    for (size_t i = 0; i < COUNT(DRIVERS); i++)
        if (DRIVERS[i].kind == rule->kind &&
            (!DRIVERS[i].fits || (program && DRIVERS[i].fits(program))))
            return i;
    return COUNT(DRIVERS);
}

const Driver *drivers_for_rule(const Rule *rule) {
    size_t row = row_of(rule);
    return row < COUNT(DRIVERS) ? DRIVERS[row].driver : NULL;
}

void drivers_add_steering(Site *site, const Rule *rule, Digest *digest) {
    size_t row = row_of(rule);
    if (row < COUNT(DRIVERS) && DRIVERS[row].driver) {
        digest_add_str(digest, RESULT_VERSION);
        steering_add_variables(digest, FIXED_DIRS_VARIABLE);
    }
    if (row < COUNT(DRIVERS) && program_of(rule))
        DRIVERS[row].add_steering(site, rule, digest);
}
