/* Reading a user's --split-compile, and taking ours out of a cubin. */
#include "unit.h"

#include "drivers/nvcc/threads.h"
#include "drivers/nvcc/tool_note.h"
#include "os/machine.h"

#include <elf.h>

#define PLAIN "-arch sm_80 -m 64 "
#define OPTION "-split-compile 4 "

TEST(every_spelling_of_the_option_is_counted) {
    const struct {
        const char *command;
        int count;
    } rows[] = {{"ptxas -m64", 0},
                {"cicc -split-compile 3 -tused", 3},
                {"ptxas --split-compile=5 -split-compile=2", 5},
                {"nvlink -split-compile-extended 6", 6},
                {"nvcc -Xptxas=-v,-split-compile,7,-O1", 7},
                {"ptxas -split-compile=0", machine_cores("")},
                {"nvcc no-split-compile.cu --split-compile", 0}};
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_int_equal(threads_asked(str_split(arena, rows[i].command, " ")).count,
                         rows[i].count);
}

#define GMEM "ptxas info    : 0 bytes gmem\n"
#define BEGINS(kernel) "ptxas info    : Compiling entry function '" kernel "' for 'sm_90'\n"
#define NAMES_IT(kernel) "ptxas info    : Function properties for " kernel "\n"
#define FIGURES "    0 bytes stack frame, 0 bytes spill stores\nptxas info    : Used 12 registers\n"
#define REPORT(kernel) BEGINS(kernel) NAMES_IT(kernel) FIGURES
#define TIME "ptxas info    : Compile time = 1.5 ms\n"

TEST(only_a_report_in_the_order_of_the_kernels_is_accepted) {
    const struct {
        const char *printed;
        bool is_accepted;
    } rows[] = {{GMEM REPORT("k") REPORT("k2"), true},
                {GMEM REPORT("k") TIME REPORT("k2") TIME, true},
                {GMEM REPORT("k2") REPORT("k"), false},
                {GMEM BEGINS("k") BEGINS("k2") NAMES_IT("k") FIGURES NAMES_IT("k2") FIGURES, false},
                {GMEM BEGINS("k") NAMES_IT("k2") FIGURES REPORT("k2"), false},
                {GMEM REPORT("k"), false},
                {GMEM REPORT("k") REPORT("k2") "ptxas warning : spills\n", false},
                {"ptxas warning : spills\n", false}};
    for (size_t i = 0; i < COUNT(rows); i++)
        assert_int_equal(threads_reported_in_order(arena, bytes_of(rows[i].printed),
                                                   str_split(arena, "k k2", " ")),
                         rows[i].is_accepted);
}

static uint64_t align(Buf *file, size_t alignment) {
    while (file->len % alignment)
        buf_putc(file, 0);
    return file->len;
}

/* A note, constants after `gap` stray bytes, and code. One segment holds the last two. */
static Bytes cubin_with(const char *options, size_t gap) {
    static const char NAMES[] = "\0.note.nv.tkinfo", ZEROS[128] = "";
    Elf64_Ehdr header = {ELFMAG "\2\1\1", ET_EXEC,
                         EM_CUDA,         .e_phentsize = sizeof(Elf64_Phdr),
                         .e_phnum = 1,    .e_shentsize = sizeof(Elf64_Shdr),
                         .e_shnum = 5,    .e_shstrndx = 1};
    Elf64_Shdr all[5] = {{0}};
    Buf file = buf_new(arena);
    buf_add(&file, &header, sizeof header);
    all[1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = file.len, sizeof NAMES};
    buf_add(&file, NAMES, sizeof NAMES);
    uint32_t texts = ((uint32_t)strlen(options) + 4) / 4 * 4, note[12] = {12, 24 + texts, 2000};
    all[2] = (Elf64_Shdr){1, SHT_NOTE, .sh_offset = align(&file, 4), sizeof note + texts,
                          .sh_addralign = 4};
    buf_add(&file, note, sizeof note);
    buf_add(&file, options, strlen(options) + 1);
    buf_add(&file, ZEROS, gap);
    for (size_t i = 3, size = 96; i < 5; i++, size = 128) {
        size_t alignment = i == 3 ? 8 : 128;
        all[i] = (Elf64_Shdr){0,
                              SHT_PROGBITS,
                              SHF_ALLOC,
                              0,
                              align(&file, alignment),
                              size,
                              .sh_addralign = alignment};
        buf_printf(&file, "%*zu", (int)size, i);
    }
    uint64_t size = file.len - all[3].sh_offset;
    Elf64_Phdr segment = {PT_LOAD, PF_R, all[3].sh_offset, .p_filesz = size, size, 8};
    header.e_shoff = file.len;
    buf_add(&file, all, sizeof all);
    header.e_phoff = file.len;
    buf_add(&file, &segment, sizeof segment);
    memcpy(file.data, &header, sizeof header);
    return buf_bytes(&file);
}

TEST(the_option_is_removed_wherever_the_note_ends) {
    for (int len = 0; len < 140; len++) {
        const char *plain = str_format(arena, PLAIN "%*s", len, "");
        Bytes repaired, split = cubin_with(str_format(arena, "%s" OPTION, plain), 0);
        assert_true(tool_note_remove(arena, split, OPTION, &repaired));
        assert_true(bytes_eq(repaired, cubin_with(plain, 0)));
    }
}

TEST(an_unexpected_cubin_is_refused) {
    Bytes repaired, cubin = cubin_with(PLAIN OPTION, 0);
    assert_false(tool_note_remove(arena, cubin_with(PLAIN, 0), OPTION, &repaired));
    assert_false(tool_note_remove(arena, cubin_with(PLAIN OPTION, 16), OPTION, &repaired));
    for (size_t len = 0; len < cubin.len; len++)
        assert_false(tool_note_remove(arena, (Bytes){cubin.data, len}, OPTION, &repaired));
}

TEST(a_damaged_cubin_never_keeps_the_option_or_grows) {
    Bytes repaired, cubin = cubin_with(PLAIN OPTION, 0);
    for (size_t at = 0; at < cubin.len; at++) {
        char *damaged = arena_copy(arena, cubin.data, cubin.len);
        damaged[at] = (char)~damaged[at];
        if (tool_note_remove(arena, (Bytes){damaged, cubin.len}, OPTION, &repaired))
            assert_true(repaired.len <= cubin.len && !bytes_contain(repaired, OPTION));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {ENTRY(every_spelling_of_the_option_is_counted),
                                       ENTRY(only_a_report_in_the_order_of_the_kernels_is_accepted),
                                       ENTRY(the_option_is_removed_wherever_the_note_ends),
                                       ENTRY(an_unexpected_cubin_is_refused),
                                       ENTRY(a_damaged_cubin_never_keeps_the_option_or_grows)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
