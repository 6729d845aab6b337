#include "jobs/recorder.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file_name.h"
#include "base/wording.h"
#include "capture/masking/masker.h"
#include "capture/process/program.h"
#include "capture/record/profiles.h"
#include "capture/record/recording.h"
#include "capture/record/type_filter.h"
#include "clr/os_events.h"
#include "jobs/annotator.h"
#include "model/marks.h"
#include "session/backends/etw.h"
#include "session/backends/eventpipe.h"
#include "session/live.h"

#define SAVE_INTERVAL (100 * MILLISECOND)

enum {
    LONGEST_NAME = 100
};

struct recorder {
    const struct recorder_settings *settings;
    struct caller *caller;
    struct plan plan;
    struct live *live;
    const struct mixer *mixer;
    struct catalog catalog;
    struct recording_outcome *outcome;
    const char *path;
    struct recording recording;
    struct type_filter type_filter;
    struct annotator *annotator;
    struct filter *stop_condition;
    bool has_met_condition;
};

static void recorder_deinit(struct recorder *recorder)
{
    live_cleanup(&recorder->live);
    recording_deinit(&recorder->recording);
    annotator_destroy(recorder->annotator);
    type_filter_deinit(&recorder->type_filter);
    filter_destroy(recorder->stop_condition);
    catalog_deinit(&recorder->catalog);
    plan_deinit(&recorder->plan);
}

/* The agent and LTTng trace one process, and keep stacks by their numbers in the catalog. */
static bool keeps_stacks(const struct recorder_settings *settings)
{
    return settings->sampling.is_asked_for || settings->live.route == VIA_LTTNG;
}

static bool has_other_feeds(const struct recorder_settings *settings)
{
    return kernel_is_asked_for(&settings->kernel) || keeps_stacks(settings) ||
           settings->live.route == VIA_ETW;
}

static bool is_copy(const struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    uint64_t ring = settings->ring_size;

    /* To end with the awaited event, a ring needs the order of time, which blocks do not have. */
    if (ring && (ring < SMALLEST_COPIED_RING || recorder->stop_condition))
        return false;
    return settings->live.target.pids.count <= 1 && !settings->live.follows &&
           !has_other_feeds(settings) && !recorder->plan.follows_calls;
}

static bool is_sifted(const struct recorder *recorder)
{
    return !is_copy(recorder) || recorder->settings->ring_size ||
           plan_needs_sifting(&recorder->plan);
}

static struct error *make_plan(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    struct plan *plan = &recorder->plan;

    TRY(live_settings_plan(&settings->live, recorder->caller->observer, plan));
    plan->rundown = settings->rundown;
    for (size_t i = 0; i < settings->events.count; i++)
        TRY(plan_add_events(plan, settings->events.items[i], true));
    if (!plan_is_empty(plan) || kernel_is_asked_for(&settings->kernel) ||
        settings->sampling.is_asked_for || settings->manifests.count > 0)
        return NULL;
    TRY(plan_add_profiles(plan, DEFAULT_PROFILES));
    return provider_list_add(
        &plan->providers,
        (struct eventpipe_provider){CLR_RUNTIME, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL});
}

static struct source_options source_options_of(struct recorder *recorder)
{
    bool copies = is_copy(recorder);

    return (struct source_options){
        .catalog = &recorder->catalog,
        .any_order = copies,
        .without_stacks =
            copies || !(has_other_feeds(recorder->settings) || plan_takes_stacks(&recorder->plan)),
        .lends_stacks = !keeps_stacks(recorder->settings),
        .ignored = copies && !recorder->stop_condition ? &recorder->recording.ignored : NULL,
    };
}

static struct error *add_backends(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    struct plan *plan = &recorder->plan;
    const struct runtime_feed_options options = {
        .plan = plan,
        .source = source_options_of(recorder),
        .copier = is_copy(recorder) ? &recorder->recording.copier : NULL,
        .resumes = !settings->live.leaves_suspended,
    };

    if (settings->live.route == VIA_ETW)
        return etw_backend_add(recorder->live, &(struct etw_backend_options){plan, options.source,
                                                                             &settings->kernel,
                                                                             &settings->manifests});
    TRY(live_add(recorder->live, eventpipe_backend_create(&options)));
    if (kernel_is_asked_for(&settings->kernel))
        TRY(live_add(recorder->live,
                     perf_backend_create(&settings->kernel, plan, &recorder->catalog)));
    if (settings->live.route == VIA_LTTNG)
        TRY(live_add(recorder->live,
                     lttng_backend_create(&settings->lttng, plan, &recorder->catalog)));
    return NULL;
}

static struct error *prepare(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    bool writes_stdout = settings->output && is_standard_stream(settings->output);

    TRY(make_plan(recorder));
    TRY(stop_condition_create(&settings->stop, &recorder->catalog, &recorder->stop_condition));
    TRY(live_create(
        &(struct live_options){&settings->live, recorder->caller,
                               .takes_several = !keeps_stacks(settings),
                               .keeps_off_stdout = writes_stdout || settings->needs_stdout,
                               .any_order = is_copy(recorder)},
        &recorder->live));
    recorder->mixer = &live_context(recorder->live)->mixer;
    if (writes_stdout && isatty(STDOUT_FILENO))
        return error_usage("a trace is binary, and standard output is a terminal");
    TRY(add_backends(recorder));
    if (recorder->stop_condition && plan_has_only_known_events(&recorder->plan))
        TRY(filter_review(recorder->stop_condition, NULL));
    return NULL;
}

static struct error *open_recording(struct recorder *recorder, const char *path)
{
    struct recording_options options = {
        .path = path,
        .is_own_name = path != recorder->settings->output,
        .catalog = &recorder->catalog,
        .info = &recorder->mixer->info,
        .ring_size = recorder->settings->ring_size,
        .is_copy = is_copy(recorder),
        .sifts_by = is_sifted(recorder) ? &recorder->plan : NULL,
    };

    recording_deinit(&recorder->recording);
    return recording_init(&recorder->recording, &options);
}

/* A recording has its name from the first moment, so it must not take that of an earlier file. */
static struct error *name_beside_earlier(struct recorder *recorder)
{
    struct recording_outcome *outcome = recorder->outcome;
    const char *output = outcome->output;
    struct stat file, link;

    if (is_stream(output) || stat(output, &file) < 0 || lstat(output, &link) < 0 ||
        !S_ISREG(file.st_mode) || file.st_size == 0)
        return NULL;
    TRY_ALLOC(outcome->earlier = S_ISLNK(link.st_mode) ? realpath(output, NULL) : strdup(output));
    append_derived_name(&outcome->own_name, outcome->earlier, ".partial");
    append_free_extension(&outcome->own_name, ".nettrace");
    recorder->path = buffer_string(&outcome->own_name);
    return buffer_check(&outcome->own_name);
}

static struct error *name_after_program(struct recorder *recorder, const struct process *process)
{
    struct buffer *name = &recorder->outcome->own_name;
    struct arena *arena = &recorder->catalog.arena;
    struct program program;
    CLEANUP(error_cleanup) struct error *unseen = program_describe(process, arena, &program);

    /* The process chooses its own name, which must not choose a directory or pass for a flag. */
    for (const char *at = unseen ? "trace" : program.name; *at && name->size < LONGEST_NAME; at++) {
        bool is_plain = isalnum((unsigned char)*at) || (name->size > 0 && strchr(".-", *at));
        buffer_putc(name, *(is_plain ? at : "_"));
    }
    buffer_putc(name, '_');
    append_time_stamp(name);
    append_free_extension(name, ".nettrace");
    recorder->path = buffer_string(name);
    return buffer_check(name);
}

static struct error *add_annotation(void *recording, const struct event *event)
{
    return recording_add_own(recording, event);
}

static struct error *start_annotator(struct recorder *recorder)
{
    /* Only the stacks of other feeds hold native code. */
    enum annotation extent =
        has_other_feeds(recorder->settings) ? ANNOTATE_ADDRESSES : ANNOTATE_MODULES;

    TRY(annotator_create(&recorder->catalog, extent, add_annotation, &recorder->recording,
                         recorder->caller->observer, &recorder->annotator));
    vec_for_each (target, &live_context(recorder->live)->targets)
        TRY(annotator_watch(recorder->annotator, (uint32_t)(*target)->process.inner_pid,
                            &(*target)->process));
    return NULL;
}

static struct error *mark_choices(struct recorder *recorder)
{
    const struct kernel_settings *kernel = &recorder->settings->kernel;

    if (kernel->cpu)
        TRY(mark_enabled(&recorder->catalog, (struct event_range){OS_SAMPLES}));
    if (kernel->os)
        TRY(mark_enabled(&recorder->catalog, (struct event_range){OS_PROVIDER}));
    return plan_mark(&recorder->plan, &recorder->catalog);
}

static struct error *start(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    const struct source_options source = source_options_of(recorder);
    struct recording *recording = &recorder->recording;
    struct live *live = recorder->live;

    if (settings->output)
        TRY(name_beside_earlier(recorder));
    /* Even without the name that the program gives it, a file shows whether it can be written. */
    TRY(open_recording(recorder, recorder->path ?: "trace.nettrace"));
    TRY(live_connect(live));
    const struct process *process = &live_target(live)->process;
    if (!recorder->path)
        TRY(name_after_program(recorder, process) ?: open_recording(recorder, recorder->path));
    recording->options.pid = (uint32_t)process->inner_pid;
    if (settings->sampling.is_asked_for)
        TRY(live_add(live, agent_backend_create(&settings->sampling, &recorder->plan, &source,
                                                recording->current->sealed.file.directory)));
    TRY(start_annotator(recorder));
    TRY(live_start(live));
    TRY(mark_choices(recorder));
    if (settings->lttng.native)
        TRY(annotator_survey(recorder->annotator, (uint32_t)process->inner_pid));
    notify(recorder->caller->observer, NOTICE_INFO, reword("Recording %s to %s."), live_label(live),
           recording->current->sealed.file.path);
    if (recorder->outcome->earlier)
        notify(recorder->caller->observer, NOTICE_INFO,
               "It replaces %s only once it has succeeded.", settings->output);
    return NULL;
}

static struct error *take_event(struct recorder *recorder, const struct event *event)
{
    struct recording *recording = &recorder->recording;
    const struct type_verdict *entry;

    TRY(type_filter_note(&recorder->type_filter, event, &entry));
    /* What was on its way could push the awaited event out of a ring. */
    if (UNLIKELY(recorder->has_met_condition) && recorder->settings->ring_size &&
        !entry->names_code)
        return NULL;
    if (recorder->stop_condition && !recorder->has_met_condition && entry->is_wanted) {
        TRY(filter_test(recorder->stop_condition, event, &recorder->has_met_condition));
        if (recorder->has_met_condition)
            live_stop(recorder->live);
    }
    if (!entry->is_kept && !recording->options.is_copy)
        return NULL;
    if (!entry->is_kept && recording->options.sifts_by) {
        recording_skip(recording);
        return ignore_type(&recording->ignored, event->type);
    }
    TRY(annotator_note(recorder->annotator, event));
    if (recording->options.is_copy && !annotator_has_use_for(recorder->annotator, event->type) &&
        !type_may_hold_secrets(event->type) && !(recording->options.ring_size && entry->names_code))
        TRY(ignore_type(&recording->ignored, event->type));
    return recording_add(recording, event);
}

static void show_status(const struct recorder *recorder, int64_t now)
{
    const struct mixer *mixer = recorder->mixer;
    struct recording_totals saved = recording_saved(&recorder->recording);
    int64_t elapsed = now - mixer->info.start_clock;

    notify(recorder->caller->observer, NOTICE_PROGRESS,
           "%s %d:%02d:%02d  %s  %s event%s  %s lost%s",
           mixer->is_stopping ? "Finishing" : "Recording", (int)(elapsed / HOUR),
           (int)(elapsed % HOUR / MINUTE), (int)(elapsed % MINUTE / SECOND),
           human_bytes(saved.bytes).text, human_count(saved.events).text, plural(saved.events),
           human_count(mixer->info.lost_events).text,
           live_was_interrupted(recorder->live) ? reword("  (another interrupt gives up the rest)")
                                                : "");
}

static struct error *record_to_end(struct recorder *recorder)
{
    const struct recorder_settings *settings = recorder->settings;
    struct live *live = recorder->live;
    const struct event *event;

    for (int64_t save_at = 0; !live_has_ended(live);) {
        TRY(live_wait(live, NO_DEADLINE));
        do
            TRY(live_next(live, &event) ?: event ? take_event(recorder, event) : NULL);
        while (event);

        int64_t now = clock_monotonic();
        TRY(recording_flush(&recorder->recording, now >= save_at));
        if (now >= save_at) {
            save_at = now + SAVE_INTERVAL;
            show_status(recorder, now);
            if (settings->meanwhile && !recorder->mixer->is_stopping && !live_has_ended(live))
                TRY(settings->meanwhile(settings->context, live));
        }
    }
    TRY(annotator_finish(recorder->annotator, recorder->recording.has_wrapped));
    if (live_has_seen_death(live))
        TRY(mark_death(&recorder->catalog));
    if (live_has_left_untraced(live))
        TRY(mark_untraced(&recorder->catalog));
    if (live_has_run_to_exit(live) && !recorder->has_met_condition &&
        !recorder->recording.has_wrapped)
        TRY(mark_whole_run(&recorder->catalog));
    return recording_finish(&recorder->recording);
}

/* Says whether the recording is whole. */
static bool explain_gaps(const struct recorder *recorder)
{
    const struct mixer *mixer = recorder->mixer;
    struct observer *observer = recorder->caller->observer;
    uint64_t lost = recording_saved(&recorder->recording).lost_events;
    bool lacks_others = live_explain_gaps(recorder->live, lost);

    if (mixer->info.is_cut && !mixer->has_failed)
        notify(observer, NOTICE_WARNING, "the trace is cut short: %s",
               mixer->was_abandoned ? "it was broken off, so the last events may be missing"
               : marks_show_death(&recorder->catalog)
                   ? "a process died or fell silent, and a dying process loses its last events"
                   : "a process ended without shutting down, or clrlens had stalled and "
                     "disconnected from it");
    if (!recorder->settings->allows_silence)
        type_filter_warn_silent(&recorder->type_filter, observer);
    if (recorder->stop_condition && !recorder->has_met_condition) {
        struct error *misspelling = filter_review(recorder->stop_condition, NULL);
        notify(observer, NOTICE_WARNING, "no recorded event met the condition to stop");
        notify_error(observer, misspelling);
    }
    return !lacks_others && !mixer->info.is_cut && !mixer->info.damaged_parts && !lost;
}

static void tell_saved(const struct recorder *recorder, bool is_whole)
{
    const struct recording *recording = &recorder->recording;
    struct recording_totals saved = recording_saved(recording);

    notify(recorder->caller->observer, NOTICE_INFO, "Saved %s%s event%s (%s) to %s%s",
           recording->has_wrapped ? "the latest " : "", human_count(saved.events).text,
           plural(saved.events), human_bytes(saved.bytes).text,
           recording->current->sealed.file.path,
           recorder->has_met_condition ? ", having met the condition to stop" : "");
    recorder->caller->is_incomplete = !is_whole;
}

static struct error *run(struct recorder *recorder)
{
    struct error *error = record_to_end(recorder);
    struct recording_totals saved = recording_saved(&recorder->recording);

    if (error && (saved.events == 0 || error->errnum == EPIPE))
        return error;
    recorder->outcome->has_ended_early = error || recorder->mixer->has_failed;
    if (error) {
        notify_error(recorder->caller->observer, error_context(error, "the recording ends early"));
        tell_saved(recorder, false);
        return NULL;
    }
    if (saved.bytes > 0)
        tell_saved(recorder, explain_gaps(recorder));
    live_finish(recorder->live);
    return saved.bytes > 0 ? NULL
                           : error_new("nothing was recorded: the runtime of %s never started",
                                       live_target(recorder->live)->label);
}

struct error *record_target(const struct recorder_settings *settings, struct caller *caller,
                            struct recording_outcome *outcome)
{
    CLEANUP(recorder_deinit)
    struct recorder recorder = {settings, caller, .outcome = outcome, .path = settings->output,
                                .type_filter = {&recorder.plan}};

    *outcome = (struct recording_outcome){.output = settings->output};
    struct error *error = prepare(&recorder) ?: start(&recorder) ?: run(&recorder);
    if (recorder.recording.current && recording_saved(&recorder.recording).bytes > 0)
        outcome->path = recorder.path;
    TRY(live_conclude(recorder.live, error));
    return outcome->path ? NULL : error_of_kind(ERROR_CANCELLED, "no trace was saved");
}

struct error *recording_settle(struct recording_outcome *outcome, struct error *result,
                               const struct caller *caller)
{
    CLEANUP(error_cleanup) struct error *error = result;

    if (!outcome->path || !outcome->earlier)
        return TAKE(error);
    /* A reader that has left is no failure. */
    if ((error && error->errnum != EPIPE) || caller->command_exit_code) {
        notify(caller->observer, NOTICE_INFO, "%s is as it was. What was recorded is in %s.",
               outcome->output, outcome->path);
        return TAKE(error);
    }
    if (rename(outcome->path, outcome->earlier) < 0)
        return error_os(errno, "the recording stays in %s, since it cannot replace %s",
                        outcome->path, outcome->output);
    notify(caller->observer, NOTICE_INFO, "Moved %s to %s.", outcome->path, outcome->output);
    outcome->path = outcome->output;
    return TAKE(error);
}

void recording_outcome_deinit(struct recording_outcome *outcome)
{
    free(outcome->earlier);
    buffer_deinit(&outcome->own_name);
}
