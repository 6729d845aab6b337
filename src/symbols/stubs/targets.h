/*
 * The methods that compiled expressions call. A framework calls an action through such a stub, and
 * the JIT inlines a short action into it, so that the stack shows only "lambda_method79".
 */
#pragma once

#include "clr/names.h"
#include "clr/native_events.h"
#include "model/dispatch.h"

/* Their names are numbered, and so tell them apart, from .NET 5 on. */
#define STUB_NAME "lambda_method"

/* Zero-initialised, it knows none. */
struct stub_targets {
    struct interner texts;
    struct map latest; /* by process and stub's name, an index in `all` plus one */
    VEC(struct listed_target) all;
    struct buffer scratch;
};

void stub_targets_deinit(struct stub_targets *targets);

/* They come from a recording's own events, and from the JIT's events of inlining. */
MUST_USE struct error *stub_targets_subscribe(struct stub_targets *targets,
                                              struct dispatcher *dispatcher);

/* The targets of the method with this full name, the latest first. Both end with NULL. */
const struct stub_target *stub_targets_first(const struct stub_targets *targets, uint32_t process,
                                             const char *method);
const struct stub_target *stub_targets_next(const struct stub_targets *targets,
                                            const struct stub_target *target);

bool is_stub_name(const char *type, const char *method);

/* A stub that fills in an object calls its constructor and accessors, and serves none of them. */
bool can_be_served(const char *method);
