/* The sections of a ReadyToRun image, and the compact numbers and sparse arrays in them. */
#pragma once

#include "symbols/ecma/pe.h"

enum r2r_section {
    R2R_IMPORTS = 101,
    R2R_FUNCTIONS = 102,
    R2R_ENTRY_POINTS = 103,
    R2R_DEBUG_INFO = 105,
    R2R_MANIFEST = 112,
    R2R_COMPONENTS = 115,
    R2R_COMPOSITE_NAME = 116, /* of the file that has this assembly's code */
};

/* Replaces the buffer's contents. They are empty if the assembly has no such section. */
MUST_USE struct error *r2r_read_section(const struct pe_file *pe, enum r2r_section type,
                                        struct buffer *section, unsigned *major_version);

/* The same for one of the assemblies in a composite image. */
MUST_USE struct error *r2r_read_component_section(const struct pe_file *pe, const char *assembly,
                                                  enum r2r_section type, struct buffer *section);

struct cursor r2r_cursor_at(const struct buffer *section, uint64_t offset);
uint32_t r2r_take_number(struct cursor *cursor);

/* The item of the section that is a sparse array. An overrun cursor means none. */
struct cursor r2r_find_item(const struct buffer *array, uint32_t index);

/* The number of a method's first function. False for one that is generic, or has no code. */
bool r2r_find_function(const struct buffer *entry_points, uint32_t method_row, uint32_t *function);
