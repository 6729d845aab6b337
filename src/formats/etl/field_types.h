/* ETW's types of field, which manifests, merged files and TraceLogging all share. */
#pragma once

#include "base/error.h"
#include "model/schema.h"

enum in_type {
    IN_UNKNOWN = 0,
    IN_BINARY = 14,
    IN_SID = 19,
    IN_STRUCT = 24,
    IN_COUNTED_BINARY = 25,
};

/* Those that change how a field reads, by their numbers in a merged file. */
enum out_type {
    OUT_DEFAULT = 0,
    OUT_STRING = 1,
    OUT_DATETIME = 2,
    OUT_SIGNED = 7,
    OUT_UNSIGNED = 8,
    OUT_BOOLEAN = 13,
    OUT_HEX = 18,
    OUT_PORT = 22,
    OUT_IPV4 = 23,
    OUT_IPV6 = 24,
    OUT_SOCKET_ADDRESS = 25,
};

enum {
    IPV6_SIZE = 16
};

/* The members of a security identifier. */
extern const struct field sid_fields[4];

/* From a manifest's name for it, without the prefix: "UInt32". */
unsigned in_type_named(const char *name);
unsigned out_type_named(const char *name);

/* False if the type is unknown. */
bool field_set_in_type(struct field *field, unsigned in_type);

/* Gives a text or bytes a length. It means nothing for other types. */
void field_set_length(struct field *field, enum field_repeat repeat, uint32_t length);

/*
 * Says how a field reads, once it has its length and before it is made an array. An output type
 * that is unknown, or does not suit the field, changes nothing.
 */
void field_set_out_type(struct field *field, unsigned out_type);
