#include "model/catalog.h"

#include "base/limits.h"
#include "model/marks.h"

static const struct field lost_count = {.name = "Count", .type = FIELD_U64};

/* It has index 0 in every catalog. */
const struct event_type events_lost = {
    .provider = OWN_PROVIDER,
    .name = LOSS_EVENT,
    .layout = {&lost_count, 1},
    .is_built_in = true,
};

void catalog_deinit(struct catalog *catalog)
{
    pin_check(&catalog->pin);
    arena_deinit(&catalog->arena);
    vec_deinit(&catalog->processes);
    map_deinit(&catalog->process_numbers);
    interner_deinit(&catalog->stacks);
    vec_deinit(&catalog->marks);
    interner_deinit(&catalog->misfits);
}

struct error *catalog_add_type(struct catalog *catalog, const struct event_type *type,
                               const struct event_type **added)
{
    struct event_type *copy;

    pin_set(&catalog->pin);
    TRY_ALLOC(copy = arena_copy(&catalog->arena, type, sizeof(*type)));
    copy->index = ++catalog->added_types;
    copy->misfits = &catalog->misfits;
    *added = copy;
    return marks_note(catalog, copy);
}

struct error *catalog_intern_process(struct catalog *catalog, uint32_t machine, uint32_t pid,
                                     uint32_t *process)
{
    uint64_t key = map_pair(machine, pid);

    *process = (uint32_t)map_get(&catalog->process_numbers, key, catalog->processes.count);
    if (*process < catalog->processes.count)
        return NULL;
    TRY(vec_push(&catalog->processes, (struct process_identity){machine, pid}));
    return catalog_alias_process(catalog, machine, pid, *process);
}

struct error *catalog_intern_stack(struct catalog *catalog, struct stack stack, uint32_t *id)
{
    *id = NO_STACK;
    if (stack.depth == 0)
        return NULL;
    TRY(check_limit(MAX_STACK_FRAMES, stack.depth));

    uint32_t known = interner_count(&catalog->stacks);
    TRY(intern(&catalog->stacks, stack.addresses, stack.depth * sizeof(*stack.addresses), id));
    catalog->stack_frames += *id == known ? stack.depth : 0;
    ++*id;
    return NULL;
}

struct stack catalog_stack(const struct catalog *catalog, uint32_t id)
{
    if (id == NO_STACK)
        return (struct stack){0};
    const struct interned *entry = &catalog->stacks.entries.items[id - 1];
    return (struct stack){entry->bytes, entry->size / sizeof(uint64_t)};
}
