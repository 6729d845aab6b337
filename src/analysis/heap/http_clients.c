#include "analysis/heap/http_clients.h"

#include "base/units.h"

/* Each handler has one. It outlasts a client that was not disposed, until a finalizer has run. */
#define POOLS_OF_HANDLER "System.Net.Http.HttpConnectionPoolManager"

enum {
    MANY_HANDLERS = 100,
    MANY_NEW_HANDLERS = 50,
};

static uint64_t count_handlers(const struct heap_graph *graph)
{
    uint64_t count = 0;
    uint32_t type;

    if (!heap_find_type(graph, POOLS_OF_HANDLER, &type))
        return 0;
    for (uint32_t object = 0; object < heap_object_count(graph); object++)
        count += heap_object_type(graph, object) == type;
    return count;
}

/* A proxy may keep many for good. Those that are dropped come and go with the collections. */
struct error *judge_http_clients(const struct heap_graph *graph, const struct heap_graph *earlier,
                                 struct findings *findings)
{
    uint64_t now = count_handlers(graph), before = earlier ? count_handlers(earlier) : now;
    uint64_t most = MAX(now, before);
    bool come_and_go = most - MIN(now, before) >= MANY_NEW_HANDLERS;

    if (most < MANY_HANDLERS)
        return NULL;
    return findings_add(
        findings,
        &(struct finding){FINDING_HTTP_CLIENTS, come_and_go ? SEVERITY_WARNING : SEVERITY_NOTE,
                          .next = {"heap types"}},
        "The heap has %s HttpClient handlers, each with connections of its own.%s%s%s A new "
        "HttpClient for each call has to connect each time, and can use up the sockets. Share one, "
        "or use IHttpClientFactory.",
        human_count(now).text, earlier ? " The earlier heap had " : "",
        earlier ? human_count(before).text : "", earlier ? "." : "");
}
