#include "watch/incidents/incidents.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "output/escape.h"
#include "watch/exposition.h"
#include "watch/incidents/flight_recorder.h"
#include "watch/incidents/queue.h"
#include "watch/rules/trigger.h"

#define DEFAULT_DIRECTORY "incidents"

/* A rule that a process meets from the start waits this long for its flight recorder. */
#define TIME_TO_TRACE (3 * SECOND)

/* What is kept for each target. */
struct subject {
    struct watched *target;
    VEC(struct trigger) triggers; /* by rule */
    struct pause_account pauses;
    struct death_clues clues;
    int64_t admitted_at;
    LIST_ENTRY(subject) link;
};

/* A process dies once, so the cool-down of a death is its service's. */
struct recent_death {
    uid_t user; /* since any process can take another's name */
    char service[LABEL_SIZE];
    char namespace[LABEL_SIZE];
    char rule[RULE_NAME_SIZE];
    struct trigger trigger;
};

struct incidents {
    struct feature feature;
    const struct incident_settings *settings;
    struct incident_config config;
    struct store store;
    struct incident_queue queue;
    LIST_HEAD(, subject) subjects;
    VEC(struct recent_death) deaths;
    struct interner rule_names; /* those of earlier configs too */
    VEC(uint64_t) counts;       /* of incidents, by those */
    bool has_reload_failed;
};

static struct incidents *incidents_of(struct feature *feature)
{
    return CONTAINER_OF(feature, struct incidents, feature);
}

static bool needs_recorder(const struct incident_config *config, const struct watched *target)
{
    vec_for_each (rule, &config->rules) {
        if (rule_needs_events(rule) && rule_applies_to(rule, &target->identity))
            return true;
    }
    return false;
}

static void count_incident(struct incidents *incidents, const struct rule *rule)
{
    uint32_t id;

    if (interner_find(&incidents->rule_names, rule->name, strlen(rule->name), &id))
        incidents->counts.items[id]++;
}

/* The ring is copied now, since it goes on turning while the incident waits. */
static void ask_for_ring(struct incidents *incidents, struct watched *target,
                         struct incident *incident)
{
    struct store_path copy = store_unfinished(&incidents->store, incident->name, BEFORE_FILE);
    const struct message request = {MESSAGE_COPY_RING, .data = copy.text,
                                    .size = strlen(copy.text)};
    CLEANUP(error_cleanup) struct error *no_tracer = watched_send(target, &request);

    incident->expects_ring = !no_tracer;
    if (no_tracer)
        incident_queue_share_ring(&incidents->queue, &target->identity.process);
}

/* `end` is NULL unless the process has died. */
static void fire(struct incidents *incidents, struct subject *subject, const struct rule *rule,
                 const char *reason, const struct process_end *end)
{
    struct watched *target = subject->target;
    struct observer *log = incidents->feature.loop->observer;
    struct incident *added, incident = {
                                .time_utc = clock_utc(),
                                .rule = *rule,
                                .identity = target->identity,
                                .signals = target->signals,
                                .end = end ? *end : (struct process_end){0},
                            };

    snprintf(incident.reason, sizeof(incident.reason), "%s", reason);
    notify(log, NOTICE_INFO, "%s %s, which fires the rule %s.", target->label, reason, rule->name);
    count_incident(incidents, rule);
    notify_error(log, error_context(incident_queue_add(&incidents->queue, &incident,
                                                       &subject->pauses, &added),
                                    "no incident can be made"));
    if (added && rule->actions & ACTION_TRACE)
        ask_for_ring(incidents, target, added);
    incident_queue_wake(&incidents->queue);
}

/* Starts the rule's cool-down, unless the last one or the last incident is not over. */
static bool claim_firing(struct incidents *incidents, struct subject *subject, size_t index)
{
    const struct rule *rule = &incidents->config.rules.items[index];
    const struct process *process = &subject->target->identity.process;
    struct trigger *trigger = &subject->triggers.items[index];
    int64_t now = clock_utc();

    trigger->fired_utc =
        trigger->fired_utc ?: store_last_firing(&incidents->store, process, rule->name);
    if (trigger_is_cooling(trigger, rule, now) ||
        incident_queue_has(&incidents->queue, process, rule->name))
        return false;
    trigger->fired_utc = now;
    store_note_firing(&incidents->store, process, rule->name);
    return true;
}

static void append_passing(struct buffer *out, const struct condition *condition,
                           const struct signals *signals)
{
    buffer_printf(out, "met '%s'", condition->text);
    if (condition->duration > 0)
        buffer_printf(out, " for %s", human_duration(condition->duration).text);
    buffer_puts(out, " with ");
    append_signal_value(out, condition->signal, signals->values[condition->signal]);
}

static void measure(struct feature *feature, struct watched *target)
{
    struct incidents *incidents = incidents_of(feature);
    struct subject *subject = target->states[feature->index];

    if (!subject)
        return;
    bool awaits_tracer =
        !target->is_traced && elapsed(subject->admitted_at, target->signals.time) < TIME_TO_TRACE;

    for (size_t i = 0; i < incidents->config.rules.count; i++) {
        const struct rule *rule = &incidents->config.rules.items[i];
        if (rule->condition.kind != CONDITION_THRESHOLD ||
            !rule_applies_to(rule, &target->identity) ||
            !trigger_measure(&subject->triggers.items[i], &rule->condition, &target->signals) ||
            (awaits_tracer && rule->actions & ACTION_TRACE) || !claim_firing(incidents, subject, i))
            continue;
        CLEANUP(buffer_deinit) struct buffer reason = {0};
        append_passing(&reason, &rule->condition, &target->signals);
        fire(incidents, subject, rule, buffer_string(&reason), NULL);
    }
}

static void on_thrown(struct incidents *incidents, struct subject *subject, const char *type)
{
    for (size_t i = 0; i < incidents->config.rules.count; i++) {
        const struct rule *rule = &incidents->config.rules.items[i];
        if (!condition_matches_exception(&rule->condition, type) ||
            !rule_applies_to(rule, &subject->target->identity) ||
            !claim_firing(incidents, subject, i))
            continue;
        CLEANUP(buffer_deinit) struct buffer reason = {0};
        buffer_puts(&reason, "threw ");
        escape_controls(&reason, type, strnlen(type, LABEL_SIZE), "");
        fire(incidents, subject, rule, buffer_string(&reason), NULL);
    }
}

static void receive(struct feature *feature, struct watched *target, const struct message *message)
{
    struct subject *subject = target->states[feature->index];

    if (!subject)
        return;
    struct death_clues *clues = &subject->clues;

    if (message->kind == MESSAGE_THROWN)
        on_thrown(incidents_of(feature), subject, message->data);
    else if (message->kind == MESSAGE_UNHANDLED)
        snprintf(clues->unhandled, sizeof(clues->unhandled), "%s", (const char *)message->data);
    else if (message->kind == MESSAGE_DIED)
        clues->is_trace_cut = true;
}

/* As claim_firing(), for a death. It also forgets the cool-downs that are over. */
static bool claim_death(struct incidents *incidents, const struct identity *identity,
                        const struct rule *rule)
{
    struct recent_death new = {identity->process.uid, .trigger.fired_utc = clock_utc()};

    for (size_t i = incidents->deaths.count; i-- > 0;) {
        struct recent_death *death = &incidents->deaths.items[i];
        const struct rule *its_rule = incident_config_find_rule(&incidents->config, death->rule);
        if (!its_rule || !trigger_is_cooling(&death->trigger, its_rule, new.trigger.fired_utc))
            *death = incidents->deaths.items[--incidents->deaths.count];
        else if (its_rule == rule &&
                 death->user == new.user &&strcmp(death->service, identity->service) == 0 &&
                 strcmp(death->namespace, identity->namespace) == 0)
            return false;
    }
    memcpy(new.service, identity->service, sizeof(new.service));
    memcpy(new.namespace, identity->namespace, sizeof(new.namespace));
    memcpy(new.rule, rule->name, sizeof(new.rule));
    error_destroy(vec_push(&incidents->deaths, new));
    return true;
}

static void on_end(struct incidents *incidents, struct subject *subject,
                   const struct process_end *end)
{
    CLEANUP(buffer_deinit) struct buffer reason = {0};
    const struct watched *target = subject->target;
    const char *unhandled = subject->clues.unhandled;

    if (*unhandled && !end->is_oom_kill) {
        buffer_puts(&reason, "died of an unhandled ");
        escape_controls(&reason, unhandled, strlen(unhandled), "");
    } else {
        buffer_puts(&reason, end->is_known ? end->how : "ended without shutting down");
    }
    vec_for_each (rule, &incidents->config.rules) {
        if (!death_meets(&rule->condition, end, &subject->clues) ||
            !rule_applies_to(rule, &target->identity))
            continue;
        if (claim_death(incidents, &target->identity, rule))
            fire(incidents, subject, rule, buffer_string(&reason), end);
        else
            notify(incidents->feature.loop->observer, NOTICE_INFO,
                   "%s %s, but the rule %s is cooling down.", target->label, buffer_string(&reason),
                   rule->name);
        return;
    }
}

static struct error *admit(struct feature *feature, struct watched *target)
{
    struct incidents *incidents = incidents_of(feature);
    CLEANUP(free_pointer) struct subject *subject = calloc(1, sizeof(*subject));

    TRY_ALLOC(subject);
    TRY(vec_extend_to(&subject->triggers, incidents->config.rules.count));
    subject->target = target;
    subject->admitted_at = clock_monotonic();
    LIST_INSERT_HEAD(&incidents->subjects, subject, link);
    target->states[feature->index] = TAKE(subject);
    return NULL;
}

static void dismiss(struct feature *feature, struct watched *target, const struct process_end *end)
{
    struct incidents *incidents = incidents_of(feature);
    struct subject *subject = TAKE(target->states[feature->index]);

    if (!subject)
        return;
    if (end)
        on_end(incidents, subject, end);
    incident_queue_dismiss(&incidents->queue, &target->identity.process, end);
    LIST_REMOVE(subject, link);
    vec_deinit(&subject->triggers);
    free(subject);
}

static bool wants_tracer(struct feature *feature, const struct watched *target)
{
    return needs_recorder(&incidents_of(feature)->config, target);
}

static struct error *join_tracer(struct feature *feature, const struct watched *target,
                                 struct tracer *tracer)
{
    const struct incidents *incidents = incidents_of(feature);
    const struct process *process = &target->identity.process;

    TRY(store_add_process(&incidents->store, process));
    return flight_recorder_join(tracer, &incidents->config.ring,
                                store_process_file(&incidents->store, process, RING_FILE).text);
}

static struct error *load_config(struct incidents *incidents, struct incident_config *config)
{
    uint32_t id;

    TRY(incident_config_load(config, incidents->settings));
    TRY(hook_check(config));
    vec_for_each (rule, &config->rules) {
        TRY(vec_extend_to(&incidents->counts, interner_count(&incidents->rule_names) + 1));
        TRY(intern_string(&incidents->rule_names, rule->name, &id));
    }
    return NULL;
}

static bool is_same_ring(const struct ring_settings *a, const struct ring_settings *b)
{
    return a->size == b->size && a->duration == b->duration &&
           strcmp(a->profiles, b->profiles) == 0;
}

static struct error *replace_config(struct incidents *incidents)
{
    CLEANUP(incident_config_deinit) struct incident_config other = {0};
    struct incident_config *config = &incidents->config;
    const char *file = incidents->settings->file;
    struct subject *subject;
    struct stat status;

    /* The daemon would wait for a pipe's writer. */
    if (stat(file, &status) == 0 && !S_ISREG(status.st_mode))
        return error_new("%s is not a regular file, so it cannot be read again", file);
    TRY(load_config(incidents, &other));
    LIST_FOREACH (subject, &incidents->subjects, link)
        TRY(vec_extend_to(&subject->triggers, other.rules.count));

    other = TAKE_AND_RESET(*config, other);
    LIST_FOREACH (subject, &incidents->subjects, link) {
        bool is_needed = needs_recorder(config, subject->target);
        vec_for_each (trigger, &subject->triggers)
            *trigger = (struct trigger){0};
        if (is_needed != needs_recorder(&other, subject->target) ||
            (is_needed && !is_same_ring(&config->ring, &other.ring)))
            watched_restart_tracer(subject->target);
    }
    return NULL;
}

static void tell_rules(const struct incidents *incidents)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    vec_for_each (rule, &incidents->config.rules)
        buffer_printf(&names, "%s%s", names.size > 0 ? ", " : "", rule->name);
    notify(incidents->feature.loop->observer, NOTICE_INFO, "Incidents go to %s. Rules: %s.",
           incidents->store.root, names.size > 0 ? buffer_string(&names) : "none");
}

static struct error *reload(struct feature *feature)
{
    struct incidents *incidents = incidents_of(feature);

    if (!incidents->settings->file)
        return NULL;
    struct error *error = replace_config(incidents);
    incidents->has_reload_failed = error;
    TRY(error_context(error, "the rules stay as they were"));
    tell_rules(incidents);
    incidents->queue.is_quota_due = true;
    incident_queue_wake(&incidents->queue);
    return NULL;
}

static void expose(struct feature *feature, struct exposition *exposition)
{
    static const struct metric_family
        made = {"clrlens_incidents_total", METRIC_COUNTER, "Times that a rule has fired."},
        failed = {"clrlens_incident_failures_total", METRIC_COUNTER,
                  "Incidents that lack a capture, or that could not be made."},
        hook_failed = {"clrlens_incident_hook_failures_total", METRIC_COUNTER,
                       "Runs of the hook that failed."},
        bytes = {"clrlens_incidents_bytes", METRIC_GAUGE,
                 "Disk that the finished incidents took after the latest."},
        reloaded = {"clrlens_config_last_reload_successful", METRIC_GAUGE,
                    "Whether the file of rules was accepted when it was last read."};
    const struct incidents *incidents = incidents_of(feature);

    for (uint32_t id = 0; id < interner_count(&incidents->rule_names); id++) {
        CLEANUP(buffer_deinit) struct buffer labels = {0};
        labels_append(&labels, "rule", interner_get(&incidents->rule_names, id));
        exposition_add(exposition, &made, buffer_string(&labels),
                       (double)incidents->counts.items[id]);
    }
    exposition_add(exposition, &failed, "", (double)incidents->queue.failures);
    exposition_add(exposition, &hook_failed, "", (double)incidents->queue.hook.failures);
    exposition_add(exposition, &bytes, "", (double)incidents->queue.bytes);
    exposition_add(exposition, &reloaded, "", !incidents->has_reload_failed);
}

static bool is_finishing(struct feature *feature)
{
    return incident_queue_stop(&incidents_of(feature)->queue);
}

static void destroy(struct feature *feature)
{
    struct incidents *incidents = incidents_of(feature);

    assert(LIST_EMPTY(&incidents->subjects));
    incident_queue_deinit(&incidents->queue);
    store_deinit(&incidents->store);
    incident_config_deinit(&incidents->config);
    vec_deinit(&incidents->deaths);
    interner_deinit(&incidents->rule_names);
    vec_deinit(&incidents->counts);
    free(incidents);
}

struct error *incidents_add_to(struct daemon *daemon, const struct incident_settings *settings)
{
    static const struct feature_operations operations = {
        .admit = admit,
        .measure = measure,
        .wants_tracer = wants_tracer,
        .join_tracer = join_tracer,
        .receive = receive,
        .dismiss = dismiss,
        .reload = reload,
        .expose = expose,
        .is_finishing = is_finishing,
        .destroy = destroy,
    };
    struct incidents *incidents;

    TRY_ALLOC(incidents = malloc(sizeof(*incidents)));
    *incidents = (struct incidents){{&operations}, settings};
    daemon_add(daemon, &incidents->feature);
    TRY(load_config(incidents, &incidents->config));
    TRY(store_init(&incidents->store, settings->directory ?: DEFAULT_DIRECTORY));
    tell_rules(incidents);
    store_warn_of_owners(&incidents->store, incidents->feature.loop->observer);
    incident_queue_init(&incidents->queue, incidents->feature.loop, &incidents->store,
                        &incidents->config);
    return NULL;
}
