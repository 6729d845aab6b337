/* The methods that the JIT compiled. */
#pragma once

#include "analysis/trace.h"
#include "base/pin.h"

struct compilation {
    uint32_t process;
    uint64_t tid;
    uint64_t method_id;
    uint64_t address;
    const char *name; /* may be NULL until compilations_finish() */
    const char *tier; /* NULL if unknown */
    struct period period;
    bool has_start; /* without one its period is an instant, and its IL size unknown */
    uint32_t il_size;
    uint32_t native_size;
};

/* Zero-initialised, it may be deinitialised. */
struct compilations {
    struct trace *trace;
    VEC(struct compilation) finished;
    VEC(struct compiler) compilers;
    struct map threads;
    struct arena names;
    struct pin pin;
};

/* Subscribes to the trace's events. The filters pick a compilation by its MethodLoad event. */
MUST_USE struct error *compilations_init(struct compilations *compilations, struct trace *trace);
void compilations_deinit(struct compilations *compilations);

/* Takes the names that events left out from the rundown, once all is read. */
MUST_USE struct error *compilations_finish(struct compilations *compilations);
