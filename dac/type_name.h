/* The name of a type as the runtime writes it, with its arguments. */
#pragma once

#include "sos.h"

/* Valid until the next call; NULL if it cannot be read. */
const char16_t *type_name(uint64_t type);
