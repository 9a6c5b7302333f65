#include "fatbin/host.h"

#include <stdlib.h>

/* What the CUDA runtime is handed for each fatbin (fatbinary_section.h). */
typedef struct {
    uint32_t magic, version;
    uint64_t fatbin, more;
} Wrapper;
enum { WRAPPER_MAGIC = 0x466243b1, WRAPPER_OF_LINK = 2 };

static int by_offset(const void *offset, const void *module) {
    uint64_t a = *(const uint64_t *)offset, b = ((const Module *)module)->offset;
    return (a > b) - (a < b);
}

/* In an object an address counts from the start of section `index`. Elsewhere it stands alone. */
static Module *module_at(const Elf *elf, Modules modules, size_t index, uint64_t address) {
    bool in_object = elf->header.e_type == ET_REL;
    for (size_t i = in_object ? index : 1; i < elf->sections.len; i++) {
        const Elf64_Shdr *section = &elf->sections.items[i].header;
        uint64_t inside = address - section->sh_addr, offset = section->sh_offset + inside;
        if (in_object || (section->sh_addr && inside < elf->sections.items[i].content.len))
            return bsearch(&offset, modules.items, modules.len, sizeof(Module), by_offset);
    }
    return NULL;
}

static void mark_link(Module *module) {
    if (module && module->role == MODULE_WHOLE)
        module->role = MODULE_LINKED;
}

static bool link_wrapper_at(const Section *wrappers, uint64_t at, Wrapper *wrapper) {
    return container_read(wrappers->content, at, wrapper, sizeof *wrapper) &&
           wrapper->magic == WRAPPER_MAGIC && wrapper->version == WRAPPER_OF_LINK;
}

static void follow_relocations(const Elf *elf, const Section *wrappers, const Section *table,
                               Modules modules) {
    size_t link = table->header.sh_link;
    Symbols symbols = container_symbols(
        elf, link && link < elf->sections.len ? &elf->sections.items[link] : NULL);
    Elf64_Rela entry;
    for (size_t at = 0; container_read(table->content, at, &entry, sizeof entry);
         at += sizeof entry) {
        uint64_t start = entry.r_offset - wrappers->header.sh_addr - offsetof(Wrapper, fatbin);
        Wrapper wrapper;
        Elf64_Sym symbol = {0};
        if (!link_wrapper_at(wrappers, start, &wrapper))
            continue;
        container_symbol(symbols, ELF64_R_SYM(entry.r_info), &symbol);
        mark_link(
            module_at(elf, modules, symbol.st_shndx, symbol.st_value + (uint64_t)entry.r_addend));
    }
}

/* A wrapper's pointer stands in its place, in a relocation, or in both. */
static void mark_links(const Elf *elf, Modules modules) {
    const Section *wrappers = container_section(elf, ".nvFatBinSegment");
    if (!wrappers)
        return;
    bool in_object = elf->header.e_type == ET_REL;
    Wrapper wrapper;
    for (size_t at = 0; !in_object && at < wrappers->content.len; at += sizeof(uint64_t))
        if (link_wrapper_at(wrappers, at, &wrapper))
            mark_link(module_at(elf, modules, 0, wrapper.fatbin));
    VEC_EACH (table, elf->sections)
        if (table->header.sh_type == SHT_RELA &&
            (in_object ? table->header.sh_info == wrappers - elf->sections.items
                       : table->header.sh_flags & SHF_ALLOC))
            follow_relocations(elf, wrappers, table, modules);
}

/* The host compiler saw "[tmpxft_PID_NUMBER-N_]STEM[.compute_NN].cudafe1.cpp". */
static const char *source_stem(Arena *arena, const char *file) {
    const char *dash = str_starts(file, "tmpxft_") ? strchr(file, '-') : NULL;
    char *stem = str_copy(arena, dash && strchr(dash, '_') ? strchr(dash, '_') + 1 : file);
    char *end = strstr(stem, ".cudafe1.");
    if (!end)
        return NULL;
    *end = 0;
    end = strrchr(stem, '.');
    if (end && str_starts(end, ".compute_"))
        *end = 0;
    return stem;
}

/* Each fatbin has a local symbol, which follows the symbol of its file. */
static void name_modules(Arena *arena, const Elf *elf, Modules modules) {
    static const char NAME[] = "fatbinData";
    Symbols symbols = container_symbols(elf, container_section(elf, ".symtab"));
    Elf64_Sym symbol;
    uint32_t file = 0;
    for (size_t i = 0; container_symbol(symbols, i, &symbol); i++) {
        Bytes name;
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FILE)
            file = symbol.st_name;
        if (!container_slice(symbols.names, symbol.st_name, sizeof NAME, &name) ||
            !bytes_eq(name, (Bytes){NAME, sizeof NAME}))
            continue;
        Module *module = module_at(elf, modules, symbol.st_shndx, symbol.st_value);
        if (module && !module->name)
            module->name = source_stem(arena, container_text(arena, symbols.names, file, 0));
    }
}

void host_describe_modules(Arena *arena, const Elf *elf, Modules modules) {
    if (!modules.len)
        return;
    mark_links(elf, modules);
    name_modules(arena, elf, modules);
}
