#include "analysis/requests/endpoints.h"

#include "analysis/requests/route.h"
#include "base/units.h"

#define LONG_SILENCE SECOND

enum {
    MAX_ENDPOINTS = 1000, /* paths that match no route may be as many as the requests */
};

struct error *causes_add(struct causes *causes, struct cause added)
{
    uint32_t id;

    TRY(intern(&causes->keys, &added.key, sizeof(added.key), &id));
    if (id == causes->all.count)
        return vec_push(&causes->all, added);
    causes->all.items[id].time += added.time;
    if (added.inner != NO_SITE)
        causes->all.items[id].inner = added.inner;
    return NULL;
}

const struct cause *causes_find(const struct causes *causes, struct cause_key key)
{
    uint32_t id;

    return interner_find(&causes->keys, &key, sizeof(key), &id) ? &causes->all.items[id] : NULL;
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

/* A stream of events is unfinished too, but wakes again and again. */
static enum request_class class_of(const struct request *request, int64_t duration)
{
    if (request->is_finished)
        return duration >= SLOW_REQUEST ? CLASS_SLOW : CLASS_USUAL;

    int64_t silence = request->last_idle_time >= 0 ? request->last_idle_time : duration;
    return silence >= MAX(LONG_SILENCE, duration / 2) ? CLASS_STUCK : CLASS_USUAL;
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
        TRY(causes_add(&endpoints->causes,
                       (struct cause){{endpoint->id, class, charge->state, charge->site},
                                      time,
                                      charge->inner}));
    }
    return request->is_finished ? vec_push(&endpoint->durations, duration) : NULL;
}
