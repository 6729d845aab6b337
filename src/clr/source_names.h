/*
 * The names that the C# compiler makes up, as the source that they came from:
 *
 *     Shop.Api.<Checkout>d__5.MoveNext          Shop.Api.Checkout (async)
 *     Program.<>c.<<Main>$>b__0_2               Program.Main lambda #3
 *     Shop.Api.<Export>g__Quote|4_0             Shop.Api.Export.Quote
 *     Shop.Order..ctor                          Shop.Order constructor
 *     Pool<System.__Canon>.Rent                 Pool<T>.Rent
 *
 * Both take what names.h gives. Any bytes are safe, and what is not understood stays as it is.
 */
#pragma once

#include "base/buffer.h"

/* Only its signature tells an iterator's MoveNext from an async method's: it returns a bool. */
enum method_result {
    RESULT_UNKNOWN,
    RESULT_BOOL,
    RESULT_OTHER
};

/* Of an instance method, from a signature such as "instance bool ()". */
enum method_result clr_method_result(const char *signature);

void clr_append_source_method(struct buffer *out, const char *name, enum method_result result);

/* "Shop.Api (closure)", "Shop.Api.Checkout (state machine)". It serves for "Type.field" too. */
void clr_append_source_type(struct buffer *out, const char *name);

/* Whether the name lies in a file-local type of a source generator's file, such as a regex's. */
bool clr_is_generated_source(const char *name);
