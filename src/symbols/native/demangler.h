/* GCC's demangler, which Linux has in libiberty and Windows in the C++ runtime. */
#pragma once

#include "base/buffer.h"

typedef void piece_taker(const char *piece, size_t size, void *context);

/* The taker appends to `out`, which is left with the name alone. False if it is not mangled. */
bool demangler_run(const char *name, struct buffer *out, piece_taker *take, void *context);
