#include "capture/record/loaded_code.h"

enum {
    ADDRESS_BITS = 48,
    METHOD_ADDRESS_OFFSET = 16, /* after its id and its module's */
    ENTRY_POINT_TEXTS = 3,      /* type, name and signature */
};

void loaded_code_deinit(struct loaded_code *code)
{
    vec_for_each (kept, &code->kept)
        free((void *)kept->event.payload);
    vec_deinit(&code->kept);
    map_deinit(&code->places);
    opening_types_deinit(&code->types);
}

/* A module's id is the address of its descriptor, so it is never that of a method's code. */
static uint64_t address_in(const struct event *event, enum naming_subject subject)
{
    struct cursor payload = event_payload(event);
    size_t units;

    if (subject == NAMES_METHOD) {
        cursor_take(&payload, METHOD_ADDRESS_OFFSET);
    } else if (subject == NAMES_ENTRY_POINT) {
        cursor_u64(&payload); /* the method's id */
        for (int i = 0; i < ENTRY_POINT_TEXTS; i++)
            cursor_utf16(&payload, &units);
    }
    return cursor_u64(&payload);
}

static void forget(struct loaded_code *code, uint64_t key)
{
    const uint64_t *found = map_find(&code->places, key);

    if (!found)
        return;
    uint64_t place = *found;
    struct kept_event *kept = &code->kept.items[place];
    code->bytes -= kept->event.size;
    free((void *)kept->event.payload);
    *kept = code->kept.items[--code->kept.count];
    *map_find(&code->places, kept->key) = place;
    map_remove(&code->places, key);
}

struct error *loaded_code_note(struct loaded_code *code, const struct naming_event *naming,
                               const struct event *event)
{
    struct kept_event kept = {
        .event = {event->type, .tid = event->tid, .process = event->process, .size = event->size,
                  .pointer_size = event->pointer_size},
        .key = address_in(event, naming->subject) ^ (uint64_t)event->process << ADDRESS_BITS,
        .is_module = naming->subject == NAMES_MODULE,
    };
    CLEANUP(free_pointer) void *payload = NULL;

    forget(code, kept.key);
    if (naming->is_farewell || event->size == 0)
        return NULL;
    TRY(opening_types_convert(&code->types, &kept.event.type));
    TRY(vec_reserve(&code->kept, code->kept.count + 1));
    TRY_ALLOC(payload = malloc(event->size));
    TRY(map_put(&code->places, kept.key, code->kept.count));
    kept.event.payload = memcpy(TAKE(payload), event->payload, event->size);
    code->kept.items[code->kept.count++] = kept;
    code->bytes += event->size;
    return NULL;
}
