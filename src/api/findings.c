#include "api/findings.h"

#include "api/arguments.h"
#include "api/errors.h"
#include "api/relay.h"
#include "jobs/capture_findings.h"

struct error *show_finding(struct list *list, const struct finding *finding, const char *input,
                           struct clrlens_finding *shown)
{
    static const enum clrlens_severity severities[] = {
        [SEVERITY_NOTE] = CLRLENS_SEVERITY_NOTE,
        [SEVERITY_WARNING] = CLRLENS_SEVERITY_WARNING,
        [SEVERITY_CRITICAL] = CLRLENS_SEVERITY_CRITICAL,
    };
    CLEANUP(buffer_deinit) struct buffer next = {0};

    shown->kind = finding_kind_name(finding->kind);
    shown->severity = severities[finding->severity];
    append_next_step(&next, &finding->next, input);
    TRY(arena_take_text(&list->arena, &next, &shown->next));
    TRY(list_keep_text(list, finding->culprit, &shown->culprit));
    TRY(list_keep_text(list, finding->summary, &shown->summary));
    return list_keep_texts(list, &finding->evidence, &shown->evidence);
}

static struct error *take_paths(struct words *words, const char *const *paths)
{
    if (!paths || !*paths)
        return error_usage("no path was given");
    for (; *paths; paths++) {
        if (words->count == MAX_WORDS)
            return error_usage("more than %d paths were given", MAX_WORDS);
        words->items[words->count] = *paths;
        TRY(take_path(&words->items[words->count++]));
    }
    return NULL;
}

static struct error *load(const char *const *paths, const struct clrlens_findings_options *given,
                          struct relay relay, struct clrlens_finding ***loaded)
{
    CLEANUP(free_pointer) struct trace_settings *settings = NULL;
    CLEANUP(findings_deinit) struct findings findings = {0};
    CLEANUP(list_deinit) struct list list = {0};
    struct clrlens_findings_options options;
    struct words files = {0};

    TRY(take_options(&options, sizeof(options), given));
    TRY(take_paths(&files, paths));
    TRY(observer_check(&relay.observer));
    TRY_ALLOC(settings = calloc(1, sizeof(*settings)));
    take_symbols(&settings->symbols, options.symbols, options.mine, options.dac);
    TRY(judge_captures(&files, settings, &relay.observer, &findings, NULL));
    TRY(observer_check(&relay.observer));
    vec_for_each (finding, &findings.all) {
        struct clrlens_finding *shown;
        TRY_ALLOC(shown = list_add(&list, sizeof(*shown)));
        TRY(show_finding(&list, finding, files.items[0], shown));
    }
    TRY_ALLOC(*loaded = list_finish(&list));
    return NULL;
}

struct clrlens_error *clrlens_findings_load(const char *const *paths,
                                            const struct clrlens_findings_options *options,
                                            struct clrlens_observer *observer,
                                            struct clrlens_finding ***list)
{
    IN_C_LOCALE;
    *list = NULL;
    return publish(load(paths, options, relay_to(observer, outer_locale), list));
}
