#include "analysis/viewer/event_summary.h"

#include "analysis/viewer/tree_tables.h"
#include "base/match.h"
#include "clr/providers.h"

enum {
    BUDGET = 32 << 20,
    DEFLATED_BUDGET = 3 << 20,
    MAX_NODES = 60000,
    WHOLE_KIND = 1 << 30, /* what each kind weighs in all when stacks are ranked */
};

struct listed_event {
    const struct sampled_event *kept;
    uint32_t node;
};

struct listing {
    VEC(struct listed_event) events;
    struct call_tree stacks;
    struct payload_decoder decoder;
};

static void listing_deinit(struct listing *listing)
{
    vec_deinit(&listing->events);
    call_tree_deinit(&listing->stacks);
    payload_decoder_deinit(&listing->decoder);
}

void event_summary_deinit(struct event_summary *summary)
{
    event_kinds_deinit(&summary->kinds);
    event_sample_deinit(&summary->sample);
}

static struct error *on_event(void *context, const struct event *event, const struct value *fields)
{
    struct event_summary *summary = context;
    struct track track = {SERIES_EVENTS};
    uint32_t site;

    (void)fields;
    if (!summary->trace->is_picked)
        return NULL;
    TRY(lanes_find(summary->lanes, event->process, event->tid, &track.lane));
    if (event_is_loss(event)) {
        struct cursor payload = event_payload(event);
        track.family = SERIES_LOST;
        return tracks_add(summary->tracks, track, event->time, cursor_u64(&payload));
    }
    TRY(event_kind_of(&summary->kinds, event->type, &track.member));
    TRY(tracks_add(summary->tracks, track, event->time, 1));
    TRY(symbolizer_site(summary->trace->symbolizer, event, &site));
    return event_sample_offer(&summary->sample, event, track.member, site);
}

struct error *event_summary_subscribe(struct event_summary *summary)
{
    static const struct subscription subscriptions[] = {{"*", "*", on_event}, {0}};

    summary->sample.budget = BUDGET;
    return dispatcher_subscribe(summary->trace->events, subscriptions, summary);
}

bool is_of_application(const char *provider)
{
    static const char *const others[] = {
        CLR_RUNTIME "*", "Microsoft-DotNETCore-*", OWN_PROVIDER "*", "Universal.*",
        "*Kernel*",      "MSNT_SystemTrace",       "PerfView*",      NULL,
    };
    return !glob_match_any(others, provider);
}

static struct error *write_kinds(const struct event_summary *summary, struct table *table)
{
    static const struct column columns[] = {
        {"provider", COLUMN_TEXT}, {"event", COLUMN_TEXT},          {"count", COLUMN_COUNT},
        {"kept", COLUMN_COUNT},    {"is_application", COLUMN_TEXT}, {"id", COLUMN_ID},
    };
    static const struct table_spec spec = {"kinds", "kinds of event", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    for (uint32_t kind = 0; kind < summary->sample.strata.count; kind++) {
        const struct event_stratum *stratum = &summary->sample.strata.items[kind];
        const char *provider = event_kind_provider(&summary->kinds, kind);
        struct value cells[] = {
            value_text(provider),
            value_text(event_kind_name(&summary->kinds, kind)),
            value_uint(stratum->offered),
            value_uint(stratum->kept.count),
            value_bool(is_of_application(provider)),
            stratum->kept.count > 0 ? value_uint(stratum->kept.items->event.type->id)
                                    : value_null(),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

static struct error *write_enumeration(uint32_t kind, const struct field *field,
                                       struct table *table)
{
    CLEANUP(vec_deinit) VEC(struct value) names = {0};
    CLEANUP(vec_deinit) VEC(struct value) values = {0};

    for (size_t i = 0; i < field->enumeration->count; i++) {
        TRY(vec_push(&names, value_text(field->enumeration->items[i].name)));
        TRY(vec_push(&values, value_uint(field->enumeration->items[i].value)));
    }
    return table_row(table, (struct value[]){
                                value_uint(kind),
                                value_text(field->name),
                                value_bool(field->enumeration->is_flags),
                                value_list(names.items, names.count),
                                value_list(values.items, values.count),
                            });
}

static struct error *write_layout(uint32_t kind, const struct layout *layout, struct table *table)
{
    for (size_t i = 0; i < layout->count; i++) {
        if (layout->fields[i].enumeration)
            TRY(write_enumeration(kind, &layout->fields[i], table));
        TRY(write_layout(kind, &layout->fields[i].members, table));
    }
    return NULL;
}

/* Events have these values by name, and a filter may give a number, or order them. */
static struct error *write_enumerations(const struct listing *listing, struct table *table)
{
    static const struct column columns[] = {
        {"kind", COLUMN_ID}, {"field"}, {"is_flags"}, {"names"}, {"values"},
    };
    static const struct table_spec spec = {"enumerations", "fields", TABLE_COLUMNS(columns)};
    CLEANUP(map_deinit) struct map written = {0}; /* by type */

    TRY(table_begin(table, &spec));
    vec_for_each (listed, &listing->events) {
        const struct event_type *type = listed->kept->event.type;
        if (map_find(&written, type->index))
            continue;
        TRY(map_put(&written, type->index, true));
        TRY(write_layout(listed->kept->kind, &type->layout, table));
    }
    return table_end(table);
}

static struct error *list_stratum(struct listing *listing, const struct event_stratum *stratum,
                                  struct symbolizer *symbolizer, struct call_tree *tree)
{
    vec_for_each (kept, &stratum->kept) {
        struct listed_event listed = {kept, CALL_TREE_ROOT};
        struct frame_stack stack;
        TRY(symbolizer_lines(symbolizer, kept->site, &stack));
        TRY(call_tree_follow(tree, &listed.node, stack));
        call_tree_weigh(tree, listed.node, WHOLE_KIND / stratum->kept.count, 0);
        TRY(vec_push(&listing->events, listed));
    }
    return NULL;
}

static struct error *list_events(const struct event_summary *summary, struct observer *observer,
                                 struct listing *listing)
{
    CLEANUP(call_tree_deinit) struct call_tree whole = {0};
    CLEANUP(free_pointer) uint32_t *places = NULL;

    TRY(call_tree_init(&whole, summary->trace->frames, WEIGHT_COUNT));
    vec_for_each (stratum, &summary->sample.strata)
        TRY(list_stratum(listing, stratum, summary->trace->symbolizer, &whole));

    TRY(call_tree_init(&listing->stacks, whole.frames, whole.unit));
    TRY(call_tree_copy_heaviest(&whole, MAX_NODES, &listing->stacks, &places));
    vec_for_each (listed, &listing->events)
        listed->node = places[listed->node];
    vec_for_each (node, &listing->stacks.nodes)
        node->self = 0;
    if (whole.nodes.count > MAX_NODES + 1)
        notify(observer, NOTICE_INFO,
               "Some stacks in the table of events end early, in " SMALL_LABEL ".");
    return NULL;
}

/* They go a kind at a time, which compresses far better than the order of time. */
static struct error *write_events(const struct event_summary *summary, struct listing *listing,
                                  struct table *table)
{
    static const struct column columns[] = {
        {"time_ms", COLUMN_TIME},  {"kind", COLUMN_ID},      {"lane", COLUMN_ID},
        {"tid", COLUMN_ID},        {"weight", COLUMN_COUNT}, {"stack", COLUMN_ID},
        {"fields", COLUMN_FIELDS},
    };
    static const struct table_spec spec = {"events", "events", TABLE_COLUMNS(columns)};

    TRY(table_begin(table, &spec));
    vec_for_each (listed, &listing->events) {
        const struct event *event = &listed->kept->event;
        struct value fields;
        uint32_t lane;
        TRY(payload_decode(&listing->decoder, event, &fields));
        TRY(lanes_find(summary->lanes, event->process, event->tid, &lane));
        struct value cells[] = {
            value_milliseconds(event->time),
            value_uint(listed->kept->kind),
            value_uint(lane),
            value_uint(event->tid),
            value_real(event_sample_weight(&summary->sample, listed->kept)),
            value_uint(listed->node),
            fields,
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}

static void tell_sampled(const struct event_sample *sample, size_t kept, struct observer *observer)
{
    size_t thinned = 0;

    vec_for_each (stratum, &sample->strata)
        thinned += stratum->kept.count < stratum->offered;
    if (thinned > 0)
        notify(observer, NOTICE_INFO,
               "The table lists %s of the %s events: %zu large kind%s sampled at random, and the "
               "others are whole. The timeline and the flame graphs count every event.",
               human_count(kept).text, human_count(sample->serial).text, thinned,
               thinned == 1 ? " is" : "s are");
}

struct error *event_summary_write(struct event_summary *summary, struct observer *observer,
                                  struct table *table)
{
    CLEANUP(listing_deinit) struct listing listing = {0};

    TRY(event_sample_squeeze(&summary->sample, DEFLATED_BUDGET));
    TRY(list_events(summary, observer, &listing));
    tell_sampled(&summary->sample, listing.events.count, observer);
    TRY(write_kinds(summary, table));
    TRY(write_enumerations(&listing, table));
    TRY(call_tree_tabulate(&listing.stacks, "event_stacks", table));
    return write_events(summary, &listing, table);
}
