/* The PE file around an assembly's metadata. Only the parts that are asked for are read. */
#pragma once

#include "base/buffer.h"
#include "symbols/ecma/pdb_id.h"

enum {
    MOST_PE_SECTIONS = 32
};

struct pe_range {
    uint32_t address; /* relative to the image's base */
    uint32_t size;
};

/* It borrows the descriptor, and owns nothing. */
struct pe_file {
    int fd;
    uint16_t machine;
    struct pe_section {
        struct pe_range range;
        uint32_t file_offset;
    } sections[MOST_PE_SECTIONS];
    struct pe_range metadata;
    struct pe_range native_header; /* of a ReadyToRun image */
    struct pdb_id pdb_id;
    uint8_t code_id[16]; /* the signature of a ReadyToRun image's perf map, or zeroes */
    uint32_t embedded_pdb_offset;
    uint32_t embedded_pdb_size; /* 0 if it has none */
};

MUST_USE struct error *pe_open(struct pe_file *pe, int fd);

/* For the ReadyToRun code of several assemblies. It has only sections and `native_header`. */
MUST_USE struct error *pe_open_composite(struct pe_file *pe, int fd);

/* Where in the file the range lies. False if no section holds it. */
bool pe_find(const struct pe_file *pe, struct pe_range range, uint64_t *offset);

/* These three replace the buffer's contents. */
MUST_USE struct error *pe_read(const struct pe_file *pe, struct pe_range range, struct buffer *out);
MUST_USE struct error *pe_read_embedded_pdb(const struct pe_file *pe, struct buffer *out);

/* A part that is not all in the file, or larger than any metadata, is an error. */
MUST_USE struct error *read_file_part(int fd, uint64_t offset, uint64_t size, struct buffer *out);

/* Replaces the buffer's contents with the `size` bytes that a raw deflate stream holds. */
MUST_USE struct error *inflate_part(struct cursor packed, uint64_t size, struct buffer *out);
