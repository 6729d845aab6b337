/* A timeline in the Trace Event Format of Chromium and Perfetto, written as it comes. */
#pragma once

#include "model/catalog.h"
#include "model/value.h"
#include "output/export/export.h"
#include "output/export/flame.h"

enum slice_shape {
    SLICE_NESTED,  /* within its thread's other slices, or apart from them */
    SLICE_ASYNC,   /* it may overlap them, and so gets a row of its process */
    SLICE_INSTANT, /* it has no end */
};

struct slice {
    enum slice_shape shape;
    const char *category;
    const char *name;
    int64_t start;
    int64_t end;
    uint32_t process;
    uint64_t tid;
    struct value details; /* a record, or null */
};

/* Set the first three, and leave the rest zero. The subject's tree may grow meanwhile. */
struct chromium {
    struct outfile *file;
    const struct export_subject *subject;
    const struct catalog *catalog;
    VEC(struct track) tracks;
    struct map track_index;
    flame_edges edges;
    uint64_t event_count;
};

void chromium_deinit(struct chromium *chromium);

MUST_USE struct error *chromium_slice(struct chromium *chromium, const struct slice *slice);

/* Adds to the thread's flame chart, in time order. */
MUST_USE struct error *chromium_stretch(struct chromium *chromium, uint32_t process, uint64_t tid,
                                        struct stretch stretch);

MUST_USE struct error *chromium_finish(struct chromium *chromium);
