#include "session/recorder.h"

#include <ctype.h>
#include <errno.h>

#include "base/clock.h"
#include "base/file_name.h"
#include "capture/process/program.h"

#define SAVE_INTERVAL (100 * MILLISECOND)

enum {
    LONGEST_NAME = 100
};

struct error *recorder_init(struct recorder *recorder, const struct recorder_settings *settings,
                            struct caller *caller)
{
    *recorder = (struct recorder){
        .path = settings->output,
        .has_other_feeds =
            kernel_is_asked_for(&settings->kernel) || settings->lttng.route == VIA_LTTNG,
        .settings = settings,
        .kernel = {&settings->kernel},
        .type_filter = {.plan = &recorder->live.plan},
    };
    TRY(live_init(&recorder->live, &settings->live, caller));
    TRY(lttng_tracing_init(&recorder->lttng, &settings->lttng, &recorder->live));
    recorder->live.plan.has_kernel_events = kernel_is_asked_for(&settings->kernel);
    recorder->live.request.keeps_off_stdout = recorder->path && is_standard_stream(recorder->path);
    if (recorder->live.request.keeps_off_stdout && isatty(STDOUT_FILENO))
        return error_usage("a trace is binary, and standard output is a terminal");
    return stop_condition_create(&settings->stop, &recorder->catalog, &recorder->stop_condition);
}

void recorder_deinit(struct recorder *recorder)
{
    live_deinit(&recorder->live);
    lttng_tracing_deinit(&recorder->lttng);
    recording_deinit(&recorder->recording);
    annotator_destroy(recorder->annotator);
    type_filter_deinit(&recorder->type_filter);
    filter_destroy(recorder->stop_condition);
    catalog_deinit(&recorder->catalog);
}

static struct error *open_recording(struct recorder *recorder, const char *path)
{
    const struct recorder_settings *settings = recorder->settings;
    struct recording_options options = {
        .path = path,
        .catalog = &recorder->catalog,
        .info = &recorder->live.mixer.info,
        .ring_size = settings->ring_size,
        .is_copy = !settings->ring_size && settings->live.target.pids.count <= 1 &&
                   !settings->live.follows && !recorder->has_other_feeds &&
                   !plan_needs_sifting(&recorder->live.plan),
    };

    recording_deinit(&recorder->recording);
    return recording_init(&recorder->recording, &options);
}

static struct error *name_after_program(struct recorder *recorder, const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct arena *arena = &recorder->catalog.arena;
    struct program program;
    CLEANUP(error_cleanup) struct error *unseen = program_describe(process, arena, &program);

    /* The process chooses its own name, which must not choose a directory or pass for a flag. */
    for (const char *at = unseen ? "trace" : program.name; *at && name.size < LONGEST_NAME; at++) {
        bool is_plain = isalnum((unsigned char)*at) || (name.size > 0 && strchr(".-", *at));
        buffer_putc(&name, *(is_plain ? at : "_"));
    }
    buffer_putc(&name, '_');
    append_time_stamp(&name);
    append_free_extension(&name, ".nettrace");
    TRY_ALLOC(recorder->path = arena_string(arena, buffer_string(&name)));
    return buffer_check(&name);
}

static struct error *add_annotation(void *recording, const struct event *event)
{
    return recording_add(recording, event);
}

static struct error *start_annotator(struct recorder *recorder, const struct process *process)
{
    TRY(annotator_create(&recorder->catalog, add_annotation, &recorder->recording,
                         recorder->live.mixer.observer, &recorder->annotator));
    vec_for_each (other, &recorder->live.companions)
        TRY(annotator_watch(recorder->annotator, (uint32_t)other->process.inner_pid,
                            &other->process));
    return annotator_watch(recorder->annotator, (uint32_t)process->inner_pid, process);
}

struct error *recorder_connect(struct recorder *recorder)
{
    struct live *live = &recorder->live;

    if (recorder->stop_condition && plan_has_only_known_events(&live->plan))
        TRY(filter_review(recorder->stop_condition, NULL));
    /* Even without the name that the program gives it, a file shows whether it can be written. */
    TRY(open_recording(recorder, recorder->path ?: "trace.nettrace"));
    live->takes_several =
        !recorder->has_other_feeds || kernel_is_asked_for(recorder->kernel.settings);
    TRY(lttng_tracing_prepare(&recorder->lttng));
    TRY(kernel_tracing_connect(&recorder->kernel, live, &recorder->catalog));
    if (recorder->path)
        return NULL;
    TRY(name_after_program(recorder, &live->target.client.process));
    return open_recording(recorder, recorder->path);
}

struct error *recorder_begin(struct recorder *recorder)
{
    struct live *live = &recorder->live;
    struct recording *recording = &recorder->recording;
    const struct process *process = &live->target.client.process;
    bool is_copy = recording->options.is_copy;

    recording->options.pid = (uint32_t)process->inner_pid;
    live->feed_options.copier = is_copy ? &recording->copier : NULL;
    live->feed_options.source = (struct source_options){
        .catalog = &recorder->catalog,
        .any_order = is_copy,
        .without_stacks = is_copy,
        /* The agent and LTTng keep stacks by their numbers in the catalog. */
        .lends_stacks = !live->plan.has_agent && recorder->settings->lttng.route != VIA_LTTNG,
        .ignored = is_copy && !recorder->stop_condition ? &recording->ignored : NULL,
    };
    if (recorder->has_other_feeds)
        TRY(start_annotator(recorder, process));
    TRY(lttng_tracing_start(&recorder->lttng));
    if (recorder->settings->lttng.native)
        TRY(annotator_survey(recorder->annotator, (uint32_t)process->inner_pid));
    return NULL;
}

void recorder_announce(struct recorder *recorder)
{
    struct live *live = &recorder->live;

    notify(live->mixer.observer, NOTICE_INFO, "Recording %s to %s. Ctrl-C stops.", live_label(live),
           recorder->recording.current->sealed.file.path);
}

static struct error *take_event(struct recorder *recorder, const struct event *event)
{
    const struct type_verdict *entry;

    TRY(lttng_tracing_join(&recorder->lttng, &event));
    if (!event)
        return NULL;
    TRY(type_filter_note(&recorder->type_filter, event, &entry));
    /* What was on its way could push the awaited event out of a ring. */
    if (UNLIKELY(recorder->has_met_condition) && recorder->settings->ring_size &&
        !entry->names_code)
        return NULL;
    if (recorder->stop_condition && !recorder->has_met_condition && entry->is_wanted) {
        TRY(filter_test(recorder->stop_condition, event, &recorder->has_met_condition));
        if (recorder->has_met_condition)
            mixer_stop(&recorder->live.mixer);
    }
    if (!entry->is_kept && !recorder->recording.options.is_copy)
        return NULL;
    if (recorder->annotator)
        TRY(annotator_note(recorder->annotator, event));
    return recording_add(&recorder->recording, event);
}

static void show_status(const struct recorder *recorder, int64_t now)
{
    const struct mixer *mixer = &recorder->live.mixer;
    struct recording_totals saved = recording_saved(&recorder->recording);
    int64_t elapsed = now - mixer->info.start_clock;

    notify(mixer->observer, NOTICE_PROGRESS, "%s %d:%02d:%02d  %s  %s event%s  %s lost%s",
           mixer->is_stopping ? "Finishing" : "Recording", (int)(elapsed / HOUR),
           (int)(elapsed % HOUR / MINUTE), (int)(elapsed % MINUTE / SECOND),
           human_bytes(saved.bytes).text, human_count(saved.events).text, plural(saved.events),
           human_count(mixer->info.lost_events).text,
           recorder->live.interrupted_at ? "  (Ctrl-C again gives up the rest)" : "");
}

static struct error *record_to_end(struct recorder *recorder)
{
    struct live *live = &recorder->live;

    for (int64_t save_at = 0; !live_has_ended(live);) {
        TRY(live_wait(live));
        for (const struct event *event; (event = mixer_next(&live->mixer));)
            TRY(take_event(recorder, event));

        int64_t now = clock_monotonic();
        TRY(recording_flush(&recorder->recording, now >= save_at));
        if (now >= save_at) {
            save_at = now + SAVE_INTERVAL;
            show_status(recorder, now);
        }
    }
    if (recorder->annotator)
        TRY(annotator_finish(recorder->annotator, recorder->recording.has_wrapped));
    return recording_finish(&recorder->recording);
}

static void explain_gaps(const struct recorder *recorder)
{
    const struct live *live = &recorder->live;
    struct observer *observer = live->mixer.observer;
    uint64_t lost = recording_saved(&recorder->recording).lost_events;

    uint64_t lost_by_kernel = kernel_tracing_explain_loss(&recorder->kernel, observer);
    uint64_t lost_by_lttng = lttng_tracing_explain_loss(&recorder->lttng);
    lost -= MIN(lost, lost_by_kernel + lost_by_lttng);
    if (lost > 0 && live->plan.has_agent)
        notify(observer, NOTICE_WARNING,
               "%s event%s lost, since clrlens could not keep up, so the figures are too low",
               human_count(lost).text, lost == 1 ? " was" : "s were");
    else if (lost > 0)
        notify(observer, NOTICE_WARNING,
               "%s event%s lost, since the process's buffer of %s was full. Raise --buffersize, "
               "or record fewer events.",
               human_count(lost).text, lost == 1 ? " was" : "s were",
               human_bytes(live->plan.buffer_bytes).text);
    if (live->mixer.info.is_cut && !live->mixer.was_refused)
        notify(observer, NOTICE_WARNING,
               "the trace is cut short: %s, so the last events may be missing",
               live->mixer.was_abandoned ? "it was given up" : "a process died or fell silent");
    type_filter_warn_silent(&recorder->type_filter, observer);
    if (recorder->stop_condition && !recorder->has_met_condition) {
        struct error *misspelling = filter_review(recorder->stop_condition, NULL);
        notify(observer, NOTICE_WARNING, "no recorded event met the condition to stop");
        notify_error(observer, misspelling);
    }
}

static void tell_saved(const struct recorder *recorder, bool is_whole)
{
    const struct recording *recording = &recorder->recording;
    struct recording_totals saved = recording_saved(recording);

    notify(recorder->live.mixer.observer, NOTICE_INFO, "Saved %s%s event%s (%s) to %s%s",
           recording->has_wrapped ? "the latest " : "", human_count(saved.events).text,
           plural(saved.events), human_bytes(saved.bytes).text,
           recording->current->sealed.file.path,
           recorder->has_met_condition ? ", having met the condition to stop" : "");
    recorder->live.caller->is_incomplete = !is_whole;
}

struct error *recorder_run(struct recorder *recorder)
{
    struct live *live = &recorder->live;
    const struct source_info *info = &live->mixer.info;
    struct error *error = record_to_end(recorder);
    struct recording_totals saved = recording_saved(&recorder->recording);

    if (error && (saved.bytes == 0 || error->errnum == EPIPE))
        return error;
    if (error) {
        notify_error(live->mixer.observer, error_context(error, "the recording ends early"));
        recorder->has_ended_early = true;
        tell_saved(recorder, false);
        return NULL;
    }
    if (saved.bytes == 0) {
        live_finish(live);
        return error_new("nothing was recorded: the runtime of %s never started",
                         live->target.client.label);
    }
    recorder->has_ended_early = live->mixer.was_refused;
    explain_gaps(recorder);
    bool lacks_some = lttng_tracing_explain_absence(&recorder->lttng);
    tell_saved(recorder,
               !lacks_some && !info->is_cut && !info->damaged_parts && !saved.lost_events);
    live_finish(live);
    return NULL;
}
