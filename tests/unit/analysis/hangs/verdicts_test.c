#include "analysis/hangs/verdicts.h"

#include "support/test.h"

#define WORKER "System.Threading.PortableThreadPool.WorkerThread.WorkerThreadStart"
#define SEMAPHORE "System.Threading.SemaphoreSlim.Wait"

static uint32_t frame_of(struct process_state *state, const char *name)
{
    struct frame frame = {name, .kind = FRAME_MANAGED,
                          .owner = strncmp(name, "My.", 3) ? OWNER_PACKAGE : OWNER_USER};
    uint32_t id;

    assert_ok(frame_intern(&state->frames, frame, &id));
    return id;
}

/* Eight workers wait in that way, and two are idle. */
static enum severity judge_pool(const char *wait, const char *caller, uint64_t queued)
{
    CLEANUP(process_state_deinit) struct process_state state = {.queued_work = queued};
    CLEANUP(findings_deinit) struct findings findings = {0};
    uint32_t frames[] = {frame_of(&state, wait), frame_of(&state, "My.Work"),
                         frame_of(&state, caller), frame_of(&state, WORKER)};
    const struct thread_state held = {
        .stack = {frames, 4}, .activity = THREAD_WAITING, .owner = NO_THREAD};
    const struct thread_state idle = {
        .stack = {frames + 3, 1}, .activity = THREAD_IDLE, .owner = NO_THREAD};

    for (size_t i = 0; i < 10; i++)
        assert_ok(vec_push(&state.threads, i < 8 ? held : idle));
    assert_ok(judge_process_state(&state, &findings));
    assert_int_equal(findings.all.count, 1);
    return findings.all.items->severity;
}

TEST(background_loops_starve_no_pool_that_keeps_up)
{
    assert_int_equal(judge_pool(SEMAPHORE, "My.Loop", 1), SEVERITY_NOTE);
    assert_int_equal(judge_pool(SEMAPHORE, "My.Loop", 20), SEVERITY_CRITICAL);
    assert_int_equal(judge_pool(SEMAPHORE, "Microsoft.AspNetCore.Run", 0), SEVERITY_WARNING);
    assert_int_equal(judge_pool("System.Threading.Tasks.Task.InternalWait", "My.Loop", 0),
                     SEVERITY_WARNING);
}

RUN_TESTS(cmocka_unit_test(background_loops_starve_no_pool_that_keeps_up))
