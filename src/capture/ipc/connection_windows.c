#include "capture/ipc/connection.h"

#include "base/windows/win32.h"

/* The pipe holds less than one block of events, so whatever has come, more may be waiting. */
const size_t connection_full_size = 1;

ssize_t connection_send(int connection, const void *bytes, size_t size)
{
    return write(connection, bytes, size);
}

ssize_t connection_peek(int connection, void *into, size_t size)
{
    DWORD peeked;

    if (!PeekNamedPipe(handle_of(connection), into, (DWORD)size, &peeked, NULL, NULL))
        return fail_with_last_error();
    return peeked > 0 ? (ssize_t)peeked : (errno = EAGAIN, -1);
}

pid_t connection_peer(int connection)
{
    ULONG server = 0, client = 0;

    GetNamedPipeServerProcessId(handle_of(connection), &server);
    GetNamedPipeClientProcessId(handle_of(connection), &client);
    return (pid_t)(server == GetCurrentProcessId() ? client : server);
}

/* Only the runtime's end of the pipe could tell. */
bool connection_is_unread(int connection)
{
    (void)connection;
    return false;
}
