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

/* Returns how many bytes it has appended. `offset` is where they will lie in the file. */
static size_t append_object(struct buffer *out, uint64_t offset, enum block_kind kind,
                            uint32_t version, const void *content, size_t size)
{
    const char *name = block_object_names[kind];
    size_t start = out->size;

    buffer_append(out, (uint8_t[]){TAG_BEGIN_PRIVATE, TAG_BEGIN_PRIVATE, TAG_NULL}, 3);
    buffer_u32(out, version);
    buffer_u32(out, version); /* the oldest reader that understands it */
    buffer_u32(out, (uint32_t)strlen(name));
    buffer_puts(out, name);
    buffer_u8(out, TAG_END);
    if (kind != BLOCK_TRACE) {
        buffer_u32(out, (uint32_t)size);
        buffer_repeat(out, 0, -(offset + out->size - start) % 4);
    }
    buffer_append(out, content, size);
    buffer_u8(out, TAG_END);
    return out->size - start;
}

/* The header is compressed, since readers disagree about the padding after a plain one. */
static void append_row(struct buffer *rows, uint32_t type_id, uint32_t earlier_rows, uint64_t ticks,
                       const struct event *event)
{
    bool is_first = rows->size == 0;

    if (is_first) {
        buffer_u16(rows, EVENT_BLOCK_HEADER_SIZE);
        buffer_u16(rows, EVENT_BLOCK_IS_COMPRESSED);
        buffer_u64(rows, ticks);
        buffer_u64(rows, ticks);
    }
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
    return append_object(out, offset, BLOCK_METADATA, BLOCK_VERSION, rows.data, rows.size);
}

static void copy_block(struct block_tap *tap, uint32_t version, const struct block *block)
{
    static const char magic[] = NETTRACE_MAGIC SERIALIZER_MAGIC;
    struct nettrace_copier *copier = CONTAINER_OF(tap, struct nettrace_copier, tap);

    if (block->kind == BLOCK_UNKNOWN || !block_object_names[block->kind])
        return;
    if (block->kind == BLOCK_TRACE) {
        struct cursor header = block->bytes;
        cursor_take(&header, sizeof(struct systemtime));
        copier->start_ticks = copier->latest_ticks = cursor_u64(&header);
        copier->size = sizeof(magic) - 1;
        buffer_append(copier->out, magic, copier->size);
    }
    if (block->kind == BLOCK_EVENTS) {
        struct cursor header = block->bytes;
        cursor_take(&header, EVENT_BLOCK_HEADER_SIZE - sizeof(uint64_t));
        uint64_t last_ticks = cursor_u64(&header);
        copier->latest_ticks = MAX(copier->latest_ticks, last_ticks);
    }
    nettrace_copier_flush(copier);
    copier->size += append_object(copier->out, copier->size, block->kind,
                                  block->kind == BLOCK_TRACE ? version : BLOCK_VERSION,
                                  block->bytes.at, cursor_left(&block->bytes));
}

void nettrace_copier_init(struct nettrace_copier *copier, struct buffer *out)
{
    *copier = (struct nettrace_copier){.tap = {copy_block}, .out = out};
}

void nettrace_copier_deinit(struct nettrace_copier *copier)
{
    buffer_deinit(&copier->inserted);
    map_deinit(&copier->inserted_types);
}

struct error *nettrace_copier_insert(struct nettrace_copier *copier, const struct event *event)
{
    uint64_t *id = map_entry(&copier->inserted_types, event->type->index);

    assert(copier->size > 0);
    TRY_ALLOC(id);
    if (*id == 0) {
        *id = FIRST_INSERTED_TYPE_ID + copier->inserted_types.count;
        copier->size += append_type(copier, copier->out, copier->size, (uint32_t)*id, event->type);
    }
    append_row(&copier->inserted, (uint32_t)*id, copier->inserted_count++, copier->latest_ticks,
               event);
    if (copier->inserted.size >= BLOCK_BYTES)
        nettrace_copier_flush(copier);
    return buffer_check(&copier->inserted);
}

/* Events come as they are stored, so the search goes on where the last one ended. */
void nettrace_copier_amend(struct nettrace_copier *copier, const void *payload,
                           const void *replacement, size_t size)
{
    struct buffer *out = copier->out;
    size_t unseen = MIN(copier->size - copier->amended_until, out->size);
    char *found = unseen > 0 ? memmem(out->data + out->size - unseen, unseen, payload, size) : NULL;

    if (!found) /* a block that was cut short is read, but not copied */
        return;
    memcpy(found, replacement, size);
    copier->amended_until = copier->size - (uint64_t)(out->data + out->size - found) + size;
}

void nettrace_copier_flush(struct nettrace_copier *copier)
{
    struct buffer *rows = &copier->inserted;

    if (rows->size > 0)
        copier->size += append_object(copier->out, copier->size, BLOCK_EVENTS, BLOCK_VERSION,
                                      rows->data, rows->size);
    buffer_clear(rows);
}

void nettrace_copier_append_ending(const struct nettrace_copier *copier,
                                   const struct catalog *catalog, bool is_cut,
                                   struct buffer *ending)
{
    static const struct event_type cut = {.provider = OWN_PROVIDER, .name = TYPE_IS_CUT};
    uint64_t offset = copier->size;
    uint32_t id = CUT_TYPE_ID;

    vec_for_each (mark, &catalog->marks)
        offset += append_type(copier, ending, offset, --id, *mark);
    if (is_cut)
        append_type(copier, ending, offset, CUT_TYPE_ID, &cut);
    buffer_u8(ending, TAG_NULL);
}
