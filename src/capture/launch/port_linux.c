#include "capture/launch/port.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"

#define DIRECTORY_PATTERN "/clrlens-XXXXXX"

/* The runtime splits its variable at these two marks, and the command may change directory. */
static bool suits_runtime(const char *directory, size_t room)
{
    return *directory == '/' && !strpbrk(directory, ",;") &&
           strlen(directory) + sizeof(DIRECTORY_PATTERN) <= room;
}

struct error *launch_port_create(struct launch_port *port)
{
    const char *parent = temporary_directory();

    if (!suits_runtime(parent, sizeof(port->directory)))
        parent = "/tmp";
    snprintf(port->directory, sizeof(port->directory), "%s" DIRECTORY_PATTERN, parent);
    if (!mkdtemp(port->directory))
        return error_hint(error_os(errno, "cannot create a directory in %s", parent),
                          "Set TMPDIR to a directory that you may write to.");
    snprintf(port->path, sizeof(port->path), "%s/port", port->directory);
    return NULL;
}

struct error *launch_port_listen(const struct launch_port *port,
                                 const struct ipc_listener_options *options,
                                 struct ipc_listener **listener)
{
    TRY(ipc_listener_create(port->path, options, listener));

    /* Root's command may become another user, and would wait for ever at a port it cannot reach. */
    if (geteuid() == 0 && (chmod(port->path, 0666) < 0 || chmod(port->directory, 0711) < 0))
        return error_os(errno, "cannot open %s to the command", port->path);
    return NULL;
}

void launch_port_remove(const struct launch_port *port)
{
    unlink(port->path);
    rmdir(port->directory);
}
