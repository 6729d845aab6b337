#include "cli/top/screen.h"

#include <stdio.h>

#include "analysis/counters/vitals.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/process/program.h"
#include "cli/console.h"
#include "cli/top/terminal.h"
#include "jobs/allocation_watch.h"
#include "output/dashboard/dashboard.h"

#define LATE_INTERVALS 2
#define LATE_GRACE (2 * SECOND)
#define RANKING_INTERVAL SECOND
#define NOTICE_TIME (20 * SECOND)

enum {
    PARTING_LINES = 2 /* below the last values: a message, and the prompt */
};

struct screen {
    struct counter_watch *watch;
    struct dashboard dashboard;
    struct arena texts;
    struct buffer frame;
    char status[64];
    struct vital vitals[VITAL_COUNT];
    bool hides_vitals;
    series_list listed;
    uint64_t listed_readings; /* as of the list */
    const char *notice;
    int64_t notice_until;

    bool shows_allocators;
    struct allocation_watch *allocations; /* NULL while the process does not pay for it */
    struct allocator_list allocators;
};

static void screen_deinit(struct screen *screen)
{
    terminal_leave();
    allocation_watch_destroy(screen->allocations);
    arena_deinit(&screen->texts);
    buffer_deinit(&screen->frame);
    vec_deinit(&screen->listed);
}

static struct error *name_target(struct screen *screen)
{
    const struct counter_watch *watch = screen->watch;
    const struct runtime_info *runtime = &watch->client->runtime;
    struct program program;
    CLEANUP(error_cleanup)
    struct error *unseen = program_describe(&watch->client->process, &screen->texts, &program);

    screen->dashboard.name = unseen ? runtime->assembly : program.name;
    TRY_ALLOC(screen->dashboard.details =
                  arena_printf(&screen->texts, "%s%s%.*s", watch->client->label,
                               *runtime->version ? "  .NET " : "",
                               (int)strcspn(runtime->version, "+"), runtime->version));
    return NULL;
}

static void update_status(struct screen *screen)
{
    const struct counter_watch *watch = screen->watch;
    int64_t interval = watch->settings->interval;
    int64_t silence = elapsed(watch->heard_at, clock_monotonic());
    bool is_late = silence > LATE_INTERVALS * interval + LATE_GRACE;

    screen->dashboard.is_status_alarming = is_late;
    if (is_late)
        snprintf(screen->status, sizeof(screen->status), "no values for %d s",
                 (int)(silence / SECOND));
    else if (watch->counters.reading_count == 0)
        snprintf(screen->status, sizeof(screen->status), "waiting for values");
    else
        snprintf(screen->status, sizeof(screen->status), "every %g s", (double)interval / SECOND);
}

/* A warning is shown for a while, and again when the screen is left. */
static void update_notice(struct screen *screen)
{
    if (screen->notice != terminal_notice())
        screen->notice_until = deadline_after(NOTICE_TIME);
    screen->notice = terminal_notice();
    screen->dashboard.notice = clock_monotonic() < screen->notice_until ? screen->notice : "";
}

static struct error *draw(struct screen *screen, size_t spared_lines)
{
    struct dashboard *dashboard = &screen->dashboard;
    const struct counters *counters = &screen->watch->counters;

    if (screen->listed.count == 0 || screen->listed_readings != counters->reading_count) {
        screen->listed_readings = counters->reading_count;
        TRY(counters_list(counters, &screen->listed));
        counters_vitals(counters, screen->vitals);
    }
    dashboard->counters = (struct counter_list){screen->listed.items, screen->listed.count};
    dashboard->allocators = screen->shows_allocators ? &screen->allocators : NULL;
    dashboard->vital_count = screen->hides_vitals ? 0 : VITAL_COUNT;
    terminal_size(&dashboard->width, &dashboard->height);
    dashboard->width = MAX(dashboard->width - 1, 1);
    dashboard->height -= MIN(dashboard->height - 1, spared_lines);
    buffer_clear(&screen->frame);
    dashboard_draw(dashboard, &screen->frame);
    return buffer_check(&screen->frame);
}

static void end_allocations(struct screen *screen)
{
    allocation_watch_destroy(TAKE(screen->allocations));
    screen->allocators = (struct allocator_list){0};
}

static struct error *rank_allocators(struct screen *screen)
{
    struct allocation_watch *allocations = screen->allocations;
    struct allocators *allocators = &allocations->allocators;
    int64_t duration = elapsed(allocations->started_at, clock_monotonic());

    if (duration < screen->allocators.duration + RANKING_INTERVAL)
        return NULL;
    TRY(allocators_rank(allocators));
    screen->allocators = (struct allocator_list){
        allocators->ranked.items,
        allocators->ranked.count,
        allocators->ranked_bytes,
        duration,
        allocators->sampler->is_approximate,
    };
    if (allocations->mixer.info.lost_events == 0)
        return NULL;
    return counters_warn(&screen->watch->counters,
                         "allocation events were lost, so the rates of types are too low");
}

/* Has the session of allocations run exactly while they are shown. */
static struct error *tend_allocations(struct screen *screen)
{
    struct observer *observer = screen->watch->client->observer;

    if (!screen->allocations && screen->shows_allocators) {
        struct error *error = allocation_watch_create(screen->watch->client, &screen->allocations);
        screen->shows_allocators = !error;
        notify_error(observer, error_context(error, "cannot show allocations"));
    }
    if (!screen->allocations)
        return NULL;

    struct mixer *mixer = &screen->allocations->mixer;
    TRY(allocation_watch_read(screen->allocations));
    if (!screen->shows_allocators) {
        mixer_stop(mixer);
        screen->allocators = (struct allocator_list){0};
    }
    if (!mixer->is_stopping)
        return rank_allocators(screen);
    if (mixer_has_ended(mixer))
        end_allocations(screen);
    return NULL;
}

static void obey_key(struct screen *screen, int key)
{
    size_t *scroll = &screen->dashboard.scroll;
    size_t page = screen->dashboard.page;

    if (key == 'q' || key == 'Q') {
        observer_cancel(screen->watch->client->observer);
    } else if (key == 'a') {
        screen->shows_allocators ^= true;
        *scroll = 0;
    } else if (key == 'v') {
        screen->hides_vitals ^= true;
    } else if (key == KEY_UP || key == 'k' || key == KEY_PAGE_UP) {
        *scroll -= MIN(*scroll, key == KEY_PAGE_UP ? page : 1);
    } else if (key == KEY_DOWN || key == 'j') {
        *scroll += 1;
    } else if (key == KEY_PAGE_DOWN || key == ' ') {
        *scroll += page;
    } else if (key == KEY_HOME || key == KEY_END) {
        *scroll = key == KEY_HOME ? 0 : INT32_MAX;
    }
}

static struct error *start(struct screen *screen)
{
    terminal_enter(screen->watch->client->observer);
    screen->dashboard.has_keys = terminal_key_fd() >= 0;
    return counter_watch_start(screen->watch);
}

/* Ends the sessions first: a runtime cannot exit while it has events that nobody reads. */
static struct error *suspend(struct screen *screen)
{
    struct counter_watch *watch = screen->watch;

    terminal_leave();
    end_allocations(screen);
    TRY(counter_watch_drain(watch));
    terminal_suspend();
    if (!live_reopen(watch->live) ||
        (watch->client->process.pid && !process_refresh(&watch->client->process)))
        return NULL;
    return start(screen);
}

static struct error *take_turn(struct screen *screen)
{
    struct live *live = screen->watch->live;
    CLEANUP(watcher_stop) struct watcher keys = {0};

    watcher_start(&keys, live_loop(live), terminal_key_fd(), POLLIN, NO_DEADLINE);
    TRY(live_wait(live, NO_DEADLINE));
    watcher_stop(&keys);
    for (int key; (key = terminal_read_key()) != KEY_NONE;)
        obey_key(screen, key);
    TRY(counter_watch_read(screen->watch));
    TRY(tend_allocations(screen));

    update_status(screen);
    update_notice(screen);
    TRY(draw(screen, 0));
    TRY(terminal_show(buffer_string(&screen->frame)));
    return terminal_wants_suspension() ? suspend(screen) : NULL;
}

/* For a user who did not end it, and may not have been looking. */
static struct error *print_last_values(struct screen *screen)
{
    screen->dashboard.has_keys = false;
    screen->dashboard.notice = screen->dashboard.status = "";
    TRY(draw(screen, PARTING_LINES));
    write_all(STDOUT_FILENO, screen->frame.data, screen->frame.size);
    return NULL;
}

struct error *top_screen_run(struct counter_watch *watch)
{
    struct live *live = watch->live;
    CLEANUP(screen_deinit) struct screen screen = {.watch = watch};

    screen.dashboard = (struct dashboard){
        .has_color = terminal_has_color(STDOUT_FILENO),
        .status = screen.status,
        .vitals = screen.vitals,
    };
    TRY(name_target(&screen));
    TRY(start(&screen));
    while (!live_has_ended(live) && !live_context(live)->mixer.is_stopping)
        TRY(take_turn(&screen));
    terminal_leave();
    if (screen.allocations)
        mixer_abandon(&screen.allocations->mixer);
    if (!live_has_ended(live))
        TRY(counter_watch_drain(watch));
    return live_was_interrupted(live) || watch->counters.reading_count == 0
               ? NULL
               : print_last_values(&screen);
}
