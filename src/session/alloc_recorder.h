/* Records a live TARGET's allocations, through the agent if it can be loaded. */
#pragma once

#include "capture/agent/startup.h"
#include "session/recorder.h"

enum sampling_route {
    SAMPLE_VIA_ANY,
    SAMPLE_VIA_AGENT,
    SAMPLE_VIA_EVENTPIPE,
};

struct sampling_settings {
    struct recorder_settings recorder;
    enum sampling_route via;
    bool wants_native;
    bool is_exact;
    bool walks_heap; /* which takes the agent */
};

/* Zero-initialised, it may be deinitialised. It must not be moved. */
struct alloc_recorder {
    const struct sampling_settings *settings;
    struct recorder recorder;
    struct agent_request request;
    struct agent_startup startup;
    struct ipc_client client; /* a copy, since the recording takes over the first one's socket */
    struct plan fallback;
    struct buffer directory;
};

/* After it, `recorder.live.request` may be added to. */
MUST_USE struct error *alloc_recorder_init(struct alloc_recorder *capture,
                                           const struct sampling_settings *settings,
                                           struct caller *caller);
void alloc_recorder_deinit(struct alloc_recorder *capture);

/* Records to the end, and tells what was saved. */
MUST_USE struct error *alloc_recorder_run(struct alloc_recorder *capture);
