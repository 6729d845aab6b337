/* What a CTF 1.8 trace says of itself, in the language TSDL: how its packets and events lie. */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/intern.h"
#include "base/limits.h"
#include "model/schema.h"

enum ctf_kind {
    CTF_INTEGER, /* an enumeration too */
    CTF_REAL,
    CTF_STRING,
    CTF_ARRAY, /* a sequence too */
    CTF_STRUCT,
    CTF_VARIANT,
};

enum ctf_byte_order {
    CTF_NATIVE, /* the trace's; no bound field has it */
    CTF_LITTLE,
    CTF_BIG,
};

/*
 * Decoding leaves in slots the numbers that are needed afterwards. These have a meaning to the
 * reader. Further ones hold the lengths of sequences and the tags of variants.
 */
enum ctf_slot {
    SLOT_UNUSED,
    SLOT_MAGIC,
    SLOT_STREAM_ID,
    SLOT_INSTANCE,
    SLOT_BEGIN,
    SLOT_END,
    SLOT_CONTENT_SIZE,
    SLOT_PACKET_SIZE,
    SLOT_SEQUENCE,
    SLOT_DISCARDED,
    SLOT_CPU,
    SLOT_EVENT_ID,
    SLOT_VPID,
    SLOT_PID,
    SLOT_VTID,
    SLOT_TID,
    SLOT_THREAD_NAME, /* these two are arrays of bytes, and leave their offset in the packet */
    SLOT_UUID,
    KNOWN_SLOTS
};

struct ctf_label {
    const char *name;
    uint64_t first, last;
    size_t option; /* in a variant's labels: the member that it picks */
};

/* The parser's types share their parts. Binding copies them, so that each field is in one place. */
struct ctf_field {
    enum ctf_kind kind;
    enum ctf_byte_order byte_order;
    uint32_t alignment; /* in bits, as is the next */
    uint8_t bits;
    uint8_t width; /* in a payload, the bytes of a number or of a string's unit */
    bool is_signed;
    bool is_hex;
    bool is_character;
    bool is_clock;
    bool is_beside_length;     /* a sequence whose length is an earlier member of the same struct */
    uint32_t slot;             /* that receives it */
    uint32_t deciding_slot;    /* of its length or its tag */
    uint32_t count;            /* of members */
    struct ctf_field *members; /* an array's one member is its element */
    uint64_t length; /* of an array; see also `is_beside_length`, which makes it an index */
    struct ctf_label *labels;
    const struct ctf_step *steps; /* of a scope; see compile.h */
    size_t label_count;
    const char *name;
    const char *path; /* to its length or its tag */
    const char *map;  /* "clock.NAME.value", if it says which clock it reads */
    unsigned line;
};

/* In the order in which they lie. Each is a struct, or is missing. */
enum ctf_scope {
    SCOPE_PACKET_HEADER,
    SCOPE_PACKET_CONTEXT,
    SCOPE_EVENT_HEADER,
    SCOPE_STREAM_CONTEXT,
    SCOPE_EVENT_CONTEXT,
    SCOPE_PAYLOAD,
    SCOPE_COUNT
};

struct ctf_clock {
    const char *name;
    uint64_t frequency;
    int64_t offset_seconds; /* these two add up to its zero, since 1970 */
    int64_t offset_cycles;
};

#define NO_STREAM_ID UINT64_MAX /* until binding, for an event that names no stream */

/* A kind of stream or of event. It has the scopes of what encloses it as well as its own. */
struct ctf_class {
    uint64_t id;
    uint64_t stream_id; /* these two are an event's */
    const char *name;
    unsigned line;
    struct ctf_field *scopes[SCOPE_COUNT];
    const struct ctf_field *known[KNOWN_SLOTS]; /* a stream's fields, or NULL, by their slots */
    const struct ctf_clock *clock;              /* a stream's */
};

/* Zero-initialised, it may be deinitialised. */
struct ctf_metadata {
    struct arena arena;
    struct growth growth; /* of its types; a reader of several may set it beforehand */
    enum ctf_byte_order byte_order;
    bool has_uuid;
    uint8_t uuid[16];
    VEC(struct ctf_clock) clocks;
    struct interner clock_names; /* whose ids are their indices */
    struct ctf_class trace;
    VEC(struct ctf_class) streams;
    VEC(struct ctf_class) events;
    struct map stream_indices; /* by id */
    struct map event_indices;  /* by the pair of the stream's id and the event's */
    uint32_t slot_count;

    /* From the environment that LTTng adds. A pid is there if each process has its own trace. */
    const char *domain;
    const char *process_name;
    uint64_t pid;
    uint64_t pointer_bits;
};

/* From the contents of the file "metadata": text, or packets of it. Errors give their line. */
MUST_USE struct error *ctf_metadata_read(struct ctf_metadata *metadata, struct cursor file);
void ctf_metadata_deinit(struct ctf_metadata *metadata);

/* Whether the array's elements are whole bytes with nothing between them. */
static inline bool ctf_is_bytes(const struct ctf_field *array)
{
    const struct ctf_field *element = array->members;

    return element->kind == CTF_INTEGER && element->bits == 8 && element->alignment == 8;
}

static inline bool ctf_is_text(const struct ctf_field *array)
{
    return ctf_is_bytes(array) && array->members->is_character;
}
