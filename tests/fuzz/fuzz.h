/* The fuzz targets. Each takes any bytes in an empty current folder, and aborts when a property
 * fails. libFuzzer drives them through entry.c, and tests/unit/fuzz_test.c replays their inputs. */
#ifndef CUBUILD_TESTS_FUZZ_H
#define CUBUILD_TESTS_FUZZ_H

#include "base/codec.h"

typedef VEC(Bytes) Seeds;

typedef struct {
    const char *name;
    void (*run)(Arena *arena, Bytes input);
    /* For a stored format: inputs from today's writer. Otherwise NULL. */
    Seeds (*seeds)(Arena *arena);
} FuzzTarget;

extern const FuzzTarget FUZZ_PLAN, FUZZ_ARGS, FUZZ_DEPFILE, FUZZ_TEXT, FUZZ_ARCH, FUZZ_FATBIN,
    FUZZ_JOURNAL, FUZZ_GRAPH, FUZZ_CACHE, FUZZ_CODE;
enum { FUZZ_TARGET_COUNT = 10 };
extern const FuzzTarget *const FUZZ_TARGETS[FUZZ_TARGET_COUNT];

#define REQUIRE(holds) ((holds) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #holds))
_Noreturn void fuzz_fail(const char *file, int line, const char *property);

/* Takes the text before the next zero byte off `rest`. */
const char *fuzz_take_text(Arena *arena, Bytes *rest);
bool fuzz_same_strs(Strs a, Strs b);
Bytes fuzz_read(Arena *arena, const char *path);
/* A sealed file with its checksum made right, so that a mutation gets past it. */
Bytes fuzz_reseal(Arena *arena, Bytes file);

#endif
