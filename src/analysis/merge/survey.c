#include "analysis/merge/survey.h"

#include "base/match.h"
#include "clr/providers.h"
#include "model/dispatch.h"

void survey_deinit(struct survey *survey)
{
    vec_deinit(&survey->processes);
    arena_deinit(&survey->strings);
}

static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct survey *survey = context;

    if (!ends_with(value_as_text(&fields[1]), "System.Private.CoreLib.dll"))
        return NULL;
    TRY(vec_extend_to(&survey->processes, (size_t)event->process + 1));
    survey->processes.items[event->process].core_library = fields[0].uint;
    return NULL;
}

static struct error *on_process(void *context, const struct event *event,
                                const struct value *fields)
{
    struct survey *survey = context;

    TRY(vec_extend_to(&survey->processes, (size_t)event->process + 1));
    const char **command = &survey->processes.items[event->process].command;
    if (!*command && *value_as_text(&fields[0]))
        TRY_ALLOC(*command = arena_string(&survey->strings, fields[0].text));
    return NULL;
}

struct error *survey_read(struct survey *survey, struct source *source,
                          const struct source_options *options)
{
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME "*", "Module*", on_module, {"ModuleID", "ModuleILPath"}},
        {CLR_EVENTPIPE, "ProcessInfo", on_process, {"CommandLine"}},
        {0},
    };
    CLEANUP(dispatcher_deinit) struct dispatcher dispatcher = {0};
    const struct catalog *catalog = options->catalog;

    TRY(dispatcher_subscribe(&dispatcher, subscriptions, survey));
    for (;;) {
        const struct event *event;
        TRY(source_next(source, &event));
        if (!event)
            break;
        survey->duration = MAX(survey->duration, event->time);
        TRY(dispatch_or_ignore(&dispatcher, event, options->ignored));
    }
    survey->info = source->info;
    TRY(vec_extend_to(&survey->processes, catalog->processes.count));
    for (size_t i = 0; i < catalog->processes.count; i++) {
        survey->processes.items[i].machine = catalog->processes.items[i].machine;
        survey->processes.items[i].pid = catalog->processes.items[i].pid;
    }
    return NULL;
}
