/* What Windows knows of providers and of drives. Any other system knows none. */
#pragma once

#include "base/buffer.h"
#include "formats/etl/record.h"

/* The upper half of the eighth byte of a GUID that is derived from a name. */
enum {
    GUID_VERSION_OF_NAMES = 5
};

/*
 * The GUID of the installed provider with this name, or else the one that EventSource and
 * TraceLogging derive from it. Case does not matter.
 */
MUST_USE struct error *etw_look_up_provider(const char *name, struct guid *guid);

/* Appends the TRACE_EVENT_INFO that an installed manifest has for such events, if there is one. */
void etw_describe_installed(const struct etl_descriptor *descriptor, struct buffer *description);

/* Appends the kernel's name for a drive, such as \Device\HarddiskVolume3, if it has one. */
void etw_append_device(char drive_letter, struct buffer *device);
