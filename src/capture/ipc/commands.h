/* What a runtime can be asked, apart from tracing. */
#pragma once

#include "capture/ipc/message.h"

/* What an old runtime cannot say is 0 or "". .NET Core 3.1 says nothing, and 5 has no version. */
struct runtime_info {
    uint64_t inner_pid;
    unsigned major; /* 3 and 5 are told by the commands that they lack */
    char version[64];
    char architecture[16]; /* "x64" */
    char platform[32];     /* "linux-musl-x64" */
    char assembly[256];    /* of the entry point */
};

MUST_USE struct error *ipc_runtime_info(struct ipc_client *client, struct runtime_info *info);

/* Appends the environment as the runtime has it now, in the form for environment_find(). */
MUST_USE struct error *ipc_environment(struct ipc_client *client, struct buffer *environment);

/* Lets a runtime that waits at its start go on. It does no harm to any other. */
MUST_USE struct error *ipc_resume(struct ipc_client *client);

struct profiler_request {
    struct guid class_id;
    const char *path; /* as the target sees it */
    const void *data; /* for InitializeForAttach */
    size_t data_size;
};

/* Returns when the profiler has initialised. If it has not, the exchange's refusal may say why. */
MUST_USE struct error *ipc_attach_profiler(struct ipc_client *client,
                                           const struct profiler_request *request,
                                           struct ipc_exchange *exchange);

/* Has a runtime that waits at its start load the profiler once it is resumed. It takes no data. */
MUST_USE struct error *ipc_startup_profiler(struct ipc_client *client,
                                            const struct profiler_request *request);
