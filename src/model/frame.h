/* Named stack frames, each distinct one kept once and known by its id. */
#pragma once

#include "base/intern.h"
#include "model/owner.h"
#include "model/value.h"

enum frame_kind {
    FRAME_MANAGED,
    FRAME_NATIVE,
    FRAME_KERNEL,
    FRAME_UNNAMED, /* an address that nothing accounts for */
    FRAME_LABEL,   /* no code: a type, a thread, or the mark where a stack was cut */
};

struct frame {
    const char *name;   /* one of the two spellings below, as the table has them */
    const char *module; /* these two are "" if unknown */
    const char *file;
    uint32_t line; /* 0 if unknown */
    enum frame_kind kind : 16;
    enum owner owner : 16;
    const char *runtime_name; /* Shop.Api.<Checkout>d__5.MoveNext, or libc.so.6!read */
    const char *source_name;  /* Shop.Api.Checkout (async) */
};

/* A stack of frame ids, leaf first. */
struct frame_stack {
    const uint32_t *frames;
    size_t depth;
};

/* Zero-initialised, it is empty. */
struct frame_table {
    struct interner strings;
    struct interner frames;
    struct interner stacks;
    bool has_source_names; /* set it before the first frame comes */
};

void frame_table_deinit(struct frame_table *table);

/* Copies the frame's strings. A spelling that is NULL is its `name`, and any other string "". */
MUST_USE struct error *frame_intern(struct frame_table *table, struct frame frame, uint32_t *id);

static inline MUST_USE struct error *frame_label(struct frame_table *table, const char *label,
                                                 uint32_t *id)
{
    return frame_intern(table, (struct frame){label, .kind = FRAME_LABEL}, id);
}

/* Valid as long as the table. */
static inline const struct frame *frame_get(const struct frame_table *table, uint32_t id)
{
    return interner_get(&table->frames, id);
}

/* An item of a COLUMN_STACK: the frame's name, and the frame. */
static inline struct value value_frame(const struct frame *frame)
{
    struct value value = value_text(frame->name);

    value.frame = frame;
    return value;
}

static inline uint32_t frame_count(const struct frame_table *table)
{
    return interner_count(&table->frames);
}

/* The place of the innermost frame of the user's; the stack's depth if it has none. */
size_t frame_stack_find_user(const struct frame_table *table, struct frame_stack stack);

/* "managed", "label". */
const char *frame_kind_name(enum frame_kind kind);

/* Numbers the stack in the table, and points it at the table's copy. */
MUST_USE struct error *frame_table_add_stack(struct frame_table *table, struct frame_stack *stack,
                                             uint32_t *id);
struct frame_stack frame_table_stack(const struct frame_table *table, uint32_t id);

/* Numbers the stack among `stacks`, and points it at their copy. */
MUST_USE struct error *frame_stack_intern(struct interner *stacks, struct frame_stack *stack,
                                          uint32_t *id);
