/* Windows has no agent, so EventPipe always takes the samples. */
#include "session/backends/agent.h"

struct sampling_backend {
    struct backend backend;
    const struct sampling_settings *settings;
    struct plan *plan;
};

static struct error *attach(struct backend *backend)
{
    const struct sampling_backend *sampling =
        CONTAINER_OF(backend, struct sampling_backend, backend);
    const struct sampling_settings *settings = sampling->settings;

    if (settings->via == SAMPLE_VIA_AGENT || settings->is_exact || settings->walks_heap ||
        settings->samples_malloc || settings->wants_native)
        return error_hint(error_usage("that needs the agent, which works only on Linux"),
                          "'clrlens heap suspects' shows what holds memory, and a plain "
                          "'clrlens alloc' where it is allocated.");
    sampling->plan->samples_allocations = true;
    return sampling_plan_names(sampling->plan);
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    sampling_explain(CONTAINER_OF(backend, struct sampling_backend, backend)->settings, gaps,
                     backend->context->observer);
}

struct backend *agent_backend_create(const struct sampling_settings *settings, struct plan *plan,
                                     const struct source_options *source, const char *directory)
{
    static const struct backend_operations operations = {
        .attach = attach, .explain = explain, .destroy = backend_free};
    struct sampling_backend *sampling = malloc(sizeof(*sampling));

    (void)source, (void)directory;
    if (!sampling)
        return NULL;
    *sampling =
        (struct sampling_backend){{&operations, .is_needed_by_command = true}, settings, plan};
    return &sampling->backend;
}
