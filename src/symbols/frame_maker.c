#include "symbols/frame_maker.h"

#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "base/match.h"
#include "clr/perf_map.h"
#include "symbols/owners/paths.h"

enum {
    LONGEST_MODULE_NAME = 3 * NAME_MAX /* in UTF-8; no file system has a longer one */
};

void frame_maker_deinit(struct frame_maker *maker)
{
    map_deinit(&maker->methods);
    buffer_deinit(&maker->text);
    buffer_deinit(&maker->source_name);
}

/* A dynamic method may be attached to any module, but nobody wrote it. */
static struct error *find_owner(struct frame_maker *maker, uint32_t process,
                                const struct managed_method *method, enum owner *owner)
{
    struct ownership *ownership = &maker->resolver->ownership;

    *owner = OWNER_RUNTIME;
    if (starts_with(method->name, DYNAMIC_TYPE "."))
        return NULL;
    *owner = ownership_of_module(ownership, method->module);
    if (*owner == OWNER_UNKNOWN)
        TRY(ownership_of_name(ownership, process, method->name, owner));
    *owner = owner_by_choice(maker->resolver->locator.settings, *owner, method->module->path,
                             method->name);
    if (*owner == OWNER_USER && clr_is_generated_source(method->name))
        *owner = OWNER_PACKAGE;
    return NULL;
}

/* Its module is "App" for /srv/App.dll. */
static struct error *method_frame(struct frame_maker *maker, uint32_t process,
                                  const struct managed_method *method, uint32_t *id)
{
    const char *file = path_base_name(method->module->path);
    CLEANUP(free_pointer) char *module = strndup(file, assembly_name_length(file));
    enum owner owner;

    TRY_ALLOC(module);
    TRY(find_owner(maker, process, method, &owner));
    buffer_clear(&maker->source_name);
    clr_append_source_method(&maker->source_name, method->name, method->result);
    TRY(buffer_check(&maker->source_name));
    return frame_intern(maker->frames,
                        (struct frame){method->name, module, .kind = FRAME_MANAGED, .owner = owner,
                                       .source_name = buffer_string(&maker->source_name)},
                        id);
}

static struct error *add_line(struct frame_maker *maker, struct source_line line, uint32_t *id)
{
    struct frame frame = *frame_get(maker->frames, *id);

    frame.file = line.file;
    frame.line = line.line;
    return line.line ? frame_intern(maker->frames, frame, id) : NULL;
}

/* A trace of collect-linux has its methods as symbols. It appends as clr/perf_map.h does. */
static bool append_method(struct buffer *out, const struct native_place *place)
{
    const char *file = path_base_name(place->path);

    if (!place->is_method)
        return clr_append_perf_map_method(out, place->symbol.name);
    buffer_append(out, place->symbol.name, strlen(place->symbol.name) + 1);
    buffer_append(out, file, assembly_name_length(file));
    return true;
}

/* For one whose name and assembly are in the maker's text. */
static struct error *symbol_method_frame(struct frame_maker *maker, uint32_t process,
                                         const char *symbol, uint32_t *id)
{
    TRY(buffer_check(&maker->text));
    const char *name = buffer_string(&maker->text), *assembly = strchr(name, '\0') + 1;
    struct managed_module module = {
        .number = NO_OCCUPANT,
        .path = assembly,
        .owner = ownership_of_assembly(&maker->resolver->ownership, process, assembly),
    };

    return method_frame(
        maker, process,
        &(struct managed_method){.name = name, &module, .result = clr_method_result(symbol)}, id);
}

static struct error *native_frame(struct frame_maker *maker, struct code_address at,
                                  const struct native_place *place, uint32_t *id)
{
    struct buffer *name = &maker->text;
    struct frame frame = {.module = path_base_name(place->path ?: ""),
                          .kind = at.address >= KERNEL_START ? FRAME_KERNEL : FRAME_NATIVE};

    buffer_clear(name);
    if (place->symbol.name && append_method(name, place))
        return symbol_method_frame(maker, at.process, place->symbol.name, id);
    if (place->symbol.name) {
        buffer_printf(name, "%.*s%s%s", LONGEST_MODULE_NAME, frame.module, *frame.module ? "!" : "",
                      place->symbol.name);
    } else if (*frame.module) {
        buffer_printf(name, "%.*s+0x%" PRIx64, LONGEST_MODULE_NAME, frame.module, place->offset);
    } else {
        buffer_printf(name, "0x%" PRIx64, at.address);
        frame.kind = FRAME_UNNAMED;
    }
    TRY(buffer_check(name));
    frame.name = buffer_string(name);
    return frame_intern(maker->frames, frame, id);
}

struct error *make_frame(struct frame_maker *maker, struct code_address at,
                         const struct resolution *found, uint32_t *id)
{
    if (!found->method.name)
        return native_frame(maker, at, &found->native, id);

    const uint64_t *known = map_find(&maker->methods, found->method.key);
    if (known) {
        *id = (uint32_t)*known;
    } else {
        TRY(method_frame(maker, at.process, &found->method, id));
        TRY(map_put(&maker->methods, found->method.key, *id));
    }
    return add_line(maker, found->line, id);
}

struct error *make_served_frame(struct frame_maker *maker, uint32_t process, const char *stub,
                                bool wants_line, uint32_t *id)
{
    const struct resolver *resolver = maker->resolver;
    const struct stub_target *served = NULL;
    struct managed_method chosen = {0};

    *id = NO_FRAME;
    for (const struct stub_target *target = stub_targets_first(&resolver->stubs, process, stub);
         target; target = stub_targets_next(&resolver->stubs, target)) {
        struct managed_method method = {
            .name = target->method,
            module_list_latest(&resolver->managed.modules, process, target->module_id)};
        enum owner owner;
        TRY(find_owner(maker, process, &method, &owner));
        if (owner != OWNER_USER || (served && served->method == target->method))
            continue;
        if (served)
            return NULL;
        served = target;
        chosen = method;
    }
    if (!served)
        return NULL;
    TRY(method_frame(maker, process, &chosen, id));
    return wants_line ? add_line(maker, served->line, id) : NULL;
}

static bool has_symbol(const struct frame *frame)
{
    return strchr(frame->runtime_name, '!');
}

/* A single-file application has the runtime in its executable. */
static bool is_runtime(const struct frame_maker *maker, uint32_t process, const char *module)
{
    static const char *const libraries[] = {"libcoreclr.so", "libclrgc*.so", "coreclr.dll",
                                            "clrgc*.dll",    "clr.dll",      NULL};
    struct process_command command =
        module_list_command(&maker->resolver->managed.modules, process);

    return glob_match_any(libraries, module) ||
           (command.executable != command.entry_assembly &&
            strcmp(path_base_name(command.executable), module) == 0);
}

struct error *make_summed_frame(struct frame_maker *maker, uint32_t process, enum thread_work work,
                                uint32_t *id)
{
    static const char *const works[] = {
        [WORK_OTHER] = "runtime", [WORK_GC] = "GC", [WORK_JIT] = "JIT"};
    const struct frame *frame = frame_get(maker->frames, *id);
    struct frame sum = {.kind = frame->kind};
    const char *name;

    if (frame->kind == FRAME_MANAGED || frame->kind == FRAME_LABEL || has_symbol(frame))
        return NULL;
    if (frame->kind == FRAME_KERNEL)
        name = "kernel";
    else if (frame->kind == FRAME_UNNAMED)
        name = "unnamed";
    else if (glob_match("*clrjit.*", frame->module))
        name = works[WORK_JIT];
    else if (!*frame->module)
        name = works[WORK_OTHER];
    else if (is_runtime(maker, process, frame->module))
        name = works[work];
    else
        name = sum.module = frame->module;

    buffer_clear(&maker->text);
    buffer_printf(&maker->text, "[%s]", name);
    TRY(buffer_check(&maker->text));
    sum.name = buffer_string(&maker->text);
    return frame_intern(maker->frames, sum, id);
}
