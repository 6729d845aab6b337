#include "analysis/heap/resident.h"

#include "analysis/footprint/verdicts.h"
#include "analysis/heap/suspects.h"
#include "analysis/heap/type_names.h"
#include "analysis/heap/type_totals.h"
#include "base/match.h"
#include "base/units.h"
#include "base/wording.h"

/*
 * A healthy service has tens of megabytes of native memory, and the GC keeps as much free as the
 * processor's cache holds for its youngest generation: the server GC, for each of its heaps.
 */
#define MUCH_NATIVE (128 * MB)
#define MUCH_FREE (200 * MB)
#define MUCH_FREE_FOR_A_HEAP (100 * MB)
#define MUCH_UNEXPLAINED (300 * MB)

enum {
    MANY_OWNERS = 100
};

struct breakdown {
    uint64_t outside;
    uint64_t free; /* these three add up to that, if they are known */
    uint64_t files;
    uint64_t native;
};

static struct breakdown break_down(const struct heap_graph *graph)
{
    const struct heap_origin *origin = &graph->origin;
    struct breakdown parts = {origin->resident_bytes - graph->bytes};

    parts.free = MIN(MAX(origin->gc_resident_bytes, graph->bytes) - graph->bytes, parts.outside);
    parts.files = MIN(origin->file_resident_bytes, parts.outside - parts.free);
    parts.native = parts.outside - parts.free - parts.files;
    return parts;
}

/* By convention, a class that wraps a native resource is named SomethingHandle. */
static bool may_own_native_memory(const char *name)
{
    return (ends_with(name, "Handle") && !starts_with(name, "System.Runtime")) ||
           strcmp(name, "System.Threading.Thread") == 0 ||
           strcmp(name, "System.Reflection.Emit.RuntimeAssemblyBuilder") == 0;
}

static struct error *find_native_owner(const struct heap_graph *graph, struct type_total *owner)
{
    CLEANUP(free_pointer) struct type_total *totals = NULL;

    TRY(heap_type_totals(graph, &totals));
    for (uint32_t type = 0; type < heap_type_count(graph); type++) {
        if (totals[type].count > owner->count && may_own_native_memory(heap_type_name(graph, type)))
            *owner = totals[type];
    }
    return NULL;
}

static struct error *explain_native(const struct heap_graph *graph, struct finding *finding,
                                    struct buffer *text, struct buffer *options)
{
    struct type_total owner = {0};

    if (finding->severity > SEVERITY_NOTE && graph->origin.gc_resident_bytes > 0)
        buffer_puts(text, " No dump shows native memory: look for what is allocated through "
                          "Marshal or a native library and never freed or disposed.");
    TRY(find_native_owner(graph, &owner));
    if (owner.count < MANY_OWNERS)
        return NULL;
    buffer_printf(options, "%s ", reword("for the type"));
    type_append_bare_name(options, heap_type_name(graph, owner.type));
    buffer_printf(text, " Some of the native memory may belong to the %s ",
                  human_count(owner.count).text);
    type_append_bare_name(text, heap_type_name(graph, owner.type));
    buffer_puts(text, " objects that are alive; 'clrlens memory' tells of what kind it is.");
    finding->next = (struct next_step){"heap paths", buffer_string(options)};
    return buffer_check(options);
}

static void append_parts(struct buffer *text, const struct breakdown *parts)
{
    struct human native = human_bytes(parts->native), free = human_bytes(parts->free);

    if (parts->free > parts->native)
        buffer_printf(text, " %s is committed by the GC but free or garbage, %s is native memory,",
                      free.text, native.text);
    else
        buffer_printf(text, " %s is native memory, %s is committed by the GC but free or garbage,",
                      native.text, free.text);
    buffer_printf(text, " and %s is code and mapped files.", human_bytes(parts->files).text);
}

static struct finding judge(const struct heap_graph *graph, struct buffer *text)
{
    struct breakdown parts = break_down(graph);
    bool is_known = graph->origin.gc_resident_bytes > 0;
    bool is_native =
        parts.native >= (is_known ? MUCH_NATIVE : MUCH_UNEXPLAINED) && parts.native > graph->bytes;
    bool is_free = parts.free >= MAX(MUCH_FREE, graph->origin.gc_heaps * MUCH_FREE_FOR_A_HEAP) &&
                   parts.free > graph->bytes;
    struct finding finding = {
        parts.free > parts.native && (is_free || !is_native) ? FINDING_GC_COMMITTED
                                                             : FINDING_NATIVE_LEAK,
        is_native || is_free ? SEVERITY_WARNING : SEVERITY_NOTE,
        .weight = (double)parts.outside,
    };

    finding.is_guess = finding.kind == FINDING_GC_COMMITTED && is_free;
    buffer_printf(text, "Most of the process's memory is outside the live heap: %s of %s resident.",
                  human_bytes(parts.outside).text, human_bytes(graph->origin.resident_bytes).text);
    if (is_known)
        append_parts(text, &parts);
    else
        buffer_puts(text, " This dump does not tell native memory from what the GC keeps free.");
    return finding;
}

struct error *resident_add_finding(const struct heap_graph *graph, struct findings *findings)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(buffer_deinit) struct buffer options = {0};

    /* A dump that lacks objects would put their bytes outside. */
    if (graph->origin.resident_bytes / 2 <= graph->bytes || graph->why_incomplete ||
        graph->origin.size_multiplier > 1)
        return NULL;

    struct finding finding = judge(graph, &text);
    if (finding.severity > SEVERITY_NOTE)
        finding.next = (struct next_step){"memory", .input = reword("on the process")};
    if (finding.kind == FINDING_NATIVE_LEAK)
        TRY(explain_native(graph, &finding, &text, &options));
    else
        append_gc_advice(&text, finding.severity, graph->origin.gc_heaps);
    TRY(buffer_check(&text));
    return findings_add(findings, &finding, "%s", buffer_string(&text));
}

static struct error *add_holder(const struct suspect *suspect, uint64_t count, const char *type,
                                struct findings *findings)
{
    CLEANUP(buffer_deinit) struct buffer culprit = {0};
    CLEANUP(buffer_deinit) struct buffer options = {0};

    suspect_append_culprit(suspect, &culprit);
    buffer_printf(&options, "%s ", reword("for the type"));
    size_t name = options.size;
    type_append_bare_name(&options, type);
    TRY(buffer_check(&culprit) ?: buffer_check(&options));
    return findings_add(
        findings,
        &(struct finding){FINDING_NATIVE_LEAK,
                          SEVERITY_NOTE,
                          buffer_string(&culprit),
                          suspect->owner_path.steps,
                          {"heap paths", buffer_string(&options)}},
        "%s keeps %s objects of %s alive. Each owns native memory until it is disposed, so they "
        "are the likely cause.",
        buffer_string(&culprit), human_count(count).text, buffer_string(&options) + name);
}

/* No dump knows how much each owns, so all weigh the same. */
struct error *resident_add_holder(const struct root_set *roots, struct findings *findings)
{
    CLEANUP(shortest_paths_deinit) struct shortest_paths paths = {0};
    CLEANUP(suspects_deinit) struct suspects suspects = {0};
    CLEANUP(vec_deinit) VEC(struct weighed_object) samples = {0};
    const struct heap_graph *graph = roots->graph;
    struct type_total owner = {0};

    TRY(find_native_owner(graph, &owner));
    if (owner.count < MANY_OWNERS)
        return NULL;
    for (uint32_t object = 0; object < heap_object_count(graph); object++) {
        if (heap_object_type(graph, object) == owner.type)
            TRY(vec_push(&samples, (struct weighed_object){object, MB}));
    }
    TRY(shortest_paths_init(&paths, roots));
    TRY(suspects_init_sampled(&suspects, &paths, samples.items, samples.count));

    const struct suspect *most = suspects.found.items;
    if (suspects.found.count == 0 || most->retained_bytes / MB < owner.count / 2 ||
        !(most->owner.is_own || most->root->owner == OWNER_USER))
        return NULL;
    return add_holder(most, most->retained_bytes / MB, heap_type_name(graph, owner.type), findings);
}
