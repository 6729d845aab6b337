/* Which objects make up each pile, and who else refers to those that it holds. */
#pragma once

#include "analysis/heap/piles.h"

/* A claim is the number of a pile, from 1, or 0 for none; and whether this is what it holds. */
enum {
    CLAIM_NUMBER = 0x7f,
    CLAIM_HELD = 0x80,
};

/* Fills in each object's claim. */
MUST_USE struct error *piles_claim_objects(const struct path_tree *tree, const struct piles *piles,
                                           uint8_t *claims);

/* Of the steps outside a pile, the one with most references to its held objects. */
struct outsider {
    uint32_t step;
    uint64_t references;
};

MUST_USE struct error *piles_find_outsiders(const struct path_tree *tree, const struct piles *piles,
                                            const uint8_t *claims, struct outsider best[MAX_PILES]);
