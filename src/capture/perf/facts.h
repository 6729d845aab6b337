/* Reduces the kernel's records to facts, which are small enough to wait for their turn in time. */
#pragma once

#include "capture/perf/attachment.h"
#include "capture/perf/unwinder.h"
#include "clr/os_events.h"
#include "model/sorter.h"

enum fact_kind {
    FACT_FOUND, /* a thread that was there before us */
    FACT_FORK,
    FACT_EXEC,
    FACT_RENAME,
    FACT_EXIT,
    FACT_CPU_SAMPLE,
    FACT_SWITCH_STACK, /* just before the next */
    FACT_SWITCH_OUT,
    FACT_SWITCH_IN,
    FACT_OPEN_ENTRY,
    FACT_OPEN_EXIT,
    FACT_MARK,
    FACT_LOSS,
    FACT_THROTTLING,
};

struct fact {
    enum fact_kind kind;
    int64_t time; /* on our monotonic clock */
    pid_t pid;    /* of the thread that it happened in */
    pid_t tid;
    uint32_t cpu;
    uint32_t probe;  /* its number, */
    uint64_t source; /* and the id of the event that reported it */
    union {
        struct task task; /* that was found, forked or named */
        bool was_preempted;
        enum file_access access;
        int64_t result;
        uint64_t lost;
    };
    bool may_be_doubled; /* of a thread that was found */
    struct stack stack;
    const char *path;
};

/* Set the first two, and leave the rest zero. */
struct facts {
    const struct attachment *attachment;
    int64_t clock_offset; /* of our time namespace */
    struct sorter sorter;
    struct unwinder unwinder;
    address_list addresses; /* of the fact that is being added */
    address_list given;     /* of the one that was last given */
    struct buffer packed;
    struct map throttled_at; /* by CPU */
};

void facts_deinit(struct facts *facts);

/* A record_handler. */
MUST_USE struct error *facts_take_record(void *facts, int cpu, struct cursor record);

/* Adds a FACT_FOUND. No event will tell where a thread fell asleep, so that is looked up now. */
MUST_USE struct error *facts_add_found(struct facts *facts, struct fact found);

/*
 * Gives the earliest fact, unless it is later than `limit`. Its stack and its path are borrowed
 * until the next.
 */
MUST_USE struct error *facts_next(struct facts *facts, int64_t limit, struct fact *fact,
                                  bool *is_given);
