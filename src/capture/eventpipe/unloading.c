#include "capture/eventpipe/unloading.h"

#include "base/clock.h"
#include "base/match.h"
#include "capture/eventpipe/session.h"
#include "capture/process/assemblies.h"
#include "clr/providers.h"
#include "clr/unloading.h"
#include "formats/nettrace/reader.h"
#include "model/dispatch.h"

#define BUFFER_BYTES (16 * MB)

enum {
    ASSEMBLY_IS_COLLECTIBLE = 0x8
};

/* Code reaches AssemblyLoadContext and AssemblyBuilder through these two. */
static struct error *may_have_collectibles(const struct process *process, bool *may)
{
    CLEANUP(loaded_assemblies_deinit) struct loaded_assemblies loaded = {0};
    bool shows_framework = false;

    *may = false;
    TRY(loaded_assemblies_init(&loaded, process));
    vec_for_each (path, &loaded.paths) {
        shows_framework |= ends_with(*path, "/System.Private.CoreLib.dll");
        *may |= ends_with(*path, "/System.Runtime.Loader.dll") ||
                ends_with(*path, "/System.Reflection.Emit.dll");
    }
    *may |= !shows_framework;
    return NULL;
}

static struct error *on_assembly(void *has_seen, const struct event *event,
                                 const struct value *fields)
{
    (void)event;
    *(bool *)has_seen |= (fields[0].uint & ASSEMBLY_IS_COLLECTIBLE) != 0;
    return NULL;
}

/* Ends the session, and tells whether it saw a collectible assembly unloaded, or in its rundown. */
static struct error *watch(struct eventpipe_session *session, int64_t duration, bool *has_seen)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNDOWN, "AssemblyDCEnd", on_assembly, {"AssemblyFlags"}},
        {CLR_RUNTIME, "AssemblyUnload", on_assembly, {"AssemblyFlags"}},
        {0},
    };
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

static struct error *find_collectibles(struct ipc_client *client, bool *has_found)
{
    static const struct eventpipe_provider quiet = {CLR_RUNTIME, KEYWORD_GC, LEVEL_CRITICAL};
    static const struct eventpipe_request listing = {&quiet, 1, BUFFER_BYTES,
                                                     KEYWORD_LOADER | RUNDOWN_AT_END};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};

    TRY(may_have_collectibles(&client->process, has_found));
    if (!*has_found)
        return NULL;
    notify(client->observer, NOTICE_DETAIL, "Looking for collectible assemblies");
    TRY(eventpipe_start(&session, client, &listing));
    return watch(&session, 0, has_found);
}

/* Two sessions, since before .NET 10 the end of the one that collects does so again. */
static struct error *collect(struct ipc_client *client, bool *has_unloaded)
{
    static const struct eventpipe_provider loader = {CLR_RUNTIME, KEYWORD_LOADER,
                                                     LEVEL_INFORMATIONAL};
    static const struct eventpipe_provider collector = {CLR_RUNTIME, KEYWORD_GC_HEAP_COLLECT,
                                                        LEVEL_INFORMATIONAL};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session watching = {0};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session collecting = {0};

    TRY(eventpipe_start(&watching, client, &(struct eventpipe_request){&loader, 1, BUFFER_BYTES}));
    TRY(eventpipe_start(&collecting, client, &(struct eventpipe_request){&collector, 1, MB}));
    TRY(eventpipe_finish(&collecting));
    return watch(&watching, FINALIZING_TIME, has_unloaded);
}

static struct error *refuse(const struct ipc_client *client, bool is_forced)
{
    struct error *error =
        error_refused("%s keeps unloading assemblies, and could crash if its heap were walked now",
                      client->label);

    if (!is_forced)
        return error_hint(error, "Try again when it is quieter, or use --force.");
    notify_error(client->observer, error);
    return NULL;
}

struct error *eventpipe_await_unloading(struct ipc_client *client, bool is_forced)
{
    bool has_collectibles;

    TRY(find_collectibles(client, &has_collectibles));
    if (!has_collectibles)
        return NULL;
    notify(client->observer, NOTICE_INFO,
           "Collecting first, since %s has assemblies that it may be about to unload",
           client->label);
    for (int collections = 0, quiet = 0; quiet < QUIET_COLLECTIONS; collections++) {
        bool has_unloaded;

        if (collections == MOST_COLLECTIONS)
            return refuse(client, is_forced);
        TRY(collect(client, &has_unloaded));
        quiet = has_unloaded ? 0 : quiet + 1;
    }
    return NULL;
}
