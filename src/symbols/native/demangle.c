#include "symbols/native/demangle.h"

#include <setjmp.h>

#include "symbols/native/demangler.h"
#include "symbols/native/symbol_table.h"

struct demangling {
    struct buffer *out;
    size_t limit;
    jmp_buf give_up; /* a short name can unfold to gigabytes */
};

static void take_piece(const char *piece, size_t size, void *context)
{
    struct demangling *demangling = context;

    if (demangling->out->size + size > demangling->limit || demangling->out->failed)
        longjmp(demangling->give_up, 1);
    buffer_append(demangling->out, piece, size);
}

void append_demangled(struct buffer *out, const char *name)
{
    struct demangling demangling = {out, out->size + LONGEST_SYMBOL};

    if (setjmp(demangling.give_up) == 0) {
        if (demangler_run(name, out, take_piece, &demangling))
            return;
    }
    out->size = demangling.limit - LONGEST_SYMBOL;
    buffer_append(out, name, strnlen(name, LONGEST_SYMBOL));
}
