/* NVIDIA documents only a fatbin's outer header. The rest is as fatbinary 12.0 to 13.0 writes it:
 * entries back to back, each an EntryHeader, optional fields up to `header_size`, and the data. */
#include "fatbin/image.h"

#include "base/frame.h"
#include "fatbin/container.h"

#include <limits.h>
#include <lz4.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    char magic[4];
    uint16_t version, header_size;
    uint64_t size;
} FatbinHeader;

typedef struct {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t padded_size;
    uint32_t packed_size, options_at;
    uint16_t minor, major;
    uint32_t arch, source_at, source_size;
    uint64_t flags, key, unpacked_size;
} EntryHeader;

enum { ENTRY_PTX = 1, ENTRY_CUBIN = 2, ENTRY_NVVM = 8 };
enum {
    FLAG_OLD_PACKING = 0x5000,
    FLAG_LZ4 = 0x2000,
    FLAG_ZSTD = 0x8000,
    FLAG_SCRAMBLED = 0x10000,
    FLAG_ARCH_SPECIFIC = 0x100000,
    FLAG_FAMILY_SPECIFIC = 0x200000
};
enum { LARGEST_ARCH = 9999 };

static ImageKind kind_of(uint16_t kind) {
    return kind == ENTRY_CUBIN  ? IMAGE_SASS
           : kind == ENTRY_PTX  ? IMAGE_PTX
           : kind == ENTRY_NVVM ? IMAGE_LTO
                                : IMAGE_OTHER;
}

static Packing packing_of(uint64_t flags) {
    return flags & FLAG_ZSTD          ? PACKING_ZSTD
           : flags & FLAG_LZ4         ? PACKING_LZ4
           : flags & FLAG_OLD_PACKING ? PACKING_OTHER
                                      : PACKING_NONE;
}

static const char *take_entry(Bytes *rest, Image *image) {
    EntryHeader entry;
    Bytes header;
    if (!container_read(*rest, 0, &entry, sizeof entry) || entry.header_size < sizeof entry ||
        !container_slice(*rest, 0, entry.header_size, &header))
        return "an image's header does not fit into its fatbin";
    *image = (Image){.kind = kind_of(entry.kind),
                     .arch = entry.arch,
                     .major = entry.major,
                     .minor = entry.minor,
                     .packing = packing_of(entry.flags),
                     .scrambled = entry.flags & FLAG_SCRAMBLED};
    if (entry.flags & (FLAG_ARCH_SPECIFIC | FLAG_FAMILY_SPECIFIC))
        image->suffix = entry.flags & FLAG_ARCH_SPECIFIC ? 'a' : 'f';
    if (!container_slice(*rest, header.len, entry.padded_size, &image->stored))
        return "an image runs past the end of its fatbin";
    if (entry.arch > LARGEST_ARCH)
        return "an image is for an impossible architecture";
    size_t taken = header.len + image->stored.len;
    *rest = (Bytes){rest->data + taken, rest->len - taken};
    container_slice(header, entry.source_at, entry.source_size, &image->source);
    image->size = image->packing ? entry.unpacked_size : image->stored.len;
    if (image->packing && (image->size > UINT32_MAX ||
                           !container_slice(image->stored, 0, entry.packed_size, &image->stored)))
        return "a compressed image has an impossible size";
    return NULL;
}

const char *image_take_fatbin(Arena *arena, Bytes *rest, Images *images) {
    FatbinHeader header;
    Bytes entries;
    if (!container_read(*rest, 0, &header, sizeof header) ||
        memcmp(header.magic, FATBIN_MAGIC, sizeof header.magic) != 0)
        return "no fatbin starts where one should";
    if (header.version != 1 || header.header_size < sizeof header)
        return "a fatbin's header is of an unknown version";
    if (!container_slice(*rest, header.header_size, header.size, &entries))
        return "a fatbin is cut short";
    size_t taken = header.header_size + entries.len;
    while (entries.len) {
        Image image;
        const char *fault = take_entry(&entries, &image);
        if (fault)
            return fault;
        VEC_PUSH(arena, images, image);
    }
    *rest = (Bytes){rest->data + taken, rest->len - taken};
    return NULL;
}

bool image_of_ptx(Bytes text, Image *image) {
    *image = (Image){.kind = IMAGE_PTX, .stored = text, .size = text.len};
    for (Bytes line; bytes_next_line(&text, &line);) {
        char start[128] = {0}, word[3], major[4], minor[4], arch[5], suffix[2] = "";
        memcpy(start, line.data, line.len < sizeof start ? line.len : sizeof start - 1);
        if (sscanf(start, " .version %3[0-9].%3[0-9]", major, minor) == 2) {
            image->major = (unsigned)strtoul(major, NULL, 10);
            image->minor = (unsigned)strtoul(minor, NULL, 10);
        } else if (sscanf(start, " .target sm_%4[0-9]%1[af]", arch, suffix) >= 1) {
            image->arch = (unsigned)strtoul(arch, NULL, 10);
            image->suffix = *suffix;
            return image->major > 0;
        } else if (sscanf(start, "%2s", word) == 1 && !str_eq(word, "//")) {
            return false;
        }
    }
    return false;
}

bool image_is_readable(const Image *image) {
    return image->kind <= IMAGE_PTX && !image->scrambled && image->packing != PACKING_OTHER;
}

static bool unpack_lz4(Arena *arena, Bytes stored, uint64_t size, Bytes *content) {
    /* LZ4 cannot pack tighter, and a damaged size must not make us ask for gigabytes. */
    if (size > INT_MAX || stored.len > INT_MAX || size / 256 > stored.len)
        return false;
    char *data = arena_alloc(arena, size);
    *content = (Bytes){data, size};
    return LZ4_decompress_safe(stored.data, data, (int)stored.len, (int)size) == (int)size;
}

bool image_unpack(Arena *arena, const Image *image, Bytes *content) {
    *content = image->stored;
    if (image->packing && !(image->packing == PACKING_ZSTD ? frame_unpack : unpack_lz4)(
                              arena, image->stored, image->size, content))
        return false;
    if (image->kind == IMAGE_PTX)
        content->len = strnlen(content->data, content->len);
    return true;
}

const char *image_name(Arena *arena, const Image *image) {
    static const char *const PREFIXES[] = {"sm", "compute", "lto", "other"};
    return str_format(arena, "%s_%u%.1s", PREFIXES[image->kind], image->arch, &image->suffix);
}

const char *image_kind_name(ImageKind kind) {
    static const char *const NAMES[] = {"SASS", "PTX", "LTO", "other"};
    return NAMES[kind];
}

const char *image_packing_name(Packing packing) {
    static const char *const NAMES[] = {"none", "lz4", "zstd", "other"};
    return NAMES[packing];
}
