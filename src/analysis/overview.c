#include "analysis/overview.h"

#include <inttypes.h>

#include "clr/providers.h"

#define SHARED_RUNTIME_FOLDER "Microsoft.NETCore.App"

void overview_deinit(struct overview *overview)
{
    arena_deinit(&overview->arena);
}

static struct error *on_any(void *context, const struct event *event, const struct value *fields)
{
    struct overview *overview = context;

    (void)fields;
    overview->events += !event_is_loss(event);
    overview->last_time = MAX(overview->last_time, event->time);
    return NULL;
}

static struct error *learn(struct overview *overview, const char **fact, const struct value *text)
{
    if (!*fact && *value_as_text(text))
        TRY_ALLOC(*fact = arena_string(&overview->arena, text->text));
    return NULL;
}

static struct error *on_process(void *context, const struct event *event,
                                const struct value *fields)
{
    struct overview *overview = context;

    (void)event;
    TRY(learn(overview, &overview->command, &fields[0]));
    TRY(learn(overview, &overview->system, &fields[1]));
    return learn(overview, &overview->architecture, &fields[2]);
}

/* The folder's name is the version that people know. The event's third number is a build's. */
static struct error *on_runtime(void *context, const struct event *event,
                                const struct value *fields)
{
    struct overview *overview = context;
    const char *folder = strstr(value_as_text(&fields[0]), SHARED_RUNTIME_FOLDER);
    const char *version = folder ? folder + strlen(SHARED_RUNTIME_FOLDER) : "";

    (void)event;
    if (overview->runtime || !value_is_number(&fields[2]))
        return NULL;
    if (*version == '/' || *version == '\\')
        overview->runtime = arena_copy(&overview->arena, version + 1, strcspn(version + 1, "/\\"));
    else
        overview->runtime =
            arena_printf(&overview->arena, "%" PRIu64 ".%" PRIu64, fields[1].uint, fields[2].uint);
    TRY_ALLOC(overview->runtime);
    return NULL;
}

struct error *overview_subscribe(struct overview *overview, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {"*", "*", on_any},
        {CLR_EVENTPIPE,
         "ProcessInfo",
         on_process,
         {"CommandLine", "OSInformation", "ArchInformation"}},
        {CLR_RUNTIME "*",
         "RuntimeInformation*",
         on_runtime,
         {"RuntimeDllPath", "VMMajorVersion", "VMMinorVersion"}},
        {0},
    };

    return dispatcher_subscribe(dispatcher, subscriptions, overview);
}
