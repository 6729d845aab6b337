/* The floor for a heap dump's cost: has a process walk its heap, and discards what it sends. */
#include <stdio.h>

#include "capture/eventpipe/session.h"
#include "clr/providers.h"

/* The runtime answers only when the walk is over, so the session can be stopped at once. */
static struct error *drain(const char *pid_text)
{
    static const struct eventpipe_provider walk = {CLR_RUNTIME, KEYWORDS_HEAP_WALK, LEVEL_VERBOSE};
    static const struct eventpipe_request request = {&walk, 1, .buffer_bytes = 2 * GB};
    CLEANUP(loop_deinit) struct loop loop = {0};
    CLEANUP(cleanup_deinit) struct cleanup cleanup = {0};
    CLEANUP(ipc_client_deinit)
    struct ipc_client client = {&loop, &cleanup, NULL, IPC_DEFAULT_TIMEOUT};
    CLEANUP(eventpipe_session_deinit) struct eventpipe_session session = {0};
    uint64_t pid;

    TRY(parse_number(pid_text, &pid));
    TRY(cleanup_init(&cleanup));
    TRY(ipc_client_open_pid(&client, (pid_t)pid));
    TRY(eventpipe_start(&session, &client, &request));
    TRY(eventpipe_finish(&session));
    printf("%llu\n", (unsigned long long)session.bytes_read);
    return NULL;
}

int main(int argc, char **argv)
{
    CLEANUP(error_cleanup)
    struct error *error = argc == 2 ? drain(argv[1]) : error_usage("usage: drain PID");

    if (error)
        fprintf(stderr, "%s\n", error->message);
    return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
