/* Which PDB belongs to a module, by the image that is loaded: its file may have been replaced. */
#pragma once

#include "sos.h"

/* Sends a DAC_PDB, if it has one. */
void send_pdb(uint64_t module);
