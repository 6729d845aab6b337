/* Names for the files that the user has not named. */
#pragma once

#include "base/buffer.h"

/* Appends the local time, as it stands in the name of a capture: 20250131_235959. */
void append_time_stamp(struct buffer *name);

/* Appends the extension, after a number if a file has that name already. */
void append_free_extension(struct buffer *name, const char *extension);

/* Appends the input's path with this extension in place of its own. */
void append_derived_name(struct buffer *out, const char *input, const char *extension);
