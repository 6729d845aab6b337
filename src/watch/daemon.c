#include "watch/daemon.h"

#include <assert.h>
#include <malloc.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "watch/discovery.h"
#include "watch/target.h"

#define TIME_TO_FINISH (15 * SECOND)

/* Far above what real runtimes take. */
#define BASE_MEMORY (96 * MB)
#define MEMORY_FOR_SERIES KB

enum {
    MAX_WATCHED = 1000
};

struct daemon {
    const struct daemon_settings *settings;
    struct watch_context context;
    struct discovery discovery;
    struct http_server http;
    TAILQ_HEAD(, target) targets;
    size_t target_count;
    uint64_t exits[2]; /* of targets, by whether they failed */
    int64_t started_utc;
    int64_t tend_at;
    int usage_fd;
    bool has_work; /* that was left for the next turn */
    bool is_finishing;
};

static bool on_found(struct discovery *discovery, const struct identity *identity, int socket_file)
{
    struct daemon *daemon = CONTAINER_OF(discovery, struct daemon, discovery);
    struct observer *observer = daemon->context.loop.observer;
    struct target *target = NULL;
    CLEANUP(error_cleanup)
    struct error *error = daemon->target_count < MAX_WATCHED
                              ? target_create(&daemon->context, identity, socket_file, &target)
                              : error_new("%d others are", MAX_WATCHED);

    if (error && error->kind != ERROR_GONE)
        notify(observer, NOTICE_WARNING, "%s (%d) is not watched: %s", identity->service,
               identity->process.pid, error->message);
    if (error)
        return false;
    TAILQ_INSERT_TAIL(&daemon->targets, target, link);
    daemon->target_count++;
    notify(observer, NOTICE_INFO, "Watching %s.", target->watched.label);
    return true;
}

static void remove_target(struct daemon *daemon, struct target *target)
{
    TAILQ_REMOVE(&daemon->targets, target, link);
    daemon->target_count--;
    daemon->exits[target->end.is_failure] += target->has_ended;
    target_destroy(target);
}

static void expose_health(const struct daemon *daemon, struct exposition *exposition)
{
    static const struct metric_family exits = {
        "clrlens_target_exits_total", METRIC_COUNTER,
        "Watched processes that have ended, by whether they are known to have failed."};
    static const struct metric_family build = {"clrlens_build_info", METRIC_GAUGE,
                                               "The version of clrlens, as a label."};
    struct usage usage = {0};

    usage_read(daemon->usage_fd, &usage);
    const struct {
        struct metric_family family;
        double value;
    } plain[] = {
        {{"clrlens_targets", METRIC_GAUGE, "The processes that are watched."},
         (double)daemon->target_count},
        {{"clrlens_unreachable_targets", METRIC_GAUGE,
          "Selected processes that cannot be watched. The log says why."},
         (double)daemon->discovery.unreachable},
        {{"clrlens_start_time_seconds", METRIC_GAUGE, "When the daemon started, since 1970."},
         (double)(int64_t)(daemon->started_utc / SECOND)},
        {{"clrlens_cpu_seconds_total", METRIC_COUNTER,
          "The CPU time of the daemon, without its workers."},
         usage.user_seconds + usage.system_seconds},
        {{"clrlens_resident_memory_bytes", METRIC_GAUGE,
          "The resident size of the daemon, without its workers."},
         (double)usage.resident_bytes},
    };

    exposition_add(exposition, &build, "version=\"" CLRLENS_VERSION "\"", 1);
    for (size_t i = 0; i < ARRAY_SIZE(plain); i++)
        exposition_add(exposition, &plain[i].family, "", plain[i].value);
    exposition_add(exposition, &exits, "failed=\"false\"", (double)daemon->exits[false]);
    exposition_add(exposition, &exits, "failed=\"true\"", (double)daemon->exits[true]);
}

static void serve_metrics(struct daemon *daemon, uint64_t id)
{
    CLEANUP(exposition_deinit) struct exposition exposition = {0};
    CLEANUP(buffer_deinit) struct buffer body = {0};
    const struct target *target;

    expose_health(daemon, &exposition);
    for_each_feature (feature, &daemon->context, expose)
        feature->operations->expose(feature, &exposition);
    TAILQ_FOREACH (target, &daemon->targets, link) {
        if (!target->is_leaving)
            target_expose(target, &exposition);
    }
    CLEANUP(error_cleanup) struct error *error = exposition_write(&exposition, &body);
    if (error)
        http_refuse(&daemon->http, id, STATUS_FAILED, "%s", error->message);
    else
        http_respond(&daemon->http, id, CONTENT_METRICS, &body);
}

static void serve_text(struct http_server *server, uint64_t id, const char *text)
{
    CLEANUP(buffer_deinit) struct buffer body = {0};

    buffer_puts(&body, text);
    http_respond(server, id, CONTENT_TEXT, &body);
}

static void on_request(struct http_server *server, const struct http_request *request)
{
    struct daemon *daemon = CONTAINER_OF(server, struct daemon, http);

    for_each_feature (feature, &daemon->context, serve) {
        if (feature->operations->serve(feature, server, request))
            return;
    }
    if (strcmp(request->path, "/metrics") == 0)
        serve_metrics(daemon, request->id);
    else if (strcmp(request->path, HEALTH_PATH) == 0)
        serve_text(server, request->id, "ok\n");
    else
        http_refuse(server, request->id, STATUS_NOT_FOUND,
                    "clrlens serves /metrics, /targets, /debug/pprof/PID/ and " HEALTH_PATH);
}

struct error *daemon_create(const struct daemon_settings *settings, struct observer *observer,
                            struct daemon **created)
{
    struct daemon *daemon;

    TRY_ALLOC(*created = daemon = malloc(sizeof(*daemon)));
    *daemon = (struct daemon){
        .settings = settings,
        .context = {&settings->metrics, {observer}},
        .discovery = {&settings->selection, &daemon->context.loop, on_found},
        .http = {on_request},
        .targets = TAILQ_HEAD_INITIALIZER(daemon->targets),
        .started_utc = clock_utc(),
        .usage_fd = usage_open(getpid()),
    };
    return metric_settings_check(&settings->metrics) ?: discovery_start(&daemon->discovery);
}

static void remove_all_targets(struct daemon *daemon)
{
    for (struct target *target = TAILQ_FIRST(&daemon->targets), *next; target; target = next) {
        next = TAILQ_NEXT(target, link);
        remove_target(daemon, target);
    }
}

void daemon_cleanup(struct daemon **variable)
{
    struct daemon *daemon = TAKE(*variable);

    if (!daemon)
        return;
    discovery_deinit(&daemon->discovery);
    remove_all_targets(daemon);
    for_each_feature (feature, &daemon->context, destroy)
        feature->operations->destroy(feature);
    http_server_deinit(&daemon->http);
    cleanup_deinit(&daemon->context.cleanup);
    loop_deinit(&daemon->context.loop);
    close_fd(&daemon->usage_fd);
    free(daemon);
}

void daemon_add(struct daemon *daemon, struct feature *feature)
{
    struct watch_context *context = &daemon->context;

    assert(context->feature_count < MAX_FEATURES);
    feature->loop = &context->loop;
    feature->index = context->feature_count;
    context->features[context->feature_count++] = feature;
}

struct error *daemon_start(struct daemon *daemon)
{
    struct watch_context *context = &daemon->context;
    struct rlimit files;

    /* A target takes about ten descriptors. */
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    TRY(cleanup_init(&context->cleanup));
    TRY(http_server_start(&daemon->http, &daemon->settings->http, &context->loop));
    notify(context->loop.observer, NOTICE_INFO, "Listening on http://%s/metrics",
           daemon->http.address);
    return NULL;
}

/* Without the helper no session may start, so it is better to end and be started again. */
static struct error *check_cleanup_helper(const struct cleanup *cleanup)
{
    if (poll(&(struct pollfd){cleanup->lifeline, POLLRDHUP}, 1, 0) > 0)
        return error_new("the process that cleans up after clrlens has been killed");
    return NULL;
}

/* A process can make its reader keep much of what it sends, such as threads without end. */
static void shed_memory(struct daemon *daemon)
{
    uint64_t share = MEMORY_FOR_SERIES * daemon->settings->metrics.max_series;
    struct target *target, *heaviest = TAILQ_FIRST(&daemon->targets);
    struct usage usage;

    if (!heaviest || !usage_read(daemon->usage_fd, &usage) ||
        usage.resident_bytes <= BASE_MEMORY + share * daemon->target_count)
        return;
    TAILQ_FOREACH (target, &daemon->targets, link) {
        if (collector_bytes_read(&target->collector) > collector_bytes_read(&heaviest->collector))
            heaviest = target;
    }
    if (collector_bytes_read(&heaviest->collector) > share)
        collector_fail(
            &heaviest->collector,
            error_of_kind(ERROR_LIMIT,
                          "the daemon has grown to %s, and this process has sent the most data",
                          human_bytes(usage.resident_bytes).text));
    malloc_trim(0);
}

static struct error *tend(struct daemon *daemon)
{
    struct target *target;

    daemon->tend_at = deadline_after(SECOND);
    workers_reap();
    if (daemon->is_finishing)
        return NULL;
    notify_error(daemon->context.loop.observer, discovery_scan(&daemon->discovery));
    TAILQ_FOREACH (target, &daemon->targets, link)
        target_tend(target);
    shed_memory(daemon);
    return check_cleanup_helper(&daemon->context.cleanup);
}

struct error *daemon_turn(struct daemon *daemon)
{
    TRY(loop_turn(&daemon->context.loop,
                  TAKE_AND_RESET(daemon->has_work, false) ? 0 : daemon->tend_at));
    for (struct target *target = TAILQ_FIRST(&daemon->targets), *next; target; target = next) {
        next = TAILQ_NEXT(target, link);
        daemon->has_work |= target_read(target);
        if (target_is_done(target))
            remove_target(daemon, target);
    }
    return clock_monotonic() >= daemon->tend_at ? tend(daemon) : NULL;
}

void daemon_reload(struct daemon *daemon)
{
    struct observer *observer = daemon->context.loop.observer;

    notify(observer, NOTICE_INFO, "Reloading.");
    notify_error(observer,
                 error_context(http_server_reload(&daemon->http), "the token stays as it was"));
    for_each_feature (feature, &daemon->context, reload)
        notify_error(observer, feature->operations->reload(feature));
}

static bool is_busy(struct daemon *daemon)
{
    bool is_busy = daemon->target_count > 0;

    for_each_feature (feature, &daemon->context, is_finishing)
        is_busy |= feature->operations->is_finishing(feature);
    return is_busy;
}

struct error *daemon_finish(struct daemon *daemon)
{
    int64_t deadline = deadline_after(TIME_TO_FINISH);
    struct target *target;

    daemon->is_finishing = true;
    discovery_deinit(&daemon->discovery);
    TAILQ_FOREACH (target, &daemon->targets, link)
        target_leave(target);
    while (is_busy(daemon) && clock_monotonic() < deadline)
        TRY(daemon_turn(daemon));
    return NULL;
}
