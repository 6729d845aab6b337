/*
 * Names the addresses in stacks.
 *
 * Names come late: the rundown arrives last, and addresses are reused. So an analysis first reduces
 * each event to a site, which is cheap, and asks for the frames of its sites once all is read.
 */
#pragma once

#include "clr/native_events.h"
#include "model/dispatch.h"
#include "model/frame.h"
#include "symbols/locator.h"
#include "symbols/native/aot_state.h"

struct symbolizer;

/* It borrows all three, and interns the frames that it names in `frames`. */
MUST_USE struct error *symbolizer_create(const struct catalog *catalog, struct frame_table *frames,
                                         struct observer *observer, struct symbolizer **symbolizer);
void symbolizer_destroy(struct symbolizer *symbolizer);

/* Where it looks for files. Change it before any frame is asked for. */
struct locator *symbolizer_locator(struct symbolizer *symbolizer);

/*
 * Where frames have their source names, the unnamed native ones in the kernel's samples are summed
 * as make_summed_frame() does. This stops that.
 */
void symbolizer_keep_offsets(struct symbolizer *symbolizer);

/* Subscribes to the events that say where code lies. Do it before any user of sites subscribes. */
MUST_USE struct error *symbolizer_subscribe(struct symbolizer *symbolizer,
                                            struct dispatcher *dispatcher);

/*
 * A site is one stack, in one process, over a stretch of time in which its addresses keep their
 * meaning. Sites count from 0, and their number follows that of distinct stacks. An event without
 * a stack has a site too, of depth 0.
 */
MUST_USE struct error *symbolizer_site(struct symbolizer *symbolizer, const struct event *event,
                                       uint32_t *site);
uint32_t symbolizer_process(const struct symbolizer *symbolizer, uint32_t site);
uint64_t symbolizer_leaf_address(const struct symbolizer *symbolizer, uint32_t site); /* or 0 */

/*
 * The site's frames by all that is known so far, valid until the next call. A stack that the
 * runtime cut ends in a label that says so.
 */
MUST_USE struct error *symbolizer_frames(struct symbolizer *symbolizer, uint32_t site,
                                         struct frame_stack *stack);

/* The same with files and lines, where they are known. So one method may have several frames. */
MUST_USE struct error *symbolizer_lines(struct symbolizer *symbolizer, uint32_t site,
                                        struct frame_stack *stack);

/* The frame at one address, such as a payload holds. */
MUST_USE struct error *symbolizer_frame_at(struct symbolizer *symbolizer, uint32_t process,
                                           uint64_t address, int64_t time, uint32_t *frame);

bool symbolizer_is_aot(const struct symbolizer *symbolizer, uint32_t process);

/* For a sample of the runtime's. It takes the program, its symbols and an opening rundown. */
MUST_USE struct error *symbolizer_aot_state(struct symbolizer *symbolizer,
                                            const struct event *event, enum aot_state *state);

/* Takes the same. The name is valid until the next call, and NULL if it cannot be had. */
MUST_USE struct error *symbolizer_aot_type(struct symbolizer *symbolizer, uint32_t process,
                                           uint64_t type_id, const char **name);

/* Warns, with the likely cause, if more than a few frames that were asked for have no name. */
void symbolizer_warn_unnamed(const struct symbolizer *symbolizer);
