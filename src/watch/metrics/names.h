/* From OpenTelemetry's names to Prometheus's, by the rules of the former's specification. */
#pragma once

#include "watch/exposition.h"

/* "dotnet.gc.pause.time", a counter in "s", becomes dotnet_gc_pause_time_seconds_total. */
void append_metric_name(struct buffer *out, const char *instrument, const char *unit,
                        enum metric_type type);

/*
 * Appends a runtime's "key=value,key=value" as labels. A name that the daemon uses itself gets the
 * prefix "exported_". False if there are too many, or a name or a value is too long.
 */
bool append_tag_labels(struct buffer *labels, const char *tags);
