/* Files that we do not read, but can name. */
#pragma once

#include "base/cursor.h"

/* The error for a file that starts with these bytes: what it is, and what to do instead. */
MUST_USE NEVER_NULL struct error *refuse_foreign_file(struct cursor start);
