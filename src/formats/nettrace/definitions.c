#include "formats/nettrace/definitions.h"

#include "base/limits.h"
#include "clr/describe.h"
#include "formats/nettrace/event_header.h"
#include "formats/nettrace/metadata.h"

/* How far an id may lie beyond the array's end and still lengthen it. */
enum {
    MAX_ID_GAP = 16
};

static struct error *id_table_put(struct id_table *table, uint32_t id, uint32_t value)
{
    if (id > table->low.count + MAX_ID_GAP)
        return map_put(&table->high, id, value);
    while (table->low.count <= id)
        TRY(vec_push(&table->low, (uint32_t)map_get(&table->high, table->low.count, 0)));
    table->low.items[id] = value;
    return NULL;
}

static void id_table_clear(struct id_table *table)
{
    table->low.count = 0;
    map_deinit(&table->high);
}

static void id_table_deinit(struct id_table *table)
{
    vec_deinit(&table->low);
    map_deinit(&table->high);
}

void definitions_deinit(struct definitions *definitions)
{
    interner_deinit(&definitions->descriptions);
    vec_deinit(&definitions->types);
    id_table_deinit(&definitions->type_ids);
    id_table_deinit(&definitions->label_ids);
    id_table_deinit(&definitions->stack_ids);
    vec_deinit(&definitions->lent_stacks);
    arena_deinit(&definitions->lent_memory);
    vec_deinit(&definitions->labels);
    vec_deinit(&definitions->addresses);
}

void definitions_forget(struct definitions *definitions, bool types_too)
{
    id_table_clear(&definitions->stack_ids);
    id_table_clear(&definitions->label_ids);
    definitions->labels.count = definitions->lent_stacks.count = 0;
    if (types_too) {
        id_table_clear(&definitions->type_ids);
        memset(definitions->low_types, 0, sizeof(definitions->low_types));
    }
}

/* The type in the description's place is NULL until it has been made. */
static struct error *place_description(struct definitions *definitions, const void *bytes,
                                       size_t size, uint32_t *index)
{
    TRY(intern(&definitions->descriptions, bytes, size, index));
    TRY(check_limit(MAX_EVENT_TYPES, *index + 1));
    return vec_extend_to(&definitions->types, (size_t)*index + 1);
}

static void heed_mark(const struct event_type *type, struct source_info *info)
{
    if (strcmp(type->provider, OWN_PROVIDER) != 0)
        return;
    info->is_cut |= strcmp(type->name, TYPE_IS_CUT) == 0;
    info->damaged_parts += strcmp(type->name, TYPE_IS_DAMAGED) == 0 ? type->id : 0;
}

struct error *define_type(struct definitions *definitions, struct cursor *entry)
{
    uint32_t version = definitions->blocks->info->version;
    uint32_t id = version >= 6 ? (uint32_t)cursor_varuint(entry) : cursor_u32(entry);
    struct block_tap *tap = definitions->blocks->tap;
    struct event_type type;
    uint32_t index;

    TRY(place_description(definitions, entry->at, cursor_left(entry), &index));
    if (!definitions->types.items[index]) {
        TRY(metadata_parse(entry, version, &definitions->catalog->arena, &type));
        if (entry->overrun)
            return NULL;
        TRY(catalog_add_type(definitions->catalog, &type, &definitions->types.items[index]));
    }
    heed_mark(definitions->types.items[index], definitions->blocks->info);
    TRY(tap ? tap->see_type(tap, id, definitions->types.items[index]) : NULL);
    if (id < LOW_TYPE_IDS)
        definitions->low_types[id] = definitions->types.items[index];
    return id_table_put(&definitions->type_ids, id, index + 1);
}

struct error *define_types(struct definitions *definitions, struct cursor *block)
{
    uint32_t version = definitions->blocks->info->version;
    struct block_rows rows = {.bytes = *block};
    bool is_faulty = false;

    if (version >= 6)
        cursor_take(&rows.bytes, cursor_u16(&rows.bytes));
    else
        rows = block_rows_of(*block, version);
    while (cursor_left(&rows.bytes) > 0) {
        struct cursor entry;
        if (version >= 6) {
            entry = cursor_slice(&rows.bytes, cursor_u16(&rows.bytes));
        } else {
            const uint8_t *payload = block_rows_next(&rows);
            entry = cursor_over(payload, payload ? rows.header.size : 0);
        }
        TRY(define_type(definitions, &entry));
        is_faulty |= entry.overrun;
    }
    block->overrun = is_faulty || rows.bytes.overrun;
    return NULL;
}

static bool is_changed(const struct type_changes *changes, enum label_tag tag)
{
    return changes->present & 1U << tag;
}

struct error *change_type(struct definitions *definitions, const struct type_changes *changes,
                          const struct event_type **type)
{
    struct {
        const struct event_type *type;
        struct type_changes changes;
    } description = {*type, *changes};
    uint32_t index;

    TRY(place_description(definitions, &description, sizeof(description), &index));
    if (!definitions->types.items[index]) {
        struct event_type changed = **type;
        if (is_changed(changes, LABEL_OPCODE))
            changed.opcode = changes->opcode;
        if (is_changed(changes, LABEL_KEYWORDS))
            changed.keywords = changes->keywords;
        if (is_changed(changes, LABEL_LEVEL))
            changed.level = changes->level;
        if (is_changed(changes, LABEL_VERSION))
            changed.version = (uint8_t)changes->version;
        clr_describe(&changed);
        TRY(catalog_add_type(definitions->catalog, &changed, &definitions->types.items[index]));
    }
    *type = definitions->types.items[index];
    return NULL;
}

static void read_addresses(struct cursor bytes, unsigned pointer_size, uint64_t *addresses,
                           size_t depth)
{
    if (pointer_size == sizeof(*addresses) && depth > 0) {
        cursor_copy(&bytes, addresses, depth * sizeof(*addresses));
        return;
    }
    for (size_t i = 0; i < depth; i++)
        addresses[i] = cursor_pointer(&bytes, pointer_size);
}

struct error *define_stack(struct definitions *definitions, struct cursor addresses,
                           uint32_t *stack)
{
    unsigned pointer_size = definitions->blocks->pointer_size;
    size_t depth = cursor_left(&addresses) / pointer_size;

    TRY(vec_reserve(&definitions->addresses, depth));
    read_addresses(addresses, pointer_size, definitions->addresses.items, depth);
    return catalog_intern_stack(definitions->catalog,
                                (struct stack){definitions->addresses.items, depth}, stack);
}

static struct error *lend_stack(struct definitions *definitions, struct cursor bytes,
                                uint32_t *number)
{
    unsigned pointer_size = definitions->blocks->pointer_size;
    size_t depth = cursor_left(&bytes) / pointer_size;
    uint64_t *addresses;
    struct stack *stack;

    TRY(check_limit(MAX_STACK_FRAMES, depth));
    TRY_ALLOC(stack = arena_new(&definitions->lent_memory, struct stack));
    TRY_ALLOC(addresses = arena_array(&definitions->lent_memory, depth, sizeof(*addresses)));
    read_addresses(bytes, pointer_size, addresses, depth);
    *stack = (struct stack){addresses, depth};
    *number = (uint32_t)definitions->lent_stacks.count + 1;
    return vec_push(&definitions->lent_stacks, stack);
}

struct error *define_stacks(struct definitions *definitions, struct cursor *block)
{
    uint32_t id = cursor_u32(block);
    uint32_t stack;

    if (definitions->lent_stacks.count == 0)
        arena_reset(&definitions->lent_memory);
    for (uint32_t left = cursor_u32(block); left > 0; left--) {
        struct cursor addresses = cursor_slice(block, cursor_u32(block));
        if (block->overrun)
            break;
        TRY((definitions->lends_stacks ? lend_stack : define_stack)(definitions, addresses,
                                                                    &stack));
        TRY(id_table_put(&definitions->stack_ids, id++, stack));
    }
    return NULL;
}

static void parse_label(struct cursor *block, enum label_tag tag, struct labels *labels)
{
    switch (tag) {
    case LABEL_ACTIVITY:
        cursor_copy(block, &labels->activity, sizeof(struct guid));
        return;
    case LABEL_RELATED_ACTIVITY:
        cursor_copy(block, &labels->related_activity, sizeof(struct guid));
        return;
    case LABEL_TRACE_ID:
    case LABEL_SPAN_ID:
        cursor_take(block, tag == LABEL_TRACE_ID ? 16 : 8);
        return;
    case LABEL_TEXT:
        cursor_text(block);
        cursor_text(block);
        return;
    case LABEL_NUMBER:
        cursor_text(block);
        cursor_varuint(block);
        return;
    case LABEL_OPCODE:
        labels->changes.opcode = cursor_u8(block);
        break;
    case LABEL_KEYWORDS:
        labels->changes.keywords = cursor_u64(block);
        break;
    case LABEL_LEVEL:
        labels->changes.level = cursor_u8(block);
        break;
    case LABEL_VERSION:
        labels->changes.version = cursor_u8(block);
        break;
    default:
        cursor_fail(block);
        return;
    }
    labels->changes.present |= 1U << tag;
}

struct error *define_labels(struct definitions *definitions, struct cursor *block)
{
    uint32_t id = cursor_u32(block);

    for (uint32_t left = cursor_u32(block); left > 0; left--) {
        struct labels labels = {0};
        for (unsigned tag = 0; !(tag & LABEL_IS_LAST) && !block->overrun;) {
            tag = cursor_u8(block);
            parse_label(block, tag & ~LABEL_IS_LAST, &labels);
        }
        if (block->overrun)
            break;
        TRY(vec_push(&definitions->labels, labels));
        TRY(id_table_put(&definitions->label_ids, id++, (uint32_t)definitions->labels.count));
    }
    return NULL;
}
