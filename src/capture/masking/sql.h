/* A statement without its data: SELECT a FROM t WHERE b IN ('x', 2) to ... WHERE b IN (?). */
#pragma once

#include "base/buffer.h"

/*
 * Appends it on one line, without comments, and with "?" for each literal or list of them. Where
 * the end of any literal is in doubt, all from the first text on is "...". Of MySQL it must be
 * told.
 */
void append_masked_sql(struct buffer *out, const char *sql, bool is_mysql);
