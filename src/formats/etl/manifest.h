/* Instrumentation manifests: the XML in which a provider describes its events. */
#pragma once

#include "base/buffer.h"
#include "formats/etl/descriptions.h"

/* Adds the events of every provider in it. An error starts with its line. */
MUST_USE struct error *manifest_read(struct cursor text, uint32_t describer,
                                     struct descriptions *descriptions);

/* Those that the user gives. Zero-initialised, it is empty. */
struct manifests {
    VEC(struct buffer) texts;
};

void manifests_deinit(struct manifests *manifests);

/* Refuses one that has an error. */
MUST_USE struct error *manifests_add_file(struct manifests *manifests, const char *path);
