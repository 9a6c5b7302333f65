#include "base/codec.h"

#include <endian.h>

void put_number(Buf *buf, uint64_t number) {
    for (; number >= 0x80; number >>= 7)
        buf_putc(buf, (char)(number | 0x80));
    buf_putc(buf, (char)number);
}

void put_word(Buf *buf, uint64_t word) {
    word = htole64(word);
    buf_add(buf, &word, sizeof word);
}

void put_digest(Buf *buf, Digest digest) {
    put_word(buf, digest.low);
    put_word(buf, digest.high);
}

void put_bytes(Buf *buf, Bytes bytes) {
    put_number(buf, bytes.len);
    buf_add(buf, bytes.data, bytes.len);
    buf_putc(buf, 0);
}

void put_str(Buf *buf, const char *text) {
    put_bytes(buf, bytes_of(text));
}

void put_strs(Buf *buf, Strs list) {
    put_number(buf, list.len);
    VEC_EACH (text, list)
        put_str(buf, *text);
}

static uint64_t fail(Reader *reader) {
    *reader = (Reader){.failed = true};
    return 0;
}

static const char *take(Reader *reader, size_t len) {
    if (len > reader->rest.len) {
        fail(reader);
        return NULL;
    }
    const char *data = reader->rest.data;
    reader->rest = (Bytes){data + len, reader->rest.len - len};
    return data;
}

uint64_t get_number(Reader *reader) {
    uint64_t number = 0;
    const char *byte;
    for (int shift = 0; shift < 64 && (byte = take(reader, 1)); shift += 7) {
        number |= (uint64_t)(*byte & 0x7f) << shift;
        if (!(*byte & 0x80))
            return number;
    }
    return fail(reader);
}

uint32_t get_index(Reader *reader, size_t limit) {
    uint64_t index = get_number(reader);
    return (uint32_t)(index < limit ? index : fail(reader));
}

size_t get_count(Reader *reader) {
    uint64_t count = get_number(reader);
    return count <= reader->rest.len ? count : fail(reader);
}

uint64_t get_word(Reader *reader) {
    uint64_t word = 0;
    const char *data = take(reader, sizeof word);
    if (data)
        memcpy(&word, data, sizeof word);
    return le64toh(word);
}

Digest get_digest(Reader *reader) {
    uint64_t low = get_word(reader);
    return (Digest){low, get_word(reader)};
}

Bytes get_bytes(Reader *reader) {
    size_t len = get_count(reader);
    const char *data = take(reader, len + 1);
    if (data && !data[len])
        return (Bytes){data, len};
    fail(reader);
    return (Bytes){"", 0};
}

const char *get_str(Reader *reader) {
    return get_bytes(reader).data;
}

Strs get_strs(Reader *reader, Arena *arena) {
    Strs list = {0};
    for (size_t count = get_count(reader); count && !reader->failed; count--)
        VEC_PUSH(arena, &list, get_str(reader));
    return list;
}

Bytes codec_seal(Arena *arena, const char *format, unsigned version, Bytes body) {
    Buf file = buf_new(arena);
    put_str(&file, format);
    put_number(&file, version);
    put_digest(&file, digest_of(body));
    buf_add(&file, body.data, body.len);
    return buf_bytes(&file);
}

Reader codec_open(Bytes file, const char *format, unsigned version) {
    Reader reader = {.rest = file};
    bool ours = str_eq(get_str(&reader), format) && get_number(&reader) == version;
    Digest checksum = get_digest(&reader);
    if (!ours || !digest_eq(checksum, digest_of(reader.rest)))
        fail(&reader);
    return reader;
}
