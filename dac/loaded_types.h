/* The types that the runtime has loaded. */
#pragma once

#include "sos.h"

/*
 * Visits the method table of each class and struct, and of each instantiation of a generic one that
 * cannot be unloaded. False if some could not be found.
 */
bool visit_loaded_types(void (*visit)(uint64_t type));
