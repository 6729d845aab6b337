#include "symbols/symbolizer.h"

#include <inttypes.h>
#include <limits.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/names.h"
#include "clr/perf_map.h"
#include "clr/source_names.h"
#include "symbols/owners/paths.h"
#include "symbols/resolver.h"

/* EventPipe keeps the innermost frames, and does not say whether there were more. */
enum {
    EVENTPIPE_STACK_LIMIT = 100
};

enum {
    LONGEST_MODULE_NAME = 3 * NAME_MAX, /* in UTF-8; no file system has a longer one */
    FREE_FRAMES = 1 << 22,
};

struct naming {
    uint32_t *frames;  /* NULL until they are asked for */
    uint64_t revision; /* of the resolver that named them */
    uint32_t depth;
    uint32_t unnamed; /* how many of the frames */
};

struct site {
    uint32_t process;
    uint32_t stack;
    int64_t time; /* of its first event */
    size_t epoch; /* in which it was last found to hold */
    const struct event_type *type;
    struct naming plain;
    struct naming with_lines;
};

struct symbolizer {
    const struct catalog *catalog;
    struct frame_table *frames;
    const struct words *mine;
    struct resolver resolver;
    VEC(struct site) sites;
    uint64_t site_frames;     /* of them all */
    struct map latest_sites;  /* by process and stack, the site plus one */
    struct map method_frames; /* by the method's key */
    struct map agents;        /* the processes whose allocations the agent sampled */
    struct buffer text;
    struct arena arena;
};

struct error *symbolizer_create(const struct catalog *catalog, struct frame_table *frames,
                                struct observer *observer, struct symbolizer **symbolizer)
{
    TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
    **symbolizer = (struct symbolizer){catalog, frames, .resolver = {.locator.observer = observer}};
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    resolver_deinit(&symbolizer->resolver);
    vec_deinit(&symbolizer->sites);
    map_deinit(&symbolizer->latest_sites);
    map_deinit(&symbolizer->method_frames);
    map_deinit(&symbolizer->agents);
    buffer_deinit(&symbolizer->text);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

struct locator *symbolizer_locator(struct symbolizer *symbolizer)
{
    return &symbolizer->resolver.locator;
}

void symbolizer_set_mine(struct symbolizer *symbolizer, const struct words *mine)
{
    symbolizer->mine = mine;
}

static struct error *on_agent(void *agents, const struct event *event, const struct value *fields)
{
    (void)fields;
    return map_put(agents, event->process, true);
}

struct error *symbolizer_subscribe(struct symbolizer *symbolizer, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {{OWN_PROVIDER, "SamplingStarted", on_agent},
                                                        {0}};

    TRY(dispatcher_subscribe(dispatcher, subscriptions, &symbolizer->agents));
    return resolver_subscribe(&symbolizer->resolver, dispatcher);
}

static struct code_address address_in(const struct site *site, struct stack stack, size_t depth)
{
    return address_in_stack((struct stack_origin){site->type, site->process, site->time}, stack,
                            depth);
}

/* Code that is replaced ends only the sites that ran through it. */
static bool site_holds(const struct symbolizer *symbolizer, const struct site *site, int64_t time)
{
    struct stack stack = catalog_stack(symbolizer->catalog, site->stack);

    for (size_t i = 0; i < stack.depth; i++) {
        if (!resolver_means_the_same(&symbolizer->resolver, address_in(site, stack, i), time))
            return false;
    }
    return true;
}

/* A few bytes make another site of a known stack, by another process or a change of code. */
static struct error *add_site(struct symbolizer *symbolizer, struct site site)
{
    uint64_t paid_for = symbolizer->catalog->stack_frames + FREE_FRAMES;

    TRY(vec_push(&symbolizer->sites, site));
    symbolizer->site_frames += catalog_stack(symbolizer->catalog, site.stack).depth;
    if (LIKELY(symbolizer->site_frames <= paid_for))
        return NULL;
    return check_limit(MAX_REPEATED_FRAMES,
                       (symbolizer->site_frames - paid_for) / symbolizer->sites.count);
}

struct error *symbolizer_site(struct symbolizer *symbolizer, const struct event *event,
                              uint32_t *site)
{
    size_t epoch = resolver_epoch(&symbolizer->resolver, event->process, event->time);
    uint64_t *latest;

    TRY_ALLOC(latest =
                  map_entry(&symbolizer->latest_sites, map_pair(event->process, event->stack)));
    struct site *known = *latest ? &symbolizer->sites.items[*latest - 1] : NULL;
    if (LIKELY(known && (known->epoch == epoch || site_holds(symbolizer, known, event->time)))) {
        known->epoch = epoch;
    } else {
        TRY(add_site(symbolizer,
                     (struct site){event->process, event->stack, event->time, epoch, event->type}));
        *latest = symbolizer->sites.count;
    }
    *site = (uint32_t)*latest - 1;
    return NULL;
}

uint32_t symbolizer_process(const struct symbolizer *symbolizer, uint32_t site)
{
    return symbolizer->sites.items[site].process;
}

/* A dynamic method may be attached to any module, but nobody wrote it. */
static struct error *find_owner(struct symbolizer *symbolizer, uint32_t process,
                                const struct managed_method *method, enum owner *owner)
{
    struct ownership *ownership = &symbolizer->resolver.ownership;

    *owner = OWNER_RUNTIME;
    if (starts_with(method->name, DYNAMIC_METHOD_PREFIX))
        return NULL;
    *owner = ownership_of_module(ownership, method->module);
    if (*owner == OWNER_UNKNOWN)
        TRY(ownership_of_name(ownership, process, method->name, owner));
    *owner = owner_by_choice(symbolizer->mine, *owner, method->module->path, method->name);
    if (*owner == OWNER_USER && clr_is_generated_source(method->name))
        *owner = OWNER_PACKAGE;
    return NULL;
}

/* Its module is "App" for /srv/App.dll. */
static struct error *method_frame(struct symbolizer *symbolizer, uint32_t process,
                                  const struct managed_method *method, uint32_t *id)
{
    const uint64_t *known = map_find(&symbolizer->method_frames, method->key);
    const char *file = path_base_name(method->module->path);
    CLEANUP(buffer_deinit) struct buffer source_name = {0};
    struct buffer *module = &symbolizer->text;
    enum owner owner;

    if (known) {
        *id = (uint32_t)*known;
        return NULL;
    }
    TRY(find_owner(symbolizer, process, method, &owner));
    buffer_append(module, file, assembly_name_length(file));
    clr_append_source_method(&source_name, method->name, method->returns_bool);
    TRY(buffer_check(module) ?: buffer_check(&source_name));

    struct frame frame = {method->name, buffer_string(module), .kind = FRAME_MANAGED,
                          .owner = owner, .source_name = buffer_string(&source_name)};
    TRY(frame_intern(symbolizer->frames, frame, id));
    return map_put(&symbolizer->method_frames, method->key, *id);
}

/* A trace of collect-linux has its methods as symbols. It appends as clr/perf_map.h does. */
static bool append_method(struct buffer *out, const struct native_place *place)
{
    const char *file = path_base_name(place->path);

    if (!place->is_method)
        return clr_append_perf_map_method(out, place->symbol.name);
    buffer_append(out, place->symbol.name, strlen(place->symbol.name) + 1);
    buffer_append(out, file, strlen(file) - strlen(".dll"));
    return true;
}

static struct error *native_frame(struct symbolizer *symbolizer, uint64_t address,
                                  const struct native_place *place, uint32_t *id)
{
    struct buffer *name = &symbolizer->text;
    struct frame frame = {.module = path_base_name(place->path ?: ""),
                          .kind = address >= KERNEL_START ? FRAME_KERNEL : FRAME_NATIVE};

    if (place->symbol.name && append_method(name, place)) {
        TRY(buffer_check(name));
        frame.module = strchr(buffer_string(name), '\0') + 1;
        frame.kind = FRAME_MANAGED;
    } else if (place->symbol.name) {
        buffer_printf(name, "%.*s%s%s", LONGEST_MODULE_NAME, frame.module, *frame.module ? "!" : "",
                      place->symbol.name);
    } else if (*frame.module) {
        buffer_printf(name, "%.*s+0x%" PRIx64, LONGEST_MODULE_NAME, frame.module, place->offset);
    } else {
        buffer_printf(name, "0x%" PRIx64, address);
        frame.kind = FRAME_UNNAMED;
    }
    TRY(buffer_check(name));
    frame.name = buffer_string(name);
    return frame_intern(symbolizer->frames, frame, id);
}

/* Windows reports its kernel and drivers once, as those of pid 0. */
static struct error *resolve_anywhere(struct symbolizer *symbolizer, struct code_address at,
                                      bool wants_line, struct resolution *found)
{
    const struct catalog *catalog = symbolizer->catalog;

    TRY(resolve(&symbolizer->resolver, at, wants_line, found));
    if (found->method.name || found->native.path || at.process >= catalog->processes.count)
        return NULL;
    uint64_t key = map_pair(catalog->processes.items[at.process].machine, 0);
    at.process = (uint32_t)map_get(&catalog->process_numbers, key, UINT32_MAX);
    return at.process == UINT32_MAX ? NULL : resolve(&symbolizer->resolver, at, false, found);
}

static struct error *name_address(struct symbolizer *symbolizer, struct code_address at,
                                  bool wants_line, uint32_t *id)
{
    static const struct frame cut = {"[stack cut]", .kind = FRAME_LABEL};
    struct resolution found;

    if (at.address == STACK_CUT && at.kind == ADDRESS_RETURN)
        return frame_intern(symbolizer->frames, cut, id);
    TRY(resolve_anywhere(symbolizer, at, wants_line, &found));
    buffer_clear(&symbolizer->text);
    if (!found.method.name)
        return native_frame(symbolizer, at.address, &found.native, id);
    TRY(method_frame(symbolizer, at.process, &found.method, id));
    if (found.line.line == 0)
        return NULL;

    struct frame frame = *frame_get(symbolizer->frames, *id);
    frame.file = found.line.file;
    frame.line = found.line.line;
    return frame_intern(symbolizer->frames, frame, id);
}

/* The agent puts its stacks under the runtime's allocation events. */
static bool is_own_walk(const struct symbolizer *symbolizer, const struct site *site)
{
    const struct event_type *type = site->type;

    return starts_with(type->provider, OWN_PROVIDER) || strcmp(type->provider, OS_SAMPLES) == 0 ||
           (map_find(&symbolizer->agents, site->process) && strstr(type->name, "Allocation"));
}

/* A whole stack from Windows ends in ntdll.dll. */
static bool is_assembly(const char *module)
{
    return glob_match("*.dll", module) && !glob_match("ntdll.dll", module);
}

static struct error *name_site(struct symbolizer *symbolizer, const struct site *site,
                               struct naming *naming)
{
    static const struct frame cut = {"[stack cut at 100 frames]", .kind = FRAME_LABEL};
    struct stack stack = catalog_stack(symbolizer->catalog, site->stack);
    bool is_cut = stack.depth == EVENTPIPE_STACK_LIMIT && !is_own_walk(symbolizer, site);

    naming->unnamed = 0;
    if (!naming->frames)
        TRY_ALLOC(naming->frames =
                      arena_array(&symbolizer->arena, stack.depth + is_cut, sizeof(uint32_t)));
    for (size_t i = 0; i < stack.depth; i++) {
        TRY(name_address(symbolizer, address_in(site, stack, i), naming == &site->with_lines,
                         &naming->frames[i]));

        const struct frame *frame = frame_get(symbolizer->frames, naming->frames[i]);
        naming->unnamed += frame->kind == FRAME_UNNAMED;
        /* The runtime's own walk sees only managed code, though it may lie in a mapped assembly. */
        is_cut = is_cut && frame->kind != FRAME_KERNEL &&
                 (frame->kind != FRAME_NATIVE || is_assembly(frame->module));
    }
    naming->depth = (uint32_t)stack.depth + is_cut;
    return is_cut ? frame_intern(symbolizer->frames, cut, &naming->frames[stack.depth]) : NULL;
}

static struct error *get_frames(struct symbolizer *symbolizer, const struct site *site,
                                struct naming *naming, struct frame_stack *stack)
{
    uint64_t revision = resolver_revision(&symbolizer->resolver);

    if (!naming->frames || naming->revision != revision)
        TRY(name_site(symbolizer, site, naming));
    naming->revision = revision;
    *stack = (struct frame_stack){naming->frames, naming->depth};
    return NULL;
}

struct error *symbolizer_frames(struct symbolizer *symbolizer, uint32_t site,
                                struct frame_stack *stack)
{
    struct site *known = &symbolizer->sites.items[site];

    return get_frames(symbolizer, known, &known->plain, stack);
}

struct error *symbolizer_lines(struct symbolizer *symbolizer, uint32_t site,
                               struct frame_stack *stack)
{
    struct site *known = &symbolizer->sites.items[site];

    return get_frames(symbolizer, known, &known->with_lines, stack);
}

struct error *symbolizer_frame_at(struct symbolizer *symbolizer, uint32_t process, uint64_t address,
                                  int64_t time, uint32_t *frame)
{
    return name_address(symbolizer, (struct code_address){process, ADDRESS_RUNNING, address, time},
                        false, frame);
}

void symbolizer_warn_unnamed(const struct symbolizer *symbolizer)
{
    const struct resolver *resolver = &symbolizer->resolver;
    uint64_t frames = 0;
    uint64_t unnamed = 0;
    bool lacks_rundown = false, has_rundown = false;

    vec_for_each (site, &symbolizer->sites) {
        const struct naming *naming = site->plain.frames ? &site->plain : &site->with_lines;
        frames += naming->depth;
        unnamed += naming->unnamed;
        if (managed_code_has_rundown(&resolver->managed, site->process))
            has_rundown = true;
        else
            lacks_rundown |= naming->unnamed > 0;
    }
    if (unnamed == 0)
        return;
    notify(resolver->locator.observer, NOTICE_WARNING,
           "no name for %s of the %s frames in distinct stacks; they show as addresses\n%s",
           human_count(unnamed).text, human_count(frames).text,
           lacks_rundown && has_rundown
               ? "Some are of a process without a rundown, the runtime's list of its methods."
           : lacks_rundown ? "The trace has no rundown, the runtime's list of its methods: the "
                             "process was killed, the file is cut, or the rundown was switched off."
                           : "They are native code, or methods that were unloaded while the 'jit' "
                             "events were not recorded.");
}
