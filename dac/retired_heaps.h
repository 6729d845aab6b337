/*
 * The server GC may use fewer heaps than it once did, but the handles of the others stay where they
 * were made. Up to .NET 10 the DAC looks only at as many tables of handles as there are heaps in
 * use, and so would lose roots without a word. It is therefore shown the number of all heaps.
 */
#pragma once

#include "sos.h"

/* Call it first, since it makes the DAC forget all that it has read. False if it fails. */
bool reveal_retired_heaps(uint32_t heaps_in_use);
