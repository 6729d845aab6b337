#include "formats/ctf/bind.h"

#include <inttypes.h>

#include "base/match.h"
#include "formats/ctf/compile.h"
#include "formats/ctf/lexer.h"

_Static_assert((int)MAX_CTF_DEPTH < MAX_LAYOUT_DEPTH, "every type must make a layout");

static const char *const scope_paths[SCOPE_COUNT] = {
    "trace.packet.header.",  "stream.packet.context.", "stream.event.header.",
    "stream.event.context.", "event.context.",         "event.fields.",
};

static const struct {
    enum ctf_scope scope;
    const char *name;
} known_fields[KNOWN_SLOTS] = {
    [SLOT_MAGIC] = {SCOPE_PACKET_HEADER, "magic"},
    [SLOT_UUID] = {SCOPE_PACKET_HEADER, "uuid"},
    [SLOT_STREAM_ID] = {SCOPE_PACKET_HEADER, "stream_id"},
    [SLOT_INSTANCE] = {SCOPE_PACKET_HEADER, "stream_instance_id"},
    [SLOT_BEGIN] = {SCOPE_PACKET_CONTEXT, "timestamp_begin"},
    [SLOT_END] = {SCOPE_PACKET_CONTEXT, "timestamp_end"},
    [SLOT_CONTENT_SIZE] = {SCOPE_PACKET_CONTEXT, "content_size"},
    [SLOT_PACKET_SIZE] = {SCOPE_PACKET_CONTEXT, "packet_size"},
    [SLOT_SEQUENCE] = {SCOPE_PACKET_CONTEXT, "packet_seq_num"},
    [SLOT_DISCARDED] = {SCOPE_PACKET_CONTEXT, "events_discarded"},
    [SLOT_CPU] = {SCOPE_PACKET_CONTEXT, "cpu_id"},
    [SLOT_EVENT_ID] = {SCOPE_EVENT_HEADER, "id"},
    [SLOT_VPID] = {SCOPE_STREAM_CONTEXT, "vpid"},
    [SLOT_PID] = {SCOPE_STREAM_CONTEXT, "pid"},
    [SLOT_VTID] = {SCOPE_STREAM_CONTEXT, "vtid"},
    [SLOT_TID] = {SCOPE_STREAM_CONTEXT, "tid"},
    [SLOT_THREAD_NAME] = {SCOPE_STREAM_CONTEXT, "procname"},
};

struct binder {
    struct ctf_metadata *metadata;
    struct ctf_class *class;
    enum ctf_scope scope;
    size_t fields; /* these two count all that are bound so far */
    size_t sequences;
    /* What encloses the field in hand. Their counts are of the members that precede it. */
    struct ctf_field *parents[MAX_CTF_DEPTH];
    unsigned depth;
};

/* A leading underscore only keeps a name apart from the keywords. */
static const char *bare(const char *name)
{
    return name + (*name == '_');
}

static bool is_parent(const struct binder *binder, const struct ctf_field *field)
{
    for (unsigned depth = 0; depth < binder->depth; depth++) {
        if (binder->parents[depth] == field)
            return true;
    }
    return false;
}

static struct ctf_field *follow(const struct binder *binder, struct ctf_field *field,
                                const char *path)
{
    if (!field || field->kind != CTF_STRUCT)
        return NULL;
    path = bare(path);
    size_t size = strcspn(path, ".");
    /* A path may lead through the member that is still being bound. */
    for (uint32_t i = 0; i < field->count + (path[size] && is_parent(binder, field)); i++) {
        struct ctf_field *member = &field->members[i];
        if ((i < field->count || is_parent(binder, member)) &&
            strncmp(member->name, path, size) == 0 && !member->name[size])
            return path[size] ? follow(binder, member, path + size + 1) : member;
    }
    return NULL;
}

static struct ctf_field *find(struct binder *binder, const char *path)
{
    struct ctf_field **scopes = binder->class->scopes;
    struct ctf_field *found = NULL;

    for (unsigned scope = 0; scope <= binder->scope; scope++) {
        if (starts_with(path, scope_paths[scope]))
            return follow(binder, scopes[scope], path + strlen(scope_paths[scope]));
    }
    for (unsigned depth = binder->depth; !found && depth-- > 0;)
        found = follow(binder, binder->parents[depth], path);
    for (unsigned scope = binder->scope; !found && scope-- > 0;)
        found = follow(binder, scopes[scope], path);
    return found;
}

/*
 * Named types that use each other make a few lines stand for any number of fields. Each of those
 * is copied, and its name and labels will be too, for its event's layout.
 */
static struct error *count_copy(struct binder *binder, const struct ctf_field *field)
{
    size_t size = sizeof(*field) + strlen(field->name);

    binder->fields += 1 + field->label_count;
    TRY(check_limit(MAX_CTF_FIELDS, binder->fields));
    for (size_t i = 0; i < field->label_count; i++)
        size += sizeof(*field->labels) + strlen(field->labels[i].name);
    return growth_add(&binder->metadata->growth, size);
}

/* Keeps those of the tag's labels that name one of the variant's options. */
static struct error *bind_labels(struct binder *binder, struct ctf_field *variant,
                                 const struct ctf_field *tag)
{
    /* Each label is copied, and compared with each option. */
    TRY(tsdl_at(variant->line,
                growth_add(&binder->metadata->growth,
                           tag->label_count * (sizeof(*tag->labels) + variant->count))));
    TRY_ALLOC(variant->labels =
                  arena_array(&binder->metadata->arena, tag->label_count, sizeof(*tag->labels)));
    for (size_t i = 0; i < tag->label_count; i++) {
        struct ctf_label label = tag->labels[i];
        while (label.option < variant->count &&
               strcmp(variant->members[label.option].name, bare(label.name)) != 0)
            label.option++;
        if (label.option < variant->count)
            variant->labels[variant->label_count++] = label;
    }
    return NULL;
}

static struct error *resolve(struct binder *binder, struct ctf_field *field)
{
    struct ctf_field *decider = field->path ? find(binder, field->path) : NULL;
    const struct ctf_field *parent = binder->parents[binder->depth - 1];
    bool is_variant = field->kind == CTF_VARIANT;

    if (!decider || decider->kind != CTF_INTEGER || (is_variant && decider->label_count == 0))
        return tsdl_error(field->line, "the %s '%.60s' is not an earlier %s",
                          is_variant ? "tag" : "length", field->path ?: "",
                          is_variant ? "enumeration" : "integer");
    if (decider->slot == SLOT_UNUSED)
        decider->slot = binder->metadata->slot_count++;
    TRY(tsdl_at(field->line, check_limit(MAX_CTF_SEQUENCES, ++binder->sequences)));
    field->deciding_slot = decider->slot;
    if (is_variant)
        return bind_labels(binder, field, decider);
    for (uint32_t i = 0; i < parent->count && !field->is_beside_length; i++) {
        field->is_beside_length = &parent->members[i] == decider;
        field->length = i;
    }
    return NULL;
}

static bool suits_slot(const struct binder *binder, const struct ctf_field *field, unsigned slot)
{
    if (slot != SLOT_UUID && slot != SLOT_THREAD_NAME)
        return field->kind == CTF_INTEGER;
    return binder->depth == 1 && field->kind == CTF_ARRAY && !field->path && ctf_is_bytes(field);
}

static void choose_clock(struct binder *binder, const char *map)
{
    const char *name = map + (starts_with(map, "clock.") ? strlen("clock.") : 0);
    uint32_t index;

    if (interner_find(&binder->metadata->clock_names, name, strcspn(name, "."), &index))
        binder->class->clock = &binder->metadata->clocks.items[index];
}

static void recognise(struct binder *binder, struct ctf_field *field)
{
    field->is_clock = binder->scope == SCOPE_EVENT_HEADER &&
                      (field->map || strcmp(field->name, "timestamp") == 0);
    if (field->map && binder->scope <= SCOPE_EVENT_HEADER)
        choose_clock(binder, field->map);
    for (unsigned slot = SLOT_UNUSED + 1; slot < KNOWN_SLOTS; slot++) {
        if (known_fields[slot].scope == binder->scope &&
            strcmp(known_fields[slot].name, field->name) == 0 && suits_slot(binder, field, slot)) {
            field->slot = slot;
            binder->class->known[slot] = field;
        }
    }
}

static struct error *bind_field(struct binder *binder, struct ctf_field *field);

static struct error *bind_members(struct binder *binder, struct ctf_field *parent)
{
    uint32_t count = parent->count;

    TRY(tsdl_at(parent->line, check_limit(MAX_CTF_DEPTH, binder->depth + 1)));
    TRY_ALLOC(parent->members = arena_copy(&binder->metadata->arena, parent->members,
                                           count * sizeof(*parent->members)));
    binder->parents[binder->depth++] = parent;
    for (parent->count = 0; parent->count < count; parent->count++) {
        struct ctf_field *member = &parent->members[parent->count];
        member->name = parent->kind == CTF_ARRAY ? "" : bare(member->name);
        TRY(tsdl_at(parent->line, count_copy(binder, member)));
        TRY(bind_field(binder, member));
    }
    binder->depth--;
    return NULL;
}

static struct error *bind_field(struct binder *binder, struct ctf_field *field)
{
    if (field->byte_order == CTF_NATIVE)
        field->byte_order = binder->metadata->byte_order;
    field->width = field->bits > 32 ? 8 : field->bits > 16 ? 4 : field->bits > 8 ? 2 : 1;
    if (field->kind >= CTF_ARRAY)
        TRY(bind_members(binder, field));
    if (field->path || field->kind == CTF_VARIANT)
        TRY(resolve(binder, field));
    recognise(binder, field);
    return NULL;
}

/* Binds the class's own scopes, from `first` on, and takes those before from the outer class. */
static struct error *bind_class(struct binder *binder, struct ctf_class *class,
                                const struct ctf_class *outer, enum ctf_scope first)
{
    for (unsigned scope = 0; scope < first; scope++)
        class->scopes[scope] = outer->scopes[scope];
    memcpy(class->known, outer->known, sizeof(class->known));
    class->clock = binder->metadata->clocks.items;
    binder->class = class;
    for (binder->scope = first; binder->scope < SCOPE_COUNT; binder->scope++) {
        struct ctf_field *root = class->scopes[binder->scope];

        TRY(root ? bind_members(binder, root) : NULL);
    }
    return NULL;
}

static struct error *index_class(struct map *indices, const struct ctf_class *class, size_t index)
{
    uint64_t key = map_pair((uint32_t) class->stream_id, (uint32_t) class->id);

    if (class->id > UINT32_MAX || map_find(indices, key))
        return tsdl_error(class->line, "the id %" PRIu64 " is taken, or too large", class->id);
    return map_put(indices, key, index);
}

static struct error *compile_scopes(struct ctf_metadata *metadata, struct ctf_class *class,
                                    enum ctf_scope first)
{
    for (unsigned scope = first; scope < SCOPE_COUNT; scope++)
        TRY(ctf_compile(metadata, class->scopes[scope]));
    return NULL;
}

/* It comes last, since a class may give slots to the fields of those that enclose it. */
static struct error *compile_classes(struct ctf_metadata *metadata)
{
    TRY(compile_scopes(metadata, &metadata->trace, SCOPE_PACKET_HEADER));
    vec_for_each (stream, &metadata->streams)
        TRY(compile_scopes(metadata, stream, SCOPE_PACKET_CONTEXT));
    vec_for_each (event, &metadata->events)
        TRY(compile_scopes(metadata, event, SCOPE_EVENT_CONTEXT));
    return NULL;
}

struct error *ctf_bind(struct ctf_metadata *metadata)
{
    struct binder binder = {metadata};

    metadata->slot_count = KNOWN_SLOTS;
    if (metadata->streams.count == 0)
        TRY(vec_extend_to(&metadata->streams, 1));
    TRY(bind_class(&binder, &metadata->trace, &(struct ctf_class){0}, SCOPE_PACKET_HEADER));
    for (size_t i = 0; i < metadata->streams.count; i++) {
        struct ctf_class *stream = &metadata->streams.items[i];
        TRY(index_class(&metadata->stream_indices, stream, i));
        TRY(bind_class(&binder, stream, &metadata->trace, SCOPE_PACKET_CONTEXT));
    }
    for (size_t i = 0; i < metadata->events.count; i++) {
        struct ctf_class *event = &metadata->events.items[i];
        if (event->stream_id == NO_STREAM_ID)
            event->stream_id = metadata->streams.items[0].id;
        const uint64_t *stream = map_find(&metadata->stream_indices, event->stream_id);
        if (!stream)
            return tsdl_error(event->line, "the event's stream is not defined");
        TRY(index_class(&metadata->event_indices, event, i));
        TRY(bind_class(&binder, event, &metadata->streams.items[*stream], SCOPE_EVENT_CONTEXT));
    }
    return compile_classes(metadata);
}
