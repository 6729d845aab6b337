/* Secrets in free text. Those that mask in place put a "*" for each character. */
#pragma once

#include "base/buffer.h"

/*
 * Masks what follows Password=, --token and their like, and a URL's user and query string. A NUL
 * only separates texts.
 */
void mask_credentials(char *text, size_t size);

/* Masks what a database's error message quotes, except for the names of tables and their like. */
void mask_quoted_data(char *message, size_t size, const char *quotes);

/* Appends the path with {id} for each segment that looks like an id, a key or a token. */
void append_masked_path(struct buffer *out, const char *path);
