/* A driver for a made-up compiler, whose tools are carried out by the fake pool.
 *
 *     ./toycc SOURCE OUTPUT [OPTION...]
 *
 * Its stages are, in the order of the plan and with their lengths:
 *
 *     pre (1) -> front (2) -> cc_a (10) -> as_a (5) -> join (1)
 *                          -> cc_b (20) -> as_b (6) ->
 *
 * The cc stages have a shortcut. Their probes are probe_a for the new text, old_a for the basis and
 * real_a for the new text with its line numbers, and likewise for b.
 *
 * The first word of a line of source says what it is: `include FILE`; `host`; `device`, `kernel`
 * (which the outline holds too) and `only_a` for the targets; `static`, which puts the seed into
 * the id; `name WORD`, which puts the word into the id, and the id into the code and the stub; and
 * `//` for a comment. Any other line, such as a prototype, makes no code. No source may have both
 * `static` and `name`.
 *
 * The options are `O2` for the as stages and `fast` for the cc stages; `whole` and `given`, for the
 * plan's kind; `ask` and `topic`, which need a question answered; and `bad`, which is refused.
 *
 * With `bare`, rung 2 leaves out prototypes. With `early`, unless the plan must be plain, each cc
 * stage reads a copy of the id, whose stand-in fits unless the name has more than five letters. A
 * stage `launch` (4) between cc_b and join reads a copy of the stub. It is keyed by its essence,
 * and is doubted if it quotes the stub. Then any message or failure of join is doubted too. */
#ifndef CUBUILD_TESTS_TOY_DRIVER_H
#define CUBUILD_TESTS_TOY_DRIVER_H

#include "fake_pool.h"
#include "plan/driver.h"

typedef struct {
    int64_t starts, ends;
} ToyTime;

typedef struct {
    Arena *arena;
    /* Words of the form LABEL=WHAT, or NULL. WHAT is an exit status, `once` (the first run fails),
     * `warn`, `quote` (it quotes a stub with old line numbers), `slow`, `lost` (it writes nothing),
     * `wrong`, `random`, `twin` (it writes a second file) or a file's name, which a warning then
     * cites. `plan=warn` warns of the command line, and `plan=unstaged` gives a reason for a plan
     * that runs whole.
     *
     * For `early` there are also `picky` and `grumpy` (it fails or warns if its input is a wrong
     * guess or a stand-in), `quote_id`, `late_stub` (it finishes the stub only as it ends), `draft`
     * (it writes another stub first) and `unready` (it cannot be prepared). */
    const char *faults;
    Strs started;            /* the label of each tool that has started */
    VEC(ToyTime) times;      /* of each of those, if nothing stops it */
    const char *last_output; /* the first output of the latest */
} Toy;

extern Toy toy;
extern const Driver TOY_DRIVER;

FakeRun toy_run;
/* What a command must write, worked out without any stage. */
const char *toy_expected(Arena *arena, Strs argv);

#endif
