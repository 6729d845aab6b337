#include "api/errors.h"

#include <errno.h>

static const struct error *inside(const struct clrlens_error *error)
{
    return (const struct error *)error;
}

enum clrlens_code clrlens_error_code(const struct clrlens_error *error)
{
    if (!error)
        return CLRLENS_OK;
    switch (inside(error)->kind) {
    case ERROR_USAGE:
        return CLRLENS_ERROR_INVALID;
    case ERROR_CANCELLED:
        return CLRLENS_ERROR_CANCELLED;
    case ERROR_NO_MEMORY:
        return CLRLENS_ERROR_NO_MEMORY;
    case ERROR_TRUNCATED:
        return CLRLENS_ERROR_TRUNCATED;
    case ERROR_LIMIT:
        return CLRLENS_ERROR_LIMIT;
    default:
        return CLRLENS_ERROR_FAILED;
    }
}

int clrlens_error_errno(const struct clrlens_error *error)
{
    if (error_is(inside(error), ERROR_BUSY))
        return EBUSY;
    return error ? inside(error)->errnum : 0;
}

const char *clrlens_error_message(const struct clrlens_error *error)
{
    return error ? inside(error)->message : "";
}

const char *clrlens_error_hint(const struct clrlens_error *error)
{
    return error && inside(error)->hint ? inside(error)->hint : "";
}

void clrlens_error_free(struct clrlens_error *error)
{
    error_destroy((struct error *)error);
}
