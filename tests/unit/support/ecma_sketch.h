/* Small assemblies and portable PDBs, built in memory. */
#pragma once

#include "base/buffer.h"

#define SKETCH_PDB_ID "00112233445566778899aabbccddeeff"

/*
 * Method 1 is on line 10 of /src/a.cs from IL offset 2, hidden from 6, on line 8 from 9, and on
 * line 20008 of /src/b.cs from 300. Method 2 is all on line 5 of b.cs, and method 3 has no lines.
 */
void sketch_pdb(struct buffer *out);

/*
 * Its types are <Module>, Shop.Cache and Shop.Cache+Entry`1, and its static fields that can hold
 * objects Cache.sessions and Entry.empty. That PDB is embedded.
 */
void sketch_assembly(struct buffer *out);
