#include "host.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/agent_protocol.h"

enum {
    USUAL_DESCRIPTOR_LIMIT = 65536
};

/* Each attach loads its own copy of the library, so what they share is a name in the kernel. */
hresult host_claim(int *fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    char pid_namespace[32] = {0};

    /* The containers of a pod share abstract names, and may all be process 1. */
    if (readlink("/proc/self/ns/pid", pid_namespace, sizeof(pid_namespace) - 1) < 0)
        pid_namespace[0] = '\0';
    snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "clrlens-agent %s %d",
             pid_namespace, getpid());

    /* It never listens, so nobody can connect. */
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (*fd >= 0 && bind(*fd, (struct sockaddr *)&address, sizeof(address)) == 0)
        return RESULT_OK;
    return errno == EADDRINUSE ? AGENT_BUSY : AGENT_NO_RESOURCES;
}

/* The number after `label` in /proc/self/status, or 0. */
static uint64_t read_status(const char *label)
{
    CLEANUP(close_fd) int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    char text[8 * KB] = {0};
    uint64_t number = 0;

    if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
        return 0;
    const char *at = strstr(text, label);
    if (!at)
        return 0;

    /* Not strtoull(), which newer headers redirect to a symbol that older libraries lack. */
    at += strlen(label);
    for (at += strspn(at, " \t"); *at >= '0' && *at <= '9'; at++)
        number = 10 * number + (uint64_t)(*at - '0');
    return number;
}

uint64_t host_resident_bytes(void)
{
    return read_status("\nRssAnon:") * KB;
}

int host_descriptor_limit(void)
{
    uint64_t table_size = read_status("\nFDSize:");

    return table_size > 0 ? (int)table_size : USUAL_DESCRIPTOR_LIMIT;
}
