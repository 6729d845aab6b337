#include "analysis/viewer/event_sample.h"

#include <zlib.h>

#include "base/buffer.h"

enum {
    COST_OF_AN_EVENT = 160,
    PINS_OF_A_KIND = 64,
    PINNED_SHARE = 16, /* the part of the budget that is theirs */
    MAX_HALVINGS = 63,
};

static size_t cost_of(const struct event *event)
{
    return COST_OF_AN_EVENT + (size_t)event->size;
}

/* By a hash, since every second event of a program that repeats itself is no fair sample. */
static bool survives(uint64_t serial, unsigned halvings)
{
    uint64_t hash = serial * UINT64_C(0x9e3779b97f4a7c15);

    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    hash = (hash ^ hash >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return hash <= UINT64_MAX >> halvings;
}

void event_sample_deinit(struct event_sample *sample)
{
    vec_for_each (stratum, &sample->strata) {
        vec_for_each (kept, &stratum->kept)
            event_free_payload(&kept->event);
        vec_deinit(&stratum->kept);
    }
    vec_deinit(&sample->strata);
    map_deinit(&sample->pinned);
}

static void halve_costliest(struct event_sample *sample)
{
    struct event_stratum *costliest = sample->strata.items;
    size_t count = 0;

    vec_for_each (stratum, &sample->strata) {
        if (stratum->loose_cost > costliest->loose_cost)
            costliest = stratum;
    }
    costliest->halvings = MIN(costliest->halvings + 1, MAX_HALVINGS);
    vec_for_each (kept, &costliest->kept) {
        if (kept->is_pinned || survives(kept->serial, costliest->halvings)) {
            costliest->kept.items[count++] = *kept;
            continue;
        }
        costliest->loose_cost -= cost_of(&kept->event);
        sample->loose_cost -= cost_of(&kept->event);
        event_free_payload(&kept->event);
    }
    costliest->kept.count = count;
}

/* So the one exception that is thrown elsewhere is not lost among a million from a hot loop. */
static bool deserves_pin(const struct event_sample *sample, const struct event_stratum *stratum,
                         uint64_t key)
{
    return stratum->pins == 0 ||
           (stratum->pins < PINS_OF_A_KIND && sample->pinned_cost < sample->budget / PINNED_SHARE &&
            !map_find(&sample->pinned, key));
}

static struct error *keep(struct event_stratum *stratum, struct sampled_event kept)
{
    TRY(vec_reserve(&stratum->kept, stratum->kept.count + 1));
    TRY(event_detach(&kept.event));
    stratum->kept.items[stratum->kept.count++] = kept;
    return NULL;
}

struct error *event_sample_offer(struct event_sample *sample, const struct event *event,
                                 uint32_t kind, uint32_t site)
{
    TRY(vec_extend_to(&sample->strata, (size_t)kind + 1));

    struct event_stratum *stratum = &sample->strata.items[kind];
    bool is_pinned = deserves_pin(sample, stratum, map_pair(kind, site));
    stratum->offered++;
    sample->serial++;
    if (!is_pinned && !survives(sample->serial, stratum->halvings))
        return NULL;

    TRY(keep(stratum, (struct sampled_event){*event, sample->serial, kind, site, is_pinned}));
    if (is_pinned) {
        stratum->pins++;
        sample->pinned_cost += cost_of(event);
        return map_put(&sample->pinned, map_pair(kind, site), true);
    }
    stratum->loose_cost += cost_of(event);
    sample->loose_cost += cost_of(event);
    while (sample->loose_cost > sample->budget - sample->budget / PINNED_SHARE)
        halve_costliest(sample);
    return NULL;
}

static struct error *measure_deflated(const struct event_sample *sample, uLongf *size)
{
    CLEANUP(buffer_deinit) struct buffer payloads = {0};
    CLEANUP(free_pointer) uint8_t *deflated = NULL;

    vec_for_each (stratum, &sample->strata) {
        vec_for_each (kept, &stratum->kept)
            buffer_append(&payloads, kept->event.payload, kept->event.size);
    }
    TRY(buffer_check(&payloads));
    *size = compressBound(payloads.size);
    TRY_ALLOC(deflated = malloc(*size));
    int outcome =
        compress2(deflated, size, (const uint8_t *)payloads.data, payloads.size, Z_BEST_SPEED);
    return outcome == Z_OK ? NULL : error_no_memory();
}

struct error *event_sample_squeeze(struct event_sample *sample, size_t deflated_limit)
{
    while (sample->loose_cost > 0) {
        uLongf size;
        TRY(measure_deflated(sample, &size));
        if (size <= deflated_limit)
            break;

        size_t target = sample->loose_cost * deflated_limit / size / 10 * 9;
        while (sample->loose_cost > target)
            halve_costliest(sample);
    }
    return NULL;
}

double event_sample_weight(const struct event_sample *sample, const struct sampled_event *kept)
{
    const struct event_stratum *stratum = &sample->strata.items[kept->kind];

    if (kept->is_pinned)
        return 1;
    return (double)(stratum->offered - stratum->pins) /
           (double)(stratum->kept.count - stratum->pins);
}
