#include "formats/etl/embedded.h"

#include <xxhash.h>

#include "base/limits.h"
#include "base/wording.h"
#include "formats/etl/manifest.h"

enum {
    FORMAT_XML = 1,
    CHUNK_MAGIC = 0x5b,
    MAX_CHUNKS = MAX_MANIFEST_SIZE >> 16,
};

struct sender_key {
    struct guid provider;
    uint32_t pid;
};

struct chunk {
    uint16_t index;
    struct buffer text;
};

struct sender {
    VEC(struct chunk) chunks; /* those that have come, by index */
    uint16_t total;
    uint32_t describer;
};

static void forget_chunks(struct sender *sender)
{
    vec_for_each (chunk, &sender->chunks)
        buffer_deinit(&chunk->text);
    vec_deinit(&sender->chunks);
}

void embedded_manifests_deinit(struct embedded_manifests *manifests)
{
    vec_for_each (sender, &manifests->states)
        forget_chunks(sender);
    vec_deinit(&manifests->states);
    interner_deinit(&manifests->senders);
    map_deinit(&manifests->describers);
}

static struct error *find_sender(struct embedded_manifests *manifests, struct sender_key key,
                                 struct sender **sender)
{
    uint32_t id;

    TRY(intern(&manifests->senders, &key, sizeof(key), &id));
    TRY(vec_extend_to(&manifests->states, (size_t)id + 1));
    *sender = &manifests->states.items[id];
    return NULL;
}

/* A chunk that comes again takes the place of the first. */
static struct error *keep_chunk(struct sender *sender, uint16_t index, struct cursor text)
{
    size_t at = sender->chunks.count;

    while (at > 0 && sender->chunks.items[at - 1].index >= index)
        at--;
    if (at == sender->chunks.count || sender->chunks.items[at].index != index) {
        size_t later = sender->chunks.count - at;
        TRY(vec_push(&sender->chunks, (struct chunk){0}));
        struct chunk *gap = &sender->chunks.items[at];
        memmove(gap + 1, gap, later * sizeof(*gap));
        *gap = (struct chunk){index};
    }
    struct buffer *kept = &sender->chunks.items[at].text;
    buffer_clear(kept);
    buffer_append(kept, text.at, cursor_left(&text));
    return buffer_check(kept);
}

static void warn(struct embedded_manifests *manifests, uint32_t pid, struct error *error)
{
    notify_error(manifests->observer,
                 error_hint(error_context(error, "a manifest from process %u", pid),
                            reword("Its events may show as bytes. Give a manifest as a file.")));
}

/* Manifests repeat, so each is read only the first time. */
static struct error *read_whole(struct embedded_manifests *manifests, uint32_t pid,
                                struct sender *sender)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    uint64_t *describer;

    vec_for_each (chunk, &sender->chunks)
        buffer_append(&text, chunk->text.data, chunk->text.size);
    forget_chunks(sender);
    TRY(buffer_check(&text));
    text.size = strlen(buffer_string(&text)); /* a native provider may send its NUL too */
    TRY_ALLOC(describer = map_entry(&manifests->describers, XXH3_64bits(text.data, text.size)));
    if (*describer == 0) {
        *describer = BY_FIRST_EMBEDDED + manifests->describers.count;
        struct error *error = manifest_read(cursor_over(text.data, text.size), (uint32_t)*describer,
                                            manifests->descriptions);
        if (error && error->kind == ERROR_NO_MEMORY)
            return error;
        if (error)
            warn(manifests, pid, error);
    }
    sender->describer = (uint32_t)*describer;
    return NULL;
}

struct error *embedded_add_chunk(struct embedded_manifests *manifests,
                                 const struct etl_record *record)
{
    struct sender_key key = {record->descriptor.provider, record->pid};
    struct cursor text = record->payload;
    const uint8_t *envelope = cursor_take(&text, sizeof(uint32_t));
    uint16_t total = cursor_u16(&text), index = cursor_u16(&text);
    struct sender *sender;

    if (cursor_left(&text) == 0 || envelope[0] != FORMAT_XML || envelope[3] != CHUNK_MAGIC ||
        index >= total)
        return NULL;
    if (total > MAX_CHUNKS) {
        if (index == 0)
            warn(manifests, record->pid, error_limit(MAX_MANIFEST_SIZE));
        return NULL;
    }
    TRY(find_sender(manifests, key, &sender));
    if (TAKE_AND_RESET(sender->total, total) != total)
        forget_chunks(sender);
    TRY(keep_chunk(sender, index, text));
    if (sender->chunks.count < total)
        return NULL;
    TRY(read_whole(manifests, record->pid, sender));

    uint32_t describer = sender->describer;
    TRY(find_sender(manifests, (struct sender_key){key.provider, NO_OWNER}, &sender));
    sender->describer = describer;
    return NULL;
}

static uint32_t describer_of(const struct embedded_manifests *manifests, struct sender_key key)
{
    uint32_t id;

    return interner_find(&manifests->senders, &key, sizeof(key), &id)
               ? manifests->states.items[id].describer
               : BY_MERGING;
}

uint32_t embedded_describer(const struct embedded_manifests *manifests, const struct guid *provider,
                            uint32_t pid)
{
    return describer_of(manifests, (struct sender_key){*provider, pid})
               ?: describer_of(manifests, (struct sender_key){*provider, NO_OWNER});
}
