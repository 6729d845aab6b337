/*
 * The daemon's HTTP server. What comes from the network is parsed in a worker that has given up its
 * capabilities, and that can do nothing but pass a path on and wait for the answer.
 */
#pragma once

#include "base/buffer.h"
#include "watch/worker.h"

#define DEFAULT_LISTEN_ADDRESS "127.0.0.1:9753"

/* The one path that takes no token, for the probes of a supervisor. */
#define HEALTH_PATH "/healthz"

enum {
    HTTP_PATH_SIZE = 256
};

struct http_settings {
    const char *address;    /* ADDRESS:PORT */
    const char *token_file; /* may be NULL */
};

/* A GET or HEAD. */
struct http_request {
    uint64_t id;
    char path[HTTP_PATH_SIZE];
    char host[HTTP_PATH_SIZE]; /* by which the client has reached us */
    int64_t duration;          /* from ?seconds=, or 0 */
};

enum content_type {
    CONTENT_TEXT,
    CONTENT_METRICS,
    CONTENT_JSON,
    CONTENT_PROFILE,
};

enum http_status {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_NOT_FOUND = 404,
    STATUS_NOT_ALLOWED = 405,
    STATUS_FAILED = 500,
    STATUS_UNAVAILABLE = 503,
};

/* Set `on_request`, and leave the rest zero. It may then be deinitialised. */
struct http_server {
    /* The answer may come at any later time. One that never does becomes an error. */
    void (*on_request)(struct http_server *server, const struct http_request *request);

    char address[64]; /* with the port that was bound */
    const struct http_settings *settings;
    int listener;
    struct buffer token;
    struct worker worker;
    struct watcher restart;
};

MUST_USE struct error *http_server_start(struct http_server *server,
                                         const struct http_settings *settings, struct loop *loop);
void http_server_deinit(struct http_server *server);

/* Reads the token anew. */
MUST_USE struct error *http_server_reload(struct http_server *server);

/* The body is the whole of a file, which it borrows. */
void http_respond_file(struct http_server *server, uint64_t id, enum content_type type, int fd);
void http_respond(struct http_server *server, uint64_t id, enum content_type type,
                  const struct buffer *body);
PRINTF_LIKE(4)
void http_refuse(struct http_server *server, uint64_t id, enum http_status status,
                 const char *format, ...);
