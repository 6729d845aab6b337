/*
 * What clrlens, the agent and a forked copy of the target say to each other. clrlens passes two
 * SOCK_SEQPACKET sockets with AGENT_START, or with the AGENT_STOP of a job with AGENT_MAY_FORK. The
 * copy ends when either of them is closed.
 */
#pragma once

#include "base/common.h"

/* As ps(1) shows the copy. */
#define SNAPSHOT_PROCESS_NAME "clrlens-copy"

enum snapshot_socket {
    SNAPSHOT_AGENT_SOCKET, /* limits go to the agent, and reports come back */
    SNAPSHOT_COPY_SOCKET,  /* one report comes from the copy, and ranges go to it */
    SNAPSHOT_SOCKETS
};

/*
 * Each page that the target writes to while the copy lives is a fault, and takes another page. The
 * agent kills the copy when the target's minor faults pass this count, so the memory is watched
 * even while clrlens does not run. It forks only once it has the first.
 */
struct snapshot_limit {
    uint64_t page_faults;
    uint64_t was_read; /* not 0 in a last one, if no walk of the heap need follow */
};

enum snapshot_state {
    SNAPSHOT_TAKEN,
    SNAPSHOT_NOT_SUSPENDED, /* `code` is the runtime's HRESULT */
    SNAPSHOT_NOT_FORKED,    /* `code` is an errno, as for the next */
    SNAPSHOT_NOT_SERVED,
    SNAPSHOT_OVER_LIMIT,
};

struct snapshot_report {
    uint32_t state; /* enum snapshot_state */
    uint32_t code;
    int64_t pause;
};

/* The copy passes these files of its /proc/self with its report, and is read through them. */
enum snapshot_file {
    SNAPSHOT_MEM,
    SNAPSHOT_MAPS,
    SNAPSHOT_SMAPS,
    SNAPSHOT_PAGEMAP,
    SNAPSHOT_AUXV,
    SNAPSHOT_FILES
};

/* Whole pages that will not be read again. The copy drops them. */
struct snapshot_range {
    uint64_t start;
    uint64_t size;
};
