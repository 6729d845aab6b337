/* Reads the CTF 1.8 traces in a folder, at any depth, as one source. */
#pragma once

#include "formats/folder.h"
#include "model/source.h"

/* Whether the folder has a trace, or is what LTTng or perfcollect leave when they got none. */
bool ctf_probe(const struct folder *folder);

/* Whether the reader will want this file of the folder. */
bool ctf_needs_file(const struct folder *folder, const struct folder_file *file);

/* Borrows the folder. A trace whose metadata is wrong is skipped, unless no other is left. */
MUST_USE struct error *ctf_open(const struct folder *folder, const struct source_options *options,
                                struct source **source);
