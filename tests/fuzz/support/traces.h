/* What must hold for a trace of any format. */
#pragma once

#include "formats/open.h"
#include "support/fuzz.h"

/*
 * Reads the file in time order, and decodes every payload. Written as nettrace and read back, it
 * must have the same events. False if the file was refused before its first event.
 */
bool check_trace(struct data_file *file);

/* The same for a path, on which the commands then run. `input` is what the path was made from. */
void fuzz_trace(const char *path, struct cursor input);
