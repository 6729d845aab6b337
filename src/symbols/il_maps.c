/*
 * With tiered compilation one MethodID has several bodies, and only the order of a thread's events
 * pairs a map with its own: it follows the event of a load, and precedes that of a closing rundown.
 */
#include "symbols/il_maps.h"

#include "clr/providers.h"

enum {
    IL_PROLOGUE = -2,
    MOST_ENTRIES = 7000, /* the runtime leaves out the rest */
};

/* Its entries follow it. */
struct body {
    uint64_t start;
    uint64_t size;
    uint64_t module_id;
    uint64_t token;
};

/* The halves that a thread has given last. An id is 0 where there is none. */
struct unpaired {
    uint64_t body_id;
    struct body body;
    uint64_t map_id;
    VEC(struct il_mapping) entries;
};

void il_maps_deinit(struct il_maps *maps)
{
    vec_for_each (timeline, &maps->processes)
        timeline_deinit(timeline);
    vec_for_each (unpaired, &maps->unpaired)
        vec_deinit(&unpaired->entries);
    vec_deinit(&maps->processes);
    vec_deinit(&maps->unpaired);
    map_deinit(&maps->threads);
    interner_deinit(&maps->bodies);
    buffer_deinit(&maps->scratch);
}

static struct error *enter_thread(struct il_maps *maps, const struct event *event,
                                  struct unpaired **unpaired)
{
    return vec_entry(&maps->unpaired, &maps->threads,
                     map_pair(event->process, (uint32_t)event->tid), unpaired);
}

static bool is_closing(const struct event *event)
{
    return strstr(event->type->name, "DCEnd");
}

static struct error *pair_up(struct il_maps *maps, const struct event *event,
                             struct unpaired *halves)
{
    struct sighting sighting = {event->time,
                                .kind = is_closing(event) ? SIGHTING_PRESENT : SIGHTING_ARRIVED};
    bool is_pair = halves->map_id && halves->map_id == halves->body_id;

    halves->map_id = halves->body_id = 0;
    vec_for_each (entry, &halves->entries)
        is_pair &= entry->native_offset <= halves->body.size;
    if (!is_pair || halves->entries.count >= MOST_ENTRIES)
        return NULL;

    buffer_clear(&maps->scratch);
    buffer_append(&maps->scratch, &halves->body, sizeof(halves->body));
    buffer_append(&maps->scratch, halves->entries.items,
                  halves->entries.count * sizeof(struct il_mapping));
    TRY(buffer_check(&maps->scratch));
    TRY(intern(&maps->bodies, maps->scratch.data, maps->scratch.size, &sighting.occupant));
    TRY(vec_extend_to(&maps->processes, (size_t)event->process + 1));
    maps->revision++;
    return timeline_add(&maps->processes.items[event->process], halves->body.start,
                        (uint32_t)halves->body.size, sighting);
}

/* An opening rundown that clrlens has recorded keeps the order of the closing one that it was. */
static bool completes_pair(const struct event *event, const struct unpaired *halves, bool is_second)
{
    return strstr(event->type->name, "DCStart") ? halves->map_id == halves->body_id : is_second;
}

static struct error *on_body(void *context, const struct event *event, const struct value *fields)
{
    struct unpaired *halves;

    TRY(enter_thread(context, event, &halves));
    halves->body_id = fields[0].uint;
    halves->body = (struct body){fields[1].uint, fields[2].uint, fields[3].uint, fields[4].uint};
    return completes_pair(event, halves, is_closing(event)) ? pair_up(context, event, halves)
                                                            : NULL;
}

static struct error *on_map(void *context, const struct event *event, const struct value *fields)
{
    const struct value *il = &fields[1];
    const struct value *native = &fields[2];
    struct unpaired *halves;

    if (il->kind != VALUE_LIST || native->kind != VALUE_LIST || il->count != native->count)
        return NULL;
    TRY(enter_thread(context, event, &halves));
    halves->map_id = fields[0].uint;
    halves->entries.count = 0;
    for (size_t i = 0; i < il->count; i++)
        TRY(vec_push(&halves->entries, (struct il_mapping){(int32_t)il->items[i].sint,
                                                           (uint32_t)native->items[i].uint}));
    return completes_pair(event, halves, !is_closing(event)) ? pair_up(context, event, halves)
                                                             : NULL;
}

/* Without this, the maps of assemblies that come and go would pile up in their place. */
static struct error *on_unload(void *context, const struct event *event, const struct value *fields)
{
    struct il_maps *maps = context;

    if (event->process >= maps->processes.count)
        return NULL;
    struct timeline *timeline = &maps->processes.items[event->process];
    uint32_t id = timeline_find(timeline, fields[1].uint, event->time);
    const struct body *body = id == NO_OCCUPANT ? NULL : interner_get(&maps->bodies, id);

    if (!body || body->start != fields[1].uint || body->size != fields[2].uint)
        return NULL;
    maps->revision++;
    return timeline_add(timeline, body->start, (uint32_t)body->size,
                        (struct sighting){event->time, id, SIGHTING_LEFT});
}

#define BODY_FIELDS "MethodID", "MethodStartAddress", "MethodSize", "ModuleID", "MethodToken"

struct error *il_maps_subscribe(struct il_maps *maps, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "MethodLoadVerbose", on_body, {BODY_FIELDS}},
        {CLR_RUNTIME, "MethodUnloadVerbose", on_unload, {BODY_FIELDS}},
        {CLR_RUNDOWN, "MethodDC*Verbose", on_body, {BODY_FIELDS}},
        {CLR_RUNTIME "*",
         "Method*ILToNativeMap",
         on_map,
         {"MethodID", "ILOffsets", "NativeOffsets"}},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, maps);
}

/* Of entries at one offset, all but the last in the IL gave no code. */
static bool is_later(const struct il_mapping *a, const struct il_mapping *b)
{
    return a->native_offset != b->native_offset ? a->native_offset > b->native_offset
                                                : a->il_offset > b->il_offset;
}

void il_choice_offer(struct il_choice *choice, struct il_mapping mapping)
{
    if (mapping.native_offset > choice->code_offset ||
        (choice->has_best && !is_later(&mapping, &choice->best)))
        return;
    choice->best = mapping;
    choice->has_best = true;
}

bool il_choice_offset(const struct il_choice *choice, uint32_t *il_offset)
{
    *il_offset = (uint32_t)MAX(choice->best.il_offset, 0);
    return choice->has_best &&
           (choice->best.il_offset >= 0 || choice->best.il_offset == IL_PROLOGUE);
}

bool il_maps_find(const struct il_maps *maps, uint32_t process, const struct code_place *place,
                  int64_t time, uint32_t *il_offset)
{
    uint32_t id = process < maps->processes.count
                      ? timeline_find(&maps->processes.items[process], place->address, time)
                      : NO_OCCUPANT;

    if (id == NO_OCCUPANT)
        return false;
    const struct body *body = interner_get(&maps->bodies, id);
    const struct il_mapping *entries = (const void *)(body + 1);
    size_t count = (maps->bodies.entries.items[id].size - sizeof(*body)) / sizeof(*entries);
    struct il_choice choice = {place->address - body->start};

    if (body->module_id != place->module_id || body->token != place->token)
        return false;
    for (size_t i = 0; i < count; i++)
        il_choice_offer(&choice, entries[i]);
    return il_choice_offset(&choice, il_offset);
}
