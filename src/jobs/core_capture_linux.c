#include "jobs/core_capture.h"

#include "jobs/live_snapshot.h"

struct error *core_capture(const struct heap_capture_settings *settings, struct live *live,
                           struct outfile *file, int64_t *pause)
{
    TRY(heap_await_moment(settings, live));
    TRY(heap_conclude(live, live_snapshot_core(settings, live_target(live), file, pause)));
    TRY(outfile_publish(file));
    notify(live_context(live)->observer, NOTICE_PROGRESS, "%s", "");
    return NULL;
}
