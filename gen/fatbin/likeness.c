/* Every section must be equal, but for the exceptions that are listed here. So whatever a later
 * toolkit adds can only make two cubins differ. */
#include "fatbin/likeness.h"

#include "fatbin/cubin.h"

/* Attributes that ptxas sets by the target, whatever the code is. `cuobjdump -elf` names them
 * MERCURY_ISA_MAJOR_MINOR_VERSION and CAN_FASTPATH_FINALIZE, which tell the driver whether other
 * GPUs can take the code, and SW2861232_WAR, which every kernel has for sm_86 and none for sm_89.
 */
static const Bytes TARGET_COMPAT = {"\x07\x0b", 2}, TARGET_INFO = {"\x35", 1};

enum {
    SECTION_GLOBAL = SHT_LOPROC + 0x07,
    SECTION_LOCAL = SHT_LOPROC + 0x09,
    SECTION_SHARED = SHT_LOPROC + 0x0a,
    SECTION_RESERVED_SHARED = SHT_LOPROC + 0x15
};

/* Leaves out the architecture, and before ABI 8 also that of the PTX. */
static uint32_t other_flags(const Elf64_Ehdr *header) {
    return header->e_flags & (header->e_ident[EI_ABIVERSION] >= 8 ? ~0xff00U : ~0xff00ffU);
}

static bool takes_no_room(uint32_t type) {
    return type == SHT_NULL || type == SHT_NOBITS || type == SECTION_GLOBAL ||
           type == SECTION_LOCAL || type == SECTION_SHARED || type == SECTION_RESERVED_SHARED;
}

/* The note has the architecture of the PTX in 16 bits. */
static bool same_note(Bytes older, Bytes newer) {
    enum { ARCH_AT = 26, REST_AT = 28 };
    return older.len == newer.len && older.len >= REST_AT &&
           memcmp(older.data, newer.data, ARCH_AT) == 0 &&
           memcmp(older.data + REST_AT, newer.data + REST_AT, older.len - REST_AT) == 0;
}

static bool same_content(const Section *older, const Section *newer) {
    Bytes a = older->content, b = newer->content;
    if (takes_no_room(older->header.sh_type))
        return older->header.sh_size == newer->header.sh_size;
    if (a.len != older->header.sh_size || b.len != newer->header.sh_size)
        return false;
    /* The tool's command line, and the copy of the PTX that debuggers show. */
    if (str_among(older->name, ".note.nv.tkinfo .nv_debug_ptx_txt* .nv.merc.nv_debug_ptx_txt*"))
        return true;
    if (str_among(older->name, ".note.nv.cuinfo .note.nv.cuver"))
        return same_note(a, b);
    if (str_eq(older->name, ".nv.compat"))
        return bytes_eq(a, b) || cubin_same_attributes(a, b, TARGET_COMPAT);
    if (str_starts(older->name, ".nv.info."))
        return bytes_eq(a, b) || cubin_same_attributes(a, b, TARGET_INFO);
    return bytes_eq(a, b);
}

static bool same_section(const Section *older, const Section *newer) {
    const Elf64_Shdr *a = &older->header, *b = &newer->header;
    return str_eq(older->name, newer->name) && a->sh_type == b->sh_type &&
           a->sh_flags == b->sh_flags && a->sh_addr == b->sh_addr && a->sh_link == b->sh_link &&
           a->sh_info == b->sh_info && a->sh_addralign == b->sh_addralign &&
           a->sh_entsize == b->sh_entsize && same_content(older, newer);
}

bool likeness_holds(Bytes older, Bytes newer) {
    Arena *arena = arena_new();
    Elf a, b;
    bool same = container_elf(arena, older, &a) && container_elf(arena, newer, &b) &&
                a.header.e_machine == EM_CUDA && b.header.e_machine == EM_CUDA &&
                memcmp(a.header.e_ident, b.header.e_ident, EI_NIDENT) == 0 &&
                a.header.e_type == b.header.e_type && a.header.e_version == b.header.e_version &&
                other_flags(&a.header) == other_flags(&b.header) &&
                a.sections.len == b.sections.len;
    /* From sm_100 on two sections may share their bytes. Only in a damaged file do more. */
    uint64_t compared = 0;
    for (size_t i = 0; same && i < a.sections.len; i++) {
        const Section *first = &a.sections.items[i], *second = &b.sections.items[i];
        if (!takes_no_room(first->header.sh_type))
            compared += first->content.len + second->content.len;
        same = compared <= 2 * (older.len + newer.len) && same_section(first, second);
    }
    arena_free(arena);
    return same;
}
