/* A GUID as .NET prints it. */
#pragma once

#include "model/event.h"
#include "model/value.h"

/* Returned by value, like a struct human. */
struct guid_text {
    char text[sizeof("01234567-89ab-cdef-0123-456789abcdef")];
};

struct guid_text guid_text(const struct guid *guid);

/* An activity id, with its text in `storage`. One that is NULL or all zeroes is the null value. */
struct value value_activity(const struct guid *id, struct guid_text *storage);
