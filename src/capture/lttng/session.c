#include "capture/lttng/session.h"

#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "base/wording.h"
#include "capture/process/lines.h"

#define DAEMON "lttng-sessiond"
#define CHANNEL "clrlens"
#define FIRST_UNUSABLE_VERSION "2.15"

/* A process that found no daemon looks again every 5 s, if it is not woken. */
#define TIME_TO_REGISTER (20 * SECOND)
#define TIME_TO_EXIT (10 * SECOND)
#define POLL_INTERVAL (20 * MILLISECOND)

/* A packet must hold the runtime's largest events, of 64 KB. */
#define SMALLEST_PACKET (128 * KB)
#define LARGEST_PACKET (4 * MB)

enum {
    FEWEST_PACKETS = 4
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define LTTNG(...) WORDS("lttng", "--no-sessiond", __VA_ARGS__)

/*
 * The client's home is the scratch directory, which links to the daemon's sockets. So the user's
 * current session stays what it was. A program holds the lifeline, so the cleanup comes after it.
 */
static struct tool_place place_of(const struct lttng_session *session)
{
    return (struct tool_place){session->scratch,
                               session->task.cleanup ? session->task.cleanup->lifeline : -1,
                               session->loop};
}

static struct error *command(const struct lttng_session *session, const char *const *words)
{
    return tool_run(place_of(session), words, NULL);
}

static bool succeeds(struct error *outcome)
{
    error_destroy(outcome);
    return !outcome;
}

/* False unless the daemon was started for this session, and still runs. */
static bool find_own_daemon(const struct lttng_session *session, struct process *daemon)
{
    CLEANUP(buffer_deinit) struct buffer path = {0}, pid = {0}, words = {0};

    buffer_printf(&path, "%s/pid", session->scratch);
    return succeeds(read_file(buffer_string(&path), KB, &pid)) &&
           succeeds(process_read((pid_t)strtol(buffer_string(&pid), NULL, 10), daemon)) &&
           succeeds(process_read_file(daemon->pid, "cmdline", &words)) &&
           memmem(buffer_string(&words), words.size, path.data, path.size);
}

static bool has_sessions(const struct lttng_session *session)
{
    CLEANUP(buffer_deinit) struct buffer listing = {0};

    return succeeds(tool_run(place_of(session), LTTNG("--mi=xml", "list"), &listing)) &&
           strstr(buffer_string(&listing), "<session>");
}

/* False if the daemon has to stay for now, since someone else has come to use it. */
static bool clean_up(const struct lttng_session *session)
{
    struct process daemon;

    error_destroy(command(session, LTTNG("destroy", session->name)));
    remove_tree(session->output);
    if (find_own_daemon(session, &daemon)) {
        if (has_sessions(session))
            return false;
        kill(daemon.pid, SIGTERM);
        int64_t deadline = deadline_after(TIME_TO_EXIT);
        while (process_refresh(&daemon) && clock_monotonic() < deadline)
            sleep_for(POLL_INTERVAL);
    }
    remove_tree(session->scratch);
    return true;
}

static struct error *name_after_scratch(struct lttng_session *session, const char *scratch,
                                        pid_t owner)
{
    struct arena *arena = &session->arena;

    TRY_ALLOC(session->name = arena_printf(arena, "%s-%d", path_base_name(scratch), owner));
    TRY_ALLOC(session->output = arena_printf(arena, "%s/trace", scratch));
    session->scratch = scratch;
    return NULL;
}

struct left_session {
    pid_t owner;
    char scratch[PATH_MAX];
};

static void clean_up_later(struct cleanup_order *order)
{
    const struct left_session *left = order->data;
    CLEANUP(loop_deinit) struct loop loop = {0};
    struct lttng_session session = {.loop = &loop};

    if (succeeds(name_after_scratch(&session, left->scratch, left->owner))) {
        while (!clean_up(&session))
            sleep_for(SECOND);
    }
    arena_deinit(&session.arena);
}

void lttng_session_deinit(struct lttng_session *session)
{
    if (session->pending.pid)
        error_destroy(tool_finish(&session->pending, NULL));
    if (session->scratch && clean_up(session))
        cleanup_cancel(&session->task);
    cleanup_hand_over(&session->task);
    arena_deinit(&session->arena);
    *session = (struct lttng_session){0};
}

static struct error *make_scratch(struct lttng_session *session, struct cleanup *cleanup)
{
    struct arena *arena = &session->arena;
    CLEANUP(free_pointer) char *parent = realpath(temporary_directory(), NULL);
    struct left_session left = {getpid()};
    char *scratch;

    TRY_ALLOC(scratch = arena_printf(arena, "%s/clrlens-XXXXXX", parent ?: temporary_directory()));
    if (!mkdtemp(scratch))
        return error_os(errno, "cannot create a directory in %s", temporary_directory());
    TRY(name_after_scratch(session, scratch, getpid()));
    snprintf(left.scratch, sizeof(left.scratch), "%s", scratch);
    TRY(cleanup_set(cleanup, &session->task,
                    &(struct cleanup_order){clean_up_later, .data = &left, sizeof(left)}));
    return mkdir(session->output, S_IRWXU) < 0
               ? error_os(errno, "cannot create %s", session->output)
               : NULL;
}

static struct error *start_daemon(struct lttng_session *session)
{
    const char *pid_file;

    TRY_ALLOC(pid_file = arena_printf(&session->arena, "%s/pid", session->scratch));
    /* Loading from an empty directory keeps it from starting the machine's saved sessions. */
    return tool_run((struct tool_place){session->home, place_of(session).held, session->loop},
                    WORDS(DAEMON, "--daemonize", "--no-kernel", "--pidfile", pid_file, "--load",
                          session->output),
                    NULL);
}

static struct error *create(struct lttng_session *session)
{
    return command(session, LTTNG("create", session->name, "--output", session->output));
}

static struct error *explain_absence(struct error *error)
{
    if (!error || error->errnum != ENOENT)
        return error;
    error_destroy(error);
    return error_hint(error_new("LTTng's tools are not installed, or not on PATH"),
                      reword("Install the package lttng-tools, from version 2.12 to 2.14. Without "
                             "LTTng, clrlens needs nothing else."));
}

/* From 2.15 on, the daemon turns away the runtime's lttng-ust 2.12 without a word. */
static struct error *check_version(const struct lttng_session *session)
{
    CLEANUP(buffer_deinit) struct buffer version = {0};

    error_destroy(tool_run(place_of(session), WORDS(DAEMON, "--version"), &version));
    const char *text = buffer_string(&version);
    if (!isdigit((unsigned char)*text) || strverscmp(text, FIRST_UNUSABLE_VERSION) < 0)
        return NULL;
    return error_hint(
        error_new("lttng-tools %.*s does not accept lttng-ust 2.12, the only one that .NET can use",
                  (int)strcspn(text, " \n"), text),
        "Put a version of lttng-tools from 2.12 to 2.14 first on PATH, or record without LTTng: "
        "EventPipe has the same events.");
}

struct error *lttng_session_init(struct lttng_session *session, struct loop *loop,
                                 struct cleanup *cleanup, const char *home)
{
    struct arena *arena = &session->arena;
    const char *sockets, *link;

    session->loop = loop;
    TRY(make_scratch(session, cleanup));
    TRY(check_version(session));
    TRY_ALLOC(session->home =
                  arena_string(arena, home ?: getenv("LTTNG_HOME") ?: getenv("HOME") ?: "/"));
    TRY_ALLOC(sockets = arena_printf(arena, "%s/.lttng", session->home));
    TRY_ALLOC(link = arena_printf(arena, "%s/.lttng", session->scratch));
    if (symlink(sockets, link) < 0)
        return error_os(errno, "cannot create %s", link);
    if (succeeds(create(session)))
        return NULL;
    if (!home && unlink(link) == 0)
        session->home = session->scratch;

    /* If it does not start, that may be because another one is starting, or is still ending. */
    for (int64_t deadline = deadline_after(TIME_TO_EXIT);; sleep_for(10 * POLL_INTERVAL)) {
        CLEANUP(error_cleanup) struct error *unstarted = start_daemon(session);
        CLEANUP(error_cleanup) struct error *uncreated = create(session);
        if (!uncreated)
            return NULL;
        if (uncreated->errnum || (unstarted && unstarted->errnum) || clock_monotonic() > deadline)
            return explain_absence(unstarted ? TAKE(unstarted) : TAKE(uncreated));
    }
}

/* Under a line "PID: 12 - Name: ...", each tracepoint has a line "NAME (loglevel: ...". */
static void pick_names(struct buffer *listing, pid_t pid, struct buffer *names)
{
    bool is_ours = false;

    for_each_line (line, listing) {
        const char *text = trim(line);
        if (starts_with(text, "PID: "))
            is_ours = strtol(text + strlen("PID: "), NULL, 10) == pid;
        else if (is_ours && strstr(text, " (loglevel"))
            buffer_printf(names, "%.*s\n", (int)strcspn(text, " "), text);
    }
}

struct error *lttng_session_await(struct lttng_session *session, const struct process *process,
                                  struct buffer *names)
{
    CLEANUP(buffer_deinit) struct buffer listing = {0};
    struct process latest = *process;

    for (int64_t deadline = deadline_after(TIME_TO_REGISTER); clock_monotonic() < deadline;) {
        buffer_clear(&listing);
        TRY(tool_run(place_of(session), LTTNG("list", "--userspace"), &listing));
        pick_names(&listing, process->inner_pid, names);
        if (names->size > 0)
            return buffer_check(names);
        if (!process_refresh(&latest))
            return error_of_kind(ERROR_GONE, "process %d has ended", process->pid);
        TRY(loop_sleep(session->loop, 5 * POLL_INTERVAL));
    }
    return error_hint(error_new("process %d does not register with LTTng's daemon", process->pid),
                      "It must see the daemon's sockets, in /var/run/lttng for root and in "
                      "~/.lttng for its own user, and share /dev/shm with it.");
}

struct error *lttng_session_confine(struct lttng_session *session, pid_t pid, uint64_t buffer_bytes)
{
    uint64_t share = buffer_bytes / (uint64_t)MAX(sysconf(_SC_NPROCESSORS_CONF), 1);
    uint64_t size = SMALLEST_PACKET, count = FEWEST_PACKETS;
    char size_flag[48], count_flag[48], pid_flag[32];

    while (2 * size * count <= share)
        *(size < LARGEST_PACKET && size / SMALLEST_PACKET < count ? &size : &count) *= 2;
    snprintf(size_flag, sizeof(size_flag), "--subbuf-size=%" PRIu64, size);
    snprintf(count_flag, sizeof(count_flag), "--num-subbuf=%" PRIu64, count);
    snprintf(pid_flag, sizeof(pid_flag), "--vpid=%d", pid);
    TRY(command(session, LTTNG("enable-channel", "--userspace", "--session", session->name,
                               "--discard", size_flag, count_flag, CHANNEL)));
    TRY(command(session, LTTNG("track", "--userspace", "--session", session->name, pid_flag)));
    return command(session, LTTNG("add-context", "--userspace", "--session", session->name,
                                  "--type=vpid", "--type=vtid", "--type=procname"));
}

struct error *lttng_session_enable(struct lttng_session *session, const char *names,
                                   const char *filter)
{
    return command(session, LTTNG("enable-event", "--userspace", "--session", session->name,
                                  "--channel", CHANNEL, names, filter ? "--filter" : NULL, filter));
}

struct error *lttng_session_start(struct lttng_session *session)
{
    return error_hint(command(session, LTTNG("start", session->name)),
                      reword("LTTng's buffers need room in /dev/shm; their size can be set."));
}

struct error *lttng_session_stop(struct lttng_session *session)
{
    return tool_start(&session->pending, place_of(session),
                      LTTNG("stop", "--no-wait", session->name));
}

struct error *lttng_session_rotate(struct lttng_session *session)
{
    return tool_start(&session->pending, place_of(session), LTTNG("rotate", session->name));
}

struct error *lttng_session_destroy(struct lttng_session *session)
{
    return tool_start(&session->pending, place_of(session), LTTNG("destroy", session->name));
}
