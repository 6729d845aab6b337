#include "jobs/heap_show.h"
#include "cli/heap_answers.h"
#include "cli/options/options.h"
#include "cli/printer.h"

struct settings {
    struct show_request request;
    struct heap_settings heap;
    struct print_settings print;
};

#define REQUEST(name) offsetof(struct settings, request.name)

static const struct flag flags[] = {
    {"address", 0, "ADDRESS", flag_address, REQUEST(address), "the object at this address"},
    {"type", 0, "GLOB", flag_string, REQUEST(type), "the live objects of types with such a name"},
    {"static", 0, "NAME", flag_string, REQUEST(static_name),
     "what the static fields with such a name hold, such as 'Cache.sessions' or 'Cache.*'"},
    {"depth", 0, "N", flag_limit, REQUEST(limits.depth),
     "how many levels of objects to open (default 2; 0 for the maximum of 32)"},
    {"items", 0, "N", flag_limit, REQUEST(limits.items),
     "how many items of each collection to show (default 20; 0 for all)"},
    {.group = print_flags, .offset = offsetof(struct settings, print)},
    {.group = contents_flags, .offset = offsetof(struct settings, heap)},
    {0},
};

static struct error *print_objects(struct invocation *invocation, struct snapshot_input *input)
{
    const struct settings *settings = invocation->settings;
    CLEANUP(printer_deinit) struct printer printer = {0};
    struct show_request request = settings->request;

    request.limits.depth = request.limits.depth ?: USUAL_VALUE_LIMITS.depth;
    request.limits.items = request.limits.items ?: USUAL_VALUE_LIMITS.items;
    request.top = settings->print.top;
    TRY(printer_init(&printer, &settings->print));
    return heap_show(input, &request, printer.table);
}

static struct error *run(struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    const struct show_request *request = &settings->request;

    if (!!request->address + !!request->type + !!request->static_name != 1)
        return error_usage("heap show needs one of --address, --type and --static");
    return heap_with_contents(invocation, &settings->heap, print_objects);
}

const struct command heap_show_command = {
    .name = "heap show",
    .operands = "CORE",
    .summary = "Show the fields of objects, and the entries of collections",
    .examples = "clrlens heap show -p 1234 --static Cache.sessions\n"
                "clrlens heap show app.core --type Shop.Session --depth 3\n"
                "clrlens heap show app.core --address 0x7f3a5c012340 --format jsonl",
    .details = "It reads a core, or a snapshot of a running process, and prints what the objects "
               "hold, which may be secret. Objects move, so an address is of use only with a core.",
    .max_operands = 1,
    .can_launch = true,
    .flags = flags,
    .settings_size = sizeof(struct settings),
    .run = run,
};
