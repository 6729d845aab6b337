/* The segments of a loaded library. */
#pragma once

#include <link.h>

#include "base/cursor.h"

/* The loaded one that has the address, or NULL. */
const ElfW(Phdr) * segment_with(const struct dl_phdr_info *library, uintptr_t address);

const ElfW(Phdr) * segment_of_type(const struct dl_phdr_info *library, uint32_t type);

/* The rest of the segment; nothing if the address is in none that can be read. */
struct cursor memory_from(const struct dl_phdr_info *library, uintptr_t address);
