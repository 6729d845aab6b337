#include "analysis/requests/endpoints.h"

#include "base/units.h"

#define LONG_SILENCE SECOND

enum {
    MAX_ENDPOINTS = 1000,      /* paths that match no route may be as many as the requests */
    STATUS_OF_WEBSOCKET = 101, /* which is one request for all its messages */
};

struct error *causes_add(struct causes *causes, uint32_t endpoint, enum request_class class,
                         const charge_list *charges)
{
    vec_for_each (charge, charges) {
        const struct stack_key key = {charge->site, NO_LABEL, {endpoint, class, charge->state}};
        const struct tally tally = tally_of_weight((uint64_t)charge->time);
        uint32_t row;
        TRY(stack_sums_add(&causes->sums, key, &tally, &row));
        if (row == causes->inner_sites.count)
            TRY(vec_push(&causes->inner_sites, charge->inner));
        else
            site_vote_add(&causes->inner_sites.items[row], charge->inner);
    }
    return NULL;
}

void causes_deinit(struct causes *causes)
{
    stack_sums_deinit(&causes->sums);
    vec_deinit(&causes->inner_sites);
}

void kept_request_deinit(struct kept_request *kept)
{
    free(kept->path);
    vec_deinit(&kept->charges);
    vec_deinit(&kept->calls);
}

static void keep_only(struct endpoint *endpoint, size_t count)
{
    for (; endpoint->kept.count > count; endpoint->kept.count--)
        kept_request_deinit(vec_last(&endpoint->kept));
}

void endpoints_deinit(struct endpoints *endpoints)
{
    vec_for_each (endpoint, &endpoints->all) {
        keep_only(endpoint, 0);
        vec_deinit(&endpoint->kept);
        vec_deinit(&endpoint->durations);
    }
    vec_for_each (dependency, &endpoints->dependencies) {
        vec_deinit(&dependency->busy_times);
        vec_deinit(&dependency->counts);
    }
    vec_deinit(&endpoints->all);
    causes_deinit(&endpoints->causes);
    vec_deinit(&endpoints->dependencies);
    stack_sums_deinit(&endpoints->call_sites);
    interner_deinit(&endpoints->names);
    interner_deinit(&endpoints->dependency_keys);
    vec_deinit(&endpoints->tallies);
}

/* Adds it if it is new, until there are too many. It is valid until the next is added. */
static struct error *find_endpoint(struct endpoints *endpoints, const struct request *request,
                                   struct endpoint **endpoint)
{
    const struct buffer *text = &request->endpoint;
    uint32_t id;

    /* Whoever scans a server for files must not crowd out its real endpoints. */
    size_t room = request->is_routed ? 2 * MAX_ENDPOINTS : MAX_ENDPOINTS;
    if (!interner_find(&endpoints->names, text->data, text->size, &id))
        TRY(intern_string(&endpoints->names,
                          endpoints->all.count < room ? buffer_string(text) : "[other paths]",
                          &id));
    if (id == endpoints->all.count)
        TRY(vec_push(&endpoints->all, (struct endpoint){id, interner_get(&endpoints->names, id)}));
    *endpoint = &endpoints->all.items[id];
    return NULL;
}

/* A stream of events is unfinished too, but wakes again and again. */
static enum request_class class_of(const struct request *request, int64_t duration)
{
    if (request->is_finished)
        return duration >= SLOW_REQUEST ? CLASS_SLOW : CLASS_USUAL;

    int64_t silence = request->last_idle_time >= 0 ? request->last_idle_time : duration;
    return silence >= MAX(LONG_SILENCE, duration / 2) ? CLASS_STUCK : CLASS_USUAL;
}

int kept_slowest_first(const void *left, const void *right)
{
    const struct kept_request *a = left, *b = right;

    return COMPARE(period_length(b->period), period_length(a->period))
               ?: COMPARE(a->period.start, b->period.start);
}

struct error *kept_request_init(struct kept_request *kept, struct endpoints *endpoints,
                                const struct request *request)
{
    struct endpoint *endpoint;

    *kept = (struct kept_request){.period = {request->start, request->end},
                                  .activity = request->activity,
                                  .process = request->process,
                                  .status = request->status,
                                  .is_finished = request->is_finished};
    TRY(find_endpoint(endpoints, request, &endpoint));
    kept->endpoint = endpoint->id;
    TRY_ALLOC(kept->path = strdup(buffer_string(&request->path)));
    if (request->charges.count > 0)
        TRY(vec_append(&kept->charges, request->charges.items, request->charges.count));
    if (endpoints->tallies.count > 0)
        TRY(vec_append(&kept->calls, endpoints->tallies.items, endpoints->tallies.count));
    return NULL;
}

static struct error *keep(struct endpoints *endpoints, struct endpoint *endpoint,
                          const struct request *request)
{
    if (!endpoints->keeps_all && endpoint->kept.count / 2 == KEPT_REQUESTS) {
        vec_sort(&endpoint->kept, kept_slowest_first);
        keep_only(endpoint, KEPT_REQUESTS);
    }
    TRY(vec_extend_to(&endpoint->kept, endpoint->kept.count + 1));
    return kept_request_init(vec_last(&endpoint->kept), endpoints, request);
}

static struct error *add_finished_calls(struct dependency *dependency,
                                        const struct call_tally *calls,
                                        const struct request *request)
{
    dependency->finished_count += calls->count;
    dependency->busy_time += (double)calls->busy_time;
    if (calls->count >= MANY_CALLS && request->status != STATUS_OF_WEBSOCKET) {
        dependency->repeating_time += (double)calls->busy_time;
        dependency->repeating_span += (double)period_length(calls->span);
        dependency->repeating_request_time += (double)elapsed(request->start, request->end);
    }
    TRY(vec_push(&dependency->busy_times, calls->busy_time));
    return vec_push(&dependency->counts, (int64_t)calls->count);
}

static struct error *add_calls(struct endpoints *endpoints, uint32_t endpoint,
                               const struct request *request, const struct call_tally *calls)
{
    const uint64_t key[] = {endpoint, (uintptr_t)calls->target};
    int64_t duration = elapsed(request->start, request->end);
    uint32_t id;

    TRY(intern(&endpoints->dependency_keys, key, sizeof(key), &id));
    if (id == endpoints->dependencies.count)
        TRY(vec_push(&endpoints->dependencies,
                     (struct dependency){endpoint, calls->kind, calls->target}));

    struct dependency *dependency = &endpoints->dependencies.items[id];
    dependency->count += calls->count;
    dependency->failed += calls->failed;
    dependency->time += calls->time;
    dependency->longest = MAX(dependency->longest, calls->longest);
    if (calls->is_under_way && class_of(request, duration) == CLASS_STUCK)
        dependency->stuck_time += (double)calls->busy_time;
    return request->is_finished ? add_finished_calls(dependency, calls, request) : NULL;
}

/* Every call counts, since the longest is often the odd one, such as one that had to connect. */
static struct error *add_call_site(struct endpoints *endpoints, uint32_t endpoint,
                                   const struct call *call)
{
    const struct dependency *dependency = endpoints_dependency(endpoints, endpoint, call->target);
    const struct tally tally = tally_of_weight((uint64_t)period_length(call->period));
    uint32_t id = (uint32_t)(dependency - endpoints->dependencies.items);

    return stack_sums_add(&endpoints->call_sites, (struct stack_key){call->site, NO_LABEL, {id}},
                          &tally, NULL);
}

struct error *endpoints_add_request(void *context, const struct request *request)
{
    struct endpoints *endpoints = context;
    int64_t duration = elapsed(request->start, request->end);
    enum request_class class = class_of(request, duration);
    struct endpoint *endpoint;

    TRY(find_endpoint(endpoints, request, &endpoint));
    struct class_total *total = &endpoint->classes[class];
    *total = (struct class_total){total->count + 1, total->time + (double)duration,
                                  MAX(total->longest, duration)};
    endpoint->longest = MAX(endpoint->longest, duration);
    endpoint->failed += request->has_failed;
    endpoint->unfinished += !request->is_finished;
    endpoint->time += (double)duration;
    endpoint->followed_time += request->is_followed ? (double)duration : 0;
    endpoint->idle_time += (double)request->idle_time;
    vec_for_each (charge, &request->charges) {
        double time = (double)charge->time;
        endpoint->sampled_time += charge->state != REQUEST_AWAITING ? time : 0;
        endpoint->running_time += charge->state == REQUEST_RUNNING ? time : 0;
    }
    TRY(causes_add(&endpoints->causes, endpoint->id, class, &request->charges));
    TRY(calls_tally(&request->calls, &endpoints->tallies));
    vec_for_each (calls, &endpoints->tallies)
        TRY(add_calls(endpoints, endpoint->id, request, calls));
    vec_for_each (call, &request->calls)
        TRY(add_call_site(endpoints, endpoint->id, call));
    if (endpoints->keeps_all || class == CLASS_SLOW)
        TRY(keep(endpoints, endpoint, request));
    return request->is_finished ? vec_push(&endpoint->durations, duration) : NULL;
}

void endpoints_sort(struct endpoints *endpoints)
{
    vec_for_each (endpoint, &endpoints->all) {
        durations_sort(&endpoint->durations);
        vec_sort(&endpoint->kept, kept_slowest_first);
    }
    vec_for_each (dependency, &endpoints->dependencies) {
        durations_sort(&dependency->busy_times);
        durations_sort(&dependency->counts);
    }
}

const struct dependency *endpoints_dependency(const struct endpoints *endpoints, uint32_t endpoint,
                                              const char *target)
{
    const uint64_t key[] = {endpoint, (uintptr_t)target};
    uint32_t id;

    return interner_find(&endpoints->dependency_keys, key, sizeof(key), &id)
               ? &endpoints->dependencies.items[id]
               : NULL;
}
