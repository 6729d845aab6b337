/* Why a runtime would tell LTTng nothing. It never says so itself. */
#pragma once

#include "capture/process/mappings.h"

#define LTTNG_LIBRARY "liblttng-ust.so.0"

/* An error with the cause and the remedy, unless the process is able to log events. */
MUST_USE struct error *lttng_diagnose(const struct process *process);

/* Whether its event log has every keyword, for want of the setting LTTngConfig. */
bool lttng_has_all_keywords(const struct process *process);

/* The LTTNG_HOME under which the process looks for its user's daemon; "" if it has none. */
MUST_USE struct error *lttng_home_of(const struct process *process, struct buffer *home);

/* Whether the library lies where a program that we start would look for it. */
bool lttng_library_is_at_hand(void);

/* The mapping of the runtime's library of tracepoints, or NULL. */
struct live_mapping *lttng_provider_among(const struct mapping_list *list);
