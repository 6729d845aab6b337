/* Turns one stack after another into the openings and closings of frames: a flame chart. */
#pragma once

#include "model/call_tree.h"

/* A stack, for as long as it lasted. An axis of bytes or counts serves as well as one of time. */
struct stretch {
    uint64_t start;
    uint64_t length;
    uint32_t node;
};

struct flame_edge {
    uint64_t at;
    uint32_t node;
    bool opens;
};

/* Zero-initialised, it is at 0 with no frame open. */
struct flame {
    uint64_t end;
    uint32_t node;
};

/* What a step of a flame gives. Zero-initialised, it is ready. */
typedef VEC(struct flame_edge) flame_edges;

/*
 * Replaces `edges` with those that lead to the stretch. One that would overlap the stretch before
 * it is put off, so that no weight is lost.
 */
MUST_USE struct error *flame_advance(struct flame *flame, const struct call_tree *tree,
                                     struct stretch stretch, flame_edges *edges);

/* The stretch that closes every frame. */
#define FLAME_END ((struct stretch){.node = CALL_TREE_ROOT})
