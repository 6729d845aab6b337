#include "capture/snapshot/forked_memory.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/descriptor_message.h"
#include "base/poll_linux.h"
#include "capture/precautions.h"
#include "capture/snapshot/fork_check.h"
#include "capture/snapshot/layout.h"

enum {
    LONGEST_LEAVING_MS = 2000
};

static struct forked_memory *forked_of(struct memory *memory)
{
    return CONTAINER_OF(memory, struct forked_memory, memory);
}

static struct error *explain_report(struct forked_memory *forked,
                                    const struct snapshot_report *report)
{
    int errnum = (int)report->code;

    switch (report->state) {
    case SNAPSHOT_TAKEN:
        return NULL;
    case SNAPSHOT_NOT_SUSPENDED:
        return error_refused("the runtime of %s would not be suspended (0x%08" PRIx32 ")",
                             forked->label, report->code);
    case SNAPSHOT_NOT_FORKED:
        return error_os(errnum, "%s could not fork", forked->label);
    case SNAPSHOT_NOT_SERVED:
        return error_os(errnum, "the copy of %s could not offer its memory", forked->label);
    case SNAPSHOT_OVER_LIMIT:
        forked->was_over_limit = true;
        return error_hint(
            error_refused("the copy of %s was ended, since the free memory was down to about %s",
                          forked->label, human_bytes(forked->watch.reserve).text),
            "While a copy lives, each page that the process writes to takes memory twice, and a "
            "full collection writes to most. Try again when it is quieter.");
    default:
        return error_new("%s sent something that is not from the agent", forked->label);
    }
}

/* The agent says why before it kills the copy. */
static struct error *explain_loss(struct forked_memory *forked)
{
    struct snapshot_report report = {SNAPSHOT_OVER_LIMIT};

    if (forked->was_over_limit || recv(forked->sockets[SNAPSHOT_AGENT_SOCKET], &report,
                                       sizeof(report), MSG_DONTWAIT) == sizeof(report))
        TRY(explain_report(forked, &report));
    return error_new("the copy of %s was killed before it had been read", forked->label);
}

struct error *forked_memory_check(struct forked_memory *forked)
{
    return pread(forked->files[SNAPSHOT_MEM], &(char){0}, 1, 0) == 0 ? explain_loss(forked) : NULL;
}

struct error *forked_memory_explain(const struct forked_memory *forked, struct ipc_client *client,
                                    struct error *loss)
{
    if (forked->was_over_limit)
        return loss;
    struct error *end = ipc_await_death(client, ipc_hung_up(client, "during its snapshot"));
    bool is_alive = !client->process.pid || process_refresh(&client->process);
    error_destroy(is_alive ? end : loss);
    return is_alive ? loss : end;
}

/* Unlike process_vm_readv(), this leaves the pages shared with the process. */
static struct error *read_copy(struct memory *memory, uint64_t address, void *into, size_t size,
                               size_t *got)
{
    struct forked_memory *forked = forked_of(memory);

    size = layout_readable_size(memory, address, size);
    while (*got < size) {
        ssize_t added = TEMP_FAILURE_RETRY(pread(forked->files[SNAPSHOT_MEM], (char *)into + *got,
                                                 size - *got, (off_t)(address + *got)));
        if (added <= 0)
            return added == 0 ? explain_loss(forked) : NULL;
        *got += (size_t)added;
    }
    return NULL;
}

/* The copy still needs its libraries' data. If it is behind with these, it keeps the pages. */
static void release_pages(struct memory *memory, uint64_t start, uint64_t end)
{
    uint64_t page = (uint64_t)getpagesize();
    uint64_t first = start + -start % page;
    const struct snapshot_range range = {first, excess(end - end % page, first)};
    const struct memory_mapping *mapping = memory_find_mapping(memory, first);

    if (range.size > 0 && mapping && !*mapping->path)
        send(forked_of(memory)->sockets[SNAPSHOT_COPY_SOCKET], &range, sizeof(range),
             MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void destroy(struct memory *memory)
{
    struct forked_memory *forked = forked_of(memory);
    bool awaits_agent = forked->watch.is_running && forked->owns_agent;

    copy_watch_deinit(&forked->watch);
    for (size_t i = 0; i < SNAPSHOT_FILES; i++)
        close_fd(&forked->files[i]);
    for (size_t i = 0; i < SNAPSHOT_SOCKETS; i++)
        close_fd(&forked->sockets[i]);
    /* Until the agent hangs up, the copy may hold memory, and another agent would be turned away.
     */
    if (awaits_agent)
        poll_within(forked->channel, POLLRDHUP, LONGEST_LEAVING_MS);
    close_fd(&forked->channel);
    free(forked);
}

/* `running` is the session of a job that is to fork, or NULL for an agent of our own. */
static struct error *open_channel(struct forked_memory *forked, struct ipc_client *client,
                                  const struct agent_session *running)
{
    CLEANUP(agent_session_deinit) struct agent_session own = {0};

    forked->owns_agent = !running;
    if (!running)
        TRY(agent_session_open(&own, client, (struct agent_request){.job = AGENT_JOB_SNAPSHOT}));
    forked->channel = fcntl(running ? running->channel : own.channel, F_DUPFD_CLOEXEC, 0);
    forked->watch.channel = forked->channel;
    return forked->channel < 0 ? error_os(errno, "cannot keep the channel to the agent") : NULL;
}

static struct error *ask_for_fork(struct forked_memory *forked, struct ipc_client *client)
{
    char command = forked->owns_agent ? AGENT_START : AGENT_STOP;
    CLEANUP(close_fd) int for_agent = -1, for_copy = -1;
    int *const passed[] = {
        [SNAPSHOT_AGENT_SOCKET] = &for_agent, [SNAPSHOT_COPY_SOCKET] = &for_copy};
    struct descriptor_message start;

    for (size_t i = 0; i < SNAPSHOT_SOCKETS; i++) {
        int pair[2];
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) != 0)
            return error_os(errno, "cannot create a pair of sockets");
        forked->sockets[i] = pair[0];
        *passed[i] = pair[1];
    }
    forked->watch.socket = forked->sockets[SNAPSHOT_AGENT_SOCKET];
    TRY(copy_watch_start(&forked->watch));

    descriptor_message_init(&start, &command, 1, (int[]){*passed[0], *passed[1]}, SNAPSHOT_SOCKETS);
    if (sendmsg(forked->channel, &start.header, MSG_NOSIGNAL) < 0)
        return ipc_hung_up(client, "before its snapshot");
    return NULL;
}

/* A long collection may come first. */
static struct error *await_message(struct ipc_client *client, int socket)
{
    int64_t heard_at = clock_monotonic();

    for (bool is_ready = false; !is_ready;) {
        TRY(ipc_check_silence(client, IPC_WHILE_WORKING, &heard_at));
        TRY(loop_wait(client->loop, socket, POLLIN, deadline_after(IPC_CHECK_INTERVAL), &is_ready));
    }
    return NULL;
}

static struct error *await_report(struct forked_memory *forked, struct ipc_client *client,
                                  enum snapshot_socket from, struct snapshot_report *report)
{
    struct descriptor_message message;
    int socket = forked->sockets[from];

    TRY(await_message(client, socket));
    descriptor_message_init(&message, report, sizeof(*report), NULL,
                            from == SNAPSHOT_COPY_SOCKET ? SNAPSHOT_FILES : 0);
    ssize_t size = recvmsg(socket, &message.header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size > 0)
        descriptor_message_take(&message, forked->files);
    if (size == sizeof(*report))
        return explain_report(forked, report);
    return from == SNAPSHOT_COPY_SOCKET
               ? forked_memory_explain(forked, client, explain_loss(forked))
               : ipc_hung_up(client, "during its snapshot");
}

/* The target chose them, and a file of another kind could keep a read waiting for good. */
static struct error *check_files(const struct forked_memory *forked)
{
    for (size_t i = 0; i < SNAPSHOT_FILES; i++) {
        struct statfs mount;
        if (fstatfs(forked->files[i], &mount) != 0 || mount.f_type != PROC_SUPER_MAGIC)
            return error_new("the copy of %s could not pass its files", forked->label);
    }
    return NULL;
}

static struct error *take(struct forked_memory *forked, struct ipc_client *client,
                          const struct agent_session *running, bool is_forced)
{
    struct memory *memory = &forked->memory;
    struct copy_watch *watch = &forked->watch;
    struct snapshot_report report;

    process_refresh(&client->process);
    watch->process = client->process;
    memory_gauge_init(&watch->gauge, watch->process.pid);
    struct memory_room room = memory_gauge_read(&watch->gauge);
    TRY(is_forced ? NULL : offer_force(fork_check(&client->process, room)));
    watch->reserve = fork_reserve(&client->process, room);

    /* Threads come and go, so they are listed on both sides of the fork. */
    TRY(layout_add_threads(memory, client->process.pid));
    TRY(open_channel(forked, client, running));
    TRY(ask_for_fork(forked, client));
    TRY(await_report(forked, client, SNAPSHOT_AGENT_SOCKET, &report));
    memory->time_utc = clock_utc();
    memory->pause = report.pause;
    TRY(layout_add_threads(memory, client->process.pid));

    TRY(await_report(forked, client, SNAPSHOT_COPY_SOCKET, &report));
    TRY(check_files(forked));
    CLEANUP(error_cleanup)
    struct error *error = layout_read(memory, &client->process, forked->files[SNAPSHOT_MAPS]);
    return forked_memory_check(forked) ?: TAKE(error);
}

static struct error *create(struct ipc_client *client, const struct agent_session *running,
                            bool is_forced, struct forked_memory **forked)
{
    static const struct memory_operations operations = {read_copy, release_pages, destroy};
    CLEANUP(forked_memory_cleanup) struct forked_memory *made = malloc(sizeof(*made));

    TRY_ALLOC(made);
    *made = (struct forked_memory){
        .memory.operations = &operations,
        .files = {[0 ... SNAPSHOT_FILES - 1] = -1},
        .inner_pid = client->process.inner_pid,
        .channel = -1,
        .sockets = {[0 ... SNAPSHOT_SOCKETS - 1] = -1},
    };
    snprintf(made->label, sizeof(made->label), "%s", client->label);
    TRY(take(made, client, running, is_forced));
    *forked = TAKE(made);
    return NULL;
}

struct error *forked_memory_create(struct ipc_client *client, bool is_forced,
                                   struct forked_memory **forked)
{
    return create(client, NULL, is_forced, forked);
}

struct error *forked_memory_create_at_stop(struct agent_session *session,
                                           struct forked_memory **forked)
{
    return create(session->client, session, false, forked);
}

bool forked_memory_confirm(const struct forked_memory *forked)
{
    const struct snapshot_limit last = {.was_read = true};

    return send(forked->sockets[SNAPSHOT_AGENT_SOCKET], &last, sizeof(last),
                MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof(last);
}
