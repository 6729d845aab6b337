#include "capture/ipc/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "base/file.h"

static int new_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

int unix_connect(int file, int *connection)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    CLEANUP(close_fd) int fd = new_socket();

    snprintf(address.sun_path, sizeof(address.sun_path), "%s", descriptor_path(file).text);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) < 0)
        return errno;
    *connection = TAKE_FD(fd);
    return 0;
}

int unix_probe(const char *path)
{
    CLEANUP(close_fd) int file = open(path, O_PATH | O_CLOEXEC);
    CLEANUP(close_fd) int connection = -1;
    struct stat status;

    if (file < 0 || fstat(file, &status) < 0)
        return errno;
    return S_ISSOCK(status.st_mode) ? unix_connect(file, &connection) : ENOTSOCK;
}

int unix_listen(const char *path, int *listener)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    CLEANUP(free_pointer) char *copy = strdup(path);
    CLEANUP(close_fd) int directory = copy ? open(dirname(copy), O_PATH | O_CLOEXEC) : -1;

    if (directory < 0)
        return errno;
    int length = strlen(path) < sizeof(address.sun_path)
                     ? snprintf(address.sun_path, sizeof(address.sun_path), "%s", path)
                     : snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s",
                                descriptor_path(directory).text, path_base_name(path));
    if ((size_t)length >= sizeof(address.sun_path))
        return ENAMETOOLONG;

    /* The file takes the socket's mode. */
    CLEANUP(close_fd) int fd = new_socket();
    if (fd < 0 || fchmod(fd, 0600) < 0 ||
        bind(fd, (struct sockaddr *)&address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
        return errno;
    *listener = TAKE_FD(fd);
    return 0;
}
