#include "symbols/managed.h"

#include "base/limits.h"
#include "clr/method_flags.h"
#include "clr/names.h"
#include "clr/providers.h"

struct managed_process {
    struct timeline methods;
    struct timeline entry_points; /* of ReadyToRun methods, whose sizes only a rundown gives */
    bool has_rundown;
    bool was_seen_starting;
};

struct method_identity {
    uint64_t module_id;
    uint32_t name;
    uint32_t token;
    enum method_result result;
    uint16_t is_replacement;
    uint16_t is_precompiled;
};

enum {
    METHOD_START,
    METHOD_SIZE,
    METHOD_MODULE,
    METHOD_TOKEN,
    METHOD_TYPE,
    METHOD_NAME,
    METHOD_SIGNATURE,
    METHOD_FLAGS
};

enum {
    LONGEST_UNSIZED_METHOD = 64 << 10
};

void managed_code_deinit(struct managed_code *code)
{
    vec_for_each (process, &code->processes) {
        timeline_deinit(&process->methods);
        timeline_deinit(&process->entry_points);
    }
    vec_deinit(&code->processes);
    module_list_deinit(&code->modules);
    interner_deinit(&code->methods);
    interner_deinit(&code->names);
    buffer_deinit(&code->scratch);
}

static struct error *enter_process(struct managed_code *code, const struct event *event,
                                   struct managed_process **process)
{
    TRY(vec_extend_to(&code->processes, (size_t)event->process + 1));
    *process = &code->processes.items[event->process];
    code->revision++;
    return NULL;
}

static struct error *on_method(void *context, const struct event *event, const struct value *fields)
{
    struct managed_code *code = context;
    struct method_identity method = {
        .module_id = fields[METHOD_MODULE].uint,
        .token = (uint32_t)fields[METHOD_TOKEN].uint,
        .result = clr_method_result(value_as_text(&fields[METHOD_SIGNATURE])),
        .is_replacement = clr_is_replaced_on_stack(fields[METHOD_FLAGS].uint),
        .is_precompiled = clr_is_precompiled(fields[METHOD_FLAGS].uint)};
    struct sighting sighting = sighting_in(event);
    struct managed_process *process;

    if (fields[METHOD_NAME].kind != VALUE_TEXT || fields[METHOD_START].uint == 0)
        return NULL;
    buffer_clear(&code->scratch);
    clr_append_method_name(&code->scratch, value_as_text(&fields[METHOD_TYPE]),
                           fields[METHOD_NAME].text);
    TRY(buffer_check(&code->scratch));
    TRY(check_limit(MAX_CODE_NAME_SIZE, code->scratch.size));
    TRY(intern_string(&code->names, buffer_string(&code->scratch), &method.name));
    TRY(intern(&code->methods, &method, sizeof(method), &sighting.occupant));

    TRY(enter_process(code, event, &process));
    /* Older runtimes do not announce their start. */
    process->was_seen_starting |= strcmp(fields[METHOD_NAME].text, "Main") == 0;
    if (fields[METHOD_SIZE].kind == VALUE_NULL)
        return timeline_add(&process->entry_points, fields[METHOD_START].uint, 1, sighting);
    process->has_rundown |= sighting.kind == SIGHTING_PRESENT;
    return timeline_add(&process->methods, fields[METHOD_START].uint,
                        (uint32_t)fields[METHOD_SIZE].uint, sighting);
}

static struct error *on_start(void *context, const struct event *event, const struct value *fields)
{
    struct managed_process *process;

    (void)fields;
    TRY(enter_process(context, event, &process));
    process->was_seen_starting = true;
    return NULL;
}

/* Only the verbose method events carry names. */
static const struct subscription subscriptions[] = {
    {CLR_RUNTIME "*",
     "Method*Verbose*",
     on_method,
     {"MethodStartAddress", "MethodSize", "ModuleID", "MethodToken", "MethodNamespace",
      "MethodName", "MethodSignature", "MethodFlags"}},
    {CLR_RUNTIME,
     "R2RGetEntryPoint",
     on_method,
     {"EntryPoint", "MethodSize", "ModuleID", "MethodToken", "MethodNamespace", "MethodName",
      "MethodSignature"}},
    {CLR_RUNTIME, "RuntimeInformationStart", on_start},
    {0},
};

struct error *managed_code_subscribe(struct managed_code *code, struct dispatcher *dispatcher)
{
    return dispatcher_subscribe(dispatcher, subscriptions, code);
}

static const struct managed_process *find_process(const struct managed_code *code, uint32_t process)
{
    static const struct managed_process unknown;
    return process < code->processes.count ? &code->processes.items[process] : &unknown;
}

const struct timeline *managed_code_timeline(const struct managed_code *code, uint32_t process)
{
    return &find_process(code, process)->methods;
}

/*
 * A ReadyToRun method is announced when it first runs, and reaches as far as the next known one.
 * That holds only if those that ran before the trace began are known too.
 */
static uint32_t find_by_entry_point(const struct managed_process *process, uint64_t address,
                                    int64_t time)
{
    if (process->entry_points.ranges.count == 0 ||
        !(process->has_rundown || process->was_seen_starting))
        return NO_OCCUPANT;

    uint64_t lowest = address - MIN(address, LONGEST_UNSIZED_METHOD);
    uint64_t entry = timeline_last_start(&process->entry_points, lowest, address);
    if (entry == 0 || timeline_last_start(&process->methods, entry, address) != 0)
        return NO_OCCUPANT;
    return timeline_find(&process->entry_points, entry, time);
}

bool managed_code_find(const struct managed_code *code, uint32_t process, uint64_t address,
                       int64_t time, struct managed_method *method)
{
    const struct managed_process *known = find_process(code, process);
    uint32_t occupant = timeline_find(&known->methods, address, time);

    if (occupant == NO_OCCUPANT)
        occupant = find_by_entry_point(known, address, time);
    if (occupant == NO_OCCUPANT)
        return false;
    const struct method_identity *identity = interner_get(&code->methods, occupant);
    const struct managed_module *module =
        module_list_find(&code->modules, process, identity->module_id, time);
    *method = (struct managed_method){
        .key = map_pair(identity->name, module->number),
        .name = interner_get(&code->names, identity->name),
        .module = module,
        .token = identity->token,
        .result = identity->result,
        .is_replacement = identity->is_replacement,
    };
    if (identity->is_precompiled)
        method->precompiled_start = timeline_last_start(&known->methods, address, address);
    return true;
}

bool managed_code_has_rundown(const struct managed_code *code, uint32_t process)
{
    return find_process(code, process)->has_rundown;
}
