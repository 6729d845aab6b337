#include "symbols/resolver.h"

void resolver_deinit(struct resolver *resolver)
{
    managed_code_deinit(&resolver->managed);
    source_lines_deinit(&resolver->lines);
    native_code_deinit(&resolver->native);
}

struct error *resolver_subscribe(struct resolver *resolver, struct dispatcher *dispatcher)
{
    TRY(managed_code_subscribe(&resolver->managed, dispatcher));
    TRY(source_lines_subscribe(&resolver->lines, dispatcher));
    return native_code_subscribe(&resolver->native, dispatcher);
}

uint64_t resolver_revision(const struct resolver *resolver)
{
    return resolver->managed.revision + resolver->managed.modules.revision +
           source_lines_revision(&resolver->lines) + resolver->native.revision;
}

/* Methods come first, since the file of a ReadyToRun assembly is a mapping too. */
struct error *resolve(struct resolver *resolver, struct code_address at, bool wants_line,
                      struct resolution *found)
{
    bool is_return = at.kind == ADDRESS_RETURN;
    struct managed_method *method = &found->method;

    *found = (struct resolution){0};
    if (!managed_code_find(&resolver->managed, at.process, at.address - is_return, at.time,
                           method) &&
        !managed_code_find(&resolver->managed, at.process, at.address - !is_return, at.time,
                           method)) {
        TRY(native_code_find(&resolver->native, &resolver->locator, at.process,
                             at.address - is_return, at.time, &found->native));
        found->native.offset += is_return;
        return NULL;
    }
    found->place = (struct code_place){at.address - (at.kind != ADDRESS_RUNNING),
                                       method->module->id, method->token};
    return wants_line ? source_lines_find(&resolver->lines, &resolver->locator, method->module,
                                          &found->place, at.time, &found->line)
                      : NULL;
}
