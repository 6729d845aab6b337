/* Receives a real-time session's records. */
#pragma once

#include "base/windows/win32.h"
#include "capture/etw/inbox.h"

/* These need what <windows.h> declares. */
#include <evntcons.h>
#include <evntrace.h>
#include <stdatomic.h>

/* Set `inbox`, and leave the rest zero. */
struct etw_consumer {
    struct etw_inbox *inbox;
    TRACEHANDLE handle;
    atomic_uint loss_notices; /* in place of records that could not be delivered */
};

/* These two give a Windows error code. The second returns once the session has been stopped. */
ULONG etw_consumer_open(struct etw_consumer *consumer, WCHAR *session_name);
ULONG etw_consumer_run(struct etw_consumer *consumer);
