/* A struct clrlens_error is a struct error under another name. */
#pragma once

#include <clrlens/base.h>

#include "base/error.h"

static inline MUST_USE struct clrlens_error *publish(struct error *error)
{
    return (struct clrlens_error *)error;
}
