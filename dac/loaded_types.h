/* The types that the runtime has loaded. */
#pragma once

#include "sos.h"

/*
 * Visits the method table of each class and struct, and of each instantiation of a generic one that
 * cannot be unloaded. It passes over an assembly that is being loaded or unloaded, and guards each
 * visit. False if the lists cannot be read.
 */
bool visit_loaded_types(bool (*visit)(uint64_t type));
