/* The finding on a process that died, with the exception that ended it if that is known. */
#pragma once

#include "analysis/reports/places.h"
#include "base/pin.h"

#define OUT_OF_MEMORY "System.OutOfMemoryException"

enum {
    REMEMBERED_THROWS = 128,
    THROW_TEXT_SIZE = 200,
};

struct throw
{
    uint64_t thread;
    int64_t time;
    uint32_t site;
    bool is_caught;
    char type[THROW_TEXT_SIZE];
    char message[THROW_TEXT_SIZE];
};

/* Zero-initialised, it has seen nothing. It owns nothing. */
struct crash_watch {
    struct trace *trace;
    struct throw latest[REMEMBERED_THROWS]; /* a ring, which stands still after a fatal one */
    uint64_t count;
    bool is_last_fatal;
    struct pin pin;
};

/* Subscribes to the trace's events. */
MUST_USE struct error *crash_watch_init(struct crash_watch *watch, struct trace *trace);

/* These two are for when all is read. */
bool crash_has_happened(const struct crash_watch *watch);
MUST_USE struct error *judge_crash(struct report *report, const struct crash_watch *watch);

/* A critical one: out of memory, or else a crash. */
struct finding finding_of_exception(const char *type, const struct place *place);
