#include "modules.h"

#include "clr/providers.h"
#include "hash.h"
#include "objects.h"

enum {
    MODULE_DC_END = 154,
    LONGEST_PATH = 1024,
};

static const char rundown_provider[] = CLR_RUNDOWN;

/* Version 0 of ModuleDCEnd. */
struct module_payload {
    uint64_t module;
    uint64_t assembly;
    uint32_t flags;
    uint32_t reserved;
    char16_t paths[LONGEST_PATH + 1]; /* that of the IL, then an empty one */
};

void modules_name(struct modules *modules, struct runtime *runtime, struct outbox *outbox,
                  uintptr_t module)
{
    size_t slot = hash_add(0, module) % MODULE_SLOTS;

    if (!module || atomic_exchange(&modules->named[slot], module) == module)
        return;

    struct module_payload payload = {.module = module};
    uintptr_t assembly = 0;
    uint32_t length = 0;
    hresult result =
        runtime_describe_module(runtime, module, &assembly, payload.paths, LONGEST_PATH, &length);
    if (has_failed(result) || length == 0 || length > LONGEST_PATH)
        return;

    payload.assembly = assembly;
    const struct delivered_event event = {
        .id = MODULE_DC_END,
        .payload = &payload,
        .size = offsetof(struct module_payload, paths) + (length + 1) * sizeof(char16_t),
    };
    outbox_forward(outbox, rundown_provider, &event);
}
