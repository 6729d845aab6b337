#include "analysis/requests/endpoints.h"

#include "analysis/requests/route.h"
#include "base/units.h"

#define SLOW_REQUEST (100 * MILLISECOND)

enum {
    MAX_ENDPOINTS = 1000, /* paths that match no route may be as many as the requests */
};

struct error *causes_add(struct causes *causes, struct cause_key key, double time)
{
    uint32_t id;

    TRY(intern(&causes->keys, &key, sizeof(key), &id));
    if (id == causes->all.count)
        TRY(vec_push(&causes->all, (struct cause){key}));
    causes->all.items[id].time += time;
    return NULL;
}

void causes_deinit(struct causes *causes)
{
    interner_deinit(&causes->keys);
    vec_deinit(&causes->all);
}

void endpoints_deinit(struct endpoints *endpoints)
{
    vec_for_each (endpoint, &endpoints->all)
        vec_deinit(&endpoint->durations);
    vec_deinit(&endpoints->all);
    causes_deinit(&endpoints->causes);
    interner_deinit(&endpoints->names);
    buffer_deinit(&endpoints->text);
}

static struct error *find_endpoint(struct endpoints *endpoints, const struct request *request,
                                   struct endpoint **endpoint)
{
    struct buffer *text = &endpoints->text;
    uint32_t id;

    buffer_clear(text);
    buffer_printf(text, "%s ", buffer_string(&request->method));
    append_route(text, buffer_string(&request->path),
                 request->is_routed ? buffer_string(&request->route_values) : NULL);
    TRY(buffer_check(text));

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

struct error *endpoints_add_request(void *context, const struct request *request)
{
    struct endpoints *endpoints = context;
    int64_t duration = elapsed(request->start, request->end);
    struct endpoint *endpoint;

    TRY(find_endpoint(endpoints, request, &endpoint));
    endpoint->failed += request->has_failed;
    endpoint->unfinished += !request->is_finished;
    endpoint->time += (double)duration;
    endpoint->followed_time += request->is_followed ? (double)duration : 0;
    endpoint->idle_time += (double)request->idle_time;
    vec_for_each (charge, &request->charges) {
        double time = (double)charge->time;
        endpoint->sampled_time += charge->state != REQUEST_AWAITING ? time : 0;
        endpoint->running_time += charge->state == REQUEST_RUNNING ? time : 0;
        TRY(causes_add(&endpoints->causes,
                       (struct cause_key){endpoint->id, charge->state, charge->site}, time));
    }
    return vec_push(&endpoint->durations, duration);
}

/* The median comes first, since the first requests of a recording also pay for its start. */
const struct endpoint *endpoints_slowest(const struct endpoints *endpoints)
{
    static const size_t ranks[] = {50, 95};

    for (size_t i = 0; i < ARRAY_SIZE(ranks); i++) {
        const struct endpoint *slowest = NULL;
        vec_for_each (endpoint, &endpoints->all) {
            if (endpoint_percentile(endpoint, ranks[i]) >=
                (slowest ? endpoint_percentile(slowest, ranks[i]) : SLOW_REQUEST))
                slowest = endpoint;
        }
        if (slowest)
            return slowest;
    }
    return NULL;
}
