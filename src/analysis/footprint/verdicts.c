#include "analysis/footprint/verdicts.h"

#include <stdio.h>

#include "base/units.h"
#include "base/wording.h"

/* Healthy services stay below these. The GC keeps room for gen0, in each heap of the server GC. */
#define MUCH_NATIVE (128 * MB)
#define MUCH_MALLOC_FREE (64 * MB)
#define MUCH_OBJECTS (128 * MB)
#define MUCH_GC_FREE (128 * MB)
#define MUCH_GC_FREE_FOR_A_HEAP (64 * MB)
#define MUCH_STACKS (32 * MB)
#define MUCH_GROWTH (16 * MB)

enum {
    LEAST_SHARE = 5, /* one part in so many, of the whole or of its growth */
    MANY_THREADS = 500,
    MANY_NEW_THREADS = 50,
    MANY_ASSEMBLIES = 100,
    MANY_NEW_ASSEMBLIES = 20,
    FEW_HEAPS = 2,
    NEAR_LIMIT_PERCENT = 90,
};

struct amount {
    uint64_t now;
    uint64_t growth;
};

struct judge {
    const struct footprint *footprint;
    struct findings *findings;
    struct amount resident;
};

struct amount_text {
    char text[128];
};

static struct amount amount_of(const struct footprint *footprint, uint64_t now, uint64_t earlier)
{
    return (struct amount){now, footprint->interval ? excess(now, earlier) : 0};
}

#define AMOUNT(judge, member)                                                                      \
    amount_of((judge)->footprint, (judge)->footprint->now.member,                                  \
              (judge)->footprint->earlier.member)

static bool grows(const struct judge *judge, struct amount bytes)
{
    return bytes.growth >= MAX(MUCH_GROWTH, judge->resident.growth / LEAST_SHARE);
}

static bool is_large(const struct judge *judge, struct amount bytes, uint64_t much)
{
    return bytes.now >= MAX(much, judge->resident.now / LEAST_SHARE);
}

static bool stands_out(const struct judge *judge, struct amount bytes, uint64_t much)
{
    return grows(judge, bytes) || is_large(judge, bytes, much);
}

static struct amount_text in_words(const struct judge *judge, struct amount amount,
                                   struct human (*format)(uint64_t))
{
    struct amount_text words;

    snprintf(words.text, sizeof(words.text), amount.growth ? "%s (%s more in %s)" : "%s",
             format(amount.now).text, format(amount.growth).text,
             human_duration(judge->footprint->interval).text);
    return words;
}

/* A core cannot be watched, so the user must name the process. */
static struct next_step watch_with(const struct judge *judge, const char *command)
{
    return (struct next_step){command, reword("for a minute"),
                              judge->footprint->is_of_core ? reword("on the process") : NULL};
}

static struct next_step watch_malloc(const struct judge *judge)
{
    struct next_step next = watch_with(judge, "leaks");

    next.options = reword("of malloc, for a minute");
    return next;
}

/* What has been seen not to grow may be just what the program needs. */
static enum severity severity_of(const struct judge *judge, struct amount bytes)
{
    return judge->footprint->interval && !grows(judge, bytes) ? SEVERITY_NOTE : SEVERITY_WARNING;
}

static struct error *judge_limit(const struct judge *judge)
{
    const struct memory_charge *charge = &judge->footprint->charge;
    uint64_t held = excess(charge->used, charge->cache);

    if (!charge->limit || held < charge->limit / 100 * NEAR_LIMIT_PERCENT)
        return NULL;
    return findings_add(
        judge->findings, &(struct finding){FINDING_OUT_OF_MEMORY, SEVERITY_CRITICAL},
        "The cgroup holds %s that the kernel cannot drop, %s of its limit. At the limit a process "
        "is killed.%s",
        human_bytes(held).text, human_share(held, charge->limit).text,
        charge->own < held / 2 ? " Most of that is not this process's: look at the others, and at "
                                 "files on tmpfs."
                               : "");
}

static struct error *judge_objects(const struct judge *judge)
{
    const struct footprint *footprint = judge->footprint;
    const struct footprint_totals *now = &footprint->now, *earlier = &footprint->earlier;
    struct amount old = amount_of(footprint, now->bytes[MEMORY_GC_USED] - now->young_objects,
                                  earlier->bytes[MEMORY_GC_USED] - earlier->young_objects);
    bool is_growing = grows(judge, old);

    if (!stands_out(judge, old, MUCH_OBJECTS))
        return NULL;
    return findings_add(
        judge->findings,
        &(struct finding){FINDING_MANAGED_LEAK, is_growing ? SEVERITY_WARNING : SEVERITY_NOTE,
                          .next = is_growing ? watch_with(judge, "leaks")
                                             : (struct next_step){"heap suspects"}},
        "Objects outside gen0 take %s. Some may be garbage that waits for a full collection; the "
        "next command tells which are alive, and what holds them.",
        in_words(judge, old, human_bytes).text);
}

void append_gc_advice(struct buffer *text, enum severity severity, uint32_t server_heaps)
{
    if (severity > SEVERITY_NOTE)
        buffer_puts(text,
                    " That is no leak: the GC keeps what a peak of allocation took, and gives it "
                    "back slowly. Lower the peak, or set DOTNET_GCConserveMemory.");
    if (server_heaps > FEW_HEAPS)
        buffer_printf(text,
                      " The server GC keeps room in each of its %u heaps; DOTNET_GCHeapCount "
                      "limits their number.",
                      server_heaps);
}

/* It swings with every collection, so its growth alone says nothing. */
static struct error *judge_gc_free(const struct judge *judge)
{
    CLEANUP(buffer_deinit) struct buffer advice = {0};
    struct amount free = AMOUNT(judge, bytes[MEMORY_GC_FREE]);
    uint32_t heaps = judge->footprint->server_heaps;

    if (judge->footprint->defect ||
        !is_large(judge, free, MAX(MUCH_GC_FREE, heaps * MUCH_GC_FREE_FOR_A_HEAP)))
        return NULL;
    append_gc_advice(&advice, SEVERITY_WARNING, heaps);
    TRY(buffer_check(&advice));
    return findings_add(judge->findings,
                        &(struct finding){FINDING_GC_COMMITTED, SEVERITY_WARNING,
                                          .next = watch_with(judge, "alloc"),
                                          .weight = (double)free.now, .is_guess = true},
                        "The GC keeps %s that holds no objects.%s",
                        in_words(judge, free, human_bytes).text, buffer_string(&advice));
}

static struct error *judge_malloc(const struct judge *judge)
{
    const struct footprint *footprint = judge->footprint;
    const struct footprint_totals *now = &footprint->now, *earlier = &footprint->earlier;
    struct amount used = amount_of(footprint, now->bytes[MEMORY_MALLOC] - now->malloc_free,
                                   earlier->bytes[MEMORY_MALLOC] - earlier->malloc_free);

    if (!stands_out(judge, used, MUCH_NATIVE))
        return NULL;
    return findings_add(judge->findings,
                        &(struct finding){FINDING_NATIVE_LEAK, severity_of(judge, used),
                                          .next = watch_malloc(judge)},
                        "Native code holds %s from malloc. Unless the program needs that much, "
                        "look for what is allocated through Marshal, NativeMemory or a native "
                        "library, and never freed or disposed.",
                        in_words(judge, used, human_bytes).text);
}

static struct error *judge_malloc_free(const struct judge *judge)
{
    struct amount free = AMOUNT(judge, malloc_free);
    uint32_t arenas = judge->footprint->arenas;

    if (!is_large(judge, free, MUCH_MALLOC_FREE))
        return NULL;
    return findings_add(
        judge->findings, &(struct finding){FINDING_MALLOC_FREE, SEVERITY_WARNING},
        "malloc keeps %s that has been freed, in %u arena%s. That is no leak. "
        "Start the process with %sMALLOC_TRIM_THRESHOLD_=131072, and it keeps less.",
        in_words(judge, free, human_bytes).text, arenas, plural(arenas),
        arenas > 2 ? "MALLOC_ARENA_MAX=2 and " : "");
}

static struct error *judge_threads(const struct judge *judge)
{
    struct amount bytes = AMOUNT(judge, bytes[MEMORY_STACKS]), threads = AMOUNT(judge, threads);

    if (!stands_out(judge, bytes, MUCH_STACKS) && threads.now < MANY_THREADS &&
        threads.growth < MANY_NEW_THREADS)
        return NULL;
    return findings_add(
        judge->findings,
        &(struct finding){FINDING_THREAD_LEAK, SEVERITY_WARNING, .next = {"stacks"}},
        "There are %s threads, and their stacks take %s. Look for threads that are "
        "started and never end, or that block in the thread pool.",
        in_words(judge, threads, human_count).text, human_bytes(bytes.now).text);
}

static struct error *judge_assemblies(const struct judge *judge)
{
    struct amount count = AMOUNT(judge, dynamic_assemblies);
    bool is_growing = count.growth >= MANY_NEW_ASSEMBLIES;

    if (count.now < MANY_ASSEMBLIES && !is_growing)
        return NULL;
    return findings_add(
        judge->findings,
        &(struct finding){FINDING_ASSEMBLY_LEAK,
                          is_growing || !judge->footprint->interval ? SEVERITY_WARNING
                                                                    : SEVERITY_NOTE,
                          .next = watch_with(judge, "record")},
        "There are %s dynamic assemblies: emitted, loaded from bytes, or collectible. Each takes "
        "memory in the rows runtime and malloc. 'clrlens report loader' on a trace names the code "
        "that makes them.",
        in_words(judge, count, human_count).text);
}

static struct error *judge_other(const struct judge *judge)
{
    const struct footprint *footprint = judge->footprint;
    struct amount other = AMOUNT(judge, bytes[MEMORY_OTHER]);

    if (!stands_out(judge, other, MUCH_NATIVE))
        return NULL;
    if (!footprint->has_runtime)
        return findings_add(
            judge->findings,
            &(struct finding){FINDING_MANAGED_LEAK, SEVERITY_NOTE, .next = {"heap suspects"}},
            "%s is the GC's heap or other mapped memory; a dump tells which.",
            in_words(judge, other, human_bytes).text);
    return findings_add(
        judge->findings,
        &(struct finding){FINDING_NATIVE_LEAK, severity_of(judge, other),
                          .next = watch_malloc(judge)},
        "%s is neither the runtime's nor from glibc's malloc. It is probably mapped by %s.",
        in_words(judge, other, human_bytes).text,
        footprint->allocator ?: "the program itself or by a native library");
}

struct error *judge_footprint(const struct footprint *footprint, struct findings *findings)
{
    static struct error *(*const rules[])(const struct judge *) = {
        judge_limit,       judge_objects, judge_gc_free,    judge_malloc,
        judge_malloc_free, judge_threads, judge_assemblies, judge_other,
    };
    const struct judge judge = {footprint, findings,
                                amount_of(footprint, footprint_resident(&footprint->now),
                                          footprint_resident(&footprint->earlier))};

    for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
        TRY(rules[i](&judge));
    return NULL;
}
