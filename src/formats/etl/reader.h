/* Reads the ETL files of Event Tracing for Windows. */
#pragma once

#include "formats/etl/manifest.h"
#include "formats/etl/session.h"

/*
 * Borrows the input, which must seek quickly, and reads it through once already: descriptions and
 * stacks may come long after the events that need them. `manifests` may be NULL.
 */
MUST_USE struct error *etl_open(struct input *input, const struct manifests *manifests,
                                const struct source_options *options, struct source **source);
