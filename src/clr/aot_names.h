/*
 * The symbols of a Native AOT program, as the names that they were made from:
 *
 *     S_P_CoreLib_System_Collections_Generic_List_1<Shop_Shop_Order>__Add
 *     System.Collections.Generic.List`1[Shop.Order]::Add, in System.Private.CoreLib
 *
 * The compiler turns all punctuation into underscores, so one that stood in a type's name comes
 * back as a dot. Any bytes are safe. `program` is the name of the executable.
 */
#pragma once

#include "base/buffer.h"

/* Appends the method as a perf map has it; see perf_map.h. False, and nothing, if it is none. */
bool clr_append_aot_method(struct buffer *out, const char *symbol, const char *program);

/* For a symbol "_ZTV...", appends the type's name as names.h gives it, and that of its assembly. */
bool clr_append_aot_type(struct buffer *name, struct buffer *assembly, const char *symbol,
                         const char *program);
