/*
 * What the events of a trace refer to by number: types, stacks and lists of labels. A function that
 * is given faulty bytes keeps what came before the fault, and leaves the cursor overrun.
 */
#pragma once

#include "formats/nettrace/blocks.h"

/* Writers count their ids up from 1, so an array serves for all but a strange file's. */
struct id_table {
    VEC(uint32_t) low;
    struct map high;
};

/* The value, or 0. */
static inline uint32_t id_table_get(const struct id_table *table, uint32_t id)
{
    return LIKELY(id < table->low.count) ? table->low.items[id]
                                         : (uint32_t)map_get(&table->high, id, 0);
}

/* What a list of labels may change of an event's type. It has no padding, to serve as a key. */
struct type_changes {
    uint64_t keywords;
    uint32_t present; /* a bit for each label_tag */
    uint8_t opcode;
    uint8_t level;
    uint16_t version;
};

struct labels {
    struct guid activity;
    struct guid related_activity;
    struct type_changes changes;
};

enum {
    LOW_TYPE_IDS = 1024
};

/* Set the first four. */
struct definitions {
    struct catalog *catalog;
    const struct block_reader *blocks;
    bool without_stacks;
    bool lends_stacks;
    struct interner descriptions;         /* so that a type defined again and again is kept once */
    VEC(const struct event_type *) types; /* by description */
    struct id_table type_ids;             /* these two give an index plus 1 */
    struct id_table label_ids;
    struct id_table stack_ids; /* a stack in the catalog, or the index of a lent one plus 1 */
    VEC(const struct stack *) lent_stacks;
    struct arena lent_memory;
    VEC(struct labels) labels;
    VEC(uint64_t) addresses;                          /* scratch */
    const struct event_type *low_types[LOW_TYPE_IDS]; /* by id, which spares two look-ups a row */
};

void definitions_deinit(struct definitions *definitions);

/* These three take a whole block. */
MUST_USE struct error *define_types(struct definitions *definitions, struct cursor *block);
MUST_USE struct error *define_stacks(struct definitions *definitions, struct cursor *block);
MUST_USE struct error *define_labels(struct definitions *definitions, struct cursor *block);

/* These two take one entry, as netperf has them among its events. */
MUST_USE struct error *define_type(struct definitions *definitions, struct cursor *entry);
MUST_USE struct error *define_stack(struct definitions *definitions, struct cursor addresses,
                                    uint32_t *stack);

/* For a sequence point. Lent stacks last until the next block of stacks is defined. */
void definitions_forget(struct definitions *definitions, bool types_too);

/* Replaces the type with one that has the changes. */
MUST_USE struct error *change_type(struct definitions *definitions,
                                   const struct type_changes *changes,
                                   const struct event_type **type);

/* These two give NULL for an id that is not defined. */
static inline const struct event_type *find_type(const struct definitions *definitions, uint32_t id)
{
    if (LIKELY(id < LOW_TYPE_IDS))
        return definitions->low_types[id];
    uint32_t number = id_table_get(&definitions->type_ids, id);

    return number ? definitions->types.items[number - 1] : NULL;
}

static inline const struct labels *find_labels(const struct definitions *definitions, uint32_t id)
{
    uint32_t number = id_table_get(&definitions->label_ids, id);

    return number ? &definitions->labels.items[number - 1] : NULL;
}

/* Sets the event's `stack` or `lent_stack`, whichever was asked for. */
static inline void attach_stack(const struct definitions *definitions, uint32_t id,
                                struct event *event)
{
    uint32_t number = definitions->without_stacks ? 0 : id_table_get(&definitions->stack_ids, id);
    bool is_lent = number && definitions->lends_stacks;

    event->stack = is_lent ? NO_STACK : number;
    event->lent_stack = is_lent ? definitions->lent_stacks.items[number - 1] : NULL;
}
