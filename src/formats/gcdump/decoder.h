/*
 * Reads the values and objects of .NET's FastSerialization from a stream. After a fault every read
 * yields zero, so a parser reads on and asks for the error when it suits.
 */
#pragma once

#include "base/input.h"
#include "base/map.h"
#include "base/observer.h"
#include "formats/gcdump/format.h"

struct class_version {
    uint32_t version;
    uint32_t oldest_reader;
};

/* Set `input` and `observer`, and leave the rest zero. */
struct decoder {
    struct input *input;
    struct observer *observer;
    struct error *error;
    struct buffer text;
    struct map classes; /* their versions, by the offset of their definition */
};

void decoder_deinit(struct decoder *decoder);

/* Keeps the first error, and passes NULL by. */
void decoder_fail(struct decoder *decoder, struct error *error);
void decoder_reject(struct decoder *decoder, const char *what);

/* The next bytes, valid until the next read. After a fault there are none. */
struct cursor decode_bytes(struct decoder *decoder, size_t size);
uint8_t decode_u8(struct decoder *decoder);
uint32_t decode_u32(struct decoder *decoder);
uint64_t decode_u64(struct decoder *decoder);
float decode_float(struct decoder *decoder);

/* A number of items, which cannot be negative. */
uint32_t decode_count(struct decoder *decoder);

/* Appends the bytes as they arrive, so `size` may come straight from the file. */
void decode_block(struct decoder *decoder, uint64_t size, struct buffer *block);
void decode_skip(struct decoder *decoder, uint64_t size);

/* As UTF-8, valid until the next string or object. A null string is "". */
const char *decode_string(struct decoder *decoder);

/* Steps over the next byte if it is this tag. */
bool decode_tag_if(struct decoder *decoder, enum tag tag);

/* Enters an object of the class. False for a null object, and after a fault. */
bool decode_begin(struct decoder *decoder, const char *class, struct class_version *version);

/* Leaves it, stepping over the tagged fields that a later version has added. */
void decode_end(struct decoder *decoder);
