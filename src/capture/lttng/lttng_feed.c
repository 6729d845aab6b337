/*
 * LTTng's files are whole only once it has left them. So the session is rotated every half second,
 * and each finished part is read and deleted.
 */
#include "capture/lttng/lttng_feed.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/lttng/ctf_copy.h"
#include "capture/masking/masker.h"
#include "formats/ctf/reader.h"
#include "model/sorter.h"

#define ROTATION_INTERVAL (500 * MILLISECOND)
#define CHECK_INTERVAL (20 * MILLISECOND)

struct lttng_feed {
    struct feed feed;
    struct lttng_feed_options options;
    struct watcher timer;
    struct error *failure;
    bool is_stop_due;
    int64_t asked_at; /* for the latest part, which has every event before this */
    bool is_last_part;
    struct buffer path; /* of the parts that are finished */
    struct folder folder;
    struct source *part; /* NULL between two */
    struct ctf_history history;
    /* Each CPU's stream is cut at a moment of its own, so a part's end overlaps the next. */
    struct sorter overlap;
    struct masker masker;
};

static struct lttng_feed *lttng_of(struct feed *feed)
{
    return CONTAINER_OF(feed, struct lttng_feed, feed);
}

static void stop(struct feed *feed)
{
    struct lttng_feed *lttng = lttng_of(feed);

    lttng->is_stop_due = true;
    if (lttng->timer.is_started)
        timer_start(&lttng->timer, lttng->options.session->loop, 0);
}

static struct error *open_part(struct lttng_feed *lttng)
{
    const struct lttng_feed_options *options = &lttng->options;

    buffer_clear(&lttng->path);
    buffer_printf(&lttng->path, "%s%s", options->session->output,
                  lttng->is_last_part ? "" : "/archives");
    TRY(buffer_check(&lttng->path));
    int fd = open(buffer_string(&lttng->path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        return error_os(errno, "cannot open %s", buffer_string(&lttng->path));
    TRY(fd < 0 ? NULL : folder_open(&lttng->folder, fd));
    if (options->kept_directory)
        TRY(ctf_copy_add(options->kept_directory, &lttng->folder));
    return ctf_open_part(&lttng->folder, &options->source, &lttng->history, &lttng->part);
}

static void close_part(struct lttng_feed *lttng)
{
    const struct source_info *info = &lttng->part->info;
    const struct folder_file *first = lttng->folder.files.items;

    lttng->feed.is_cut |= info->is_cut;
    lttng->feed.damaged_parts += info->damaged_parts;
    lttng->options.outcome->lost += info->lost_events;
    /* LTTng holds on to the directory of the parts, so only this one's may go. */
    if (first && !lttng->is_last_part) {
        buffer_printf(&lttng->path, "/%.*s", (int)strcspn(first->path, "/"), first->path);
        remove_tree(lttng->path.failed ? "" : buffer_string(&lttng->path));
    }
    source_destroy(TAKE(lttng->part));
    folder_deinit(&lttng->folder);
    lttng->feed.complete_until = lttng->is_last_part ? INT64_MAX : lttng->asked_at;
}

/* Takes the outcome of the command that is pending, and gives the next when that is due. */
static struct error *command_session(struct lttng_feed *lttng)
{
    struct lttng_session *session = lttng->options.session;
    enum feed_state *state = &lttng->feed.state;
    int64_t now = clock_monotonic();

    if (session->pending.pid) {
        if (!tool_is_done(&session->pending))
            return NULL;
        TRY(tool_finish(&session->pending, NULL));
        TRY(*state == FEED_STOPPING ? NULL : open_part(lttng));
        *state = *state == FEED_STOPPING ? FEED_STOPPED : *state;
    }
    if (*state == FEED_RUNNING &&
        (lttng->is_stop_due || !process_refresh(&lttng->options.process))) {
        *state = FEED_STOPPING;
        lttng->options.outcome->stopped_at = now;
        return lttng_session_stop(session);
    }
    if (lttng->part || lttng->is_last_part)
        return NULL;
    lttng->is_last_part = *state == FEED_STOPPED;
    if (!lttng->is_last_part && now < lttng->asked_at + ROTATION_INTERVAL)
        return NULL;
    lttng->asked_at = now;
    return lttng->is_last_part ? lttng_session_destroy(session) : lttng_session_rotate(session);
}

static void take_turn(struct watcher *timer)
{
    struct lttng_feed *lttng = CONTAINER_OF(timer, struct lttng_feed, timer);

    if (!(lttng->failure = command_session(lttng)))
        timer_start(timer, lttng->options.session->loop, deadline_after(CHECK_INTERVAL));
}

/* Moves one event from the part to the sorter, or closes the part. */
static struct error *read_on(struct lttng_feed *lttng)
{
    const struct event *found;

    TRY(source_next(lttng->part, &found));
    if (!found) {
        close_part(lttng);
        sorter_release_until(&lttng->overlap, lttng->feed.complete_until);
        return NULL;
    }
    struct event event = *found;
    event.time += lttng->part->info.start_clock;
    TRY(lttng_stacks_expect(lttng->options.stacks, event.type));
    TRY(sorter_add(&lttng->overlap, &event, false));
    sorter_release_until(&lttng->overlap, MIN(event.time, lttng->asked_at));
    return NULL;
}

static struct error *next(struct feed *feed, struct event *event)
{
    struct lttng_feed *lttng = lttng_of(feed);
    const struct event *found;

    TRY(TAKE(lttng->failure));
    while (!(found = sorter_take(&lttng->overlap)) && lttng->part)
        TRY(read_on(lttng));
    if (found) {
        *event = *found;
        return masker_apply(&lttng->masker, event);
    }
    if (feed->complete_until != INT64_MAX)
        return AGAIN;
    feed->state = FEED_ENDED;
    return NULL;
}

static void destroy(struct feed *feed)
{
    struct lttng_feed *lttng = lttng_of(feed);

    watcher_stop(&lttng->timer);
    error_destroy(lttng->failure);
    source_destroy(lttng->part);
    folder_deinit(&lttng->folder);
    ctf_history_deinit(&lttng->history);
    sorter_deinit(&lttng->overlap);
    masker_deinit(&lttng->masker);
    buffer_deinit(&lttng->path);
    free(lttng);
}

struct error *lttng_feed_create(const struct lttng_feed_options *options, struct feed **feed)
{
    struct lttng_feed *lttng;
    int64_t now = clock_monotonic();

    TRY_ALLOC(lttng = malloc(sizeof(*lttng)));
    *lttng = (struct lttng_feed){
        .feed = {next, stop, destroy, "LTTng", FEED_RUNNING, .stops_first = true, .start = now},
        .options = *options,
        .timer = {take_turn},
        .masker = {.keeps_data = options->is_unmasked},
    };
    timer_start(&lttng->timer, options->session->loop, now);
    *feed = &lttng->feed;
    return NULL;
}
