/* The reference of all commands, written from their tables. */
#pragma once

#include "cli/help/markup.h"

MUST_USE struct error *manual_write(const struct markup *markup, struct buffer *out);
