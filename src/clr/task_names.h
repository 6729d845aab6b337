/* The names that TraceEvent, and so dotnet-trace, gives to events: "GC/Start" for GCStart. */
#pragma once

#include "base/buffer.h"

/* Appends our name for the event, or a glob where it stands for several. Ours stay as they are. */
void clr_append_task_name(struct buffer *out, const char *provider, const char *name);
