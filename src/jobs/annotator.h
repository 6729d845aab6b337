/*
 * Makes a recording carry its own names: the mappings of its processes, and at its end the native
 * symbols and source lines of exactly the addresses that its stacks hold, and the classes that a
 * heap walk leaves out of names. It also says whose each module is, and which of the user's methods
 * each stub calls.
 *
 *     TRY(annotator_create(&catalog, extent, write_event, &recording, observer, &annotator));
 *     TRY(annotator_watch(annotator, pid_in_trace, &process));
 *     ... for each event, before it is written: TRY(annotator_note(annotator, event));
 *     TRY(annotator_finish(annotator, false));
 *
 * What it hands to the sink keeps the order of time.
 */
#pragma once

#include "base/observer.h"
#include "capture/process/process.h"
#include "clr/native_events.h"

struct annotator;

enum annotation {
    ANNOTATE_MODULES,   /* only owners and the targets of stubs, which take no look at any stack */
    ANNOTATE_ADDRESSES, /* all the rest too */
};

MUST_USE struct error *annotator_create(struct catalog *catalog, enum annotation extent,
                                        event_sink *sink, void *context, struct observer *observer,
                                        struct annotator **annotator);
void annotator_destroy(struct annotator *annotator);

/*
 * Says which running process the events with this pid come from. Its files are opened through its
 * root and kept open, so it may end before the recording does. Other pids are taken as we number
 * them, unless a watched process is numbered differently, or the catalog knows better.
 */
MUST_USE struct error *annotator_watch(struct annotator *annotator, uint32_t pid,
                                       const struct process *process);

/* Describes a watched process's mappings now, since its events will come late. */
MUST_USE struct error *annotator_survey(struct annotator *annotator, uint32_t pid);

/* Give it every event, the rundown too. A stack may be lent, and is not kept. */
MUST_USE struct error *annotator_note(struct annotator *annotator, const struct event *event);

/* Once it has been given one of the type. */
bool annotator_has_use_for(const struct annotator *annotator, const struct event_type *type);

/* For a file that has lost its start, as a ring does, it describes the mappings once more. */
MUST_USE struct error *annotator_finish(struct annotator *annotator, bool has_lost_start);
