#include "symbols/address_ledger.h"

void address_ledger_deinit(struct address_ledger *ledger)
{
    vec_deinit(&ledger->entries);
    interner_deinit(&ledger->places);
    vec_deinit(&ledger->latest);
}

static struct error *add_address(struct address_ledger *ledger, struct code_address at,
                                 size_t epoch)
{
    const uint64_t key[] = {map_pair(at.process, at.kind), at.address};
    uint32_t place;

    TRY(intern(&ledger->places, key, sizeof(key), &place));
    if (place < ledger->latest.count) {
        struct ledger_entry *known = &ledger->entries.items[ledger->latest.items[place]];
        if (known->epoch == epoch ||
            resolver_means_the_same(ledger->resolver, known->at, at.time)) {
            known->epoch = epoch;
            return NULL;
        }
    }
    TRY(vec_extend_to(&ledger->latest, (size_t)place + 1));
    ledger->latest.items[place] = ledger->entries.count;
    return vec_push(&ledger->entries, (struct ledger_entry){at, epoch});
}

struct error *address_ledger_add(struct address_ledger *ledger, const struct event *event,
                                 struct stack stack)
{
    struct stack_origin origin = {event->type, event->process, event->time};
    size_t epoch = resolver_epoch(ledger->resolver, event->process, event->time);

    for (size_t i = 0; i < stack.depth; i++)
        TRY(add_address(ledger, address_in_stack(origin, stack, i), epoch));
    return NULL;
}

/* Writes the line or the symbol, unless it is among those `written`. */
static struct error *write_name(struct native_emitter *emitter, struct interner *written,
                                uint32_t process, const struct resolution *found)
{
    const struct native_place *native = &found->native;
    const struct {
        uint64_t process, mapping_id, symbol_start;
        struct code_place place;
    } key = {process, native->mapping_id, native->symbol.start, found->place};
    uint32_t count = interner_count(written);
    uint32_t id;

    if (found->line.line == 0 && !native->symbol.name)
        return NULL;
    TRY(intern(written, &key, sizeof(key), &id));
    if (id < count)
        return NULL;
    return found->line.line
               ? native_emitter_line(emitter, process, &found->place, &found->line)
               : native_emitter_symbol(emitter, process, native->mapping_id, &native->symbol);
}

/* Stubs lie among methods, and nothing tells their extent. So each address is a mapping. */
static struct error *write_stub(struct native_emitter *emitter, struct code_address at)
{
    struct native_mapping mapping = {at.address, at.address + 1, .path = ""};
    struct native_symbol symbol = {mapping.start, mapping.end, "[runtime stub]"};
    uint64_t id = 0;

    TRY(native_emitter_mapping(emitter, at.process, &mapping, &id));
    return native_emitter_symbol(emitter, at.process, id, &symbol);
}

struct error *address_ledger_write(struct address_ledger *ledger, struct native_emitter *emitter,
                                   stub_test *is_stub, void *context)
{
    CLEANUP(interner_deinit) struct interner written = {0};

    vec_for_each (entry, &ledger->entries) {
        struct code_address at = entry->at;
        struct resolution found;
        TRY(resolve(ledger->resolver, at, true, &found));
        if (found.method.name || found.native.path)
            TRY(write_name(emitter, &written, at.process, &found));
        else if (at.kind == ADDRESS_RUNNING && is_stub(context, at.process, at.address))
            TRY(write_stub(emitter, at));
    }
    return NULL;
}
