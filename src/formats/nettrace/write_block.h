/* The framing of format 6, and the blocks that need no state to be written. For writer.c. */
#pragma once

#include "formats/nettrace/format.h"
#include "formats/nettrace/writer.h"

/* What is appended between these two is a block's content. */
size_t begin_block(struct buffer *out);
void end_block(struct buffer *out, size_t start, enum block_kind kind);

void write_trace_header(struct buffer *out, const struct nettrace_header *header);
void write_thread_block(struct buffer *out, uint32_t index, const struct nettrace_thread *thread);
