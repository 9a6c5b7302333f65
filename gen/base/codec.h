/* The encoding of every binary format that cubuild stores. Numbers are LEB128. Bytes are a length,
 * the data and a zero, so that a reader can point into its input. */
#ifndef CUBUILD_BASE_CODEC_H
#define CUBUILD_BASE_CODEC_H

#include "base/digest.h"

void put_number(Buf *buf, uint64_t number);
/* Eight bytes, for hashes. */
void put_word(Buf *buf, uint64_t word);
void put_digest(Buf *buf, Digest digest);
void put_bytes(Buf *buf, Bytes bytes);
void put_str(Buf *buf, const char *text);
void put_strs(Buf *buf, Strs list);

/* After the first fault, `failed` stays set and every read gives zero or "". */
typedef struct {
    Bytes rest;
    bool failed;
} Reader;

uint64_t get_number(Reader *reader);
/* A number that must be less than `limit`. */
uint32_t get_index(Reader *reader, size_t limit);
/* The length of a list whose items take at least a byte each. */
size_t get_count(Reader *reader);
uint64_t get_word(Reader *reader);
Digest get_digest(Reader *reader);
Bytes get_bytes(Reader *reader);
const char *get_str(Reader *reader);
Strs get_strs(Reader *reader, Arena *arena);

/* A whole file: the format's name and version, a checksum, and the body. */
Bytes codec_seal(Arena *arena, const char *format, unsigned version, Bytes body);
/* A reader of the body. It has failed when the file is damaged or of another format or version. */
Reader codec_open(Bytes file, const char *format, unsigned version);

#endif
