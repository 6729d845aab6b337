#include "session/backends/lttng.h"

#include "base/clock.h"
#include "base/wording.h"
#include "capture/ipc/commands.h"
#include "capture/lttng/ctf_copy.h"
#include "capture/lttng/diagnosis.h"
#include "capture/lttng/lttng_feed.h"
#include "capture/lttng/uprobes.h"
#include "capture/perf/perf_feed.h"
#include "clr/runtimes.h"
#include "formats/ctf/event_types.h"

/* LTTng takes all of it at once, from a /dev/shm that has 64 MB in most containers. */
#define DEFAULT_BUFFER (32 * MB)

#define THROWS_ARE_RISKY                                                                           \
    "LTTng's ExceptionThrown crashes this runtime when an exception has no message"

struct lttng_backend {
    struct backend backend;
    const struct lttng_settings *settings;
    const struct plan *plan;
    struct arena arena;
    char *environment[MAX_LTTNG_SETTINGS + 3];
    struct lttng_session session;
    struct lttng_choice choice;
    struct lttng_stacks stacks;
    struct lttng_outcome outcome;
    struct uprobes uprobes;
    struct perf_outcome probe_outcome;
    bool has_made_directory;
};

static struct lttng_backend *lttng_of(struct backend *backend)
{
    return CONTAINER_OF(backend, struct lttng_backend, backend);
}

static uint64_t buffer_bytes(const struct backend *backend)
{
    /* It is shared memory, and charged to our cgroup. */
    uint64_t share = process_memory_room(&(struct process){.pid = getpid()}).bytes / 3;

    return MIN(backend->context->settings->buffer_bytes ?: DEFAULT_BUFFER, share);
}

static struct error *create_session(struct lttng_backend *lttng, const char *home)
{
    struct backend_context *context = lttng->backend.context;

    return lttng_session_init(&lttng->session, &context->loop, &context->cleanup, home);
}

static void destroy(struct backend *backend)
{
    struct lttng_backend *lttng = lttng_of(backend);

    uprobes_deinit(&lttng->uprobes);
    lttng_session_deinit(&lttng->session);
    lttng_stacks_deinit(&lttng->stacks);
    lttng_choice_deinit(&lttng->choice);
    arena_deinit(&lttng->arena);
    /* This removes it only if it is empty. */
    if (lttng->has_made_directory)
        rmdir(lttng->settings->kept_directory);
    free(lttng);
}

static struct error *prepare_launch(struct lttng_backend *lttng)
{
    struct arena *arena = &lttng->arena;
    char **settings = lttng->environment;
    const char *preloaded = getenv("LD_PRELOAD");
    size_t count = 0;

    TRY(create_session(lttng, NULL));
    TRY(lttng_environment(lttng->plan, arena, settings, &count));
    TRY_ALLOC(settings[count++] = arena_printf(arena, "LTTNG_HOME=%s", lttng->session.home));
    /* Some builds of the runtime would otherwise find 2.13 first, under the name of 2.12. */
    if (lttng_library_is_at_hand())
        TRY_ALLOC(settings[count++] = arena_printf(arena, "LD_PRELOAD=%s%s" LTTNG_LIBRARY,
                                                   preloaded ?: "", preloaded ? ":" : ""));
    lttng->backend.context->launch.environment = settings;
    return NULL;
}

static struct error *prepare(struct backend *backend)
{
    struct lttng_backend *lttng = lttng_of(backend);
    const struct lttng_settings *settings = lttng->settings;

    TRY(settings->native ? uprobes_check() : NULL);
    if (settings->kept_directory)
        TRY(ctf_copy_prepare(settings->kept_directory, &lttng->has_made_directory));
    return backend->context->launch.command ? prepare_launch(lttng) : NULL;
}

static struct error *set_probes(struct lttng_backend *lttng, const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer tracepoints = {0};
    struct backend_context *context = lttng->backend.context;
    struct catalog *catalog = lttng->stacks.catalog;
    struct feed *feed;

    buffer_printf(&tracepoints, "%s,%s", lttng->choice.sources.size > 0 ? CTF_EVENT_SOURCE : "-",
                  buffer_string(&lttng->choice.tracepoints));
    TRY(uprobes_init(&lttng->uprobes, &context->cleanup, process, buffer_string(&tracepoints)));
    TRY(catalog_add_type(catalog, &(struct event_type){.provider = OWN_PROVIDER, .name = "Probe"},
                         &lttng->stacks.probe_type));
    struct perf_feed_options options = {
        .request = {.mark = {lttng->uprobes.tracepoint, lttng->stacks.probe_type}},
        .processes = process,
        .process_count = 1,
        .catalog = catalog,
        .loop = &context->loop,
        .outcome = &lttng->probe_outcome,
    };
    return perf_feed_create(&options, &feed) ?: mixer_add(&context->mixer, feed);
}

static void warn_of_missing_ticks(const struct plan *plan, const struct ipc_client *client)
{
    if (runtime_has(client->runtime.major, RUNTIME_SAMPLES_ALLOCATIONS) &&
        clr_is_selected(&plan->picked, ALLOCATION_TICK) && lttng_has_all_keywords(&client->process))
        notify(client->observer, NOTICE_WARNING,
               reword("this process sends no GCAllocationTick, since it was started without "
                      "DOTNET_LTTngConfig and so samples its allocations instead. Use the profile "
                      "alloc."));
}

/* Who launches a program and names the event is warned in time. A running one is kept safe. */
static struct error *choose(struct lttng_backend *lttng, struct buffer *offered)
{
    struct lttng_choice *choice = &lttng->choice;
    struct ipc_client *client = first_target(&lttng->backend);

    TRY(ipc_greet(client));
    bool is_risky = runtime_has(client->runtime.major, RUNTIME_CRASHES_LTTNG_THROWS);
    choice->may_have_throws = !is_risky || lttng->settings->is_forced ||
                              (lttng->backend.context->launch.command &&
                               clr_is_selected(&lttng->plan->picked, EXCEPTION_THROWN));
    TRY(lttng_choose(choice, offered));
    warn_of_missing_ticks(lttng->plan, client);
    if (choice->wants_throws && !choice->may_have_throws)
        notify(client->observer, NOTICE_WARNING,
               THROWS_ARE_RISKY ", so EventPipe carries that event, which has no native frames and "
                                "is not in a kept CTF trace. %s takes the risk.",
               reword("Forcing it"));
    else if (choice->wants_throws && is_risky && !lttng->settings->is_forced)
        notify(client->observer, NOTICE_WARNING,
               THROWS_ARE_RISKY ". If the program throws one, use %s instead.",
               reword("the runtime's exception events"));
    if (choice->wants_throws || lttng_has_chosen(choice))
        return NULL;
    return error_hint(error_usage("LTTng can carry none of the chosen events"),
                      reword("It carries only the runtime's events, and providers that are given "
                             "by their bare name. Do without LTTng."));
}

static struct error *configure(struct lttng_backend *lttng, const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer home = {0}, offered = {0};
    struct lttng_session *session = &lttng->session;
    const struct lttng_choice *choice = &lttng->choice;

    TRY(lttng_diagnose(process));
    if (!session->name) {
        TRY(geteuid() == 0 ? NULL : lttng_home_of(process, &home));
        TRY(create_session(lttng, home.size > 0 ? buffer_string(&home) : NULL));
    }
    TRY(lttng_session_await(session, process, &offered));
    TRY(choose(lttng, &offered));
    TRY(lttng_session_confine(session, process->inner_pid, buffer_bytes(&lttng->backend)));
    if (choice->tracepoints.size > 0)
        TRY(lttng_session_enable(session, buffer_string(&choice->tracepoints), NULL));
    if (choice->sources.size > 0)
        TRY(lttng_session_enable(session, CTF_EVENT_SOURCE, buffer_string(&choice->sources)));
    return lttng->settings->native && lttng_has_chosen(choice) ? set_probes(lttng, process) : NULL;
}

/* Whether EventPipe's start sets off events: it resumes the runtime, or has it walk its heap. */
static bool must_lead(const struct lttng_backend *lttng)
{
    const struct plan *plan = lttng->plan;
    const struct eventpipe_provider *runtime = provider_list_find(&plan->providers, CLR_RUNTIME);

    return first_target(&lttng->backend)->listener ||
           ((plan->picked.keywords | (runtime ? runtime->keywords : 0)) & KEYWORD_GC_HEAP_COLLECT);
}

/* Where it can, LTTng starts last and stops first, so that EventPipe has each of its events too. */
static struct error *attach(struct backend *backend)
{
    struct lttng_backend *lttng = lttng_of(backend);

    TRY(configure(lttng, &first_target(backend)->process));
    return must_lead(lttng) ? lttng_session_start(&lttng->session) : NULL;
}

static struct error *start(struct backend *backend)
{
    struct lttng_backend *lttng = lttng_of(backend);
    struct mixer *mixer = &backend->context->mixer;
    const struct lttng_feed_options options = {
        .session = &lttng->session,
        .stacks = &lttng->stacks,
        .outcome = &lttng->outcome,
        .process = first_target(backend)->process,
        .source = {lttng->stacks.catalog},
        .kept_directory = lttng->settings->kept_directory,
        .is_unmasked = lttng->plan->is_unmasked,
    };
    struct feed *feed;

    TRY(must_lead(lttng) ? NULL : lttng_session_start(&lttng->session));
    lttng->stacks.first_time = clock_monotonic() - mixer->info.start_clock;
    return lttng_feed_create(&options, &feed) ?: mixer_add(mixer, feed);
}

static struct error *join(struct backend *backend, const struct event **event)
{
    struct lttng_backend *lttng = lttng_of(backend);

    lttng->stacks.last_time =
        (lttng->outcome.stopped_at ?: INT64_MAX) - backend->context->mixer.info.start_clock;
    return lttng_stacks_join(&lttng->stacks, event);
}

static void explain(struct backend *backend, struct gaps *gaps)
{
    const struct lttng_backend *lttng = lttng_of(backend);
    struct observer *observer = backend->context->observer;
    uint64_t events = lttng->outcome.lost, stacks = lttng->probe_outcome.lost;

    if (events > 0)
        notify(observer, NOTICE_WARNING,
               "LTTng discarded %s event%s, since its buffers of %s were full. Raise %s, or record "
               "fewer events.",
               human_count(events).text, plural(events), human_bytes(buffer_bytes(backend)).text,
               reword("the buffer size"));
    if (stacks > 0)
        notify(observer, NOTICE_WARNING,
               "the kernel lost %s native stack%s, so those events have managed frames only",
               human_count(stacks).text, plural(stacks));
    gaps->lost_events = excess(gaps->lost_events, events + stacks);
    gaps->lacks_others |= events == 0 && lttng_stacks_warn(&lttng->stacks, observer) > 0;
}

struct backend *lttng_backend_create(const struct lttng_settings *settings, const struct plan *plan,
                                     struct catalog *catalog)
{
    static const struct backend_operations operations = {.prepare = prepare,
                                                         .attach = attach,
                                                         .start = start,
                                                         .join = join,
                                                         .explain = explain,
                                                         .destroy = destroy};
    struct lttng_backend *lttng = malloc(sizeof(*lttng));

    if (!lttng)
        return NULL;
    *lttng = (struct lttng_backend){
        {&operations, .is_needed_by_command = true}, settings, plan, .choice = {plan},
        .stacks = {&lttng->choice, catalog},
    };
    return &lttng->backend;
}
