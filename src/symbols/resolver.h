/* Says what lay at one address: a managed method and its line, or a native function. */
#pragma once

#include "base/pin.h"
#include "symbols/lines.h"
#include "symbols/managed.h"
#include "symbols/native/code.h"
#include "symbols/owners/ownership.h"
#include "symbols/stubs/targets.h"

/* Zero-initialised, it knows no code. */
struct resolver {
    struct locator locator;
    struct managed_code managed;
    struct source_lines lines;
    struct native_code native;
    struct stub_targets stubs;
    struct ownership ownership;
    struct pin pin;
};

/* A return address follows its call, so it may lie in the next line, or even the next function. */
enum address_kind {
    ADDRESS_RETURN,
    ADDRESS_LEAF, /* a return address in most traces, but it is taken as running to find a name */
    ADDRESS_RUNNING,
};

struct code_address {
    uint32_t process;
    enum address_kind kind;
    uint64_t address;
    int64_t time;
};

/* The event that a stack came with. */
struct stack_origin {
    const struct event_type *type;
    uint32_t process;
    int64_t time;
};

struct code_address address_in_stack(struct stack_origin origin, struct stack stack, size_t depth);

/* Valid until the next call or event. */
struct resolution {
    struct managed_method method; /* its name is NULL unless the code is managed */
    struct code_place place;      /* these two are of managed code */
    struct source_line line;
    struct native_place native;
};

void resolver_deinit(struct resolver *resolver);

MUST_USE struct error *resolver_subscribe(struct resolver *resolver, struct dispatcher *dispatcher);

/* Instead of that, for one that is asked about modules and their owners, and about no address. */
MUST_USE struct error *resolver_subscribe_modules(struct resolver *resolver,
                                                  struct dispatcher *dispatcher);

/* While it stays the same, so does every answer. */
uint64_t resolver_revision(const struct resolver *resolver);

/* At two times of one epoch, every address of the process means the same. */
size_t resolver_epoch(const struct resolver *resolver, uint32_t process, int64_t time);

/* Whether the same code lies at the address at another time. */
bool resolver_means_the_same(const struct resolver *resolver, struct code_address at, int64_t time);

/* Leaves `line` zero unless it is wanted, since that reads PDBs. */
MUST_USE struct error *resolve(struct resolver *resolver, struct code_address at, bool wants_line,
                               struct resolution *found);
