/* When an architecture adds nothing, on made-up cubins. */
#include "unit.h"

#include "fatbin/likeness.h"
#include "fatbin/spare.h"

#include <stdlib.h>

typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[32], content[32];
} Cubin;

#define BYTES(literal) ((Bytes){literal, sizeof(literal) - 1})

static Cubin *cubin_of(unsigned arch, const char *section, Bytes content) {
    Cubin *cubin = ARENA_NEW(arena, Cubin);
    cubin->header = (Elf64_Ehdr){{0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, 1, 0x41, 8},
                                 .e_machine = EM_CUDA,
                                 .e_shoff = offsetof(Cubin, sections),
                                 .e_flags = arch << 8,
                                 .e_shnum = 3,
                                 .e_shstrndx = 1};
    cubin->sections[1] = (Elf64_Shdr){0, SHT_STRTAB, .sh_offset = offsetof(Cubin, names),
                                      .sh_size = sizeof cubin->names};
    cubin->sections[2] = (Elf64_Shdr){1, SHT_PROGBITS, .sh_offset = offsetof(Cubin, content),
                                      .sh_size = content.len};
    memcpy(cubin->names + 1, section, strlen(section));
    memcpy(cubin->content, content.data, content.len);
    return cubin;
}

static Bytes file_of(const Cubin *cubin) {
    return (Bytes){(const char *)cubin, sizeof *cubin};
}

TEST(only_what_names_the_target_may_differ) {
    const struct {
        const char *section;
        Bytes older, newer;
        bool same;
    } CASES[] = {
        {".text.k", BYTES("a"), BYTES("a"), true},
        {".text.k", BYTES("a"), BYTES("b"), false},
        {".nv.constant3", BYTES("a"), BYTES("b"), false},
        {".nv.global.init", BYTES("a"), BYTES("aa"), false},
        {".nv.capmerc.text.k", BYTES("a"), BYTES("b"), false},
        {".of.a.later.toolkit", BYTES("a"), BYTES("b"), false},
        {".note.nv.tkinfo", BYTES("sm_86"), BYTES("sm_89"), true},
        {".note.nv.cuinfo", BYTES("abcdefghijklmnopqrstuvwxyz86t"),
         BYTES("abcdefghijklmnopqrstuvwxyz89t"), true},
        {".note.nv.cuinfo", BYTES("abcdefghijklmnopqrstuvwxyz86t"),
         BYTES("abcdefghijklmnopqrstuvwxyz89u"), false},
        {".nv.info.k", BYTES("\1\x35\0\0\3\x1b\1\0"), BYTES("\3\x1b\1\0"), true},
        {".nv.info.k", BYTES("\1\x35\0\0\3\x1b\1\0"), BYTES("\3\x1b\2\0"), false},
        {".nv.info.k", BYTES("\1\x34\0\0\3\x1b\1\0"), BYTES("\3\x1b\1\0"), false},
        {".nv.info.k", BYTES("\4\x1b\7\0a"), BYTES("\4\x1b\7\0b"), false},
        {".nv.compat", BYTES("\3\7\1\1\4\x0b\1\0a"), BYTES("\4\x0b\1\0b"), true},
        {".nv.compat", BYTES("\2\x09\0\0"), BYTES("\2\x09\1\0"), false},
    };
    for (size_t i = 0; i < COUNT(CASES); i++)
        assert_int_equal(likeness_holds(file_of(cubin_of(86, CASES[i].section, CASES[i].older)),
                                        file_of(cubin_of(89, CASES[i].section, CASES[i].newer))),
                         CASES[i].same);
}

TEST(shared_memory_registers_flags_and_damage_make_a_difference) {
    Cubin *older = cubin_of(86, ".nv.shared.k", BYTES("a"));
    older->sections[2].sh_type = SHT_NOBITS;
    Cubin newer[] = {*older, *older, *older};
    assert_true(likeness_holds(file_of(older), file_of(newer)));
    for (size_t len = 0; len < offsetof(Cubin, content); len++)
        assert_false(likeness_holds(file_of(older), (Bytes){(const char *)newer, len}));
    newer[0].sections[2].sh_size++;
    newer[1].sections[2].sh_info = 32 << 24;
    newer[2].header.e_flags |= 8;
    for (size_t i = 0; i < COUNT(newer); i++)
        assert_false(likeness_holds(file_of(older), file_of(&newer[i])));
}

/* Modules are parted by '|'. An image that ends in '!' has other code than the rest. */
static Modules modules_of(const char *text) {
    Modules modules = {0};
    Strs lists = str_split(arena, text, "|");
    VEC_EACH (list, lists) {
        Module module = {*list, .has_code = true};
        Strs names = str_split(arena, *list, " ");
        VEC_EACH (name, names) {
            char *end;
            Image image = {(ImageKind)strcspn("sclo", arena_copy(arena, *name, 1)),
                           (unsigned)strtoul(strchr(*name, '_') + 1, &end, 10),
                           .size = sizeof(Cubin)};
            image.suffix = (char)(*end == '!' ? 0 : *end);
            image.stored =
                file_of(cubin_of(image.arch, ".text.k", bytes_of(*end == '!' ? "b" : "a")));
            VEC_PUSH(arena, &module.images, image);
        }
        VEC_PUSH(arena, &modules, module);
    }
    return modules;
}

static const char *summary(Modules modules) {
    Spares spares = spare_find(arena, modules, UINT64_MAX);
    Strs rows = {0};
    VEC_EACH (spare, spares.found)
        VEC_PUSH(
            arena, &rows,
            str_format(arena, "%s=%s x%d%s", spare->name, strs_join(arena, spare->same_as, ","),
                       (int)(spare->stored / sizeof(Cubin)), spare->needed.len ? " nearly" : ""));
    return strs_join(arena, rows, "; ");
}

TEST(the_older_image_must_be_the_one_that_would_be_loaded) {
    static const char *const CASES[][2] = {
        {"sm_86 sm_89", "sm_89=sm_86 x1"},
        {"sm_86 sm_89!", ""},
        {"sm_80 sm_86 sm_89", "sm_86=sm_80 x1; sm_89=sm_86 x1"},
        {"sm_80 sm_86! sm_89", ""},
        {"sm_89 sm_90", ""},
        {"sm_86 sm_87", ""},
        {"sm_86 sm_87 sm_89", ""},
        {"sm_86 sm_88 sm_89", ""},
        {"sm_100 sm_101", ""},
        {"sm_100 sm_110", ""},
        {"sm_101 sm_110", ""},
        {"sm_90 sm_90a", ""},
        {"sm_120a sm_121", ""},
        {"sm_120f sm_121", "sm_121=sm_120f x1"},
        {"sm_120 sm_121 sm_121a", ""},
        {"sm_86 sm_86! sm_89", ""},
        {"compute_86 sm_89", ""},
        {"sm_86 sm_89 compute_89", "sm_89=sm_86 x1"},
        {"sm_86 sm_89 other_0", ""},
        {"sm_86 sm_89|lto_86 lto_89", ""},
        {"sm_86 sm_89|sm_89", ""},
        {"sm_86 sm_89|sm_80 sm_89|sm_90a", "sm_89=sm_80,sm_86 x2"},
        {"sm_86 sm_89|sm_86 sm_89|sm_86 sm_89|sm_86 sm_89!", ""},
        {"sm_86 sm_89|sm_86 sm_89|sm_86 sm_89|sm_86 sm_89|sm_86 sm_89!", "sm_89=sm_86 x4 nearly"},
    };
    for (size_t i = 0; i < COUNT(CASES); i++)
        assert_string_equal(summary(modules_of(CASES[i][0])), CASES[i][1]);
}

TEST(a_device_link_is_judged_by_its_output_and_saves_no_library_s_images) {
    Modules modules = modules_of("sm_86 sm_89|sm_86 sm_89!|sm_75 sm_86 sm_89");
    modules.items[0].role = MODULE_LINKED;
    modules.items[1].role = modules.items[2].role = MODULE_RELOCATABLE;
    module_connect_links(modules);
    assert_string_equal(summary(modules), "sm_89=sm_86 x2");
}

TEST(the_limit_leaves_an_architecture_undecided) {
    Spares spares = spare_find(arena, modules_of("sm_86 sm_89 sm_120 sm_121"), 3 * sizeof(Cubin));
    assert_int_equal(spares.found.len, 1);
    assert_list(spares.not_compared, "sm_121");
}

TEST(advice_names_the_exceptions_and_the_ptx_to_keep) {
    Modules modules = modules_of("sm_86 sm_89 compute_89");
    Spare spare = spare_find(arena, modules, UINT64_MAX).found.items[0];
    spare.modules = 20;
    assert_string_equal(spare_advice(arena, &spare, str_split(arena, "a b c d", " "), "1 KB"),
                        "sm_89 adds nothing to 16 of 20 objects: its GPUs would load the same "
                        "machine code from sm_86. Dropping it from those would save 1 KB. Keep it "
                        "for a, b, c and 1 more. Keep compute_89, the PTX for later GPUs.");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        ENTRY(only_what_names_the_target_may_differ),
        ENTRY(shared_memory_registers_flags_and_damage_make_a_difference),
        ENTRY(the_older_image_must_be_the_one_that_would_be_loaded),
        ENTRY(a_device_link_is_judged_by_its_output_and_saves_no_library_s_images),
        ENTRY(the_limit_leaves_an_architecture_undecided),
        ENTRY(advice_names_the_exceptions_and_the_ptx_to_keep)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
