/* A library that a workload loads, to use native memory in every way. */
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    BLOCK = 1 << 20,
    SMALL_STACK = 16 << 10
};

static void *map(size_t size, int protection)
{
    return mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void (*release_through_data)(void *) = free;

/* Of each function one block of 1 MB stays, and another is freed. */
int use_family(void)
{
    for (int frees = 0; frees < 2; frees++) {
        void *blocks[] = {
            NULL,
            malloc(BLOCK),
            calloc(BLOCK / 8, 8),
            realloc(calloc(2, BLOCK), BLOCK),
            reallocarray(NULL, BLOCK / 8, 8),
            aligned_alloc(64, BLOCK),
            memalign(64, BLOCK),
            valloc(BLOCK),
            pvalloc(BLOCK),
        };
        void *mapped = map(BLOCK, PROT_WRITE);
        void *moved = mremap(map(BLOCK / 2, PROT_WRITE), BLOCK / 2, BLOCK, MREMAP_MAYMOVE);
        assert(posix_memalign(&blocks[0], 64, BLOCK) == 0 && map(BLOCK, PROT_NONE) != MAP_FAILED);
        for (size_t i = 0; frees && i < sizeof(blocks) / sizeof(*blocks); i++)
            (i % 2 ? free : release_through_data)(blocks[i]);
        assert(!frees || (munmap(mapped, BLOCK) == 0 && munmap(moved, BLOCK) == 0));
    }
    return 0;
}

static void allocate(void)
{
    errno = EDOM;
    free(malloc(BLOCK / 4));
    assert(errno == EDOM);
}

static void *allocate_on_thread(void *unused)
{
    allocate();
    return unused;
}

static void in_coroutine(void)
{
    char *stack = map(SMALL_STACK, PROT_READ | PROT_WRITE);
    ucontext_t caller, coroutine;

    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SMALL_STACK};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, allocate, 0);
    swapcontext(&caller, &coroutine);
    munmap(stack, SMALL_STACK);
}

static void on_small_stack(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    assert(pthread_create(&thread, &attributes, allocate_on_thread, NULL) == 0);
    pthread_join(thread, NULL);
}

static void in_child(void)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        allocate();
        _exit(0);
    }
    assert(waitpid(child, &status, 0) == child && status == 0);
}

static void in_passing_library(void)
{
    void *library = dlopen("libresolv.so.2", RTLD_NOW);

    assert(library && dlclose(library) == 0);
}

static void through_copied_pointer(void)
{
    static void *(*earlier)(size_t);

    if (earlier)
        free(earlier(BLOCK / 4));
    if (!earlier || (void *)malloc != dlsym(RTLD_DEFAULT, "malloc"))
        earlier = malloc;
}

static void (*const hazards[])(void) = {allocate, in_coroutine,       on_small_stack,
                                        in_child, in_passing_library, through_copied_pointer};
static atomic_uint laps[sizeof(hazards) / sizeof(*hazards)];

static void *repeat(void *counter)
{
    for (atomic_uint *lap = counter;; ++*lap) {
        hazards[lap - laps]();
        usleep(hazards[lap - laps] == in_child ? 20000 : 200);
    }
}

int start_hazards(void)
{
    for (size_t i = 0; i < sizeof(laps) / sizeof(*laps); i++)
        assert(pthread_create(&(pthread_t){0}, NULL, repeat, &laps[i]) == 0);
    return 0;
}

/* It returns when each has had three more laps. */
int await_hazards(void)
{
    for (size_t i = 0; i < sizeof(laps) / sizeof(*laps); i++) {
        for (unsigned before = laps[i]; laps[i] - before < 3;)
            usleep(1000);
    }
    return 0;
}

/* 1 while the library's imports lead to the hooks. */
int is_hooked(void)
{
    return (void *)malloc != dlsym(RTLD_DEFAULT, "malloc") ||
           (void *)release_through_data != dlsym(RTLD_DEFAULT, "free");
}
