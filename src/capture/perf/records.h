/* Reduces the kernel's records to what is needed, which is small enough to wait for their turn in
 * time. */
#pragma once

#include "capture/perf/attachment.h"
#include "capture/perf/unwinder.h"
#include "clr/os_events.h"
#include "model/sorter.h"

enum record_kind {
    RECORD_FOUND, /* a thread that was there before us */
    RECORD_FORK,
    RECORD_EXEC,
    RECORD_RENAME,
    RECORD_EXIT,
    RECORD_CPU_SAMPLE,
    RECORD_SWITCH_STACK, /* just before the next */
    RECORD_SWITCH_OUT,
    RECORD_SWITCH_IN,
    RECORD_OPEN_ENTRY,
    RECORD_OPEN_EXIT,
    RECORD_MARK,
    RECORD_LOSS,
    RECORD_THROTTLING,
};

struct perf_record {
    enum record_kind kind;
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
struct perf_records {
    const struct attachment *attachment;
    int64_t clock_offset; /* of our time namespace */
    struct sorter sorter;
    struct unwinder unwinder;
    address_list addresses; /* of the record that is being added */
    address_list given;     /* of the one that was last given */
    struct buffer packed;
    struct map throttled_at; /* by CPU */
};

void perf_records_deinit(struct perf_records *records);

/* A record_handler. */
MUST_USE struct error *perf_records_take(void *records, int cpu, struct cursor bytes);

/* Adds a RECORD_FOUND. No event will tell where a thread fell asleep, so that is looked up now. */
MUST_USE struct error *perf_records_add_found(struct perf_records *records,
                                              struct perf_record found);

/*
 * Gives the earliest record, unless it is later than `limit`. Its stack and its path are borrowed
 * until the next.
 */
MUST_USE struct error *perf_records_next(struct perf_records *records, int64_t limit,
                                         struct perf_record *record, bool *is_given);
