#include "drivers/nvcc/threads.h"

#include "base/map.h"
#include "deps/token.h"
#include "drivers/nvcc/tool_note.h"
#include "fatbin/container.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/machine.h"

#define SPLIT "-split-compile"

/* The toolkits whose ptxas was seen to write the same code with any number of threads, and the
 * options with which it was. */
enum { SPLITS_SINCE = 1208, SPLITS_UNTIL = 1305 };
#define SPLIT_SAFE_OPTIONS "-arch=sm_* -m64 -o --generate-line-info -v --verbose"

/* Threads do not pay for a PTX file that is smaller than this, unless it is known to be slow. */
enum { LARGE_PTX = 64 * 1024 };
#define SLOW_PTX (2 * SECOND)

Threads threads_asked(Strs argv) {
    Threads threads = {0};
    for (size_t i = 1; i < argv.len; i++) {
        for (const char *at = argv.items[i]; (at = strstr(at, SPLIT));) {
            at += strlen(SPLIT);
            at += str_starts(at, "-extended") ? strlen("-extended") : 0;
            const char *value = *at                ? at + strspn(at, "=, ")
                                : i + 1 < argv.len ? argv.items[i + 1]
                                                   : "";
            char digits[8] = "";
            size_t len = strspn(value, "0123456789");
            memcpy(digits, value, len < sizeof digits ? len : sizeof digits - 1);
            int count = 0;
            if (len && !str_to_count(digits, &count))
                count = machine_cores("");
            threads.count = count > threads.count ? count : threads.count;
        }
    }
    return threads;
}

static bool is_directive(Bytes line) {
    return line.data[strspn(line.data, " \t")] == '.';
}

/* The variable in a line such as `.extern .shared .align 16 .b8 tile[];`. */
static const char *declared_name(Arena *arena, Bytes line) {
    Bytes name = bytes_of("");
    for (Token token; token_next(&line, &token) && !token_is(token, ";");)
        name = token.kind == TOKEN_NAME ? token.text : name;
    return bytes_copy(arena, name).data;
}

static bool uses_any(Arena *arena, Bytes code, const Map *variables) {
    for (Bytes line; bytes_next_line(&code, &line);) {
        if (is_directive(line))
            continue;
        for (Token token; token_next(&line, &token);)
            if (token.kind == TOKEN_NAME && map_find(variables, bytes_copy(arena, token.text).data))
                return true;
    }
    return false;
}

/* ptxas gives each kernel to one thread. This returns 0 for a file in which threads would
 * change the order of the symbols, as far as its text can tell (see keeps_symbol_order). ptxas
 * begins with the last kernel, and only the text shows for certain whether that names a shared
 * variable. */
static int count_kernels(const Requirements *requirements, bool reserves_shared) {
    const char *path = requirements->inputs.items[0];
    if (file_info(path).size < LARGE_PTX && requirements->nanoseconds < SLOW_PTX)
        return 0;
    Arena *arena = arena_new();
    Bytes ptx = {0}, last_kernel = {0};
    Map shared = {0};
    int kernels = 0;
    bool ok = file_read(arena, path, &ptx, NULL) && !bytes_contain(ptx, ".func");
    for (Bytes line; ok && bytes_next_line(&ptx, &line);) {
        if (!is_directive(line))
            continue;
        if (bytes_contain(line, ".entry ")) {
            kernels++;
            last_kernel = ptx;
        } else if (bytes_contain(line, ".shared ")) {
            map_add(arena, &shared, declared_name(arena, line));
        }
    }
    ok = ok && (!reserves_shared || !shared.len || uses_any(arena, last_kernel, &shared));
    arena_free(arena);
    return ok ? kernels : 0;
}

static int useful_before_sm_90(const Requirements *requirements) {
    return count_kernels(requirements, false);
}

static int useful_since_sm_90(const Requirements *requirements) {
    return count_kernels(requirements, true);
}

/* In the order in which one thread compiles them. */
static Strs kernels_of(Arena *arena, const Elf *elf) {
    Strs kernels = {0};
    VEC_EACH (section, elf->sections)
        if (str_starts(section->name, ".text."))
            VEC_PUSH(arena, &kernels, str_after(section->name, ".text."));
    return kernels;
}

/* Where a file has dynamic shared memory, all its kernels have a section for that. Those that use
 * it also have one for relocations, as have some others. */
static bool uses_shared_memory(Arena *arena, const Elf *elf, const char *kernel) {
    const Section *shared = container_section(elf, str_format(arena, ".nv.shared.%s", kernel));
    return shared && shared->header.sh_size &&
           container_section(elf, str_format(arena, ".rela.text.%s", kernel));
}

/* Alone, ptxas adds an undefined symbol when it comes to the first kernel that needs it. With
 * threads, it adds them all ahead of the kernels' other symbols. So the order is the same only if
 * there is none, or if there is one and the very first kernel needs it. From sm_90 on, a kernel
 * with shared memory needs one. */
static bool keeps_symbol_order(Arena *arena, const Elf *elf, Strs kernels) {
    Symbols symbols = container_symbols(elf, container_section(elf, ".symtab"));
    Elf64_Sym symbol;
    int undefined = 0;
    for (uint64_t i = 1; container_symbol(symbols, i, &symbol); i++) {
        if (symbol.st_shndx != SHN_UNDEF)
            continue;
        const char *name = container_text(arena, symbols.names, symbol.st_name, 0);
        /* This one is there from the start. */
        if (str_eq(name, ".nv.reservedSmem.offset0"))
            continue;
        if (++undefined > 1 || (*name && !str_eq(name, ".nv.reservedSmem.cap")))
            return false;
    }
    return !undefined || (kernels.len && uses_shared_memory(arena, elf, kernels.items[0]));
}

/* Takes the next line if it has that part. */
static bool take_line(Bytes *text, const char *part) {
    Bytes rest = *text, line;
    if (!bytes_next_line(&rest, &line) || !bytes_contain(line, part))
        return false;
    *text = rest;
    return true;
}

bool threads_reported_in_order(Arena *arena, Bytes printed, Strs kernels) {
    if (!take_line(&printed, " bytes gmem"))
        return false;
    VEC_EACH (kernel, kernels) {
        if (!take_line(&printed, str_format(arena, ": Compiling entry function '%s'", *kernel)) ||
            !take_line(&printed, str_format(arena, ": Function properties for %s\n", *kernel)) ||
            !take_line(&printed, " bytes stack frame") || !take_line(&printed, ": Used "))
            return false;
        take_line(&printed, ": Compile time = ");
    }
    return !printed.len;
}

/* False if one thread might have written or printed something else. */
static bool repair_cubin(const char *path, const Outcome *outcome) {
    Arena *arena = arena_new();
    Bytes cubin;
    Elf elf;
    bool ok = file_read(arena, path, &cubin, NULL) && container_elf(arena, cubin, &elf);
    Strs kernels = ok ? kernels_of(arena, &elf) : (Strs){0};
    ok =
        ok && keeps_symbol_order(arena, &elf, kernels) &&
        (!outcome->err.len || threads_reported_in_order(arena, outcome->err, kernels)) &&
        tool_note_remove(arena, cubin, str_format(arena, SPLIT " %d ", outcome->threads), &cubin) &&
        file_write(path, cubin, NULL);
    arena_free(arena);
    return ok;
}

/* Unless the run with threads can pass for one without, ptxas runs again alone. */
static bool hide_threads(Arena *arena, const Stage *stage, const Outcome *outcome, Stage *again) {
    (void)arena;
    if (!outcome->threads || (!outcome->status && !outcome->out.len &&
                              repair_cubin(stage->outputs.items[0].path, outcome)))
        return false;
    *again = *stage;
    again->threads = (Threads){0};
    return true;
}

static bool can_split(const DryRun *dry_run, const ToolRun *run, const Stage *stage) {
    if (dry_run->version < SPLITS_SINCE || dry_run->version > SPLITS_UNTIL ||
        stage->inputs.len != 1 || stage->outputs.len != 1)
        return false;
    for (size_t i = 1; i < run->argv.len; i++) {
        const char *word = run->argv.items[i];
        if (!str_among(word, SPLIT_SAFE_OPTIONS) && !str_eq(word, stage->inputs.items[0].path) &&
            !str_eq(word, stage->outputs.items[0].path))
            return false;
    }
    return true;
}

void threads_describe(const NvccCompile *compile, const ToolRun *run, Stage *stage) {
    if (run->kind == TOOL_PTXAS && can_split(&compile->dry_run, run, stage)) {
        bool is_old = str_among(run->argv.items[1], "-arch=sm_7* -arch=sm_8*");
        stage->threads = (Threads){
            .option = SPLIT "=", .count_useful = is_old ? useful_before_sm_90 : useful_since_sm_90};
        stage->amend = hide_threads;
    } else if (run->kind == TOOL_CICC || run->kind == TOOL_PTXAS || run->kind == TOOL_NVLINK) {
        stage->threads = threads_asked(run->argv);
    }
}
