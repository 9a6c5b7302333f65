/* Attributes stand in .nv.info (of all functions, by symbol) and .nv.info.NAME (of one). Each is a
 * format byte, an id byte and 16 bits, which are the value or, in FORMAT_SIZED, its length.
 * `cuobjdump -elf` prints them by name. */
#include "fatbin/cubin.h"

#include "base/map.h"

#include <stdlib.h>

enum { FORMAT_SIZED = 4 };
enum {
    COMPAT_ARCH_SPECIFIC = 0x09,
    INFO_FRAME_SIZE = 0x11,
    INFO_REGISTERS = 0x2f,
    INFO_TOOLKIT = 0x37,
    INFO_ANNOTATIONS = 0x55
};
enum { ANNOTATION_SPILL = 1, FIRST_TOOLKIT_TO_ANNOTATE = 129, SYMBOL_IS_KERNEL = 0x10 };

typedef struct {
    uint8_t format, id;
    uint16_t small;
} AttributeHead;

/* False at the end, and also at damage, which leaves `rest` not empty. */
static bool take_attribute(Bytes *rest, AttributeHead *head, Bytes *value) {
    if (!container_read(*rest, 0, head, sizeof *head) ||
        !container_slice(*rest, sizeof *head, head->format == FORMAT_SIZED ? head->small : 0,
                         value))
        return false;
    size_t taken = sizeof *head + value->len;
    *rest = (Bytes){rest->data + taken, rest->len - taken};
    return true;
}

/* The next attribute with its head, or nothing. */
static Bytes take_other_attribute(Bytes *rest, Bytes ignored) {
    Bytes value;
    for (AttributeHead head; take_attribute(rest, &head, &value);)
        if (!memchr(ignored.data, head.id, ignored.len))
            return (Bytes){value.data - sizeof head, sizeof head + value.len};
    return (Bytes){"", 0};
}

bool cubin_same_attributes(Bytes first, Bytes second, Bytes ignored) {
    for (;;) {
        Bytes attribute = take_other_attribute(&first, ignored);
        if (!bytes_eq(attribute, take_other_attribute(&second, ignored)))
            return false;
        if (!attribute.len)
            return !first.len && !second.len;
    }
}

static Bytes content_of(const Section *section) {
    return section ? section->content : (Bytes){"", 0};
}

static char suffix_since_abi_8(const Elf *cubin, unsigned arch) {
    Bytes rest = content_of(container_section(cubin, ".nv.compat")), value;
    bool specific = cubin->header.e_flags & 0x8;
    for (AttributeHead head; take_attribute(&rest, &head, &value);)
        specific |= head.id == COMPAT_ARCH_SPECIFIC && head.small;
    if (specific)
        return 'a';
    /* Only the recorded command line tells family code from plain code. */
    Arena *arena = arena_new();
    bool family = bytes_contain(content_of(container_section(cubin, ".note.nv.tkinfo")),
                                str_format(arena, "sm_%uf", arch));
    arena_free(arena);
    return family ? 'f' : 0;
}

Image cubin_image(const Elf *cubin, Bytes file) {
    Image image = {IMAGE_SASS, .major = 1, .minor = cubin->header.e_ident[EI_ABIVERSION],
                   .stored = file, .size = file.len};
    uint32_t flags = cubin->header.e_flags;
    if (image.minor >= 8) {
        image.arch = flags >> 8 & 0xff;
        image.suffix = suffix_since_abi_8(cubin, image.arch);
    } else {
        image.arch = flags & 0xff;
        image.suffix = flags & 0x800 ? 'a' : 0;
    }
    return image;
}

bool cubin_has_code(const Elf *cubin) {
    VEC_EACH (section, cubin->sections)
        if (section->header.sh_size &&
            str_among(section->name, ".text.* .nv.global .nv.global.init .nv.constant3"))
            return true;
    return false;
}

/* An annotation marks each instruction that spills. Since sm_70 an instruction has 128 bits, with
 * the operation in the low 12 and the width of a memory access in bits 73 to 75. */
static bool count_spills(Bytes annotations, Bytes code, Kernel *kernel) {
    enum { STORE_LOCAL = 0x387, LOAD_LOCAL = 0x983 };
    static const uint8_t WIDTHS[] = {1, 1, 2, 2, 4, 8, 16, 16};
    struct {
        uint32_t kind, offset;
    } mark;
    for (size_t at = 0; container_read(annotations, at, &mark, sizeof mark); at += sizeof mark) {
        uint64_t bits[2];
        if (mark.kind != ANNOTATION_SPILL || !container_read(code, mark.offset, bits, sizeof bits))
            return false;
        uint64_t operation = bits[0] & 0xfff;
        if (operation != STORE_LOCAL && operation != LOAD_LOCAL)
            return false;
        *(operation == STORE_LOCAL ? &kernel->spill_stores : &kernel->spill_loads) +=
            WIDTHS[bits[1] >> 9 & 7];
    }
    return true;
}

static bool read_own_attributes(Bytes rest, Bytes code, Kernel *kernel) {
    uint32_t toolkit = 0;
    bool annotated = false, counted = true;
    Bytes value;
    for (AttributeHead head; take_attribute(&rest, &head, &value);) {
        if (head.id == INFO_TOOLKIT)
            container_read(value, 0, &toolkit, sizeof toolkit);
        if (head.id == INFO_ANNOTATIONS) {
            annotated = true;
            counted &= count_spills(value, code, kernel);
        }
    }
    kernel->spills_known =
        annotated ? counted : !kernel->stack || toolkit >= FIRST_TOOLKIT_TO_ANNOTATE;
    return !rest.len;
}

static bool read_common_attributes(Bytes rest, Kernel *by_symbol, size_t count) {
    Bytes value;
    for (AttributeHead head; take_attribute(&rest, &head, &value);) {
        struct {
            uint32_t symbol, number;
        } pair;
        if (!container_read(value, 0, &pair, sizeof pair) || pair.symbol >= count)
            continue;
        if (head.id == INFO_REGISTERS)
            by_symbol[pair.symbol].registers = pair.number;
        else if (head.id == INFO_FRAME_SIZE)
            by_symbol[pair.symbol].stack = pair.number;
    }
    return !rest.len;
}

static int by_name(const void *a, const void *b) {
    return strcmp(((const Kernel *)a)->name, ((const Kernel *)b)->name);
}

static const Section *section_of(Arena *arena, const Map *sections, const char *prefix,
                                 const Kernel *kernel) {
    return map_get(sections, str_format(arena, "%s.%s", prefix, kernel->name));
}

bool cubin_kernels(Arena *arena, const Elf *cubin, Kernels *kernels) {
    Symbols symbols = container_symbols(cubin, container_section(cubin, ".symtab"));
    size_t count = symbols.table.len / sizeof(Elf64_Sym), first = kernels->len;
    Arena *work = arena_new();
    Map sections = {0};
    VEC_EACH (section, cubin->sections)
        map_put(work, &sections, section->name, NULL)->pointer = section;
    Kernel *by_symbol = ARENA_ARRAY(work, Kernel, count);
    bool ok = read_common_attributes(content_of(map_get(&sections, ".nv.info")), by_symbol, count);
    Elf64_Sym symbol;
    for (size_t i = 0; ok && container_symbol(symbols, i, &symbol); i++) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !(symbol.st_other & SYMBOL_IS_KERNEL) ||
            symbol.st_shndx == SHN_UNDEF)
            continue;
        Kernel *kernel = &by_symbol[i];
        kernel->name = container_text(arena, symbols.names, symbol.st_name, 0);
        const Section *shared = section_of(work, &sections, ".nv.shared", kernel);
        const Section *code = section_of(work, &sections, ".text", kernel);
        kernel->shared = shared ? (uint32_t)shared->header.sh_size : 0;
        if (!kernel->registers && code)
            kernel->registers = code->header.sh_info >> 24;
        ok = read_own_attributes(content_of(section_of(work, &sections, ".nv.info", kernel)),
                                 content_of(code), kernel);
        VEC_PUSH(arena, kernels, *kernel);
    }
    arena_free(work);
    if (kernels->len > first)
        qsort(kernels->items + first, kernels->len - first, sizeof(Kernel), by_name);
    return ok;
}
