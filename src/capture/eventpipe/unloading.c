#include "capture/eventpipe/unloading.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/wording.h"
#include "capture/process/assemblies.h"
#include "clr/providers.h"
#include "clr/runtimes.h"
#include "clr/unloading.h"
#include "formats/nettrace/reader.h"
#include "model/dispatch.h"

#define BUFFER_BYTES (16 * MB)
#define WATCHING_TIME (400 * MILLISECOND)

static const struct eventpipe_provider loader = {CLR_RUNTIME, KEYWORD_LOADER, LEVEL_INFORMATIONAL};
static const struct eventpipe_request loader_events = {&loader, 1, BUFFER_BYTES};

/* Code reaches AssemblyLoadContext and AssemblyBuilder through these two. */
static struct error *may_have_collectibles(const struct ipc_client *client, bool *may)
{
    CLEANUP(loaded_assemblies_deinit) struct loaded_assemblies loaded = {0};
    bool shows_framework = false;

    *may = false;
    TRY(loaded_assemblies_init(&loaded, &client->process));
    vec_for_each (path, &loaded.paths) {
        const char *name = path_base_name(*path);
        shows_framework |= strcmp(name, "System.Private.CoreLib.dll") == 0;
        *may |= strcmp(name, "System.Runtime.Loader.dll") == 0 ||
                strcmp(name, "System.Reflection.Emit.dll") == 0;
    }
    *may |= !shows_framework && !client->is_native_aot;
    return NULL;
}

static struct error *on_assembly(void *has_seen, const struct event *event,
                                 const struct value *fields)
{
    (void)event;
    *(bool *)has_seen |= (fields[0].uint & ASSEMBLY_IS_COLLECTIBLE) != 0;
    return NULL;
}

static const struct subscription any_sign[] = {
    {CLR_RUNDOWN, "AssemblyDCEnd", on_assembly, {"AssemblyFlags"}},
    {CLR_RUNTIME, "AssemblyLoad", on_assembly, {"AssemblyFlags"}},
    {CLR_RUNTIME, "AssemblyUnload", on_assembly, {"AssemblyFlags"}},
    {0},
};

static const struct subscription unloads[] = {
    {CLR_RUNTIME, "AssemblyUnload", on_assembly, {"AssemblyFlags"}},
    {0},
};

/* Ends the session, and tells whether such an event told of a collectible assembly. */
static struct error *read_signs(struct eventpipe_session *session, int64_t duration,
                                const struct subscription *subscriptions, bool *has_seen)
{
    CLEANUP(catalog_deinit) struct catalog catalog = {0};
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    CLEANUP(input_deinit) struct input input = {.stream = &session->stream};
    CLEANUP(source_cleanup) struct source *source = NULL;
    const struct source_options options = {
        .catalog = &catalog, .any_order = true, .without_stacks = true};

    *has_seen = false;
    TRY(dispatcher_subscribe(&dispatcher, subscriptions, has_seen));
    session->stop_at = deadline_after(duration);
    TRY(nettrace_open(&input, &options, &source));
    return dispatch_all(&dispatcher, source);
}

static void conclude(void *context, struct error *outcome)
{
    struct unloading_watch *watch = context;

    watcher_stop(&watch->timer);
    watch->then.call(watch->then.context,
                     outcome ?: read_signs(&watch->session, 0, any_sign, &watch->has_seen));
}

/* A runtime that waits at its start sends no header, and would not end the session either. */
static void stop_watching(struct watcher *timer)
{
    struct unloading_watch *watch = CONTAINER_OF(timer, struct unloading_watch, timer);

    if (watch->session.bytes_read > 0) {
        eventpipe_stop(&watch->session);
        return;
    }
    watch->session.ended = NO_CONTINUATION;
    watch->session.discards = true;
    watch->then.call(watch->then.context, NULL);
}

static void on_started(void *context, struct error *outcome)
{
    struct unloading_watch *watch = context;

    if (outcome) {
        conclude(watch, outcome);
        return;
    }
    watch->session.ended = (struct continuation){conclude, watch};
    watch->session.never_waits = watch->session.is_read_late = true;
    timer_start(&watch->timer, watch->session.client->loop, deadline_after(WATCHING_TIME));
}

struct error *unloading_watch_begin(struct unloading_watch *watch, struct ipc_client *client,
                                    struct continuation then)
{
    bool may;

    TRY(may_have_collectibles(client, &may));
    if (!may)
        return NULL;
    *watch = (struct unloading_watch){.timer = {stop_watching}, .then = then};
    eventpipe_begin(&watch->session, client, &loader_events,
                    (struct continuation){on_started, watch});
    return AGAIN;
}

void unloading_watch_deinit(struct unloading_watch *watch)
{
    watcher_stop(&watch->timer);
    eventpipe_session_deinit(&watch->session);
}

/* An older runtime takes any keyword for all of them. */
uint64_t rundown_without_compiled_code(uint64_t keywords, unsigned runtime_major)
{
    if (!runtime_has(runtime_major, RUNTIME_TAKES_RUNDOWN_KEYWORDS))
        return 0;
    return keywords & ~COMPILED_CODE_KEYWORDS;
}

void warn_of_unnamed_code(const struct ipc_client *client)
{
    notify(client->observer, NOTICE_WARNING,
           "code that %s compiled before now will have no names, and no frame will have a line: it "
           "is unloading assemblies, so listing its methods without the agent could crash it",
           client->label);
}

static struct error *look(struct ipc_client *client, const struct eventpipe_request *request,
                          int64_t duration, bool *has_seen)
{
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};

    TRY(eventpipe_start(&session, client, request));
    return read_signs(&session, duration, any_sign, has_seen);
}

struct error *eventpipe_look_for_unloading(struct ipc_client *client, bool *has_seen)
{
    TRY(may_have_collectibles(client, has_seen));
    return *has_seen ? look(client, &loader_events, WATCHING_TIME, has_seen) : NULL;
}

/* Where the listing would be a whole rundown, it is only for a process that seems to be quiet. */
static struct error *find_collectibles(struct ipc_client *client, bool *has_found,
                                       bool *is_unloading)
{
    static const struct eventpipe_provider quiet = {CLR_RUNTIME, KEYWORD_GC, LEVEL_CRITICAL};
    static const struct eventpipe_request listing = {&quiet, 1, BUFFER_BYTES,
                                                     KEYWORD_LOADER | RUNDOWN_AT_END};

    TRY(may_have_collectibles(client, has_found));
    if (!*has_found)
        return NULL;
    notify(client->observer, NOTICE_DETAIL, "Looking for collectible assemblies");
    if (!rundown_without_compiled_code(listing.rundown_keywords, client->runtime.major))
        TRY(look(client, &loader_events, WATCHING_TIME, is_unloading));
    return *is_unloading ? NULL : look(client, &listing, 0, has_found);
}

/* Two sessions, since before .NET 10 the end of the one that collects does so again. */
static struct error *collect(struct ipc_client *client, const struct subscription *signs,
                             bool *has_unloaded)
{
    static const struct eventpipe_provider collector = {CLR_RUNTIME, KEYWORD_GC_HEAP_COLLECT,
                                                        LEVEL_INFORMATIONAL};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session watching = {0};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session collecting = {0};

    TRY(eventpipe_start(&watching, client, &loader_events));
    TRY(eventpipe_start(&collecting, client, &(struct eventpipe_request){&collector, 1, MB}));
    TRY(eventpipe_finish(&collecting));
    return read_signs(&watching, FINALIZING_TIME, signs, has_unloaded);
}

void tell_of_collecting_first(const struct ipc_client *client)
{
    notify(client->observer, NOTICE_INFO,
           "Collecting first, since %s has assemblies that it may be about to unload",
           client->label);
}

struct error *refuse_while_unloading(const struct ipc_client *client, bool is_forced)
{
    struct error *error =
        error_refused("%s keeps unloading assemblies, and could crash if its heap were walked now",
                      client->label);

    if (!is_forced)
        return error_hint(error, reword("Try again when it is quieter, or force it."));
    notify_error(client->observer, error);
    return NULL;
}

struct error *eventpipe_await_unloading(struct ipc_client *client, bool is_forced,
                                        bool *is_unloading)
{
    bool has_collectibles;

    *is_unloading = false;
    TRY(find_collectibles(client, &has_collectibles, is_unloading));
    if (!has_collectibles)
        return NULL;
    tell_of_collecting_first(client);
    for (int collections = 0, quiet = 0; quiet < QUIET_COLLECTIONS; collections++) {
        bool has_unloaded;

        if (collections == MOST_COLLECTIONS)
            return refuse_while_unloading(client, is_forced);
        /* In a process that unloads assemblies, one that is new may be about to go too. */
        TRY(collect(client, *is_unloading ? any_sign : unloads, &has_unloaded));
        *is_unloading |= has_unloaded;
        quiet = has_unloaded ? 0 : quiet + 1;
    }
    return NULL;
}
