#include "symbols/native/demangler.h"

#include <libiberty/demangle.h>

bool demangler_run(const char *name, struct buffer *out, piece_taker *take, void *context)
{
    (void)out;
    return cplus_demangle_v3_callback(name, DMGL_NO_OPTS, take, context);
}
