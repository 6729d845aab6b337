/* The names of native functions, as people read them. */
#pragma once

#include "base/buffer.h"

/* Appends the name, and a C++ one as it is written, without parameters. */
void append_demangled(struct buffer *out, const char *name);
