#include "watch/http_worker.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/keyvalq_struct.h>
#include <event2/listener.h>
#include <linux/capability.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"

#define BEARER "Bearer "
#define ANY_METHOD UINT16_MAX

enum {
    MAX_CONNECTIONS = 256,
    OWN_DESCRIPTORS = 12,
    MAX_HEADER_BYTES = 8 << 10,
    IDLE_SECONDS = 10,
    ANSWER_SECONDS = 60, /* beyond the duration that was asked for */
    ACCEPT_PAUSE_MICROSECONDS = 100000,
};

static const char *const content_types[] = {
    [CONTENT_TEXT] = "text/plain; charset=utf-8",
    [CONTENT_METRICS] = "text/plain; version=0.0.4; charset=utf-8",
    [CONTENT_JSON] = "application/json",
    [CONTENT_PROFILE] = "application/octet-stream",
};

/* A request that the daemon has yet to answer. The slot is free if there is none. */
struct pending {
    struct evhttp_request *request;
    uint64_t id;
    struct event *timeout;
};

struct http_worker {
    const struct http_server *server;
    struct event_base *base;
    int socket;
    int spare_fd; /* keeps a number free for the descriptor of an answer */
    uint64_t last_id;
    struct pending pending[MAX_CONNECTIONS];
};

static void reply(struct evhttp_request *request, enum http_status status, enum content_type type)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    struct evbuffer *body = evhttp_request_get_output_buffer(request);

    evhttp_add_header(headers, "Content-Type", content_types[type]);
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    /* By this header `go tool pprof` knows to show the reason. */
    if (status != STATUS_OK)
        evhttp_add_header(headers, "X-Go-Pprof", "1");
    if (evhttp_request_get_command(request) == EVHTTP_REQ_HEAD)
        evbuffer_drain(body, evbuffer_get_length(body));
    evhttp_send_reply(request, (int)status, NULL, NULL);
}

static void refuse(struct evhttp_request *request, enum http_status status, const char *reason)
{
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

    if (status == STATUS_UNAUTHORIZED)
        evhttp_add_header(headers, "WWW-Authenticate", "Bearer");
    if (status == STATUS_NOT_ALLOWED)
        evhttp_add_header(headers, "Allow", "GET, HEAD");
    evbuffer_add_printf(evhttp_request_get_output_buffer(request), "%s\n", reason);
    reply(request, status, CONTENT_TEXT);
}

static const char *header_of(struct evhttp_request *request, const char *name)
{
    return evhttp_find_header(evhttp_request_get_input_headers(request), name);
}

/* The time that it takes tells nothing of the token. */
static bool is_authorized(struct evhttp_request *request, const struct buffer *token)
{
    const char *given = header_of(request, "Authorization") ?: "";

    if (token->size == 0)
        return true;
    if (strncasecmp(given, BEARER, strlen(BEARER)) != 0)
        return false;
    given += strlen(BEARER);
    size_t length = strlen(given);
    volatile size_t difference = length ^ token->size;
    for (size_t i = 0; i < length; i++)
        difference |= (uint8_t)(given[i] ^ token->data[i % token->size]);
    return difference == 0;
}

static bool parse_query(const char *query, struct http_request *parsed)
{
    struct evkeyvalq arguments;

    if (evhttp_parse_query_str(query, &arguments) < 0)
        return false;
    const char *seconds = evhttp_find_header(&arguments, "seconds");
    CLEANUP(error_cleanup)
    struct error *error = seconds ? parse_duration(seconds, &parsed->duration) : NULL;
    evhttp_clear_headers(&arguments);
    return !error && parsed->duration <= LONGEST_PROFILE;
}

static struct evhttp_request *take_request(struct pending *pending)
{
    evtimer_del(pending->timeout);
    return TAKE(pending->request);
}

static void on_timeout(evutil_socket_t fd, short events, void *pending)
{
    (void)fd;
    (void)events;
    refuse(take_request(pending), STATUS_UNAVAILABLE, "no answer came in time");
}

static struct pending *find_free_slot(struct http_worker *worker)
{
    for (struct pending *each = worker->pending; each < worker->pending + MAX_CONNECTIONS; each++) {
        if (each->request)
            continue;
        each->timeout = each->timeout ?: evtimer_new(worker->base, on_timeout, each);
        return each->timeout ? each : NULL;
    }
    return NULL;
}

static bool pass_on(struct http_worker *worker, struct evhttp_request *request,
                    struct http_request *parsed)
{
    struct pending *pending = find_free_slot(worker);

    if (!pending)
        return false;
    parsed->id = pending->id = ++worker->last_id;
    CLEANUP(error_cleanup)
    struct error *error = message_send(
        worker->socket, &(struct message){MESSAGE_HTTP_REQUEST, .data = parsed, sizeof(*parsed)});
    if (error)
        return false;
    pending->request = request;
    evtimer_add(pending->timeout, (&(struct timeval){parsed->duration / SECOND + ANSWER_SECONDS}));
    return true;
}

static void on_request(struct evhttp_request *request, void *context)
{
    struct http_worker *worker = context;
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri) ?: "";
    struct http_request parsed = {0};

    snprintf(parsed.path, sizeof(parsed.path), "%s", path);
    snprintf(parsed.host, sizeof(parsed.host), "%s",
             header_of(request, "Host") ?: worker->server->address);
    if (!(evhttp_request_get_command(request) & (EVHTTP_REQ_GET | EVHTTP_REQ_HEAD)))
        refuse(request, STATUS_NOT_ALLOWED, "nothing can be changed through HTTP");
    else if (strcmp(path, HEALTH_PATH) != 0 && !is_authorized(request, &worker->server->token))
        refuse(request, STATUS_UNAUTHORIZED, "a bearer token is required");
    else if (!parse_query(evhttp_uri_get_query(uri) ?: "", &parsed))
        refuse(request, STATUS_BAD_REQUEST, "the query must be like seconds=30, and at most 300");
    else if (!pass_on(worker, request, &parsed))
        refuse(request, STATUS_UNAVAILABLE, "too many requests are waiting");
}

static void unmap(const void *bytes, size_t size, void *context)
{
    (void)context;
    munmap((void *)bytes, size);
}

/* A mapping takes no descriptor, all of which may be needed for connections. */
static bool add_file(struct evbuffer *body, int fd)
{
    struct stat file;

    if (fstat(fd, &file) < 0)
        return false;
    size_t size = (size_t)file.st_size;
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    return size == 0 ||
           (bytes != MAP_FAILED && evbuffer_add_reference(body, bytes, size, unmap, NULL) == 0);
}

static void answer(struct evhttp_request *request, const struct message *message)
{
    const struct http_response *response = message->data;

    if (response->status != STATUS_OK)
        refuse(request, response->status, response->reason);
    else if (message->fd && add_file(evhttp_request_get_output_buffer(request), *message->fd))
        reply(request, STATUS_OK, response->type);
    else
        refuse(request, STATUS_FAILED, "the answer was lost");
}

static void on_response(evutil_socket_t socket, short events, void *context)
{
    struct http_worker *worker = context;
    struct received_message received = {0};

    (void)events;
    close_fd(&worker->spare_fd);
    CLEANUP(error_cleanup) struct error *error = message_receive(socket, &received);
    if (error && error != AGAIN)
        event_base_loopbreak(worker->base);
    for (size_t i = 0; i < MAX_CONNECTIONS && !error; i++) {
        if (worker->pending[i].request && worker->pending[i].id == received.message.id)
            answer(take_request(&worker->pending[i]), &received.message);
    }
    received_message_deinit(&received);
    worker->spare_fd = dup(socket);
}

static void resume_accepting(evutil_socket_t fd, short events, void *listener)
{
    (void)fd;
    (void)events;
    evconnlistener_enable(listener);
}

/* The limit on descriptors is what bounds the connections. Further ones wait in the backlog. */
static void pause_accepting(struct evconnlistener *listener, void *context)
{
    (void)context;
    if (event_base_once(evconnlistener_get_base(listener), -1, EV_TIMEOUT, resume_accepting,
                        listener, &(struct timeval){0, ACCEPT_PAUSE_MICROSECONDS}) == 0)
        evconnlistener_disable(listener);
}

static struct error *confine(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {0};
    struct rlimit files;

    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max = MIN(files.rlim_max, MAX_CONNECTIONS + OWN_DESCRIPTORS);
    if (setrlimit(RLIMIT_NOFILE, &files) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
        syscall(SYS_capset, &header, none) < 0)
        return error_os(errno, "the HTTP server cannot give up its rights");
    return NULL;
}

/* It frees nothing, since the process ends with it. */
struct error *http_worker_run(void *server, int socket, struct observer *observer)
{
    struct http_worker worker = {server, .socket = socket, .spare_fd = dup(socket)};
    struct evconnlistener *listener;
    struct evhttp_bound_socket *bound;
    struct event *responses;
    struct evhttp *http;

    (void)observer;
    /* An answer that was meant for an earlier worker must fit no request. */
    worker.last_id = (uint64_t)clock_monotonic();
    TRY(confine());
    TRY_ALLOC(worker.base = event_base_new());
    TRY_ALLOC(http = evhttp_new(worker.base));
    TRY_ALLOC(bound = evhttp_accept_socket_with_handle(http, worker.server->listener));
    listener = evhttp_bound_socket_get_listener(bound);
    evconnlistener_set_error_cb(listener, pause_accepting);
    evhttp_set_allowed_methods(http, ANY_METHOD);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, MAX_HEADER_BYTES);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_gencb(http, on_request, &worker);
    TRY_ALLOC(responses =
                  event_new(worker.base, socket, EV_READ | EV_PERSIST, on_response, &worker));
    if (event_add(responses, NULL) < 0 || event_base_dispatch(worker.base) < 0)
        return error_new("the HTTP server cannot wait for requests");
    return NULL;
}
