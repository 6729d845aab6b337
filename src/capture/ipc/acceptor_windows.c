/* One instance of the pipe always waits for the next runtime. Only time tells that it has come. */
#include "capture/ipc/acceptor.h"

#include "base/clock.h"
#include "base/windows/win32.h"
#include "capture/process/pipe.h"

#define LOOK_INTERVAL (15 * MILLISECOND)

enum {
    BUFFER_SIZE = 1 << 20
};

struct acceptor {
    wchar_t *name;
    int waiting; /* -1 if the last try to make one failed */
    OVERLAPPED connecting;
    bool is_connecting;
};

/* By default, only our user and administrators may write to a pipe. */
static bool add_instance(struct acceptor *acceptor, DWORD flags)
{
    HANDLE pipe =
        CreateNamedPipeW(acceptor->name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                         PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES,
                         BUFFER_SIZE, BUFFER_SIZE, 0, NULL);

    acceptor->waiting = descriptor_of(pipe, DESCRIPTOR_CONNECTION);
    acceptor->connecting = (OVERLAPPED){0};
    acceptor->is_connecting = acceptor->waiting >= 0 &&
                              !ConnectNamedPipe(pipe, &acceptor->connecting) &&
                              GetLastError() == ERROR_IO_PENDING;
    return acceptor->waiting >= 0;
}

struct error *acceptor_create(const char *path, struct acceptor **created)
{
    CLEANUP(acceptor_cleanup) struct acceptor *acceptor = malloc(sizeof(*acceptor));
    struct pipe_name name = pipe_name(path);

    TRY_ALLOC(acceptor);
    *acceptor = (struct acceptor){wide_from_utf8(name.text), .waiting = -1};
    TRY_ALLOC(acceptor->name);
    if (add_instance(acceptor, FILE_FLAG_FIRST_PIPE_INSTANCE)) {
        *created = TAKE(acceptor);
        return NULL;
    }
    if (errno != EACCES && errno != EBUSY)
        return error_os(errno, "cannot listen on %s", name.text);
    return error_hint(error_new("cannot listen on %s: something is there already", name.text),
                      "Choose another name. If a runtime listens there, use NAME,connect.");
}

void acceptor_cleanup(struct acceptor **variable)
{
    struct acceptor *acceptor = TAKE(*variable);

    if (!acceptor)
        return;
    if (acceptor->is_connecting) {
        CancelIoEx(handle_of(acceptor->waiting), &acceptor->connecting);
        GetOverlappedResult(handle_of(acceptor->waiting), &acceptor->connecting, &(DWORD){0}, TRUE);
    }
    close_fd(&acceptor->waiting);
    free(acceptor->name);
    free(acceptor);
}

int acceptor_take(struct acceptor *acceptor)
{
    if (acceptor->waiting < 0 && !add_instance(acceptor, 0))
        return -1;
    if (acceptor->is_connecting && !HasOverlappedIoCompleted(&acceptor->connecting))
        return errno = EAGAIN, -1;
    int connection = acceptor->waiting;
    add_instance(acceptor, 0);
    return connection;
}

void acceptor_forget(struct acceptor *acceptor, int connection)
{
    (void)acceptor, (void)connection;
}

void acceptor_pause(struct acceptor *acceptor, bool is_paused)
{
    (void)acceptor, (void)is_paused;
}

int acceptor_fd(const struct acceptor *acceptor)
{
    (void)acceptor;
    return -1;
}

int64_t acceptor_deadline(void)
{
    return deadline_after(LOOK_INTERVAL);
}
