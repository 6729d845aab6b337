#include "symbols/symbolizer.h"

#include "base/limits.h"
#include "base/match.h"
#include "base/units.h"
#include "symbols/frame_maker.h"

/* EventPipe keeps the innermost frames, and does not say whether there were more. */
enum {
    EVENTPIPE_STACK_LIMIT = 100
};

enum {
    NOTABLE_UNNAMED_PERCENT = 2,
    FREE_FRAMES = 1 << 22,
};

struct naming {
    uint32_t *frames;  /* NULL until they are asked for */
    uint64_t revision; /* of the resolver that named them */
    uint32_t depth;
    uint32_t room;
    uint32_t unnamed; /* how many of the frames */
};

struct site {
    uint32_t process;
    uint32_t stack;
    int64_t time; /* of its first event */
    size_t epoch; /* in which it was last found to hold */
    const struct event_type *type;
    enum thread_work work;
    struct naming plain;
    struct naming with_lines;
};

struct symbolizer {
    const struct catalog *catalog;
    struct frame_table *frames;
    struct resolver resolver;
    struct frame_maker maker;
    struct work_log work;
    bool keeps_offsets;
    VEC(struct site) sites;
    uint64_t site_frames;    /* of them all */
    struct map latest_sites; /* by process, work and stack, the site plus one */
    struct map agents;       /* the processes whose allocations the agent sampled */
    VEC(uint32_t) stack;     /* that is being named */
    struct arena arena;
};

struct error *symbolizer_create(const struct catalog *catalog, struct frame_table *frames,
                                struct observer *observer, struct symbolizer **symbolizer)
{
    TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
    **symbolizer = (struct symbolizer){catalog, frames, .resolver = {.locator.observer = observer}};
    (*symbolizer)->maker = (struct frame_maker){&(*symbolizer)->resolver, frames};
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    resolver_deinit(&symbolizer->resolver);
    vec_deinit(&symbolizer->sites);
    map_deinit(&symbolizer->latest_sites);
    frame_maker_deinit(&symbolizer->maker);
    work_log_deinit(&symbolizer->work);
    map_deinit(&symbolizer->agents);
    vec_deinit(&symbolizer->stack);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

struct locator *symbolizer_locator(struct symbolizer *symbolizer)
{
    return &symbolizer->resolver.locator;
}

void symbolizer_keep_offsets(struct symbolizer *symbolizer)
{
    symbolizer->keeps_offsets = true;
}

static struct error *on_agent(void *agents, const struct event *event, const struct value *fields)
{
    (void)fields;
    return map_put(agents, event->process, true);
}

struct error *symbolizer_subscribe(struct symbolizer *symbolizer, struct dispatcher *dispatcher)
{
    static const struct subscription subscriptions[] = {
        {OWN_PROVIDER, "*SamplingStarted", on_agent}, {0}};

    TRY(dispatcher_subscribe(dispatcher, subscriptions, &symbolizer->agents));
    TRY(work_log_subscribe(&symbolizer->work, dispatcher));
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

static bool is_of_kernel(const struct event_type *type)
{
    return strcmp(type->provider, OS_SAMPLES) == 0 || strcmp(type->provider, OS_PROVIDER) == 0;
}

/* In a table of time, offsets would each have a row, and mean nothing to its reader. */
static bool is_summed(const struct symbolizer *symbolizer, const struct event_type *type)
{
    return symbolizer->frames->has_source_names && !symbolizer->keeps_offsets &&
           strcmp(type->provider, OS_SAMPLES) == 0;
}

struct error *symbolizer_site(struct symbolizer *symbolizer, const struct event *event,
                              uint32_t *site)
{
    size_t epoch = resolver_epoch(&symbolizer->resolver, event->process, event->time);
    enum thread_work work =
        is_summed(symbolizer, event->type) ? work_log_find(&symbolizer->work, event) : WORK_OTHER;
    uint64_t key = map_pair(event->process << 2 | work, event->stack);
    uint64_t *latest;

    TRY_ALLOC(latest = map_entry(&symbolizer->latest_sites, key));
    struct site *known = *latest ? &symbolizer->sites.items[*latest - 1] : NULL;
    if (LIKELY(known && (known->epoch == epoch || site_holds(symbolizer, known, event->time)))) {
        known->epoch = epoch;
    } else {
        TRY(add_site(symbolizer, (struct site){event->process, event->stack, event->time, epoch,
                                               event->type, work}));
        *latest = symbolizer->sites.count;
    }
    *site = (uint32_t)*latest - 1;
    return NULL;
}

uint32_t symbolizer_process(const struct symbolizer *symbolizer, uint32_t site)
{
    return symbolizer->sites.items[site].process;
}

uint64_t symbolizer_leaf_address(const struct symbolizer *symbolizer, uint32_t site)
{
    struct stack stack = catalog_stack(symbolizer->catalog, symbolizer->sites.items[site].stack);

    return stack.depth > 0 ? stack.addresses[0] : 0;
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
                                  bool wants_line, struct resolution *found, uint32_t *id)
{
    *found = (struct resolution){0};
    if (at.address == STACK_CUT && at.kind == ADDRESS_RETURN)
        return frame_label(symbolizer->frames, "[stack cut]", id);
    TRY(resolve_anywhere(symbolizer, at, wants_line, found));
    return make_frame(&symbolizer->maker, at, found, id);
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

/* The runtime's own walk sees only managed code, though it may lie in a mapped assembly. */
static bool may_be_cut(const struct symbolizer *symbolizer, const struct site *site)
{
    vec_for_each (id, &symbolizer->stack) {
        const struct frame *frame = frame_get(symbolizer->frames, *id);
        if (frame->kind == FRAME_KERNEL ||
            (frame->kind == FRAME_NATIVE && !is_assembly(frame->module)))
            return false;
    }
    return !is_own_walk(symbolizer, site);
}

static const struct frame *last_frame(const struct symbolizer *symbolizer)
{
    static const struct frame none = {.runtime_name = ""};

    return symbolizer->stack.count ? frame_get(symbolizer->frames, *vec_last(&symbolizer->stack))
                                   : &none;
}

/* Unless it has a frame of its own there, the method that a stub serves comes just before it. */
static struct error *push_served(struct symbolizer *symbolizer, const struct site *site,
                                 const char *stub, bool wants_line)
{
    uint32_t id;

    TRY(make_served_frame(&symbolizer->maker, site->process, stub, wants_line, &id));
    if (id == NO_FRAME ||
        frame_get(symbolizer->frames, id)->runtime_name == last_frame(symbolizer)->runtime_name)
        return NULL;
    return vec_push(&symbolizer->stack, id);
}

static struct error *push_summed(struct symbolizer *symbolizer, const struct site *site,
                                 uint32_t id)
{
    uint32_t sum = id;

    TRY(make_summed_frame(&symbolizer->maker, site->process, site->work, &sum));
    bool goes_on = sum != id && frame_get(symbolizer->frames, sum) == last_frame(symbolizer);
    return goes_on ? NULL : vec_push(&symbolizer->stack, sum);
}

/* Where frame pointers were followed, code that replaced a loop seems to be called by its method.
 */
static struct error *name_frames(struct symbolizer *symbolizer, const struct site *site,
                                 struct stack stack, struct naming *naming)
{
    bool wants_line = naming == &site->with_lines;
    struct managed_method callee = {0};

    for (size_t i = 0; i < stack.depth; i++) {
        struct resolution found;
        uint32_t id;
        TRY(name_address(symbolizer, address_in(site, stack, i), wants_line, &found, &id));
        naming->unnamed += frame_get(symbolizer->frames, id)->kind == FRAME_UNNAMED;

        bool is_replaced = callee.is_replacement && callee.key == found.method.key;
        callee = found.method;
        if (is_replaced && is_of_kernel(site->type))
            continue;
        if (found.method.name)
            TRY(push_served(symbolizer, site, found.method.name, wants_line));
        TRY(is_summed(symbolizer, site->type) ? push_summed(symbolizer, site, id)
                                              : vec_push(&symbolizer->stack, id));
    }
    return NULL;
}

/* Every thread starts in the runtime, which would otherwise seem to have a part in all time. */
static void drop_native_root(struct symbolizer *symbolizer)
{
    for (size_t depth = symbolizer->stack.count; depth > 0; depth--) {
        enum frame_kind kind =
            frame_get(symbolizer->frames, symbolizer->stack.items[depth - 1])->kind;
        if (kind == FRAME_NATIVE)
            continue;
        if (kind == FRAME_MANAGED)
            symbolizer->stack.count = depth;
        return;
    }
}

static struct error *name_site(struct symbolizer *symbolizer, const struct site *site,
                               struct naming *naming)
{
    struct stack stack = catalog_stack(symbolizer->catalog, site->stack);
    uint32_t cut;

    naming->unnamed = 0;
    symbolizer->stack.count = 0;
    TRY(name_frames(symbolizer, site, stack, naming));
    if (is_summed(symbolizer, site->type))
        drop_native_root(symbolizer);
    if (stack.depth == EVENTPIPE_STACK_LIMIT && may_be_cut(symbolizer, site)) {
        TRY(frame_label(symbolizer->frames, "[stack cut at 100 frames]", &cut));
        TRY(vec_push(&symbolizer->stack, cut));
    }

    uint32_t depth = (uint32_t)symbolizer->stack.count;
    if (!naming->frames || depth > naming->room) {
        TRY_ALLOC(naming->frames = arena_array(&symbolizer->arena, depth, sizeof(uint32_t)));
        naming->room = depth;
    }
    for (naming->depth = 0; naming->depth < depth; naming->depth++)
        naming->frames[naming->depth] = symbolizer->stack.items[naming->depth];
    return NULL;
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
    struct resolution found;

    return name_address(symbolizer, (struct code_address){process, ADDRESS_RUNNING, address, time},
                        false, &found, frame);
}

bool symbolizer_is_aot(const struct symbolizer *symbolizer, uint32_t process)
{
    return native_code_is_aot(&symbolizer->resolver.native, process);
}

struct error *symbolizer_aot_state(struct symbolizer *symbolizer, const struct event *event,
                                   enum aot_state *state)
{
    struct resolver *resolver = &symbolizer->resolver;
    struct stack stack = event_stack(symbolizer->catalog, event);

    return native_code_aot_state(&resolver->native, &resolver->locator, event->process,
                                 stack.depth > 0 ? stack.addresses[0] : 0, state);
}

struct error *symbolizer_aot_type(struct symbolizer *symbolizer, uint32_t process, uint64_t type_id,
                                  const char **name)
{
    struct resolver *resolver = &symbolizer->resolver;

    return native_code_aot_type(&resolver->native, &resolver->locator, process, type_id, name);
}

void symbolizer_warn_unnamed(const struct symbolizer *symbolizer)
{
    const struct resolver *resolver = &symbolizer->resolver;
    uint64_t frames = 0;
    uint64_t unnamed = 0;
    bool lacks_rundown = false, has_rundown = false;

    vec_for_each (site, &symbolizer->sites) {
        const struct naming *naming = site->plain.frames ? &site->plain : &site->with_lines;
        frames += naming->frames ? catalog_stack(symbolizer->catalog, site->stack).depth : 0;
        unnamed += naming->unnamed;
        if (managed_code_has_rundown(&resolver->managed, site->process))
            has_rundown = true;
        else
            lacks_rundown |= naming->unnamed > 0;
    }
    if (unnamed == 0 || 100 * unnamed < NOTABLE_UNNAMED_PERCENT * frames)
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
