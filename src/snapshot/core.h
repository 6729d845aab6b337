/* An ELF core file, from createdump, dotnet-dump, gcore or the kernel, as a source of memory. */
#pragma once

#include "base/input.h"
#include "base/words.h"
#include "snapshot/memory.h"

/*
 * Borrows the stream, which must seek. What the core leaves to mapped files is read from those of
 * the same name in `directories`, which may be NULL, or else from where the process had them.
 */
MUST_USE struct error *core_open(struct stream *stream, const struct words *directories,
                                 struct memory **memory);
