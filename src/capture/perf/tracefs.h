/* The kernel's descriptions of its tracepoints, whose ids and layouts differ between builds. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* A tracefs that is mounted, or else a mount that is attached nowhere and goes with `fd`. */
MUST_USE struct error *tracefs_open(int *fd);

/* Appends the description of a tracepoint such as "syscalls/sys_exit_openat". */
MUST_USE struct error *tracefs_read_format(int tracefs, const char *name, struct buffer *format);

/* Zero for a field that the tracepoint lacks. */
struct tracepoint_field {
    uint32_t offset;
    uint32_t size;
};

/* 0 if the description has none. */
uint64_t tracepoint_id(const struct buffer *format);

struct tracepoint_field tracepoint_field(const struct buffer *format, const char *name);

/* These two read a record. A field that it does not hold is 0, or "". */
int64_t tracepoint_integer(struct cursor record, struct tracepoint_field field);

/* For a field of the type __data_loc char[]. */
const char *tracepoint_string(struct cursor record, struct tracepoint_field field);
