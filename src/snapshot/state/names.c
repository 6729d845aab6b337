/* Names for locks and tasks, from the fields that refer to them. No heap is searched for those. */
#include "base/match.h"
#include "snapshot/state/reader.h"

enum {
    HOLDER_LEVELS = 2,
    MOST_WAITERS = 1 << 20, /* ends a damaged list that is a ring */
};

static bool is_of_framework(const char *name)
{
    return starts_with(name, "System.") || starts_with(name, "Microsoft.");
}

/* The first name stays. */
static struct error *give_name(struct state_reader *reader, uint64_t object, const char *name)
{
    return object && !map_find(&reader->names, object)
               ? map_put(&reader->names, object, (uintptr_t)name)
               : NULL;
}

static const char *name_of(const struct state_reader *reader, uint64_t object)
{
    return (const char *)(uintptr_t)map_get(&reader->names, object, 0);
}

/* The tasks that a source or a semaphore hands out are known by its name. */
static struct error *pass_name_on(struct state_reader *reader, struct object object)
{
    const char *name = name_of(reader, object.address);
    struct object waiter = follow_object(reader, object, "m_asyncHead");

    if (!name)
        return NULL;
    if (starts_with(object.type->name, "System.Threading.Tasks.TaskCompletionSource"))
        return give_name(reader, follow_number(reader, object, "_task"), name);
    for (size_t left = MOST_WAITERS; left > 0 && waiter.type; left--) {
        TRY(give_name(reader, waiter.address, name));
        waiter = follow_object(reader, waiter, "Next");
    }
    return NULL;
}

static struct error *look_into(struct state_reader *reader, uint64_t address, unsigned levels);

/* The fields of a closure have no names that the user would know. */
static struct error *name_fields(struct state_reader *reader, struct object holder,
                                 const struct snapshot_type *type, unsigned levels)
{
    vec_for_each (field, &type->fields) {
        uint64_t object = field->element_type == ELEMENT_CLASS
                              ? read_number(&reader->objects,
                                            place_of_field(holder.address + OBJECT_FIELDS, field))
                              : 0;
        const char *name;
        if (object && !strstr(type->name, ".<") && !name_of(reader, object)) {
            buffer_printf(&reader->text, "%s.%s", type->name, field->name);
            TRY(keep_text(reader, &name));
            TRY(give_name(reader, object, name));
        }
        TRY(look_into(reader, object, levels - 1));
    }
    return NULL;
}

static struct error *look_into(struct state_reader *reader, uint64_t address, unsigned levels)
{
    struct object object = object_at(&reader->objects, address);

    if (!object.type || map_get(&reader->holders, address, 0) > levels)
        return NULL;
    TRY(pass_name_on(reader, object));
    if (name_of(reader, address) || !is_of_framework(object.type->name))
        TRY(map_put(&reader->holders, address, levels + 1));
    for (const struct snapshot_type *type = object.type;
         levels > 0 && type && !is_of_framework(type->name); type = type->parent)
        TRY(name_fields(reader, object, type, levels));
    return NULL;
}

struct error *note_static(struct state_reader *reader, const char *name, uint64_t object)
{
    TRY(intern_text(&reader->state->texts, name, &name));
    TRY(give_name(reader, object, name));
    return is_of_framework(name) ? NULL : vec_push(&reader->static_holders, object);
}

struct error *note_holder(struct state_reader *reader, uint64_t object)
{
    return look_into(reader, object, HOLDER_LEVELS);
}

struct error *name_target(struct state_reader *reader, struct wait_target *target)
{
    while (target->object && !name_of(reader, target->object) && reader->static_holders.count > 0)
        TRY(note_holder(reader, reader->static_holders.items[--reader->static_holders.count]));
    target->name = name_of(reader, target->object);
    return NULL;
}
