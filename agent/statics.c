#include "statics.h"

#include "events.h"

struct search {
    struct runtime *runtime;
    struct outbox *outbox;
};

/*
 * Asking for a class by its token would load it. Asking for one of its methods does not. So a class
 * without methods cannot be found, nor can the box that holds a static struct; those fields are
 * written without an address, for the reader to match by name.
 */
static void name_static(const struct search *search, uintptr_t module, struct metadata *metadata,
                        uint32_t field, const struct field_facts *facts)
{
    uint32_t method = metadata_any_method(metadata, facts->type);
    uintptr_t class = method ? runtime_loaded_class(search->runtime, module, method) : 0;
    uintptr_t address = 0;
    struct name name;

    if (method && !class)
        return;
    if (class && facts->is_reference)
        address = runtime_static_address(search->runtime, class, field);
    name.length = 0;
    name_add_type(&name, metadata, facts->type);
    name_add(&name, u".");
    name_add_field(&name, metadata, field);
    write_name(search->outbox, &static_named, address, &name);
}

static void search_module(uintptr_t module, void *argument)
{
    const struct search *search = argument;
    struct field_facts facts;

    if (!outbox_is_open(search->outbox))
        return;
    CLEANUP(metadata_close) struct metadata *metadata = metadata_open(search->runtime, module);
    for (uint32_t row = 1; metadata && metadata_field(metadata, FIELD_TOKEN(row), &facts); row++) {
        if (facts.is_static && (facts.is_reference || facts.is_struct))
            name_static(search, module, metadata, FIELD_TOKEN(row), &facts);
    }
}

void statics_name(struct runtime *runtime, struct outbox *outbox)
{
    runtime_visit_modules(runtime, search_module, &(struct search){runtime, outbox});
}
