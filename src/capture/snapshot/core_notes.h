/* The notes of an ELF core file: the process, its threads and its mapped files. */
#pragma once

#include "base/buffer.h"
#include "snapshot/memory.h"

/* `pid` is as the process numbers itself, and `auxv` is its /proc/PID/auxv. */
void core_notes_append(const struct memory *memory, pid_t pid, const struct buffer *auxv,
                       struct buffer *notes);
