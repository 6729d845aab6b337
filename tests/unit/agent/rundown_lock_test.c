#include "agent/rundown_lock.h"

#include <pthread.h>

#include "support/test.h"

enum {
    STOP_SESSION = 103
};

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;

static hresult stop_session(void)
{
    pthread_mutex_lock(&sessions_lock);
    pthread_mutex_unlock(&sessions_lock);
    return RESULT_OK;
}

static com_method *const methods[] = {[STOP_SESSION] = (com_method *)stop_session};
static struct runtime runtime = {methods};

static void *begin_unloading(void *lock)
{
    rundown_lock_note_step(lock, ASSEMBLY_UNLOADING, 0);
    return NULL;
}

static void pause_process(struct rundown_lock *lock, bool for_collection)
{
    rundown_lock_note_step(lock, PAUSE_STARTING, for_collection);
    rundown_lock_note_step(lock, PAUSE_OVER, 0);
}

TEST(an_unloading_lasts_until_its_own_pause_is_over)
{
    CLEANUP(rundown_lock_deinit) struct rundown_lock lock;

    rundown_lock_init(&lock, &runtime);
    rundown_lock_note_step(&lock, MODULE_UNLOADING, 0);
    assert_false(lock.is_unloading); /* this is not the finalizer thread, as far as it knows */

    begin_unloading(&lock);
    pause_process(&lock, true);
    assert_true(lock.is_unloading);
    pause_process(&lock, false);
    assert_false(lock.is_unloading);

    rundown_lock_note_step(&lock, MODULE_UNLOADING, 0);
    assert_true(lock.is_unloading);
}

/* Had the first guard waited in vain, it would have forgotten the unloading. */
TEST(two_guards_do_not_wait_for_each_other)
{
    CLEANUP(rundown_lock_deinit) struct rundown_lock first;
    CLEANUP(rundown_lock_deinit) struct rundown_lock second;
    pthread_t finalizer;

    rundown_lock_init(&first, &runtime);
    rundown_lock_init(&second, &runtime);
    begin_unloading(&first);

    pthread_mutex_lock(&sessions_lock);
    rundown_lock_note_ending(&second);
    assert_int_equal(pthread_create(&finalizer, NULL, begin_unloading, &second), 0);
    rundown_lock_note_ending(&first);
    assert_true(first.is_unloading && !second.is_unloading);
    pthread_mutex_unlock(&sessions_lock);

    pthread_join(finalizer, NULL);
    assert_true(second.is_unloading);
}

RUN_TESTS(cmocka_unit_test(an_unloading_lasts_until_its_own_pause_is_over),
          cmocka_unit_test(two_guards_do_not_wait_for_each_other))
