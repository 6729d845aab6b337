/* What the time of some requests goes to: a line of the user's, a call, or the GC. */
#pragma once

#include "analysis/collections.h"
#include "analysis/reports/places.h"
#include "analysis/requests/endpoints.h"

/* Set the first three, and leave the rest zero. */
struct inquiry {
    struct report *report;
    const struct endpoints *endpoints;
    const struct sampler *sampler;  /* the tracker's */
    struct collections collections; /* the owner has it subscribe */
    struct map target_counts;       /* by frame: of the targets that are called from it */
    VEC(const struct stack_sum *) usual_sites; /* by dependency; NULL if none is the user's */
};

/* Once all is read, and before any other function. */
MUST_USE struct error *inquiry_prepare(struct inquiry *inquiry, const struct interner *origins);
void inquiry_deinit(struct inquiry *inquiry);

/* The one line, in one state, that has most of some requests' time. */
struct line_cause {
    double time; /* 0 if no line has a fifth */
    enum request_state state;
    const char *doing; /* the state in a sentence */
    struct place place;
    const char *awaiter; /* the user's method that awaits the place's, or NULL */
    uint64_t key;        /* of the state and the line */
};

/* Some of the `causes`. `classes` has a bit for each that counts. */
struct cause_choice {
    const struct causes *causes;
    uint32_t endpoint;
    unsigned classes;
    double time; /* of those requests */
};

struct cause_choice choose_causes(const struct inquiry *inquiry, const struct endpoint *endpoint,
                                  unsigned classes);
MUST_USE struct error *find_line_cause(const struct inquiry *inquiry, struct cause_choice choice,
                                       struct line_cause *cause);
MUST_USE struct error *time_at_line(const struct inquiry *inquiry, struct cause_choice choice,
                                    uint64_t key, double *time);

/* "awaiting in Shop.Pay in Shop.cs:12, for Shop.Checkout". NULL means no memory. */
const char *describe_line_cause(struct report *report, const struct line_cause *cause);

/* The user's line that chose the call's target. Without one, the place has no `method`. */
MUST_USE struct error *place_call(const struct inquiry *inquiry, uint32_t site,
                                  struct place *place);
MUST_USE struct error *place_dependency(const struct inquiry *inquiry,
                                        const struct dependency *dependency, struct place *place);

/* "the call GET host/tax", or a statement that is cut short. NULL means no memory. */
const char *describe_target(struct report *report, const struct dependency *dependency);

/* The place among the pauses of the first that ends after that time. */
size_t first_pause_after(const struct collections *collections, int64_t time);

/* What most of one request's time goes to. */
struct request_cause {
    enum {
        REASON_UNKNOWN,
        REASON_GC,
        REASON_CALL,
        REASON_LINE,
    } reason;
    double time;
    struct place place; /* of a call or a line */
    struct line_cause line;
    const struct call_tally *calls;
    int64_t gc_time; /* whatever the reason */
    const struct pause *longest_pause;
};

MUST_USE struct error *find_request_cause(const struct inquiry *inquiry,
                                          const struct kept_request *request,
                                          struct request_cause *cause);
