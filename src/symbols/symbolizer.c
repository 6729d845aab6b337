#include "symbols/symbolizer.h"

#include <inttypes.h>

#include "base/match.h"
#include "base/units.h"
#include "symbols/managed.h"

/* EventPipe keeps the innermost frames, and does not say whether there were more. */
enum {
    EVENTPIPE_STACK_LIMIT = 100
};

struct site {
    uint32_t process;
    uint32_t stack;
    int64_t time;     /* of its first event */
    size_t epoch;     /* in which it was last found to hold */
    uint32_t *frames; /* NULL until they are asked for */
    uint32_t depth;
    uint32_t unnamed;  /* how many of the frames */
    uint64_t revision; /* of the code map that named them */
};

struct symbolizer {
    const struct catalog *catalog;
    struct frame_table *frames;
    struct observer *observer;
    struct managed_code managed;
    VEC(struct site) sites;
    struct map latest_sites;  /* by process and stack, the site plus one */
    struct map method_frames; /* by the method's key */
    struct arena arena;
};

struct error *symbolizer_create(const struct catalog *catalog, struct frame_table *frames,
                                struct observer *observer, struct symbolizer **symbolizer)
{
    TRY_ALLOC(*symbolizer = malloc(sizeof(**symbolizer)));
    **symbolizer = (struct symbolizer){.catalog = catalog, .frames = frames, .observer = observer};
    return NULL;
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    managed_code_deinit(&symbolizer->managed);
    vec_deinit(&symbolizer->sites);
    map_deinit(&symbolizer->latest_sites);
    map_deinit(&symbolizer->method_frames);
    arena_deinit(&symbolizer->arena);
    free(symbolizer);
}

struct error *symbolizer_subscribe(struct symbolizer *symbolizer, struct dispatcher *dispatcher)
{
    return managed_code_subscribe(&symbolizer->managed, dispatcher);
}

static bool means_the_same(const struct timeline *code, uint64_t address, int64_t then, int64_t now)
{
    return !timeline_may_be_reused(code, address) ||
           timeline_find(code, address, then) == timeline_find(code, address, now);
}

/* Code that is replaced ends only the sites that ran through it. */
static bool site_holds(const struct symbolizer *symbolizer, const struct site *site,
                       const struct timeline *code, int64_t time)
{
    struct stack stack = catalog_stack(symbolizer->catalog, site->stack);

    for (size_t i = 0; i < stack.depth; i++) {
        if (!means_the_same(code, stack.addresses[i], site->time, time) ||
            !means_the_same(code, stack.addresses[i] - 1, site->time, time))
            return false;
    }
    return true;
}

struct error *symbolizer_site(struct symbolizer *symbolizer, const struct event *event,
                              uint32_t *site)
{
    const struct timeline *code = managed_code_timeline(&symbolizer->managed, event->process);
    size_t epoch = timeline_epoch(code, event->time);
    uint64_t *latest;

    TRY_ALLOC(latest =
                  map_entry(&symbolizer->latest_sites, map_pair(event->process, event->stack)));
    struct site *known = *latest ? &symbolizer->sites.items[*latest - 1] : NULL;
    if (LIKELY(known &&
               (known->epoch == epoch || site_holds(symbolizer, known, code, event->time)))) {
        known->epoch = epoch;
    } else {
        TRY(vec_push(&symbolizer->sites,
                     (struct site){event->process, event->stack, event->time, epoch}));
        *latest = symbolizer->sites.count;
    }
    *site = (uint32_t)*latest - 1;
    return NULL;
}

/* "App" for /srv/App.dll, whichever system wrote the path. */
static void append_module_name(struct buffer *out, const char *path)
{
    const char *name = path + strlen(path);

    while (name > path && name[-1] != '/' && name[-1] != '\\')
        name--;
    bool has_extension = glob_match("*.dll", name) || glob_match("*.exe", name);
    buffer_append(out, name, strlen(name) - (has_extension ? strlen(".dll") : 0));
}

static struct error *method_frame(struct symbolizer *symbolizer,
                                  const struct managed_method *method, uint32_t *frame)
{
    CLEANUP(buffer_deinit) struct buffer module = {0};
    const uint64_t *known = map_find(&symbolizer->method_frames, method->key);

    if (known) {
        *frame = (uint32_t)*known;
        return NULL;
    }
    append_module_name(&module, method->module_path);
    TRY(buffer_check(&module));
    TRY(frame_intern(symbolizer->frames,
                     (struct frame){method->name, buffer_string(&module), .kind = FRAME_MANAGED},
                     frame));
    return map_put(&symbolizer->method_frames, method->key, *frame);
}

static struct error *unnamed_frame(struct symbolizer *symbolizer, uint64_t address, uint32_t *frame)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};

    buffer_printf(&name, "0x%" PRIx64, address);
    TRY(buffer_check(&name));
    return frame_intern(symbolizer->frames,
                        (struct frame){buffer_string(&name), .kind = FRAME_UNNAMED}, frame);
}

/*
 * A return address follows its call, so after a method's last instruction it lies in the next
 * method. A leaf is a return address in some traces and the running instruction in others.
 */
static struct error *name_address(struct symbolizer *symbolizer, uint32_t process, uint64_t address,
                                  bool is_leaf, int64_t time, uint32_t *frame)
{
    const struct managed_code *code = &symbolizer->managed;
    struct managed_method method;

    if (managed_code_find(code, process, is_leaf ? address : address - 1, time, &method) ||
        managed_code_find(code, process, is_leaf ? address - 1 : address, time, &method))
        return method_frame(symbolizer, &method, frame);
    return unnamed_frame(symbolizer, address, frame);
}

static struct error *name_site(struct symbolizer *symbolizer, struct site *site)
{
    static const struct frame cut = {"[stack cut at 100 frames]", .kind = FRAME_LABEL};
    struct stack stack = catalog_stack(symbolizer->catalog, site->stack);
    bool is_cut = stack.depth == EVENTPIPE_STACK_LIMIT;

    site->depth = (uint32_t)stack.depth + is_cut;
    site->unnamed = 0;
    if (!site->frames)
        TRY_ALLOC(site->frames = arena_array(&symbolizer->arena, site->depth, sizeof(uint32_t)));
    for (size_t i = 0; i < stack.depth; i++) {
        TRY(name_address(symbolizer, site->process, stack.addresses[i], i == 0, site->time,
                         &site->frames[i]));
        site->unnamed += frame_get(symbolizer->frames, site->frames[i])->kind == FRAME_UNNAMED;
    }
    site->revision = symbolizer->managed.revision;
    return is_cut ? frame_intern(symbolizer->frames, cut, &site->frames[stack.depth]) : NULL;
}

struct error *symbolizer_frames(struct symbolizer *symbolizer, uint32_t site,
                                struct frame_stack *stack)
{
    struct site *known = &symbolizer->sites.items[site];

    if (!known->frames || known->revision != symbolizer->managed.revision)
        TRY(name_site(symbolizer, known));
    *stack = (struct frame_stack){known->frames, known->depth};
    return NULL;
}

struct error *symbolizer_frame_at(struct symbolizer *symbolizer, uint32_t process, uint64_t address,
                                  int64_t time, uint32_t *frame)
{
    return name_address(symbolizer, process, address, true, time, frame);
}

void symbolizer_warn_unnamed(const struct symbolizer *symbolizer)
{
    uint64_t frames = 0;
    uint64_t unnamed = 0;
    bool lacks_rundown = false;

    vec_for_each (site, &symbolizer->sites) {
        frames += site->depth;
        unnamed += site->unnamed;
        lacks_rundown |=
            site->unnamed > 0 && !managed_code_has_rundown(&symbolizer->managed, site->process);
    }
    if (unnamed == 0)
        return;
    notify(symbolizer->observer, NOTICE_WARNING,
           "no name for %s of the %s frames in distinct stacks; they show as addresses\n%s",
           human_count(unnamed).text, human_count(frames).text,
           lacks_rundown ? "The trace has no rundown, the runtime's list of its methods: the "
                           "process was killed, the file is cut, or the rundown was switched off."
                         : "They are native code, or methods that were unloaded while the 'jit' "
                           "events were not recorded.");
}
