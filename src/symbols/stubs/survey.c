#include "symbols/stubs/survey.h"

#include "base/file.h"
#include "clr/providers.h"
#include "symbols/ecma/assembly.h"
#include "symbols/stubs/callees.h"

/* Some programs compile an expression for each request. Each costs about a hundred reads. */
enum {
    MOST_STUBS = 1 << 14
};

struct waiting_stub {
    uint32_t process;
    uint32_t name;
    uint64_t method_id;
};

struct found_target {
    uint32_t process;
    uint32_t token;
    struct stub_target target;
};

struct inquiry {
    struct stub_survey *survey;
    uint32_t process;
    const struct managed_module *module; /* whose assembly is being read */
    struct assembly *assembly;
};

void stub_survey_deinit(struct stub_survey *survey)
{
    vec_for_each (assembly, &survey->assemblies)
        assembly_deinit(assembly);
    vec_deinit(&survey->assemblies);
    map_deinit(&survey->assembly_places);
    vec_deinit(&survey->found);
    map_deinit(&survey->settled);
    vec_deinit(&survey->waiting);
    interner_deinit(&survey->texts);
}

static const struct managed_module *find_module(const struct inquiry *inquiry, uint64_t id)
{
    return module_list_latest(&inquiry->survey->resolver->managed.modules, inquiry->process, id);
}

static bool is_users(void *context, uint64_t module_id)
{
    const struct inquiry *inquiry = context;

    return ownership_of_module(&inquiry->survey->resolver->ownership,
                               find_module(inquiry, module_id)) == OWNER_USER;
}

static struct error *accept_assembly(void *context, int fd)
{
    const struct inquiry *inquiry = context;

    TRY(assembly_read(inquiry->assembly, fd));
    if (pdb_id_equals(&inquiry->assembly->pdb_id, &inquiry->module->pdb_id))
        return NULL;
    inquiry->assembly->metadata = (struct ecma_metadata){0};
    return error_new("it is not the build that ran");
}

static struct error *load_assembly(struct inquiry *inquiry, uint64_t module_id)
{
    struct stub_survey *survey = inquiry->survey;
    struct file_search search = {&survey->resolver->locator, inquiry->process, accept_assembly,
                                 inquiry};
    size_t count = survey->assemblies.count;

    inquiry->module = find_module(inquiry, module_id);
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): too deep for it to see the error */
    TRY(vec_entry(&survey->assemblies, &survey->assembly_places, inquiry->module->number,
                  &inquiry->assembly));
    if (survey->assemblies.count > count)
        search_at(&search, "%s", inquiry->module->path);
    error_destroy(search.refusal);
    return NULL;
}

static uint32_t find_row(const struct assembly *assembly, const struct callee *callee)
{
    for (size_t i = 0; i < ARRAY_SIZE(callee->possible_rows); i++) {
        const char *name = assembly_method_name(assembly, callee->possible_rows[i]);
        if (strncmp(name, callee->name, sizeof(callee->name) - 1) == 0)
            return callee->possible_rows[i];
    }
    return 0;
}

static struct error *add_target(struct inquiry *inquiry, const char *stub,
                                const struct callee *callee)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct found_target found = {inquiry->process, .target = {stub, "", callee->module_id}};

    TRY(load_assembly(inquiry, callee->module_id));
    uint32_t row = find_row(inquiry->assembly, callee);
    if (row == 0 || !can_be_served(callee->name))
        return NULL;
    found.token = MD_METHOD_DEF << 24 | row;
    assembly_append_method(inquiry->assembly, row, &name);
    TRY(buffer_check(&name));
    TRY(intern_text(&inquiry->survey->texts, buffer_string(&name), &found.target.method));
    return vec_push(&inquiry->survey->found, found);
}

/* One that gave nothing is tried again if it is listed again, since a GC may have been at work. */
static struct error *examine(struct stub_survey *survey, const struct waiting_stub *stub)
{
    struct inquiry inquiry = {survey, stub->process};
    CLEANUP(close_fd) int memory = survey->open_memory(survey->context, stub->process);
    struct callee_search search = {memory, is_users, &inquiry};
    const char *name = interner_get(&survey->texts, stub->name);
    size_t count = survey->found.count;

    if (memory < 0 || map_find(&survey->settled, map_pair(stub->process, stub->name)))
        return NULL;
    find_callees(&search, stub->method_id, name);
    for (size_t i = 0; i < search.count; i++)
        TRY(add_target(&inquiry, name, &search.found[i]));
    return survey->found.count > count
               ? map_put(&survey->settled, map_pair(stub->process, stub->name), true)
               : NULL;
}

static struct error *examine_waiting(struct stub_survey *survey)
{
    TRY(ownership_update(&survey->resolver->ownership));
    vec_for_each (stub, &survey->waiting)
        TRY(examine(survey, stub));
    survey->waiting.count = 0;
    return NULL;
}

/* The process may not outlive the recording, so a stub waits only for its rundown's modules. */
static struct error *on_method(void *context, const struct event *event, const struct value *fields)
{
    struct stub_survey *survey = context;
    struct waiting_stub stub = {event->process, .method_id = fields[0].uint};

    if (is_stub_name(value_as_text(&fields[1]), value_as_text(&fields[2])) &&
        interner_count(&survey->texts) < MOST_STUBS) {
        TRY(intern_string(&survey->texts, fields[2].text, &stub.name));
        TRY(vec_push(&survey->waiting, stub));
    }
    return strcmp(event->type->provider, CLR_RUNDOWN) == 0 ? NULL : examine_waiting(survey);
}

struct error *stub_survey_subscribe(struct stub_survey *survey, struct dispatcher *dispatcher)
{
#define METHOD_FIELDS                                                                              \
    {                                                                                              \
        "MethodID", "MethodNamespace", "MethodName"                                                \
    }
    static const struct subscription subscriptions[] = {
        {CLR_RUNTIME, "MethodLoadVerbose", on_method, METHOD_FIELDS},
        {CLR_RUNDOWN, "MethodDC*Verbose", on_method, METHOD_FIELDS},
        {0},
    };
    return dispatcher_subscribe(dispatcher, subscriptions, survey);
}

struct error *stub_survey_write(struct stub_survey *survey, struct native_emitter *emitter)
{
    struct resolver *resolver = survey->resolver;

    TRY(examine_waiting(survey));
    vec_for_each (found, &survey->found) {
        struct stub_target target = found->target;
        const struct managed_module *module =
            module_list_latest(&resolver->managed.modules, found->process, target.module_id);
        TRY(source_lines_of_method(&resolver->lines, &resolver->locator, module, found->token,
                                   &target.line));
        TRY(native_emitter_stub_target(emitter, found->process, &target));
    }
    return NULL;
}
