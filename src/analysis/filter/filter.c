#include "analysis/filter/filter.h"

#include <assert.h>

#include "analysis/filter/spelling.h"
#include "base/match.h"
#include "base/units.h"

typedef VEC(struct token) glob_list;
typedef VEC(uint64_t) number_list;

/* What is worked out once for each event type. */
struct filter_plan {
    const struct event_type *type; /* NULL until an event of it comes */
    bool is_named;
    size_t first_probe; /* a probe for each comparison, if it is named */
    size_t fields_needed;
};

struct filter {
    const struct catalog *catalog;
    glob_list events;
    glob_list providers;
    number_list pids;
    number_list tids;
    int64_t from;
    int64_t to;
    struct expression condition;
    bool keeps_loss;

    VEC(struct filter_plan) plans; /* by the type's index */
    VEC(struct probe) probes;
    struct payload_decoder decoder;
    struct arena strings;
    uint64_t named_count;
    uint64_t picked_count;
};

struct error *filter_create(const struct catalog *catalog, struct filter **filter)
{
    TRY_ALLOC(*filter = malloc(sizeof(**filter)));
    **filter = (struct filter){.catalog = catalog, .from = INT64_MIN, .to = INT64_MAX};
    return NULL;
}

void filter_destroy(struct filter *filter)
{
    if (!filter)
        return;
    vec_deinit(&filter->events);
    vec_deinit(&filter->providers);
    vec_deinit(&filter->pids);
    vec_deinit(&filter->tids);
    expression_deinit(&filter->condition);
    vec_deinit(&filter->plans);
    vec_deinit(&filter->probes);
    payload_decoder_deinit(&filter->decoder);
    arena_deinit(&filter->strings);
    free(filter);
}

static struct error *split_list(struct filter *filter, const char *list, glob_list *entries)
{
    size_t before = entries->count;

    assert(filter->plans.count == 0);
    for (const char *at = list; *(at += strspn(at, ", "));) {
        struct token entry = {0};
        size_t length = strcspn(at, ",");
        while (at[length - 1] == ' ')
            length--;
        TRY_ALLOC(entry.text = arena_copy(&filter->strings, at, length));
        TRY(vec_push(entries, entry));
        at += length;
    }
    return entries->count > before ? NULL : error_usage("the list is empty");
}

static struct error *add_numbers(struct filter *filter, const char *list, number_list *numbers)
{
    CLEANUP(vec_deinit) glob_list entries = {0};

    TRY(split_list(filter, list, &entries));
    vec_for_each (entry, &entries) {
        TRY(vec_push(numbers, 0));
        TRY(parse_number(entry->text, vec_last(numbers)));
    }
    return NULL;
}

struct error *filter_add_events(struct filter *filter, const char *globs)
{
    return split_list(filter, globs, &filter->events);
}

struct error *filter_add_providers(struct filter *filter, const char *globs)
{
    return split_list(filter, globs, &filter->providers);
}

struct error *filter_add_pids(struct filter *filter, const char *numbers)
{
    return add_numbers(filter, numbers, &filter->pids);
}

struct error *filter_add_tids(struct filter *filter, const char *numbers)
{
    return add_numbers(filter, numbers, &filter->tids);
}

struct error *filter_add_condition(struct filter *filter, const char *expression)
{
    assert(filter->plans.count == 0);
    return expression_require(&filter->condition, expression);
}

void filter_set_period(struct filter *filter, int64_t from, int64_t to)
{
    filter->from = from;
    filter->to = to;
}

void filter_keep_loss(struct filter *filter)
{
    filter->keeps_loss = true;
}

static bool fits_globs(const glob_list *globs, const char *name)
{
    vec_for_each (glob, globs) {
        if (glob_match(glob->text, name))
            return true;
    }
    return globs->count == 0;
}

static bool fits_numbers(const number_list *numbers, uint64_t wanted)
{
    for (size_t i = 0; i < numbers->count; i++) {
        if (numbers->items[i] == wanted)
            return true;
    }
    return numbers->count == 0;
}

static ALWAYS_INLINE bool fits_scope(const struct filter *filter, const struct event *event)
{
    return event->time >= filter->from && event->time <= filter->to &&
           fits_numbers(&filter->tids, event->tid) &&
           fits_numbers(&filter->pids, catalog_pid(filter->catalog, event->process));
}

static bool is_named(const struct filter *filter, const struct event_type *type)
{
    return fits_globs(&filter->events, type->name) &&
           fits_globs(&filter->providers, type->provider);
}

/* It is apart, like test_condition(), so that filter_test() need not save registers for it. */
static __attribute__((noinline)) struct error *
make_plan(struct filter *filter, const struct event_type *type, struct filter_plan *plan)
{
    *plan = (struct filter_plan){type, is_named(filter, type), filter->probes.count};
    for (size_t i = 0; plan->is_named && i < filter->condition.comparisons.count; i++) {
        struct probe probe = probe_bind(&filter->condition.comparisons.items[i], type);
        plan->fields_needed = MAX(plan->fields_needed, probe_fields_needed(&probe));
        TRY(vec_push(&filter->probes, probe));
    }
    return NULL;
}

struct evaluation {
    const struct catalog *catalog;
    const struct event *event;
    const struct probe *probes;
    struct value record;
};

static bool comparison_holds(const void *context, size_t comparison)
{
    const struct evaluation *evaluation = context;
    const struct probe *probe = &evaluation->probes[comparison];

    if (probe->subject == SUBJECT_FIELD || probe->subject == SUBJECT_RAW_BYTES)
        return probe_test_fields(probe, &evaluation->record);
    return probe->subject != SUBJECT_ABSENT &&
           probe_test_column(probe, evaluation->catalog, evaluation->event);
}

static __attribute__((noinline)) struct error *test_condition(struct filter *filter,
                                                              const struct filter_plan *plan,
                                                              const struct event *event,
                                                              bool *holds)
{
    struct evaluation evaluation = {filter->catalog, event,
                                    &filter->probes.items[plan->first_probe]};

    TRY(decode_needed_fields(&filter->decoder, event, plan->fields_needed, &evaluation.record));
    *holds = term_holds(&filter->condition.root, comparison_holds, &evaluation);
    return NULL;
}

struct error *filter_test(struct filter *filter, const struct event *event, bool *is_picked)
{
    TRY(vec_extend_to(&filter->plans, (size_t)event->type->index + 1));
    struct filter_plan *plan = &filter->plans.items[event->type->index];
    if (UNLIKELY(!plan->type))
        TRY(make_plan(filter, event->type, plan));

    bool is_in_scope = fits_scope(filter, event);
    *is_picked = is_in_scope && plan->is_named;
    if (*is_picked && filter->condition.comparisons.count > 0)
        TRY(test_condition(filter, plan, event, is_picked));
    filter->named_count += plan->is_named;
    filter->picked_count += *is_picked;
    *is_picked |= is_in_scope && filter->keeps_loss && event_is_loss(event);
    return NULL;
}

const struct event *filter_pass_over(struct filter *filter, struct event_span events)
{
    const struct event *event = events.first;
    uint64_t named_count = 0;

    for (; event < events.end && event->type->index < filter->plans.count; event++) {
        const struct filter_plan *plan = &filter->plans.items[event->type->index];
        if (!plan->type || fits_scope(filter, event))
            break;
        named_count += plan->is_named;
    }
    filter->named_count += named_count;
    return event;
}

bool filter_rules_out(const struct filter *filter, const struct event_type *type)
{
    return !filter->plans.items[type->index].is_named && type != &events_lost;
}

static struct error *gather_types(const struct filter *filter, struct vocabulary *all,
                                  struct vocabulary *named)
{
    vec_for_each (plan, &filter->plans) {
        if (plan->type)
            TRY(vec_push(&all->types, *plan->type));
        named->traced_count += plan->is_named;
    }
    TRY(vocabulary_add_runtime(all));
    vec_for_each (type, &all->types) {
        if (is_named(filter, type))
            TRY(vec_push(&named->types, *type));
    }
    return NULL;
}

static struct error *check_spelling(const struct filter *filter)
{
    CLEANUP(vocabulary_deinit) struct vocabulary all = {0};
    CLEANUP(vocabulary_deinit) struct vocabulary named = {0};

    TRY(gather_types(filter, &all, &named));
    vec_for_each (glob, &filter->providers)
        TRY(check_type_name(&all, SUBJECT_PROVIDER, glob));
    vec_for_each (glob, &filter->events)
        TRY(check_type_name(&all, SUBJECT_EVENT, glob));
    vec_for_each (comparison, &filter->condition.comparisons)
        TRY(check_comparison(&named, comparison));
    return NULL;
}

struct error *filter_review(const struct filter *filter, struct observer *observer)
{
    struct error *error = check_spelling(filter);

    if (error && filter->picked_count == 0)
        return error;
    if (error) {
        notify_error(observer, error);
    } else if (filter->named_count == 0) {
        notify_error(observer, error_hint(error_new("the trace has no such events"),
                                          "'clrlens stats FILE' lists what a trace has."));
    } else if (filter->picked_count == 0) {
        notify(observer, NOTICE_WARNING, "the filters leave out all of the %s event%s tested",
               human_count(filter->named_count).text, plural(filter->named_count));
    }
    return NULL;
}
