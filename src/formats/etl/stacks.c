#include "formats/etl/stacks.h"

#include <assert.h>

#include "base/limits.h"

enum {
    CLAIMS = 1 << 19 /* more than the events that a sorter holds */
};

struct stack_definition {
    uint64_t key;
    int64_t ticks;
    uint32_t stack;
};

/* The stacks that have come for an event. */
struct claim {
    uint32_t ticket; /* 0 once it has left */
    uint32_t own;    /* from the event itself, or from the runtime */
    uint32_t kernel;
    uint32_t user;
    uint32_t earlier_unfinished; /* a ticket */
};

void stack_joiner_deinit(struct stack_joiner *joiner)
{
    vec_deinit(&joiner->definitions);
    sorter_deinit(&joiner->waiting);
    free(joiner->claims);
    map_deinit(&joiner->by_moment);
    map_deinit(&joiner->last_runtime);
    map_deinit(&joiner->last_unfinished);
    vec_deinit(&joiner->addresses);
}

static struct error *intern_addresses(struct stack_joiner *joiner, uint32_t *stack)
{
    size_t depth = TAKE_AND_RESET(joiner->addresses.count, 0);

    return catalog_intern_stack(joiner->catalog, (struct stack){joiner->addresses.items, depth},
                                stack);
}

static struct error *intern_frames(struct stack_joiner *joiner, struct cursor frames,
                                   unsigned frame_size, uint32_t *stack)
{
    while (frame_size > 0 && cursor_left(&frames) >= frame_size) {
        uint64_t address = cursor_pointer(&frames, frame_size);
        if (address != 0)
            TRY(vec_push(&joiner->addresses, address));
    }
    /* Two keys stand for a whole stack, and each pair of them for another. */
    TRY(check_limit(MAX_ETL_FRAMES, joiner->addresses.count));
    return intern_addresses(joiner, stack);
}

struct error *stack_joiner_define(struct stack_joiner *joiner, const struct etl_record *record)
{
    struct cursor fields = record->payload;
    unsigned pointer_size = record->descriptor.pointer_size;
    struct stack_definition definition = {cursor_pointer(&fields, pointer_size), record->ticks};

    assert(joiner->last_ticket == 0);
    TRY(intern_frames(joiner, fields, pointer_size, &definition.stack));
    return vec_push(&joiner->definitions, definition);
}

static int compare_definitions(const void *left, const void *right)
{
    const struct stack_definition *a = left, *b = right;

    return COMPARE(a->key, b->key) ?: COMPARE(a->ticks, b->ticks);
}

/* Keys are used again, and each use ends with its definition. */
static uint32_t find_definition(struct stack_joiner *joiner, uint64_t key, int64_t ticks)
{
    const struct stack_definition *definitions = joiner->definitions.items, wanted = {key, ticks};
    size_t low = 0, count = joiner->definitions.count;

    if (!TAKE_AND_RESET(joiner->are_definitions_sorted, true))
        vec_sort(&joiner->definitions, compare_definitions);
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_definitions(&definitions[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < count && definitions[low].key == key ? definitions[low].stack : NO_STACK;
}

static uint64_t moment(int64_t time, uint64_t tid)
{
    return (uint64_t)time + tid * UINT64_C(0x9e3779b97f4a7c15);
}

static struct claim *find_claim(const struct stack_joiner *joiner, uint64_t ticket)
{
    struct claim *claim = ticket ? &joiner->claims[ticket % CLAIMS] : NULL;

    return claim && claim->ticket == ticket ? claim : NULL;
}

struct error *stack_joiner_add_event(struct stack_joiner *joiner, struct event event,
                                     const struct etl_record *record,
                                     const struct record_type *type)
{
    struct cursor payload = record->payload;

    if (!joiner->claims)
        TRY_ALLOC(joiner->claims = calloc(CLAIMS, sizeof(*joiner->claims)));
    event.stack = joiner->last_ticket = joiner->last_ticket % UINT32_MAX + 1;

    struct claim *claim = &joiner->claims[event.stack % CLAIMS];
    *claim = (struct claim){event.stack};
    if (type->role == ROLE_SAMPLE)
        TRY(intern_frames(joiner, cursor_slice(&payload, event.pointer_size), event.pointer_size,
                          &claim->own));
    else
        TRY(intern_frames(joiner, record->frames, record->frame_size, &claim->own));
    if (type->is_runtime)
        TRY(map_put(&joiner->last_runtime, event.tid, claim->ticket));
    if (type->role != ROLE_IMAGE_NOTE)
        TRY(map_put(&joiner->by_moment, moment(event.time, event.tid), claim->ticket));
    TRY(sorter_add(&joiner->waiting, &event, false));
    stack_joiner_advance(joiner, event.time);
    return NULL;
}

static struct error *add_runtime_stack(struct stack_joiner *joiner, const struct etl_record *record)
{
    struct claim *claim = find_claim(joiner, map_get(&joiner->last_runtime, record->tid, 0));
    unsigned pointer_size = record->descriptor.pointer_size;
    struct cursor fields = record->payload;

    map_remove(&joiner->last_runtime, record->tid);
    joiner->unjoined += !claim;
    cursor_take(&fields, sizeof(uint32_t));
    uint64_t size = (uint64_t)cursor_u32(&fields) * pointer_size;
    if (!claim || claim->own != NO_STACK)
        return NULL;
    return intern_frames(joiner, cursor_slice(&fields, MIN(size, cursor_left(&fields))),
                         pointer_size, &claim->own);
}

static bool is_in_kernel(const struct stack_joiner *joiner, uint64_t address)
{
    return address >> (8 * joiner->session->pointer_size - 1);
}

/* One walk of the user's half serves all the events of that stay in the kernel. */
static void finish_stacks(struct stack_joiner *joiner, uint32_t tid, uint32_t user)
{
    struct claim *claim = find_claim(joiner, map_get(&joiner->last_unfinished, tid, 0));

    map_remove(&joiner->last_unfinished, tid);
    for (; claim; claim = find_claim(joiner, TAKE_AND_RESET(claim->earlier_unfinished, 0)))
        claim->user = claim->user ?: user;
}

static struct error *add_half(struct stack_joiner *joiner, struct claim *claim, uint32_t tid,
                              uint32_t stack)
{
    struct stack frames = catalog_stack(joiner->catalog, stack);

    if (!is_in_kernel(joiner, frames.addresses[frames.depth - 1])) {
        claim->user = stack;
        if (!is_in_kernel(joiner, frames.addresses[0]))
            finish_stacks(joiner, tid, stack);
        return NULL;
    }
    if (claim->kernel != NO_STACK)
        return NULL;
    claim->kernel = stack;
    claim->earlier_unfinished = (uint32_t)map_get(&joiner->last_unfinished, tid, 0);
    return map_put(&joiner->last_unfinished, tid, claim->ticket);
}

struct error *stack_joiner_add_stack(struct stack_joiner *joiner, const struct etl_record *record,
                                     enum record_role role)
{
    unsigned pointer_size = record->descriptor.pointer_size;
    struct cursor fields = record->payload;
    uint32_t stack;

    if (role == ROLE_STACK_DEFINITION)
        return NULL;
    if (role == ROLE_RUNTIME_STACK)
        return add_runtime_stack(joiner, record);

    int64_t time = etl_time(joiner->session, cursor_i64(&fields));
    cursor_take(&fields, sizeof(uint32_t));
    uint32_t tid = cursor_u32(&fields);
    tid = tid == NO_OWNER ? 0 : tid;
    if (role == ROLE_STACK)
        TRY(intern_frames(joiner, fields, pointer_size, &stack));
    else
        stack = find_definition(joiner, cursor_pointer(&fields, pointer_size), record->ticks);

    struct claim *claim = find_claim(joiner, map_get(&joiner->by_moment, moment(time, tid), 0));
    if (claim && stack != NO_STACK)
        return add_half(joiner, claim, tid, stack);
    joiner->unjoined++;
    return NULL;
}

static struct error *settle(struct stack_joiner *joiner, const struct claim *claim, uint32_t *stack)
{
    if (claim->kernel == NO_STACK || claim->user == NO_STACK) {
        *stack = claim->kernel ?: claim->user ?: claim->own;
        return NULL;
    }
    struct stack kernel = catalog_stack(joiner->catalog, claim->kernel);
    struct stack user = catalog_stack(joiner->catalog, claim->user);
    TRY(vec_append(&joiner->addresses, kernel.addresses, kernel.depth));
    TRY(vec_append(&joiner->addresses, user.addresses, user.depth));
    return intern_addresses(joiner, stack);
}

struct error *stack_joiner_take(struct stack_joiner *joiner, const struct event **event)
{
    *event = sorter_take(&joiner->waiting);
    if (!*event)
        return NULL;
    joiner->given = **event;
    *event = &joiner->given;

    uint32_t ticket = TAKE_AND_RESET(joiner->given.stack, NO_STACK);
    uint64_t key = moment(joiner->given.time, joiner->given.tid);
    struct claim *claim = find_claim(joiner, ticket);
    if (map_get(&joiner->by_moment, key, 0) == ticket)
        map_remove(&joiner->by_moment, key);
    if (!claim)
        return NULL;
    claim->ticket = 0;
    return settle(joiner, claim, &joiner->given.stack);
}
