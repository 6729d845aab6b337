#include "watch/profiles/profiles.h"

#include <jansson.h>

#include "base/clock.h"
#include "base/match.h"
#include "watch/exposition.h"
#include "watch/profiles/profiler.h"

#define PPROF_PATH "/debug/pprof/"

/* Collectors add Go's own paths to a prefix, so each profile is there too. */
#define PREFIX_PATH "/pid/"

#define DEFAULT_CPU_DURATION (30 * SECOND)
#define TRACER_TIMEOUT (30 * SECOND)

enum {
    MAX_REQUESTS_OF_TARGET = 16
};

struct waiting_request {
    uint64_t id;
    struct profile_request request;
    int64_t deadline; /* for a tracer to take it */
    bool is_sent;
};

struct subject {
    struct watched *target;
    int64_t wanted_until;
    VEC(struct waiting_request) requests;
    TAILQ_ENTRY(subject) link;
};

struct profiles {
    struct feature feature;
    unsigned always; /* these two have a bit for each kind of sampling */
    unsigned allowed;
    struct http_server *server; /* once a request has come */
    TAILQ_HEAD(, subject) subjects;
    uint64_t answers[2]; /* by whether they failed */
};

static struct profiles *profiles_of(struct feature *feature)
{
    return CONTAINER_OF(feature, struct profiles, feature);
}

static struct error *admit(struct feature *feature, struct watched *target)
{
    struct subject *subject;

    TRY_ALLOC(target->states[feature->index] = subject = calloc(1, sizeof(*subject)));
    subject->target = target;
    TAILQ_INSERT_TAIL(&profiles_of(feature)->subjects, subject, link);
    return NULL;
}

static bool wants_tracer(struct feature *feature, const struct watched *target)
{
    const struct subject *subject = target->states[feature->index];

    return subject && (profiles_of(feature)->always || subject->requests.count > 0 ||
                       clock_monotonic() < subject->wanted_until);
}

static struct error *join_tracer(struct feature *feature, const struct watched *target,
                                 struct tracer *tracer)
{
    return profiler_join(tracer, target->identity.service, profiles_of(feature)->always);
}

/* With the profile in `fd`, or else with the reason. */
static void answer(struct profiles *profiles, struct subject *subject, size_t index, const int *fd,
                   const char *reason)
{
    uint64_t id = subject->requests.items[index].id;

    if (fd)
        http_respond_file(profiles->server, id, CONTENT_PROFILE, *fd);
    else
        http_refuse(profiles->server, id, STATUS_UNAVAILABLE, "no profile of %s: %s",
                    subject->target->label, reason);
    profiles->answers[!fd]++;
    subject->wanted_until = deadline_after(DEMAND_LIFETIME);
    subject->requests.items[index] = subject->requests.items[--subject->requests.count];
}

static void pass_requests_on(struct profiles *profiles, struct subject *subject)
{
    struct watched *target = subject->target;

    for (size_t i = subject->requests.count; i-- > 0;) {
        struct waiting_request *waiting = &subject->requests.items[i];
        CLEANUP(error_cleanup) struct error *error = NULL;
        if (target->is_traced && !TAKE_AND_RESET(waiting->is_sent, true))
            error = watched_send(target,
                                 &(struct message){MESSAGE_PROFILE_REQUEST, waiting->id,
                                                   &waiting->request, sizeof(waiting->request)});
        else if (!target->is_traced && (waiting->is_sent || clock_monotonic() >= waiting->deadline))
            error = error_new("it cannot be traced just now; the daemon's log may say why");
        if (error)
            answer(profiles, subject, i, NULL, error->message);
    }
}

static void tend(struct feature *feature, struct watched *target)
{
    if (target->states[feature->index])
        pass_requests_on(profiles_of(feature), target->states[feature->index]);
}

static void receive(struct feature *feature, struct watched *target, const struct message *message)
{
    struct subject *subject = target->states[feature->index];

    for (size_t i = 0; subject && i < subject->requests.count; i++) {
        struct waiting_request *waiting = &subject->requests.items[i];
        /* A new tracer knows nothing of what the last was asked. */
        waiting->is_sent &= message->kind != MESSAGE_TRACER_STARTED;
        if (message->kind == MESSAGE_PROFILE_RESPONSE && waiting->id == message->id)
            answer(profiles_of(feature), subject, i, message->fd, message->data);
    }
    if (message->kind == MESSAGE_TRACER_STARTED)
        tend(feature, target);
}

static void dismiss(struct feature *feature, struct watched *target, const struct process_end *end)
{
    struct subject *subject = target->states[feature->index];

    if (!subject)
        return;
    while (subject->requests.count > 0)
        answer(profiles_of(feature), subject, 0, NULL,
               end ? "it has ended" : "the daemon is ending");
    TAILQ_REMOVE(&profiles_of(feature)->subjects, subject, link);
    vec_deinit(&subject->requests);
    free(subject);
}

static json_t *describe_target(const struct identity *identity, const char *host)
{
    pid_t pid = identity->process.pid;
    json_t *labels = json_pack("{s:o, s:o}", "__profile_path_prefix__",
                               json_sprintf(PREFIX_PATH "%d", pid), "pid", json_sprintf("%d", pid));
    struct label label;

    for (size_t position = 0; identity_next_label(identity, &position, &label);)
        json_object_set_new(labels, label.name, json_string(label.value));
    return json_pack("{s:[s], s:o}", "targets", host, "labels", labels);
}

static void serve_targets(struct profiles *profiles, const struct http_request *request)
{
    CLEANUP(buffer_deinit) struct buffer body = {0};
    json_auto_t *groups = json_array();
    const struct subject *subject;
    int status = 0;

    TAILQ_FOREACH (subject, &profiles->subjects, link) {
        if (profiles->allowed)
            status |= json_array_append_new(
                groups, describe_target(&subject->target->identity, request->host));
    }
    CLEANUP(free_pointer) char *text = json_dumps(groups, JSON_COMPACT);
    buffer_printf(&body, "%s\n", text ?: "");
    if (status || !text)
        http_refuse(profiles->server, request->id, STATUS_BAD_REQUEST,
                    "the host is not valid text");
    else
        http_respond(profiles->server, request->id, CONTENT_JSON, &body);
}

static struct subject *find_subject(struct profiles *profiles, long pid)
{
    struct subject *subject;

    TAILQ_FOREACH (subject, &profiles->subjects, link) {
        if (subject->target->identity.process.pid == pid)
            return subject;
    }
    return NULL;
}

static void enqueue(struct profiles *profiles, struct subject *subject,
                    const struct profile_kind *kind, const struct http_request *request)
{
    const struct waiting_request waiting = {
        request->id,
        {(size_t)(kind - profile_kinds), request->duration
                                             ?: kind->sampling == SAMPLING_CPU
                                                ? DEFAULT_CPU_DURATION
                                                : 0},
        deadline_after(TRACER_TIMEOUT)};
    CLEANUP(error_cleanup)
    struct error *error = subject->requests.count < MAX_REQUESTS_OF_TARGET
                              ? vec_push(&subject->requests, waiting)
                              : error_new("too many profiles of it are under way");

    if (error)
        http_refuse(profiles->server, request->id, STATUS_UNAVAILABLE, "%s: %s",
                    subject->target->label, error->message);
    else
        pass_requests_on(profiles, subject);
}

static void serve_profile(struct profiles *profiles, const struct http_request *request,
                          const char *rest, const char *separator)
{
    char *end;
    struct subject *subject = find_subject(profiles, strtol(rest, &end, 10));
    const struct profile_kind *kind =
        starts_with(end, separator) ? profile_kind_find(end + strlen(separator)) : NULL;

    if (!kind)
        http_refuse(profiles->server, request->id, STATUS_NOT_FOUND,
                    "the profiles are " PPROF_PATH
                    "PID/profile, allocs, heap, exceptions and mutex");
    else if (!subject)
        http_refuse(profiles->server, request->id, STATUS_NOT_FOUND,
                    "no process of that pid is watched; /targets lists those that are");
    else if (!(profiles->allowed & 1U << kind->sampling))
        http_refuse(profiles->server, request->id, STATUS_NOT_FOUND,
                    "the daemon was told not to sample that");
    else
        enqueue(profiles, subject, kind, request);
}

static bool serve(struct feature *feature, struct http_server *server,
                  const struct http_request *request)
{
    struct profiles *profiles = profiles_of(feature);
    const char *path = request->path;

    profiles->server = server;
    if (strcmp(path, "/targets") == 0)
        serve_targets(profiles, request);
    else if (starts_with(path, PPROF_PATH))
        serve_profile(profiles, request, path + strlen(PPROF_PATH), "/");
    else if (starts_with(path, PREFIX_PATH))
        serve_profile(profiles, request, path + strlen(PREFIX_PATH), PPROF_PATH);
    else
        return false;
    return true;
}

static void expose(struct feature *feature, struct exposition *exposition)
{
    static const struct metric_family family = {
        "clrlens_profiles_total", METRIC_COUNTER,
        "Requests for profiles that have been answered, by whether they failed."};
    const struct profiles *profiles = profiles_of(feature);

    exposition_add(exposition, &family, "failed=\"false\"", (double)profiles->answers[false]);
    exposition_add(exposition, &family, "failed=\"true\"", (double)profiles->answers[true]);
}

static void destroy(struct feature *feature)
{
    free(profiles_of(feature));
}

static struct error *parse_kinds(const char *list, unsigned *samplings)
{
    CLEANUP(free_pointer) char *copy = strdup(list);

    TRY_ALLOC(copy);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        const char *name = trim(word);
        const struct profile_kind *kind = profile_kind_find(strcmp(name, "cpu") ? name : "profile");
        if (!kind)
            return error_hint(error_usage("there is no continuous profile '%s'", name),
                              "They are cpu, allocs, heap, exceptions and mutex.");
        *samplings |= 1U << kind->sampling;
    }
    return NULL;
}

struct error *profiles_create(const struct profile_settings *settings, struct feature **feature)
{
    static const struct feature_operations operations = {
        .admit = admit,
        .measure = tend,
        .wants_tracer = wants_tracer,
        .join_tracer = join_tracer,
        .receive = receive,
        .dismiss = dismiss,
        .expose = expose,
        .serve = serve,
        .destroy = destroy,
    };
    struct profiles *profiles;
    unsigned chosen = 0;

    for (size_t i = 0; i < settings->always.count; i++)
        TRY(parse_kinds(settings->always.items[i], &chosen));
    TRY_ALLOC(profiles = malloc(sizeof(*profiles)));
    *profiles = (struct profiles){
        .feature = {&operations},
        /* A profile of the CPU begins with its request, so there is nothing to sample before. */
        .always = chosen & ~(1U << SAMPLING_CPU),
        .allowed = settings->refuses_on_request ? chosen : ~0U,
        .subjects = TAILQ_HEAD_INITIALIZER(profiles->subjects),
    };
    profiles->feature.joins_any_tracer = profiles->allowed;
    *feature = &profiles->feature;
    return NULL;
}
