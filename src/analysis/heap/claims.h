/* Which objects make up each accumulation, and who else refers to those that it holds. */
#pragma once

#include "analysis/heap/accumulations.h"

/* A claim is an accumulation's number, or 0 for none, and whether this is what that holds. */
enum {
    CLAIM_NUMBER = 0x7f,
    CLAIM_HELD = 0x80,
};

/* Fills in each object's claim. */
MUST_USE struct error *accumulations_claim_objects(const struct path_tree *tree,
                                                   const struct accumulations *accumulations,
                                                   uint8_t *claims);

/* Of the steps outside an accumulation, the one with most references to its held objects. */
struct outsider {
    uint32_t step;
    uint64_t references;
};

MUST_USE struct error *accumulations_find_outsiders(const struct path_tree *tree,
                                                    const struct accumulations *accumulations,
                                                    const uint8_t *claims,
                                                    struct outsider best[MAX_ACCUMULATIONS]);
