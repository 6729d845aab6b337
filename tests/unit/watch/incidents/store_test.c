#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "support/test.h"
#include "watch/incidents/manifest.h"
#include "watch/incidents/store.h"

static struct store store;

static int open_store(void **state)
{
    char folder[PATH_MAX];

    (void)state;
    snprintf(folder, sizeof(folder), "%s/clrlens-store-XXXXXX", temporary_directory());
    assert_ok(store_init(&store, mkdtemp(folder)));
    return 0;
}

static int remove_store(void **state)
{
    (void)state;
    remove_tree(store.root);
    store_deinit(&store);
    return 0;
}

static void fill(const char *path)
{
    CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT, 0600);

    assert_int_equal(posix_fallocate(fd, 0, MB), 0);
}

/* Of a little more than 1 MB. */
static struct incident begin(int second, const char *service)
{
    struct incident incident = {.time_utc = second * SECOND, .rule.name = "rss"};

    snprintf(incident.identity.service, LABEL_SIZE, "%s", service);
    assert_ok(store_begin(&store, &incident));
    assert_ok(manifest_write(store_unfinished(&store, incident.name, "").text, &incident,
                             &(struct outcome){0}));
    fill(store_unfinished(&store, incident.name, HEAP_FILE).text);
    return incident;
}

static struct incident finish(int second)
{
    struct incident incident = begin(second, "shop");

    assert_ok(store_publish(&store, incident.name, true));
    return incident;
}

static bool exists(const char *name)
{
    return access(store_finished(&store, name).text, F_OK) == 0;
}

TEST(a_process_cannot_choose_where_its_incident_goes)
{
    assert_string_equal(begin(61, "../a b/\xff").name, "19700101T000101Z-.._a_b__-0-rss");
    assert_string_equal(begin(61, "../a b/\xff").name, "19700101T000101Z-.._a_b__-0-rss.2");
}

TEST(the_quota_removes_only_its_own_oldest)
{
    struct incident renamed = finish(1), oldest = finish(2), older = finish(3), newest = finish(4);
    struct incident unfinished = begin(0, "shop");
    uint64_t bytes;

    rename(store_finished(&store, renamed.name).text, store_finished(&store, "0-kept").text);
    assert_int_equal(symlink("0-kept", store_finished(&store, renamed.name).text), 0);
    mkdir(store_finished(&store, "19600101T000000Z-shop-1-rss").text, 0700);
    fill(store_finished(&store, "19600101T000000Z-shop-1-rss/" HEAP_FILE).text);
    fill(store_finished(&store, "0-notes.txt").text);

    assert_ok(store_enforce_quota(&store, 5 * MB / 2, "", NULL, &bytes));
    assert_in_range(bytes, 2 * MB, 5 * MB / 2);
    assert_true(!exists(oldest.name) && exists(older.name) && exists(newest.name));
    assert_ok(store_enforce_quota(&store, 1, older.name, NULL, &bytes));
    assert_ok(store_enforce_quota(&store, 1, "", NULL, &bytes));
    assert_true(exists(older.name) && !exists(newest.name));

    assert_true(exists("0-kept/" HEAP_FILE) && exists(renamed.name) && exists("0-notes.txt"));
    assert_true(exists("19600101T000000Z-shop-1-rss/" HEAP_FILE));
    assert_int_equal(access(store_unfinished(&store, unfinished.name, HEAP_FILE).text, F_OK), 0);
}

TEST(the_hook_gets_each_incident_that_is_still_there_in_order)
{
    struct incident last = begin(3, "shop"), moved = finish(1), first = finish(2);
    char name[INCIDENT_NAME_SIZE];

    remove_tree(store_finished(&store, moved.name).text);
    store_publish_rest(&store, true, NULL);
    for (const struct incident *const *next = (const struct incident *[]){&first, &last, NULL};
         *next; next++) {
        assert_true(store_next_hook(&store, name));
        assert_string_equal(name, (*next)->name);
        assert_true(store_forget_hook(&store, name));
    }
    assert_false(store_next_hook(&store, name));
}

TEST(a_directory_has_one_daemon_whose_successor_knows_the_living)
{
    CLEANUP(store_deinit) struct store second;
    CLEANUP(free_pointer) char *root = strdup(store.root);
    struct process living, ended;

    assert_fails(store_init(&second, root), "another clrlens keeps its incidents");
    assert_ok(process_read(getpid(), &living));
    ended = (struct process){living.pid, .start_ticks = living.start_ticks - 1};
    store_note_firing(&store, &living, "rss");
    store_note_firing(&store, &ended, "rss");
    store_deinit(&store);
    assert_ok(store_init(&store, root));
    assert_true(store_last_firing(&store, &living, "rss") > 0);
    assert_int_equal(store_last_firing(&store, &living, "cpu"), 0);
    assert_int_equal(store_last_firing(&store, &ended, "rss"), 0);
}

#define WITH_STORE(test) cmocka_unit_test_setup_teardown(test, open_store, remove_store)

RUN_TESTS(WITH_STORE(a_process_cannot_choose_where_its_incident_goes),
          WITH_STORE(the_quota_removes_only_its_own_oldest),
          WITH_STORE(the_hook_gets_each_incident_that_is_still_there_in_order),
          WITH_STORE(a_directory_has_one_daemon_whose_successor_knows_the_living))
