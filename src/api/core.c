#include <clrlens/snapshot.h>

#include "api/arguments.h"
#include "api/errors.h"
#include "api/relay.h"
#include "api/snapshot.h"
#include "jobs/core_capture.h"

static struct error *write_core(pid_t pid, const char *path,
                                const struct clrlens_core_options *given, struct relay relay)
{
    struct caller caller = {&relay.observer};
    CLEANUP(free_pointer) struct heap_capture_settings *settings = NULL;
    CLEANUP(live_cleanup) struct live *live = NULL;
    CLEANUP(outfile_deinit) struct outfile file = {0};
    struct clrlens_core_options options;
    int64_t pause;

    TRY(take_options(&options, sizeof(options), given));
    TRY(check_flags(options.flags, CLRLENS_SNAPSHOT_FORCE));
    TRY(take_path(&path));
    TRY_ALLOC(settings = calloc(1, sizeof(*settings)));
    TRY(take_other_process(&settings->live.target, pid, options.timeout_ms));
    settings->walk.is_forced = options.flags & CLRLENS_SNAPSHOT_FORCE;
    TRY(observer_check(&relay.observer));
    TRY(outfile_init(&file, path));
    TRY(snapshot_connect(&live, settings, &caller));
    return core_capture(settings, live, &file, &pause);
}

struct clrlens_error *clrlens_core_write(pid_t pid, const char *path,
                                         const struct clrlens_core_options *options,
                                         struct clrlens_observer *observer)
{
    IN_C_LOCALE;
    return publish(write_core(pid, path, options, relay_to(observer, outer_locale)));
}
