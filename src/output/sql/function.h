/* A function of ours that a query may call. It takes whole numbers, and gives JSON. */
#pragma once

#include "output/sql/database.h"

enum {
    MOST_ARGUMENTS = 4
};

/* Its owner embeds it. A null among the arguments gives null without a call. */
struct sql_function {
    const char *name;
    size_t most_arguments; /* it takes at least one */
    /* Those that the query leaves out are 0. The result is borrowed until the next call. */
    struct error *(*call)(struct sql_function *function, const int64_t *arguments,
                          struct value *result);
};

/* Borrows the function for as long as queries run. */
MUST_USE struct error *database_define(struct database *database, struct sql_function *function);
