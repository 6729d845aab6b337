#include "watch/http_server.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/match.h"
#include "watch/http_worker.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_TOKEN_FILE = 4096,
    BACKLOG = 128,
};

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static bool parse_host(char *host, uint16_t port, union address *address)
{
    if (*host == '[' && ends_with(host, "]")) {
        host[strlen(host) - 1] = '\0';
        address->v6 = (struct sockaddr_in6){AF_INET6, htons(port)};
        return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
    }
    address->v4 = (struct sockaddr_in){AF_INET, htons(port)};
    return !*host || inet_pton(AF_INET, strcmp(host, "localhost") == 0 ? "127.0.0.1" : host,
                               &address->v4.sin_addr) == 1;
}

static struct error *parse_address(const char *text, union address *address)
{
    CLEANUP(free_pointer) char *host = strdup(text);
    uint64_t port = 0;

    TRY_ALLOC(host);
    char *colon = strrchr(host, ':');
    CLEANUP(error_cleanup) struct error *no_port = parse_number(colon ? colon + 1 : "", &port);
    if (colon)
        *colon = '\0';
    if (no_port || port > UINT16_MAX || !parse_host(host, (uint16_t)port, address))
        return error_hint(error_usage("cannot listen on '%s': it is not ADDRESS:PORT", text),
                          "Write it like " DEFAULT_LISTEN_ADDRESS
                          " or [::1]:9753, or :9753 for every interface.");
    return NULL;
}

static bool is_loopback(const union address *address)
{
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static void describe_address(const union address *address, char *text, size_t size)
{
    bool is_v6 = address->any.sa_family == AF_INET6;
    char host[INET6_ADDRSTRLEN];

    inet_ntop(address->any.sa_family,
              is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
              sizeof(host));
    snprintf(text, size, is_v6 ? "[%s]:%u" : "%s:%u", host,
             ntohs(is_v6 ? address->v6.sin6_port : address->v4.sin_port));
}

static struct error *listen_on(const char *text, union address *address, int *listener)
{
    socklen_t size = sizeof(*address);

    TRY(parse_address(text, address));
    CLEANUP(close_fd)
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, &address->any, size) < 0 || listen(fd, BACKLOG) < 0 ||
        getsockname(fd, &address->any, &size) < 0)
        return error_os(errno, "cannot listen on %s", text);
    *listener = TAKE_FD(fd);
    return NULL;
}

/* Leaves the token as it was if the file has none. */
static struct error *read_token(const char *path, struct buffer *token)
{
    CLEANUP(buffer_deinit) struct buffer file = {0};

    TRY(read_file(path, MAX_TOKEN_FILE, &file));
    if (memchr(buffer_string(&file), '\0', file.size))
        return error_hint(error_usage("%s is not plain text", path),
                          "If it was saved as UTF-16, save it as UTF-8.");
    size_t mark = starts_with(buffer_string(&file), BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    const char *text = file.size > 0 ? trim(file.data + mark) : "";
    if (!*text)
        return error_usage("%s has no token in it", path);
    for (const char *at = text; *at; at++) {
        if (!isgraph((unsigned char)*at))
            return error_usage("%s must hold one token, of printable ASCII without spaces", path);
    }
    buffer_clear(token);
    buffer_puts(token, text);
    return buffer_check(token);
}

static struct error *start_worker(struct http_server *server, struct loop *loop)
{
    const struct worker_task task = {http_worker_run, server, "clrlens-http",
                                     .kept_fds = &server->listener, 1};

    return worker_start(&server->worker, loop, &task);
}

static void restart_soon(struct worker *worker, int status)
{
    (void)status;
    notify(worker->loop->observer, NOTICE_WARNING, "the HTTP server has ended, and is restarted");
    timer_start(&CONTAINER_OF(worker, struct http_server, worker)->restart, worker->loop,
                deadline_after(SECOND));
}

static void restart(struct watcher *timer)
{
    struct http_server *server = CONTAINER_OF(timer, struct http_server, restart);

    watcher_stop(timer);
    worker_deinit(&server->worker);
    notify_error(server->worker.loop->observer, start_worker(server, server->worker.loop));
    if (!server->worker.pid)
        restart_soon(&server->worker, 0);
}

/* The worker is trusted no more than its clients. */
static void on_message(struct worker *worker, const struct message *message)
{
    struct http_server *server = CONTAINER_OF(worker, struct http_server, worker);
    struct http_request request;

    if (message->kind != MESSAGE_HTTP_REQUEST || message->size != sizeof(request))
        return;
    memcpy(&request, message->data, sizeof(request));
    request.path[HTTP_PATH_SIZE - 1] = request.host[HTTP_PATH_SIZE - 1] = '\0';
    request.duration = MIN(MAX(request.duration, 0), LONGEST_PROFILE);
    server->on_request(server, &request);
}

struct error *http_server_start(struct http_server *server, const struct http_settings *settings,
                                struct loop *loop)
{
    union address address = {0};

    server->settings = settings;
    server->listener = -1;
    server->worker = (struct worker){on_message, restart_soon};
    server->restart.callback = restart;
    if (settings->token_file)
        TRY(read_token(settings->token_file, &server->token));
    TRY(listen_on(settings->address, &address, &server->listener));
    describe_address(&address, server->address, sizeof(server->address));
    if (!is_loopback(&address) && !settings->token_file)
        notify(loop->observer, NOTICE_WARNING,
               "no token is required, so whoever can reach %s can read metrics and profiles",
               server->address);
    return start_worker(server, loop);
}

void http_server_deinit(struct http_server *server)
{
    if (!TAKE(server->settings))
        return;
    watcher_stop(&server->restart);
    worker_deinit(&server->worker);
    close_fd(&server->listener);
    buffer_deinit(&server->token);
}

struct error *http_server_reload(struct http_server *server)
{
    if (!server->settings->token_file)
        return NULL;
    TRY(read_token(server->settings->token_file, &server->token));
    restart(&server->restart);
    return NULL;
}

/* If the worker has gone, so has the client. */
static void respond(struct http_server *server, uint64_t id, const struct http_response *response,
                    const int *fd)
{
    error_destroy(worker_send(&server->worker, &(struct message){MESSAGE_HTTP_RESPONSE, id,
                                                                 response, sizeof(*response), fd}));
}

void http_respond_file(struct http_server *server, uint64_t id, enum content_type type, int fd)
{
    respond(server, id, &(struct http_response){STATUS_OK, type}, &fd);
}

void http_respond(struct http_server *server, uint64_t id, enum content_type type,
                  const struct buffer *body)
{
    CLEANUP(close_fd) int fd = memfd_create("response", MFD_CLOEXEC);
    int errnum = body->failed ? ENOMEM : fd < 0 ? errno : write_all(fd, body->data, body->size);

    if (errnum)
        http_refuse(server, id, STATUS_FAILED, "cannot keep the answer: %s", strerror(errnum));
    else
        http_respond_file(server, id, type, fd);
}

void http_refuse(struct http_server *server, uint64_t id, enum http_status status,
                 const char *format, ...)
{
    struct http_response response = {status, CONTENT_TEXT};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(response.reason, sizeof(response.reason), format, arguments);
    va_end(arguments);
    respond(server, id, &response, NULL);
}
