/*
 * The whole agent, in a stand-in for the runtime that calls it from many threads. It is built
 * twice: as the other tests are, and with ThreadSanitizer, which a real runtime cannot run under.
 */
#include <poll.h>
#include <sys/socket.h>

#include "agent/agent.h"
#include "agent/events.h"
#include "base/large_array.h"
#include "clr/providers.h"
#include "support/test.h"

hresult DllGetClassObject(const void *class_id, const struct com_id *id, void *object);

#define NOT_IMPLEMENTED UINT32_C(0x80004001)

enum {
    INFO_SLOTS = 111,
    ROUNDS = 200,
    THREADS = 6,
};

struct object {
    com_method *const *methods;
};

static struct process {
    struct object *profiler;
    int peer;
    pthread_t threads[THREADS];
    size_t thread_count;

    pthread_mutex_t sessions_lock;
    atomic_int sessions;
    atomic_int handles;
    atomic_uint handles_made;
    atomic_bool is_ending;
    atomic_bool wants_detach;

    /* A rundown must never see these two differ. They have no lock but the guard's. */
    unsigned freed_modules, removed_code;
    atomic_uint unloadings, rundowns, crashes;
} process;

/* It comes with the agent's allocator, which the sanitisers replace. */
void *large_array_grow(void *array, size_t kept_size, size_t count, size_t item_size)
{
    (void)kept_size;
    return reallocarray(array, count, item_size);
}

static void deliver(uint32_t id, const void *payload, uint32_t size)
{
    METHOD(process.profiler, 95, uintptr_t, uint32_t, uint32_t, uint32_t, void *, uint32_t,
           const void *)
    (process.profiler, 1, id, 4, 0, NULL, size, payload);
}

static void notify(size_t slot, uintptr_t subject)
{
    METHOD(process.profiler, slot, uintptr_t)(process.profiler, subject);
}

static hresult decline(void)
{
    return NOT_IMPLEMENTED;
}

static hresult agree(void)
{
    return RESULT_OK;
}

static hresult query(void *self, const void *id, void **object)
{
    (void)id;
    *object = self;
    return RESULT_OK;
}

static hresult stop_session(void *self, uint64_t session)
{
    (void)self;
    pthread_mutex_lock(&process.sessions_lock);
    process.sessions -= session != 1;
    pthread_mutex_unlock(&process.sessions_lock);
    return RESULT_OK;
}

static hresult open_session(void *self, uint32_t count, void *providers, int32_t rundown,
                            uint64_t *session)
{
    (void)self, (void)count, (void)providers, (void)rundown;
    *session = (uintptr_t)&process;
    pthread_mutex_lock(&process.sessions_lock);
    process.sessions++;
    pthread_mutex_unlock(&process.sessions_lock);
    return RESULT_OK;
}

static hresult name_provider(void *self, uintptr_t provider, uint32_t capacity, uint32_t *length,
                             char16_t *name)
{
    (void)self, (void)provider, (void)capacity;
    *length = ARRAY_SIZE(CLR_RUNTIME);
    memcpy(name, u"" CLR_RUNTIME, sizeof(u"" CLR_RUNTIME));
    return RESULT_OK;
}

static hresult create_handle(void *self, uintptr_t object, uint32_t kind, uintptr_t *handle)
{
    (void)self, (void)kind;
    process.handles++;
    process.handles_made++;
    *handle = object;
    return RESULT_OK;
}

static hresult destroy_handle(void)
{
    process.handles--;
    return RESULT_OK;
}

/* Every other object lives. */
static hresult read_handle(void *self, uintptr_t handle, uintptr_t *object)
{
    (void)self;
    *object = handle % 2 ? handle : 0;
    return RESULT_OK;
}

static hresult request_detach(void)
{
    process.wants_detach = true;
    return RESULT_OK;
}

static struct object *runtime_object(void)
{
    static com_method *methods[INFO_SLOTS] = {
        [0] = (com_method *)query,
        [2] = (com_method *)agree,
        [58] = (com_method *)request_detach,
        [82] = (com_method *)agree,
        [101] = (com_method *)open_session,
        [103] = (com_method *)stop_session,
        [105] = (com_method *)name_provider,
        [108] = (com_method *)create_handle,
        [109] = (com_method *)destroy_handle,
        [110] = (com_method *)read_handle,
    };
    static struct object runtime = {methods};

    for (size_t i = 0; i < INFO_SLOTS; i++)
        methods[i] = methods[i] ?: (com_method *)decline;
    return &runtime;
}

static void say(const char *commands)
{
    assert_int_equal(send(process.peer, commands, strlen(commands), MSG_NOSIGNAL),
                     strlen(commands));
}

static void attach(enum agent_job job)
{
    static const struct com_id unknown = {0, 0, 0, {0xc0, 0, 0, 0, 0, 0, 0, 0x46}};
    const struct agent_request request = {"thirty-two bytes that are token.", job};
    struct object *factory;
    int ends[2];

    process = (struct process){.sessions_lock = PTHREAD_MUTEX_INITIALIZER};
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    process.peer = ends[0];
    assert_int_equal(write(process.peer, request.token, AGENT_TOKEN_SIZE), AGENT_TOKEN_SIZE);

    assert_int_equal(DllGetClassObject(AGENT_CLASS_ID, &unknown, &factory), RESULT_OK);
    METHOD(factory, 3, void *, const void *, void *)(factory, NULL, &unknown, &process.profiler);
    notify(97, (uintptr_t) & (int32_t){0});
    assert_int_equal(METHOD(process.profiler, 80, void *, const void *, uint32_t)(
                         process.profiler, runtime_object(), &request, sizeof(request)),
                     RESULT_OK);
    notify(81, 0);
    close(ends[1]);
}

/* The runtime lets its own threads leave the agent before it does this. */
static void detach(void)
{
    while (!process.wants_detach)
        poll(NULL, 0, 1);
    process.is_ending = true;
    while (process.thread_count > 0)
        pthread_join(process.threads[--process.thread_count], NULL);
    notify(82, 0);
    notify(2, 0);
    close_fd(&process.peer);
    assert_int_equal(process.sessions, 0);
    assert_int_equal(process.handles, 0);
}

static void *repeat(void *step)
{
    while (!process.is_ending) {
        ((void (*)(void))step)();
        poll(NULL, 0, 1);
    }
    return NULL;
}

static void keep_doing(void (*step)(void))
{
    pthread_create(&process.threads[process.thread_count++], NULL, repeat, (void *)step);
}

/* Reads what the agent sends, as clrlens would. */
static void await_rounds(const atomic_uint *count, unsigned rounds)
{
    while (*count < rounds) {
        say(".");
        while (recv(process.peer, (char[KB]){0}, KB, MSG_DONTWAIT) > 0)
            continue;
        poll(NULL, 0, 5);
    }
}

static void read_to_end(void)
{
    while (recv(process.peer, (char[KB]){0}, KB, 0) > 0)
        continue;
}

/* A name without a namespace makes the sample wait for the agent's thread. */
static void allocate(void)
{
    char payload[LARGEST_TICK];

    for (uintptr_t i = 1; i < 20; i++) {
        const struct tick tick = {.head.class = i, .tail = {.address = i, .object_size = 24}};
        struct name type = {0};
        name_add(&type, i % 3 ? u"Shop.Order" : u"Entry");
        deliver(ALLOCATION_TICK, payload, tick_encode(&tick, &type, payload));
    }
}

static void collect(void)
{
    const uint32_t count_and_generation[] = {1, 2};

    deliver(1, count_and_generation, sizeof(count_and_generation));
    deliver(2, count_and_generation, sizeof(count_and_generation));
}

static void unload(void)
{
    const uintptr_t for_collection = 1, for_unloading = 2;

    notify(11, 0);
    notify(15, 0);
    process.freed_modules++;
    notify(42, for_collection);
    notify(46, 0);
    poll(NULL, 0, 1);
    notify(42, for_unloading);
    process.removed_code++;
    notify(46, 0);
    process.unloadings++;
}

/* It asks nothing of a guard that has left. */
static void run_down(void)
{
    pthread_mutex_lock(&process.sessions_lock);
    if (process.sessions > 0) {
        deliver(1, NULL, 0);
        poll(NULL, 0, 1);
        process.crashes += process.freed_modules != process.removed_code;
        process.rundowns++;
    }
    pthread_mutex_unlock(&process.sessions_lock);
}

static void throw_and_catch(void)
{
    const uintptr_t function = 8;

    notify(54, 0);
    notify(55, function);
    notify(59, function);
    notify(56, 0);
    notify(62, function);
}

static void start_sampling(void)
{
    attach(AGENT_JOB_SAMPLING);
    for (int i = 0; i < 3; i++)
        keep_doing(allocate);
    keep_doing(collect);
    keep_doing(unload);
    say(".S");
    await_rounds(&process.handles_made, 50 * ROUNDS);
}

TEST(sampling_stops_and_frees_its_handles)
{
    start_sampling();
    say("Q");
    read_to_end();
    detach();
}

TEST(sampling_does_so_too_when_clrlens_dies)
{
    start_sampling();
    close_fd(&process.peer);
    detach();
}

TEST(the_guard_keeps_rundowns_and_unloading_apart)
{
    attach(AGENT_JOB_GUARD);
    keep_doing(unload);
    keep_doing(run_down);
    keep_doing(run_down);
    keep_doing(throw_and_catch);
    keep_doing(throw_and_catch);
    await_rounds(&process.rundowns, ROUNDS);
    await_rounds(&process.unloadings, ROUNDS / 10);
    say("Q");
    detach();
    assert_int_equal(process.crashes, 0);
}

/* It comes last, since the agent is then never freed. */
TEST(sampling_does_so_too_when_the_process_exits)
{
    start_sampling();
    shutdown(process.peer, SHUT_RD);
    notify(4, 0);
    assert_false(atomic_exchange(&process.wants_detach, true));
    detach();
}

RUN_TESTS(cmocka_unit_test(sampling_stops_and_frees_its_handles),
          cmocka_unit_test(sampling_does_so_too_when_clrlens_dies),
          cmocka_unit_test(the_guard_keeps_rundowns_and_unloading_apart),
          cmocka_unit_test(sampling_does_so_too_when_the_process_exits))
