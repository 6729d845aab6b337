/* Turns the types that the parser found into fields that can be decoded. */
#pragma once

#include "formats/ctf/metadata.h"

/*
 * Gives each class a copy of its types, in which lengths and tags are resolved to slots, and
 * indexes the classes. It refuses what would nest too deep or grow too large.
 */
MUST_USE struct error *ctf_bind(struct ctf_metadata *metadata);
