#include "fatbin/container.h"

#include <ar.h>
#include <elf.h>
#include <stdlib.h>

static bool slice(Bytes whole, uint64_t offset, uint64_t len, Bytes *part) {
    if (offset > whole.len || len > whole.len - offset)
        return false;
    *part = (Bytes){whole.data + offset, len};
    return true;
}

/* Copies, since an archive's members are not aligned. */
static bool read_at(Bytes whole, uint64_t offset, void *out, size_t len) {
    Bytes part;
    return slice(whole, offset, len, &part) && memcpy(out, part.data, len);
}

/* The text at `offset`, up to `end` or the end of the table. */
static const char *name_at(Arena *arena, Bytes table, uint64_t offset, char end) {
    if (offset >= table.len)
        return "";
    const char *start = table.data + offset, *stop = memchr(start, end, table.len - offset);
    return arena_copy(arena, start, stop ? (size_t)(stop - start) : table.len - offset);
}

static bool read_section(Bytes file, const Elf64_Ehdr *header, uint64_t index, Elf64_Shdr *section,
                         Bytes *content) {
    *content = (Bytes){"", 0};
    return header->e_shoff <= file.len &&
           read_at(file, header->e_shoff + index * sizeof *section, section, sizeof *section) &&
           (section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL ||
            slice(file, section->sh_offset, section->sh_size, content));
}

bool container_sections(Arena *arena, Bytes file, Parts *sections) {
    Elf64_Ehdr header;
    Elf64_Shdr first, section;
    Bytes names, content;
    if (!read_at(file, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        !header.e_shoff || !read_section(file, &header, 0, &first, &content))
        return false;
    /* Numbers too large for the header stand in the first section's. */
    uint64_t count = header.e_shnum ? header.e_shnum : first.sh_size;
    uint64_t names_at = header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx;
    if (!read_section(file, &header, names_at, &section, &names))
        return false;
    for (uint64_t i = 1; i < count; i++) {
        if (!read_section(file, &header, i, &section, &content))
            return false;
        VEC_PUSH(arena, sections, (Part){name_at(arena, names, section.sh_name, 0), content});
    }
    return true;
}

bool container_members(Arena *arena, Bytes file, Parts *members) {
    if (file.len < SARMAG || memcmp(file.data, ARMAG, SARMAG) != 0)
        return false;
    Bytes long_names = {0}, content;
    for (uint64_t at = SARMAG; at < file.len; at += content.len + content.len % 2) {
        struct ar_hdr header;
        if (!read_at(file, at, &header, sizeof header) || memcmp(header.ar_fmag, ARFMAG, 2) != 0)
            return false;
        at += sizeof header;
        const char *size = arena_copy(arena, header.ar_size, sizeof header.ar_size);
        const char *name = arena_copy(arena, header.ar_name, sizeof header.ar_name);
        if (!slice(file, at, strtoull(size, NULL, 10), &content))
            return false;
        if (str_starts(name, "//")) {
            long_names = content;
        } else if (*name != '/') {
            VEC_PUSH(arena, members, (Part){name_at(arena, bytes_of(name), 0, '/'), content});
        } else if (name[1] >= '0' && name[1] <= '9') {
            name = name_at(arena, long_names, strtoull(name + 1, NULL, 10), '/');
            VEC_PUSH(arena, members, (Part){name, content});
        }
    }
    return true;
}
