#include "session/lttng_tracing.h"

#include "base/clock.h"
#include "capture/ipc/commands.h"
#include "capture/lttng/ctf_copy.h"
#include "capture/lttng/diagnosis.h"
#include "formats/ctf/event_types.h"

/* LTTng takes all of it at once, from a /dev/shm that has 64 MB in most containers. */
#define DEFAULT_BUFFER (32 * MB)

#define THROWS_ARE_RISKY                                                                           \
    "LTTng's ExceptionThrown crashes this runtime when an exception has no message"

enum {
    FIRST_WITH_RISKY_THROWS = 7, /* versions of .NET */
    FIRST_WITH_ALLOCATION_SAMPLING = 10,
};

struct error *lttng_tracing_init(struct lttng_tracing *tracing,
                                 const struct lttng_settings *settings, struct live *live)
{
    *tracing = (struct lttng_tracing){
        .live = live,
        .choice = {&live->plan},
        .stacks = {&tracing->choice},
        .buffer_bytes = live->settings->buffer_bytes ?: DEFAULT_BUFFER,
    };
    if (settings->route != VIA_LTTNG && settings->native)
        return error_hint(error_usage("--native needs --via lttng"),
                          "'record --cpu' and 'alloc --native' have native frames without it.");
    if (settings->route != VIA_LTTNG && settings->is_forced)
        return error_usage("--force needs --via lttng");
    if (settings->route != VIA_LTTNG)
        return settings->kept_directory ? error_usage("--keep-ctf needs --via lttng") : NULL;
    if (live->settings->follows || live->settings->target.pids.count > 1)
        return error_hint(error_usage("--via lttng records one process"),
                          "Record each alone, and use 'clrlens merge'.");
    tracing->settings = settings;
    return NULL;
}

void lttng_tracing_deinit(struct lttng_tracing *tracing)
{
    uprobes_deinit(&tracing->uprobes);
    lttng_session_deinit(&tracing->session);
    lttng_stacks_deinit(&tracing->stacks);
    lttng_choice_deinit(&tracing->choice);
    arena_deinit(&tracing->arena);
    /* This removes it only if it is empty. */
    if (tracing->has_made_directory)
        rmdir(tracing->settings->kept_directory);
}

static struct error *prepare_launch(struct lttng_tracing *tracing)
{
    struct arena *arena = &tracing->arena;
    char **settings = tracing->environment;
    const char *preloaded = getenv("LD_PRELOAD");
    size_t count = 0;

    TRY(lttng_session_init(&tracing->session, NULL));
    TRY(lttng_environment(&tracing->live->plan, arena, settings, &count));
    TRY_ALLOC(settings[count++] = arena_printf(arena, "LTTNG_HOME=%s", tracing->session.home));
    /* Some builds of the runtime would otherwise find 2.13 first, under the name of 2.12. */
    if (lttng_library_is_at_hand())
        TRY_ALLOC(settings[count++] = arena_printf(arena, "LD_PRELOAD=%s%s" LTTNG_LIBRARY,
                                                   preloaded ?: "", preloaded ? ":" : ""));
    tracing->live->request.environment = settings;
    return NULL;
}

struct error *lttng_tracing_prepare(struct lttng_tracing *tracing)
{
    const struct lttng_settings *settings = tracing->settings;

    if (!settings)
        return NULL;
    TRY(settings->native ? uprobes_check() : NULL);
    if (settings->kept_directory)
        TRY(ctf_copy_prepare(settings->kept_directory, &tracing->has_made_directory));
    return tracing->live->request.command ? prepare_launch(tracing) : NULL;
}

static struct error *set_probes(struct lttng_tracing *tracing, const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer tracepoints = {0};
    struct live *live = tracing->live;
    struct catalog *catalog = live->feed_options.source.catalog;
    struct feed *feed;

    buffer_printf(&tracepoints, "%s,%s", tracing->choice.sources.size > 0 ? CTF_EVENT_SOURCE : "-",
                  buffer_string(&tracing->choice.tracepoints));
    TRY(uprobes_init(&tracing->uprobes, process, buffer_string(&tracepoints)));
    TRY(catalog_add_type(catalog, &(struct event_type){.provider = OWN_PROVIDER, .name = "Probe"},
                         &tracing->stacks.probe_type));
    struct perf_feed_options options = {
        .request = {.mark = {tracing->uprobes.tracepoint, tracing->stacks.probe_type}},
        .processes = process,
        .process_count = 1,
        .catalog = catalog,
        .observer = live->mixer.observer,
        .outcome = &tracing->probe_outcome,
    };
    return perf_feed_create(&options, &feed) ?: mixer_add(&live->mixer, feed);
}

static void warn_of_missing_ticks(const struct live *live, unsigned runtime_major)
{
    if (runtime_major >= FIRST_WITH_ALLOCATION_SAMPLING &&
        clr_is_selected(&live->plan.picked, ALLOCATION_TICK) &&
        lttng_has_all_keywords(&live->target.client.process))
        notify(live->mixer.observer, NOTICE_WARNING,
               "this process sends no GCAllocationTick, since it was started without "
               "DOTNET_LTTngConfig and so samples its allocations instead. Use --profile alloc.");
}

/* Who launches a program and names the event is warned in time. A running one is kept safe. */
static struct error *choose(struct lttng_tracing *tracing, struct buffer *offered)
{
    struct lttng_choice *choice = &tracing->choice;
    struct live *live = tracing->live;
    struct runtime_info info;

    TRY(ipc_runtime_info(&live->target.client, &info));
    bool is_risky = info.major >= FIRST_WITH_RISKY_THROWS;
    choice->may_have_throws =
        !is_risky || tracing->settings->is_forced ||
        (live->request.command && clr_is_selected(&live->plan.picked, EXCEPTION_THROWN));
    TRY(lttng_choose(choice, offered));
    warn_of_missing_ticks(live, info.major);
    if (choice->wants_throws && !choice->may_have_throws)
        notify(live->mixer.observer, NOTICE_WARNING,
               THROWS_ARE_RISKY ", so EventPipe carries that event, which has no native frames and "
                                "is not in a kept CTF trace. --force takes the risk.");
    else if (choice->wants_throws && is_risky && !tracing->settings->is_forced)
        notify(live->mixer.observer, NOTICE_WARNING,
               THROWS_ARE_RISKY ". If the program throws such, use --clrevents exception instead.");
    if (choice->wants_throws || lttng_has_chosen(choice))
        return NULL;
    return error_hint(error_usage("LTTng can carry none of the chosen events"),
                      "It has the runtime's own, and an application's provider by its bare "
                      "name. Leave out --via lttng.");
}

static struct error *configure(struct lttng_tracing *tracing, const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer home = {0}, offered = {0};
    struct lttng_session *session = &tracing->session;
    const struct lttng_choice *choice = &tracing->choice;

    TRY(lttng_diagnose(process));
    if (!session->name) {
        TRY(geteuid() == 0 ? NULL : lttng_home_of(process, &home));
        TRY(lttng_session_init(session, home.size > 0 ? buffer_string(&home) : NULL));
    }
    TRY(lttng_session_await(session, process, tracing->live->mixer.observer, &offered));
    TRY(choose(tracing, &offered));
    TRY(lttng_session_confine(session, process->inner_pid, tracing->buffer_bytes));
    if (choice->tracepoints.size > 0)
        TRY(lttng_session_enable(session, buffer_string(&choice->tracepoints), NULL));
    if (choice->sources.size > 0)
        TRY(lttng_session_enable(session, CTF_EVENT_SOURCE, buffer_string(&choice->sources)));
    return tracing->settings->native && lttng_has_chosen(choice) ? set_probes(tracing, process)
                                                                 : NULL;
}

/* Whether EventPipe's start sets off events: it resumes the runtime, or has it walk its heap. */
static bool must_lead(const struct live *live)
{
    const struct eventpipe_provider *runtime =
        provider_list_find(&live->plan.providers, CLR_RUNTIME);

    return live->target.client.listener ||
           ((live->plan.picked.keywords | (runtime ? runtime->keywords : 0)) &
            KEYWORD_GC_HEAP_COLLECT);
}

/* Where it can, LTTng starts last and stops first, so that each of its events has a duplicate. */
static struct error *start(struct lttng_tracing *tracing)
{
    struct live *live = tracing->live;
    struct lttng_feed_options options = {
        .session = &tracing->session,
        .stacks = &tracing->stacks,
        .outcome = &tracing->outcome,
        .process = live->target.client.process,
        .source = {live->feed_options.source.catalog},
        .kept_directory = tracing->settings->kept_directory,
    };
    bool leads = must_lead(live);
    struct feed *feed;

    tracing->stacks.catalog = options.source.catalog;
    TRY(configure(tracing, &options.process));
    TRY(leads ? lttng_session_start(&tracing->session) : NULL);
    TRY(live_start(live));
    TRY(leads ? NULL : lttng_session_start(&tracing->session));
    tracing->stacks.first_time = clock_monotonic() - live->mixer.info.start_clock;
    return lttng_feed_create(&options, &feed) ?: mixer_add(&live->mixer, feed);
}

struct error *lttng_tracing_start(struct lttng_tracing *tracing)
{
    struct live *live = tracing->live;
    struct error *error = tracing->settings ? start(tracing) : live_start(live);

    /* A command that has yet to run its first instruction is of no use untraced. */
    if (error && tracing->settings && !live->stop_at) {
        mixer_abandon(&live->mixer);
        live_finish(live);
    }
    return error;
}

struct error *lttng_tracing_join(struct lttng_tracing *tracing, const struct event **event)
{
    if (!tracing->settings)
        return NULL;
    tracing->stacks.last_time =
        (tracing->outcome.stopped_at ?: INT64_MAX) - tracing->live->mixer.info.start_clock;
    return lttng_stacks_join(&tracing->stacks, event);
}

uint64_t lttng_tracing_explain_loss(const struct lttng_tracing *tracing)
{
    struct observer *observer = tracing->live->mixer.observer;
    uint64_t events = tracing->outcome.lost, stacks = tracing->probe_outcome.lost;

    if (events > 0)
        notify(observer, NOTICE_WARNING,
               "LTTng discarded %s event%s, since its buffers of %s were full. Raise --buffersize, "
               "or record fewer events.",
               human_count(events).text, plural(events), human_bytes(tracing->buffer_bytes).text);
    if (stacks > 0)
        notify(observer, NOTICE_WARNING,
               "the kernel lost %s native stack%s, so those events have managed frames only",
               human_count(stacks).text, plural(stacks));
    return events + stacks;
}

bool lttng_tracing_explain_absence(const struct lttng_tracing *tracing)
{
    return tracing->outcome.lost == 0 &&
           lttng_stacks_warn(&tracing->stacks, tracing->live->mixer.observer) > 0;
}
