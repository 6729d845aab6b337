#include "jobs/footprint.h"

#include "base/clock.h"
#include "capture/process/lines.h"
#include "capture/process/memory.h"
#include "capture/snapshot/resident_pages.h"
#include "capture/snapshot/running_memory.h"
#include "jobs/live_snapshot.h"
#include "snapshot/footprint/measure.h"

#define CHECK_INTERVAL (200 * MILLISECOND)

enum {
    ATTEMPTS = 4 /* to read a running process between two of its collections */
};

struct reading {
    const struct heap_capture_settings *settings;
    struct ipc_client *client;
    bool without_runtime;
};

static void read_limits(pid_t pid, struct footprint *footprint)
{
    CLEANUP(buffer_deinit) struct buffer status = {0};

    error_destroy(process_read_file(pid, "status", &status));
    footprint->charge = process_memory_charge(pid);
    footprint->charge.own = lines_number(&status, "RssAnon:") * KB;
    footprint->swapped_bytes = lines_number(&status, "VmSwap:") * KB;
}

/* The process may always read itself, and so may the copy that its agent forks. */
static struct error *open_input(struct reading *reading, struct snapshot_input *input)
{
    struct ipc_client *client = reading->client;
    CLEANUP(error_cleanup)
    struct error *error = running_memory_create(&client->process, &input->memory);

    if (error_is(error, ERROR_REFUSED) && !reading->without_runtime) {
        notify(client->observer, NOTICE_DETAIL, "Taking a snapshot: %s", error->message);
        return live_snapshot_open(reading->settings, client, input);
    }
    if (error || reading->without_runtime)
        return TAKE(error);
    return snapshot_input_open_runtime(input, client->observer);
}

/* The pages come first, since reading the process brings in a few more. */
static struct error *read_once(struct reading *reading, struct footprint *footprint)
{
    struct ipc_client *client = reading->client;
    CLEANUP(page_set_deinit) struct page_set pages = {0};
    CLEANUP(snapshot_input_deinit)
    struct snapshot_input input = {client->label, &reading->settings->symbols};

    footprint_deinit(footprint);
    TRY(resident_pages_read(client->process.pid, &pages));
    read_limits(client->process.pid, footprint);
    TRY(open_input(reading, &input));
    return footprint_measure(input.memory, input.snapshot, &pages, client->observer, footprint);
}

static bool is_final(const struct error *error)
{
    return error && (error->kind == ERROR_CANCELLED || error->kind == ERROR_GONE);
}

static bool is_worth_repeating(const struct error *error, const struct footprint *footprint)
{
    return error ? error->kind == ERROR_FAILED : footprint->defect != NULL;
}

static struct error *read_until_whole(struct reading *reading, struct footprint *footprint)
{
    struct error *error = read_once(reading, footprint);

    for (int i = 1; i < ATTEMPTS && is_worth_repeating(error, footprint); i++) {
        error_destroy(error);
        error = read_once(reading, footprint);
    }
    return error;
}

/* The rest can be told without the runtime. */
static struct error *read_process(struct reading *reading, struct footprint *footprint)
{
    struct observer *observer = reading->client->observer;
    CLEANUP(error_cleanup) struct error *error = read_until_whole(reading, footprint);

    if (!error && footprint->defect)
        notify(observer, NOTICE_WARNING, "the GC's rows are rough: %s.", footprint->defect);
    if (!error || is_final(error) || TAKE_AND_RESET(reading->without_runtime, true))
        return TAKE(error);
    CLEANUP(error_cleanup) struct error *second = read_once(reading, footprint);
    if (second)
        return TAKE(error);
    notify(observer, NOTICE_WARNING, "the GC's heap counts as 'other': %s", error->message);
    return NULL;
}

static struct error *wait_for(struct live *live, int64_t deadline, bool *is_alive)
{
    struct ipc_client *client = live_target(live);

    while ((*is_alive = process_refresh(&client->process)) && clock_monotonic() < deadline &&
           !observer_cancelled(client->observer))
        TRY(loop_turn(live_loop(live), MIN(deadline, deadline_after(CHECK_INTERVAL))));
    observer_resume(client->observer);
    return NULL;
}

struct error *footprint_capture(const struct heap_capture_settings *settings, struct live *live,
                                int64_t wait, struct footprint *footprint)
{
    struct ipc_client *client = live_target(live);
    struct reading reading = {settings, client};
    CLEANUP(footprint_deinit) struct footprint earlier = {0};
    int64_t start = clock_monotonic();
    bool is_alive;

    if (!client->process.pid)
        return error_refused("the memory of %s cannot be seen from outside its pid namespace",
                             client->label);
    TRY(read_process(&reading, footprint));
    if (!wait)
        return NULL;
    notify(client->observer, NOTICE_INFO, "Watching the memory of %s for %s.", client->label,
           human_duration(wait).text);
    TRY(wait_for(live, deadline_after(wait), &is_alive));
    if (!is_alive) {
        notify(client->observer, NOTICE_WARNING, "%s has ended, so this is its memory at the start",
               client->label);
        return NULL;
    }
    int64_t interval = clock_monotonic() - start;
    earlier = TAKE_AND_RESET(*footprint, (struct footprint){0});
    TRY(read_process(&reading, footprint));
    return earlier.has_runtime == footprint->has_runtime
               ? footprint_set_earlier(footprint, &earlier, interval)
               : NULL;
}
