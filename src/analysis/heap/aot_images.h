/* Where a Native AOT program lies in its process, and which file it is, as its events tell. */
#pragma once

#include "base/pin.h"
#include "model/dispatch.h"
#include "model/heap_graph.h"

/* Zero-initialised, it is empty. */
struct aot_images {
    VEC(struct aot_image) by_process;
    struct interner texts;
    struct pin pin;
};

MUST_USE struct error *aot_images_subscribe(struct aot_images *images,
                                            struct dispatcher *dispatcher);
void aot_images_deinit(struct aot_images *images);

/* Enters the image in the graph's origin, if the process has one. */
MUST_USE struct error *aot_images_assign(const struct aot_images *images, uint32_t process,
                                         struct heap_graph *graph);
