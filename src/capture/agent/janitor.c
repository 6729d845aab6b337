#include "capture/agent/janitor.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

enum {
    LONGEST_START_MS = 10000
};

static void clean_up(const struct duty *duty)
{
    int connection = duty->kept[0];
    const char *name = duty->context;

    /* The runtime, or the agent, reads the end of this and hangs up. */
    shutdown(connection, SHUT_WR);
    TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = connection, .events = POLLRDHUP}, 1,
                            connection == NO_CONNECTION ? LONGEST_START_MS : -1));
    if (name)
        unlinkat(duty->kept[1], name, 0);
}

struct error *janitor_start(struct deputy *janitor, int connection, int kept, const char *name)
{
    return deputy_start(janitor,
                        &(struct duty){"clrlens-janitor", {connection, kept}, clean_up, name});
}
