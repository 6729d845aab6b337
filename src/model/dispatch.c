#include "model/dispatch.h"

#include <assert.h>

#include "base/match.h"

struct subscriber {
    const struct subscription *subscription;
    void *context;
};

/* A subscriber, and where its fields lie in one event type. */
struct binding {
    struct subscriber subscriber;
    size_t field_count;
    int positions[MAX_SUBSCRIBED_FIELDS];
};

struct route {
    bool is_bound;
    size_t first_binding;
    size_t end_binding;
    size_t fields_needed;
};

void dispatcher_deinit(struct dispatcher *dispatcher)
{
    vec_deinit(&dispatcher->subscribers);
    vec_deinit(&dispatcher->routes);
    vec_deinit(&dispatcher->bindings);
    payload_decoder_deinit(&dispatcher->decoder);
}

struct error *dispatcher_subscribe(struct dispatcher *dispatcher,
                                   const struct subscription *subscriptions, void *context)
{
    assert(!dispatcher->is_closed);
    dispatcher->routes.count = 0;
    dispatcher->bindings.count = 0;
    for (; subscriptions->handle; subscriptions++)
        TRY(vec_push(&dispatcher->subscribers, (struct subscriber){subscriptions, context}));
    return NULL;
}

static struct error *bind_route(struct dispatcher *dispatcher, const struct event_type *type,
                                struct route *route)
{
    *route = (struct route){.first_binding = dispatcher->bindings.count};
    vec_for_each (subscriber, &dispatcher->subscribers) {
        const struct subscription *wanted = subscriber->subscription;
        if (!glob_match(wanted->provider, type->provider) || !glob_match(wanted->event, type->name))
            continue;

        struct binding binding = {*subscriber};
        while (binding.field_count < MAX_SUBSCRIBED_FIELDS && wanted->fields[binding.field_count]) {
            int position = layout_find(&type->layout, wanted->fields[binding.field_count]);
            binding.positions[binding.field_count++] = position;
            if (position >= 0)
                route->fields_needed = MAX(route->fields_needed, (size_t)position + 1);
        }
        TRY(vec_push(&dispatcher->bindings, binding));
    }
    route->end_binding = dispatcher->bindings.count;
    route->is_bound = true;
    return NULL;
}

static struct error *deliver(const struct binding *binding, const struct event *event,
                             const struct value *record)
{
    struct value fields[MAX_SUBSCRIBED_FIELDS];

    for (size_t i = 0; i < binding->field_count; i++) {
        uint32_t position = (uint32_t)binding->positions[i];
        fields[i] = position < record->count ? record->items[position] : value_null();
    }
    return binding->subscriber.subscription->handle(binding->subscriber.context, event, fields);
}

struct error *dispatch(struct dispatcher *dispatcher, const struct event *event)
{
    struct value record = value_record(NULL, 0);

    TRY(vec_extend_to(&dispatcher->routes, (size_t)event->type->index + 1));
    struct route *route = &dispatcher->routes.items[event->type->index];
    if (UNLIKELY(!route->is_bound))
        TRY(bind_route(dispatcher, event->type, route));
    if (route->fields_needed > 0)
        TRY(payload_decode_first(&dispatcher->decoder, event, route->fields_needed, &record));
    for (size_t i = route->first_binding; i < route->end_binding; i++)
        TRY(deliver(&dispatcher->bindings.items[i], event, &record));
    return NULL;
}

bool dispatcher_has_no_use_for(const struct dispatcher *dispatcher, const struct event_type *type)
{
    if (type->index >= dispatcher->routes.count)
        return dispatcher->subscribers.count == 0;
    const struct route *route = &dispatcher->routes.items[type->index];
    return route->is_bound && route->first_binding == route->end_binding;
}

struct error *dispatch_or_ignore(struct dispatcher *dispatcher, const struct event *event,
                                 struct ignored_types *ignored)
{
    TRY(dispatch(dispatcher, event));
    return dispatcher_has_no_use_for(dispatcher, event->type) ? ignore_type(ignored, event->type)
                                                              : NULL;
}

struct error *dispatch_all(struct dispatcher *dispatcher, struct source *source)
{
    for (;;) {
        const struct event *event;
        TRY(source_next(source, &event));
        if (!event)
            return NULL;
        TRY(dispatch(dispatcher, event));
    }
}
