#include "session/backends/etw.h"

#include "base/wording.h"
#include "capture/etw/feed.h"
#include "capture/ipc/commands.h"
#include "capture/process/program.h"
#include "clr/providers.h"

struct etw_backend {
    struct backend backend;
    struct etw_backend_options options;
    struct manifests manifests;
    struct etw_losses losses;
};

static struct etw_backend *etw_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct etw_backend, backend);
}

static struct error *prepare(struct backend *backend)
{
    const struct live_settings *settings = backend->context->settings;

    if (settings->follows)
        return error_usage(reword("ETW cannot follow child processes"));
    if (settings->target.pids.count > ETW_MAX_PROCESSES)
        return error_usage("ETW traces at most %d processes at once", ETW_MAX_PROCESSES);
    if (settings->buffering == BUFFER_BLOCKS)
        return error_usage("ETW cannot block instead of dropping");
    return NULL;
}

/* ETW keeps a provider's keywords and level until it registers, but not its arguments. */
static void warn_of_arguments(const struct plan *plan)
{
    vec_for_each (provider, &plan->providers.all) {
        if (provider->arguments && *provider->arguments)
            notify(plan->observer, NOTICE_WARNING,
                   "%s may not get its arguments: ETW gives them only to a provider that exists "
                   "already, so attach to the running process",
                   provider->name);
    }
}

static struct error *start(struct backend *backend)
{
    struct backend_context *context = backend->context;
    struct etw_backend *etw = etw_of(backend);
    const struct etw_backend_options *own = &etw->options;
    struct etw_feed_options options = {
        .session = {.buffer_bytes = own->plan->buffer_bytes,
                    .timeout = first_target(backend)->timeout,
                    .cpu = own->kernel->cpu,
                    .os = own->kernel->os,
                    .has_stacks = !own->plan->without_stacks},
        .targets = context->targets.items,
        .plan = own->plan,
        .manifests = &etw->manifests,
        .source = own->source,
        .losses = &etw->losses,
    };
    struct feed *feed;

    options.source.observer = context->observer;
    vec_for_each (target, &context->targets) {
        options.session.pids[options.session.pid_count++] = (uint32_t)(*target)->process.pid;
        TRY(program_name_in_catalog(&(*target)->process, own->source.catalog, 0));
    }
    if (first_target(backend)->listener)
        warn_of_arguments(own->plan);
    TRY(etw_feed_create(&options, &feed));
    TRY(mixer_add(&context->mixer, feed));
    TRY(mixer_await_start(&context->mixer));
    return first_target(backend)->listener && !context->settings->leaves_suspended
               ? ipc_resume(first_target(backend))
               : NULL;
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    const struct etw_backend *etw = etw_of(backend);
    const struct etw_losses *lost = &etw->losses;

    gaps->lost_events = 0;
    gaps->lacks_others |= lost->buffers > 0;
    if (lost->events > 0 || lost->buffers > 0)
        notify(backend->context->observer, NOTICE_WARNING,
               "ETW lost %s event%s and %s whole buffer%s, with room for %s. %s, or record fewer "
               "events.",
               human_count(lost->events).text, plural(lost->events),
               human_count(lost->buffers).text, plural(lost->buffers),
               human_bytes(etw->options.plan->buffer_bytes).text, reword("Raise the buffer size"));
}

static void destroy(struct backend *backend)
{
    manifests_deinit(&etw_of(backend)->manifests);
    free(etw_of(backend));
}

static bool is_given_by_guid(const struct provider_list *list, const struct guid *wanted)
{
    struct guid guid;

    vec_for_each (provider, &list->all) {
        if (guid_parse(provider->name, &guid) && guid_equals(&guid, wanted))
            return true;
    }
    return false;
}

/* A provider that is given besides keeps its keywords and level. */
static struct error *add_manifest(struct etw_backend *etw, const char *path)
{
    struct provider_list *list = &etw->options.plan->providers;
    CLEANUP(descriptions_deinit) struct descriptions described = {&list->texts};
    struct guid guid;

    TRY(manifests_add_file(&etw->manifests, path));
    const struct buffer *text = vec_last(&etw->manifests.texts);
    TRY(manifest_read(cursor_over(text->data, text->size), BY_USER, &described));
    vec_for_each (name, &described.provider_names) {
        descriptions_find_provider(&described, *name, &guid);
        if (!provider_list_find(list, *name) && !is_given_by_guid(list, &guid) &&
            !clr_provider_with_guid(&guid))
            TRY(provider_list_add(list,
                                  (struct eventpipe_provider){*name, UINT64_MAX, LEVEL_VERBOSE}));
    }
    return NULL;
}

static void drop_runtime_sampler(struct plan *plan)
{
    struct eventpipe_provider *sampler = provider_list_find(&plan->providers, CLR_SAMPLE_PROFILER);

    if (!sampler)
        return;
    size_t place = (size_t)(sampler - plan->providers.all.items);
    plan->given_count -= place < plan->given_count;
    memmove(sampler, sampler + 1, (--plan->providers.all.count - place) * sizeof(*sampler));
    if (!plan->has_kernel_events)
        notify(
            plan->observer, NOTICE_INFO,
            reword("The runtime's sampler is EventPipe's alone. The kernel can sample instead."));
}

static struct error *adapt_plan(struct etw_backend *etw)
{
    const struct etw_backend_options *options = &etw->options;
    struct plan *plan = options->plan;

    TRY(etw_check_system());
    if (options->kernel->frequency)
        return error_usage(
            reword("ETW samples at the rate of the whole machine, not at a frequency"));
    plan->has_kernel_events = kernel_is_asked_for(options->kernel);
    for (size_t i = 0; i < options->manifests->count; i++)
        TRY(add_manifest(etw, options->manifests->items[i]));
    if (plan_is_empty(plan)) {
        TRY(plan_add_keywords(plan, "gc", NULL));
        TRY(vec_push(&plan->helpers, CLR_RUNTIME));
    }
    drop_runtime_sampler(plan);
    return NULL;
}

struct error *etw_backend_add(struct live *live, const struct etw_backend_options *options)
{
    static const struct backend_operations operations = {
        .prepare = prepare, .start = start, .explain = explain, .destroy = destroy};
    struct etw_backend *etw;

    TRY_ALLOC(etw = malloc(sizeof(*etw)));
    *etw = (struct etw_backend){{&operations}, *options};
    TRY(live_add(live, &etw->backend));
    return adapt_plan(etw);
}
