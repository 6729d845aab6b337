/* Writes a forked copy as an ELF core file, as Linux would, for debuggers and for ourselves. */
#pragma once

#include "base/outfile.h"
#include "capture/snapshot/forked_memory.h"

/*
 * It holds all private memory and the mapped libraries and assemblies, but no other mapped files,
 * and nothing that the process has marked MADV_DONTDUMP. A regular file gets holes for the zeroes,
 * and `written` leaves those out. The copy drops its pages as they are written.
 */
MUST_USE struct error *core_write(struct forked_memory *forked, struct observer *observer,
                                  struct outfile *file);
