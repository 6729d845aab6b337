/* What the loader has: assemblies, and the heaps of their types and stubs. */
#pragma once

#include "sos.h"

/* Each visit is guarded. False if there was none. */
bool visit_assemblies(uint64_t domain, bool (*visit)(uint64_t assembly));

typedef void block_visitor(uint64_t start, size_t size, int is_current);

/* The blocks of the allocator's heap of that name, or of all for NULL. False if none was read. */
bool visit_loader_heaps(uint64_t allocator, const char *name, block_visitor *visit);
