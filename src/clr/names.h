/*
 * The runtime's names for types and methods, as they read in C#:
 *
 *     System.Collections.Generic.Dictionary`2+Entry[System.String,System.Int32][]
 *     System.Collections.Generic.Dictionary<System.String, System.Int32>.Entry[]
 *
 * Any bytes are safe. What is no type name, or reads as C# already, is appended as it is.
 */
#pragma once

#include "base/buffer.h"

void clr_append_type_name(struct buffer *out, const char *name);

/* "Namespace.Type.Method", from the MethodNamespace and MethodName of a method's event. */
void clr_append_method_name(struct buffer *out, const char *type, const char *method);

/* The type of a method that was emitted at run time, or is a stub of the runtime's. */
#define DYNAMIC_TYPE "dynamicClass"

/* A property stands for the compiler's field: "Cache.Items" for "Cache.<Items>k__BackingField". */
void clr_append_field_name(struct buffer *out, const char *name);
