#include "symbols/resolver.h"

/* The kernel's sampler gives the running instruction, and so does the entry into the kernel. */
struct code_address address_in_stack(struct stack_origin origin, struct stack stack, size_t depth)
{
    struct code_address at = {origin.process, ADDRESS_RETURN, stack.addresses[depth], origin.time};

    if (depth == 0)
        at.kind = strcmp(origin.type->provider, OS_SAMPLES) ? ADDRESS_LEAF : ADDRESS_RUNNING;
    else if (at.address < KERNEL_START && stack.addresses[depth - 1] >= KERNEL_START)
        at.kind = ADDRESS_RUNNING;
    return at;
}

void resolver_deinit(struct resolver *resolver)
{
    pin_check(&resolver->pin);
    managed_code_deinit(&resolver->managed);
    source_lines_deinit(&resolver->lines);
    native_code_deinit(&resolver->native);
    stub_targets_deinit(&resolver->stubs);
    ownership_deinit(&resolver->ownership);
    locator_deinit(&resolver->locator);
}

struct error *resolver_subscribe_modules(struct resolver *resolver, struct dispatcher *dispatcher)
{
    resolver->ownership.modules = &resolver->managed.modules;
    resolver->ownership.locator = &resolver->locator;
    return module_list_subscribe(&resolver->managed.modules, dispatcher);
}

struct error *resolver_subscribe(struct resolver *resolver, struct dispatcher *dispatcher)
{
    pin_set(&resolver->pin);
    TRY(resolver_subscribe_modules(resolver, dispatcher));
    TRY(module_list_subscribe_mappings(&resolver->managed.modules, dispatcher));
    TRY(managed_code_subscribe(&resolver->managed, dispatcher));
    TRY(source_lines_subscribe(&resolver->lines, dispatcher));
    TRY(stub_targets_subscribe(&resolver->stubs, dispatcher));
    return native_code_subscribe(&resolver->native, dispatcher);
}

uint64_t resolver_revision(const struct resolver *resolver)
{
    return resolver->managed.revision + resolver->managed.modules.revision +
           source_lines_revision(&resolver->lines) + resolver->native.revision +
           resolver->stubs.all.count;
}

size_t resolver_epoch(const struct resolver *resolver, uint32_t process, int64_t time)
{
    return timeline_epoch(managed_code_timeline(&resolver->managed, process), time) +
           timeline_epoch(native_code_timeline(&resolver->native, process), time);
}

static bool has_same_occupant(const struct timeline *code, uint64_t address, int64_t then,
                              int64_t now)
{
    return !timeline_may_be_reused(code, address) ||
           timeline_find(code, address, then) == timeline_find(code, address, now);
}

bool resolver_means_the_same(const struct resolver *resolver, struct code_address at, int64_t time)
{
    const struct timeline *managed = managed_code_timeline(&resolver->managed, at.process);
    const struct timeline *native = native_code_timeline(&resolver->native, at.process);

    return has_same_occupant(managed, at.address, at.time, time) &&
           has_same_occupant(managed, at.address - 1, at.time, time) &&
           has_same_occupant(native, at.address, at.time, time) &&
           has_same_occupant(native, at.address - 1, at.time, time);
}

/* Methods come first, since the file of a ReadyToRun assembly is a mapping too. */
struct error *resolve(struct resolver *resolver, struct code_address at, bool wants_line,
                      struct resolution *found)
{
    bool is_return = at.kind == ADDRESS_RETURN;
    struct managed_method *method = &found->method;

    *found = (struct resolution){0};
    TRY(ownership_update(&resolver->ownership));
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
    return wants_line ? source_lines_find(&resolver->lines, &resolver->locator, method,
                                          &found->place, at.time, &found->line)
                      : NULL;
}
