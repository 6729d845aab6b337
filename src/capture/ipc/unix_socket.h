/* Non-blocking Unix sockets, at paths of any length. Functions return 0, or an errno. */
#pragma once

/* `file` is an O_PATH descriptor of the socket. */
int unix_connect(int file, int *connection);

/* Connects and hangs up. ECONNREFUSED means a socket whose owner has gone. */
int unix_probe(const char *path);

/* Only our user, and root, may connect to it. */
int unix_listen(const char *path, int *listener);
