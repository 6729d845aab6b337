/*
 * Reads from a running process which methods a dynamic method calls. No event says so of one that
 * was compiled before the session, but the runtime keeps what its IL refers to for as long as it
 * lives. The process is only read, and is not stopped.
 */
#pragma once

#include "base/common.h"

enum {
    LONGEST_CALLEE_NAME = 128,
    MOST_CALLEES = 32,
};

/* The runtime keeps a method's row in two parts, and its versions split it differently. */
struct callee {
    uint64_t module_id;
    uint32_t possible_rows[2];
    char name[LONGEST_CALLEE_NAME]; /* in UTF-8, and perhaps cut */
};

/* Whether the number is the id of a module whose methods are wanted. */
typedef bool module_test(void *context, uint64_t module_id);

struct callee_search {
    int memory; /* the process's, as a file */
    module_test *is_wanted;
    void *context;
    struct callee found[MOST_CALLEES];
    size_t count;
};

/*
 * Fills in `found`, for the dynamic method with this MethodID and name. An object may move while it
 * is read, so check each callee's row and name against its assembly.
 */
void find_callees(struct callee_search *search, uint64_t method_id, const char *name);
