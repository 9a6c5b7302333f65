/* A shorter note moves all that follows it. From there on, ptxas writes the sections by their
 * index, each at the next multiple of its alignment, and then the two tables of headers. */
#include "drivers/nvcc/tool_note.h"

#include "fatbin/container.h"

/* CODE_ALIGNMENT is that of a kernel's code. */
enum { NOTE_ALIGNMENT = 4, CODE_ALIGNMENT = 128, MAX_ALIGNMENT = 4096 };

/* The start of the note. Texts follow it, and the options are the last of them. */
typedef struct {
    Elf64_Nhdr header;
    char owner[12];
    uint32_t version, object_at, tool_at, release_at, build_at, options_at;
} NoteStart;

static void pad(Buf *out, uint64_t alignment) {
    while (alignment && out->len % alignment)
        buf_putc(out, 0);
}

static Bytes note_with(Arena *arena, NoteStart start, Bytes earlier_texts, const char *options) {
    Buf note = buf_new(arena);
    buf_add(&note, &start, sizeof start);
    buf_add(&note, earlier_texts.data, earlier_texts.len);
    buf_add(&note, options, strlen(options) + 1);
    pad(&note, NOTE_ALIGNMENT);
    start.header.n_descsz = (uint32_t)(note.len - offsetof(NoteStart, version));
    memcpy(note.data, &start, sizeof start);
    return buf_bytes(&note);
}

static bool shorten_note(Arena *arena, Bytes note, const char *option, Bytes *shorter) {
    NoteStart start;
    Bytes texts;
    if (!container_read(note, 0, &start, sizeof start) ||
        !container_slice(note, sizeof start, start.options_at, &texts))
        return false;
    const char *options = container_text(arena, note, sizeof start + texts.len, 0);
    *shorter = note_with(arena, start, texts, str_replace(arena, options, option, ""));
    return strstr(options, option) && bytes_eq(note_with(arena, start, texts, options), note);
}

static uint64_t end_of(const Section *section) {
    return section->header.sh_offset + section->content.len;
}

/* From sm_100 on, some sections are second names for the bytes of earlier ones. Returns the index
 * of the first name. */
static size_t first_name(const Elf *elf, size_t index) {
    const Section *all = elf->sections.items, *own = all + index;
    for (size_t i = 1; own->content.len && str_starts(own->name, ".nv.merc.") && i < index; i++)
        if (all[i].header.sh_offset == own->header.sh_offset && end_of(all + i) == end_of(own))
            return i;
    return index;
}

/* Moves an offset along with the loaded sections that start there, or with `is_end` end there. They
 * must all agree. */
static bool move_edge(const Elf *old, const Section *moved, bool is_end, uint64_t *offset) {
    uint64_t found = 0;
    for (size_t i = 1; i < old->sections.len; i++) {
        const Section *section = &old->sections.items[i];
        if (!(section->header.sh_flags & SHF_ALLOC) ||
            (is_end ? end_of(section) : section->header.sh_offset) != *offset)
            continue;
        uint64_t edge = is_end ? end_of(moved + i) : moved[i].header.sh_offset;
        if (found && edge != found)
            return false;
        found = edge;
    }
    *offset = found;
    return found != 0;
}

static bool move_segment(const Elf *old, const Section *moved, uint64_t table,
                         Elf64_Phdr *segment) {
    if (segment->p_offset == old->header.e_phoff) {
        segment->p_offset = table;
        return true;
    }
    uint64_t start = segment->p_offset, end = start + segment->p_filesz;
    if (!move_edge(old, moved, false, &start) || !move_edge(old, moved, true, &end))
        return false;
    /* A size in memory that differs from that in the file holds padding which we cannot redo. */
    if (segment->p_memsz == segment->p_filesz)
        segment->p_memsz = segment->p_filesz = end - start;
    segment->p_offset = start;
    return segment->p_filesz == end - start;
}

/* Appends the contents of the sections from index `from` on, and gives each its new place. */
static bool add_sections(Buf *out, const Elf *old, Section *moved, size_t from, size_t most) {
    for (size_t i = 1; i < from; i++)
        if (end_of(moved + i) > out->len)
            return false;
    for (size_t i = from; i < old->sections.len; i++) {
        Elf64_Shdr *header = &moved[i].header;
        size_t first = first_name(old, i);
        if (header->sh_addralign > MAX_ALIGNMENT || out->len > most)
            return false;
        if (first == i)
            pad(out, header->sh_addralign);
        header->sh_offset = first == i ? out->len : moved[first].header.sh_offset;
        if (first == i && moved[i].content.len)
            buf_add(out, moved[i].content.data, moved[i].content.len);
    }
    return true;
}

/* Writes the file again, with `content` in place of that of the section `note`. */
static bool lay_out(Arena *arena, Bytes file, const Elf *old, const Section *note, Bytes content,
                    Bytes *result) {
    size_t count = old->sections.len, at = (size_t)(note - old->sections.items);
    Section *moved = arena_copy(arena, old->sections.items, count * sizeof *moved);
    moved[at].content = content;
    moved[at].header.sh_size = content.len;
    Elf64_Ehdr header = old->header;
    Buf out = buf_new(arena);
    if (note->header.sh_offset < sizeof header)
        return false;
    buf_add(&out, file.data, note->header.sh_offset);
    if (!add_sections(&out, old, moved, at, file.len))
        return false;
    /* Versions differ in how they align the tables. That cannot matter when the code before the
     * tables has moved by a multiple of its own alignment. */
    if (header.e_shoff % sizeof(uint64_t) == 0)
        pad(&out, sizeof(uint64_t));
    if ((header.e_shoff - out.len) % CODE_ALIGNMENT)
        return false;
    header.e_shoff = out.len;
    for (size_t i = 0; i < count; i++)
        buf_add(&out, &moved[i].header, sizeof(Elf64_Shdr));
    header.e_phoff = header.e_phoff ? out.len : 0;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (!container_read(file, old->header.e_phoff + i * sizeof segment, &segment,
                            sizeof segment) ||
            !move_segment(old, moved, header.e_phoff, &segment))
            return false;
        buf_add(&out, &segment, sizeof segment);
    }
    memcpy(out.data, &header, sizeof header);
    *result = buf_bytes(&out);
    return true;
}

bool tool_note_remove(Arena *arena, Bytes cubin, const char *option, Bytes *repaired) {
    Elf elf;
    Bytes shorter, same;
    if (!container_elf(arena, cubin, &elf))
        return false;
    const Section *note = container_section(&elf, ".note.nv.tkinfo");
    *repaired = cubin;
    if (note && !(shorten_note(arena, note->content, option, &shorter) &&
                  lay_out(arena, cubin, &elf, note, note->content, &same) &&
                  bytes_eq(same, cubin) && lay_out(arena, cubin, &elf, note, shorter, repaired)))
        return false;
    return !bytes_contain(*repaired, option);
}
