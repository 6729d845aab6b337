#include "formats/nettrace/copier.h"

#include <assert.h>

#include "base/clock.h"
#include "base/unicode.h"

enum {
    BLOCK_VERSION = 2,
    BLOCK_BYTES = 64 << 10,

    /* These lie far above any that the runtime uses. */
    CUT_TYPE_ID = 1 << 20, /* marks count down from it */
    FIRST_INSERTED_TYPE_ID,
    INSERTING_THREAD = INT32_MAX, /* whose sequence numbers the inserted events bear */
};

#define for_each_copy(copy, copier)                                                                \
    for (struct nettrace_copy * (copy) = (copier)->copies[0]; (copy);                              \
         (copy) = (copy) == (copier)->copies[0] ? (copier)->copies[1] : NULL)

/* Places in the buffer. */
struct open_object {
    size_t start;
    size_t size_field; /* 0 if it has none */
    size_t content;
};

/* `offset` is where it will lie in the file. */
static struct open_object begin_object(struct buffer *out, uint64_t offset, enum block_kind kind,
                                       uint32_t version)
{
    const char *name = block_object_names[kind];
    struct open_object object = {out->size};

    buffer_append(out, (uint8_t[]){TAG_BEGIN_PRIVATE, TAG_BEGIN_PRIVATE, TAG_NULL}, 3);
    buffer_u32(out, version);
    buffer_u32(out, version); /* the oldest reader that understands it */
    buffer_u32(out, (uint32_t)strlen(name));
    buffer_puts(out, name);
    buffer_u8(out, TAG_END);
    if (kind != BLOCK_TRACE) {
        object.size_field = out->size;
        buffer_u32(out, 0);
        buffer_repeat(out, 0, -(offset + out->size - object.start) % 4);
    }
    object.content = out->size;
    return object;
}

/* Returns the size of the whole. */
static size_t end_object(struct buffer *out, struct open_object object)
{
    uint32_t size = (uint32_t)(out->size - object.content);

    if (object.size_field && !out->failed)
        memcpy(out->data + object.size_field, &size, sizeof(size));
    buffer_u8(out, TAG_END);
    return out->size - object.start;
}

static size_t append_object(struct buffer *out, uint64_t offset, enum block_kind kind,
                            uint32_t version, struct cursor content)
{
    struct open_object object = begin_object(out, offset, kind, version);

    buffer_append(out, content.at, cursor_left(&content));
    return end_object(out, object);
}

static void append_block_header(struct buffer *out, uint64_t first_ticks, uint64_t last_ticks)
{
    buffer_u16(out, EVENT_BLOCK_HEADER_SIZE);
    buffer_u16(out, EVENT_BLOCK_IS_COMPRESSED);
    buffer_u64(out, first_ticks);
    buffer_u64(out, last_ticks);
}

/* The header is compressed, since readers disagree about the padding after a plain one. */
static void append_row(struct buffer *rows, uint32_t type_id, uint32_t earlier_rows, uint64_t ticks,
                       const struct event *event)
{
    bool is_first = rows->size == 0;

    if (is_first)
        append_block_header(rows, ticks, ticks);
    buffer_u8(rows, HEADER_TYPE | HEADER_SEQUENCE | HEADER_THREAD | HEADER_IS_SORTED | HEADER_SIZE);
    buffer_varuint(rows, type_id);
    buffer_varuint(rows, is_first ? earlier_rows : 0);
    buffer_varuint(rows, INSERTING_THREAD);
    buffer_varuint(rows, event->cpu);
    buffer_varuint(rows, event->tid);
    buffer_varuint(rows, is_first ? ticks : 0);
    buffer_varuint(rows, event->size);
    buffer_append(rows, event->payload, event->size);
}

static void append_fields(struct buffer *entry, struct layout layout)
{
    buffer_u32(entry, (uint32_t)layout.count);
    for (const struct field *field = layout.fields; field < layout.fields + layout.count; field++) {
        buffer_u32(entry, field->type == FIELD_U32   ? CODE_U32
                          : field->type == FIELD_U64 ? CODE_U64
                                                     : CODE_STRING16);
        utf16_from_utf8(entry, field->name);
    }
}

static size_t append_type(const struct nettrace_copier *copier, struct buffer *out, uint64_t offset,
                          uint32_t id, const struct event_type *type)
{
    CLEANUP(buffer_deinit) struct buffer entry = {0};
    CLEANUP(buffer_deinit) struct buffer rows = {0};

    buffer_u32(&entry, id);
    utf16_from_utf8(&entry, type->provider);
    buffer_u32(&entry, type->id);
    utf16_from_utf8(&entry, type->is_built_in ? "" : type->name);
    buffer_u64(&entry, type->keywords);
    buffer_u32(&entry, type->version);
    buffer_u32(&entry, type->level);
    append_fields(&entry, type->is_built_in ? (struct layout){0} : type->layout);

    append_row(&rows, 0, 0, copier->start_ticks,
               &(struct event){.payload = (uint8_t *)entry.data, .size = (uint32_t)entry.size});
    out->failed |= entry.failed || rows.failed;
    return append_object(out, offset, BLOCK_METADATA, BLOCK_VERSION,
                         cursor_over(rows.data, rows.size));
}

static void flush_inserted(struct nettrace_copy *copy)
{
    struct buffer *rows = &copy->inserted;

    if (rows->size > 0)
        copy->size += append_object(copy->out, copy->size, BLOCK_EVENTS, BLOCK_VERSION,
                                    cursor_over(rows->data, rows->size));
    buffer_clear(rows);
}

static struct error *sift_events(const struct nettrace_copier *copier, struct nettrace_copy *copy,
                                 struct cursor content)
{
    struct block_rows rows = block_rows_of(content, copier->version);
    struct buffer *out = copy->out;

    cursor_u32(&content); /* the header's size and flags */
    uint64_t first_ticks = cursor_u64(&content);
    while (cursor_left(&rows.bytes) > 0) {
        struct open_object object = begin_object(out, copy->size, BLOCK_EVENTS, BLOCK_VERSION);
        append_block_header(out, MAX(first_ticks, copy->sieve.start_ticks), copier->latest_ticks);
        TRY(sieve_rows(&copy->sieve, &copier->fates, &rows, out));
        if (out->size > object.content + EVENT_BLOCK_HEADER_SIZE)
            copy->size += end_object(out, object);
        else
            out->size = object.start;
    }
    return NULL;
}

static struct error *append_block(const struct nettrace_copier *copier, struct nettrace_copy *copy,
                                  enum block_kind kind, struct cursor content)
{
    static const char magic[] = NETTRACE_MAGIC SERIALIZER_MAGIC;
    bool sifts = copier->drops_types || copier->between_blocks;

    flush_inserted(copy);
    if (sifts && kind == BLOCK_EVENTS)
        return sift_events(copier, copy, content);
    if (kind == BLOCK_TRACE)
        buffer_append(copy->out, magic, copy->size = sizeof(magic) - 1);

    struct open_object object = begin_object(copy->out, copy->size, kind,
                                             kind == BLOCK_TRACE ? copier->version : BLOCK_VERSION);
    if (sifts && kind == BLOCK_SEQUENCE_POINT)
        TRY(sieve_sequence_point(&copy->sieve, content, copy->out));
    else
        buffer_append(copy->out, content.at, cursor_left(&content));
    copy->size += end_object(copy->out, object);
    return NULL;
}

static struct error *release_held(struct nettrace_copier *copier)
{
    struct cursor content = cursor_over(copier->held.data, copier->held.size), header = content;

    TRY(buffer_check(&copier->held));
    if (TAKE_AND_RESET(copier->held.size, 0) == 0)
        return NULL;
    cursor_take(&header, EVENT_BLOCK_HEADER_SIZE - sizeof(uint64_t));
    uint64_t last_ticks = cursor_u64(&header);
    copier->latest_ticks = MAX(copier->latest_ticks, last_ticks);
    for_each_copy (copy, copier)
        TRY(append_block(copier, copy, BLOCK_EVENTS, content));
    return NULL;
}

static struct error *keep_for_branches(struct nettrace_copier *copier, const struct block *block)
{
    struct buffer *kept = block->kind == BLOCK_STACKS ? &copier->stacks : &copier->types;

    if (block->kind == BLOCK_SEQUENCE_POINT) {
        buffer_clear(&copier->stacks);
        return NULL;
    }
    buffer_u8(kept, block->kind);
    buffer_u32(kept, (uint32_t)cursor_left(&block->bytes));
    buffer_append(kept, block->bytes.at, cursor_left(&block->bytes));
    return buffer_check(kept);
}

static struct error *append_kept(const struct nettrace_copier *copier, struct nettrace_copy *copy,
                                 const struct buffer *kept)
{
    for (struct cursor blocks = cursor_over(kept->data, kept->size); cursor_left(&blocks) > 0;) {
        enum block_kind kind = cursor_u8(&blocks);
        TRY(append_block(copier, copy, kind, cursor_slice(&blocks, cursor_u32(&blocks))));
    }
    return NULL;
}

static struct error *copy_block(struct nettrace_copier *copier, const struct block *block)
{
    struct cursor content = block->bytes;

    TRY(release_held(copier));
    if (block->kind == BLOCK_EVENTS) {
        TRY(copier->between_blocks ? copier->between_blocks(copier->context) : NULL);
        copier->held_origin = (uintptr_t)content.at;
        buffer_append(&copier->held, content.at, cursor_left(&content));
        return NULL;
    }
    if (block->kind == BLOCK_TRACE) {
        cursor_take(&content, sizeof(struct systemtime));
        copier->start_ticks = copier->latest_ticks = cursor_u64(&content);
    }
    for_each_copy (copy, copier)
        TRY(append_block(copier, copy, block->kind, block->bytes));
    return copier->between_blocks ? keep_for_branches(copier, block) : NULL;
}

static void see_block(struct block_tap *tap, uint32_t version, const struct block *block)
{
    struct nettrace_copier *copier = CONTAINER_OF(tap, struct nettrace_copier, tap);

    copier->version = version;
    if (!copier->failure && block->kind != BLOCK_UNKNOWN && block_object_names[block->kind])
        copier->failure = copy_block(copier, block);
}

static struct error *see_type(struct block_tap *tap, uint32_t id, const struct event_type *type)
{
    struct nettrace_copier *copier = CONTAINER_OF(tap, struct nettrace_copier, tap);

    if (!copier->fate_of || id >= CUT_TYPE_ID)
        return NULL;
    TRY(vec_extend_to(&copier->fates, (size_t)id + 1));
    copier->fates.items[id] = copier->fate_of(copier->context, type);
    copier->drops_types |= copier->fates.items[id] == ROW_DROPPED;
    return NULL;
}

void nettrace_copier_init(struct nettrace_copier *copier, struct nettrace_copy *copy)
{
    *copier = (struct nettrace_copier){.tap = {see_block, see_type}, .copies = {copy}};
}

void nettrace_copier_deinit(struct nettrace_copier *copier)
{
    vec_deinit(&copier->fates);
    buffer_deinit(&copier->held);
    buffer_deinit(&copier->types);
    buffer_deinit(&copier->stacks);
    error_destroy(TAKE(copier->failure));
}

void nettrace_copy_deinit(struct nettrace_copy *copy)
{
    sieve_deinit(&copy->sieve);
    buffer_deinit(&copy->inserted);
    map_deinit(&copy->inserted_types);
}

struct error *nettrace_copier_branch(struct nettrace_copier *copier, struct nettrace_copy *copy)
{
    assert(copier->between_blocks && copier->held.size == 0 && !copier->copies[1]);
    copier->copies[1] = copy;
    TRY(sieve_start_at(&copy->sieve, &copier->copies[0]->sieve, copier->latest_ticks));
    return append_kept(copier, copy, &copier->types) ?: append_kept(copier, copy, &copier->stacks);
}

static struct error *insert(const struct nettrace_copier *copier, struct nettrace_copy *copy,
                            const struct event *event)
{
    uint64_t *id = map_entry(&copy->inserted_types, event->type->index);

    assert(copy->size > 0);
    TRY_ALLOC(id);
    if (*id == 0) {
        *id = FIRST_INSERTED_TYPE_ID + copy->inserted_types.count;
        copy->size += append_type(copier, copy->out, copy->size, (uint32_t)*id, event->type);
    }
    append_row(&copy->inserted, (uint32_t)*id, copy->inserted_count++, copier->latest_ticks, event);
    if (copy->inserted.size >= BLOCK_BYTES)
        flush_inserted(copy);
    return buffer_check(&copy->inserted);
}

struct error *nettrace_copier_insert(struct nettrace_copier *copier, struct nettrace_copy *only,
                                     const struct event *event)
{
    for_each_copy (copy, copier)
        TRY(!only || copy == only ? insert(copier, copy, event) : NULL);
    return NULL;
}

void nettrace_copier_amend(struct nettrace_copier *copier, const void *payload,
                           const void *replacement, size_t size)
{
    struct buffer *held = &copier->held;
    size_t offset = (uintptr_t)payload - copier->held_origin;

    /* A block that was cut short is read, but not copied. */
    if (size > 0 && size <= excess(held->size, offset) &&
        memcmp(held->data + offset, payload, size) == 0)
        memcpy(held->data + offset, replacement, size);
}

struct error *nettrace_copier_flush(struct nettrace_copier *copier)
{
    TRY(TAKE(copier->failure) ?: release_held(copier));
    for_each_copy (copy, copier)
        flush_inserted(copy);
    return NULL;
}

void nettrace_copier_append_ending(const struct nettrace_copier *copier,
                                   const struct nettrace_copy *copy, const struct catalog *catalog,
                                   bool is_cut, struct buffer *ending)
{
    static const struct event_type cut = {.provider = OWN_PROVIDER, .name = TYPE_IS_CUT};
    uint64_t offset = copy->size;
    uint32_t id = CUT_TYPE_ID;

    vec_for_each (mark, &catalog->marks)
        offset += append_type(copier, ending, offset, --id, *mark);
    if (is_cut)
        append_type(copier, ending, offset, CUT_TYPE_ID, &cut);
    buffer_u8(ending, TAG_NULL);
}
