/* Suspects as sentences and as rows. */
#include "analysis/heap/suspects.h"

#include "analysis/heap/type_names.h"
#include "base/units.h"

static const struct {
    const char *name;
    const char *advice;
} kinds[SUSPECT_KIND_COUNT] = {
    [SUSPECT_OTHER] = {"other", "Find the step of the path that should have let go, and clear that "
                                "reference."},
    [SUSPECT_COLLECTION] = {"collection",
                            "Find the code that adds to this collection, and remove entries when "
                            "they are done with. If it is a cache, limit its size or let entries "
                            "expire."},
    [SUSPECT_EVENT] = {"event", "An event keeps its subscribers alive. Match each += with a -=, "
                                "usually in the subscriber's Dispose."},
    [SUSPECT_TIMER] = {"timer",
                       "A running timer keeps its callback and its state alive. Dispose "
                       "each Timer when its owner is done, and cancel each Task.Delay that "
                       "is no longer awaited."},
    [SUSPECT_CLOSURE] = {"closure",
                         "A lambda keeps alive every variable that the lambdas of its scope "
                         "capture. Drop the delegates that are no longer needed, or copy what they "
                         "use into a smaller variable."},
    [SUSPECT_CANCELLATION] = {"cancellation",
                              "A long-lived CancellationToken keeps what was registered with it. "
                              "Dispose the result of each Register, and each linked "
                              "CancellationTokenSource."},
    [SUSPECT_ASYNC_METHOD] = {"async", "An async method keeps its variables until it ends. Find "
                                       "what these are awaiting, and complete or cancel it."},
    [SUSPECT_CHAIN] = {"chain", "Each of these refers to the next, so the first keeps them all. "
                                "Unlink those that are done with, or limit the length."},
    [SUSPECT_LARGE_OBJECT] = {"large-object",
                              "If this is a buffer that grew once and stayed large, shrink it, or "
                              "let go of it after use."},
    [SUSPECT_WEAK_TABLE] = {"weak-table",
                            "Each lives as long as its key, which this dump does not record. One "
                            "from 'clrlens heap collect' shows the keys, and what holds them."},
    [SUSPECT_FINALIZER_QUEUE] = {"finalizer-queue",
                                 "These are dead, and wait for the one finalizer thread. If they "
                                 "are still there in a later dump, a finalizer is blocked or slow. "
                                 "Dispose them, so that they need no finalizing."},
    [SUSPECT_HANDLES] = {"handles", "A handle keeps its object until it is freed. Match each "
                                    "GCHandle.Alloc with a Free, in native code too."},
    [SUSPECT_UNREACHABLE] = {"unreachable", "They are garbage, or the dump lacks the references "
                                            "that lead to them. Take another dump to tell."},
};

/* "one Session", "500 Session objects". */
static void append_objects(struct buffer *out, const struct objects_of_type *objects,
                           const char *one)
{
    if (objects->count == 1)
        buffer_puts(out, one);
    else
        buffer_printf(out, "%s ", human_count(objects->count).text);
    type_append_short_name(out, objects->type);
    buffer_puts(out, objects->count == 1 ? "" : " objects");
}

static void append_root(struct buffer *out, const struct root_group *root)
{
    static const char *const unnamed[ROOT_KIND_COUNT] = {
        [ROOT_STATIC] = "an unnamed static field, probably of a generic class",
        [ROOT_THREAD_STATIC] = "a thread-static field",
        [ROOT_STACK] = "a thread's local variable or thread-static field",
        [ROOT_STRONG_HANDLE] = "a strong GC handle",
        [ROOT_PINNED_HANDLE] = "a pinning GC handle",
        [ROOT_COUNTED_HANDLE] = "a reference from native code",
        [ROOT_FINALIZER_QUEUE] = "the finalizer queue",
        [ROOT_WEAK_TABLE_VALUE] = "a ConditionalWeakTable",
    };

    if (*root->name && root->kind <= ROOT_THREAD_STATIC)
        buffer_printf(out, "the %s field '%s'", heap_root_kind_name(root->kind), root->name);
    else
        buffer_puts(out, unnamed[root->kind] ?: "a root of the runtime's");
}

/* Says what holds the objects, if it is better known by its mechanism than by its type. */
static const char *mechanism_of(const struct suspect *suspect)
{
    switch (suspect->kind) {
    case SUSPECT_EVENT:
        return "as subscribers of an event";
    case SUSPECT_TIMER:
        return "by timers that are still running";
    case SUSPECT_CLOSURE:
        return "by lambdas that captured them";
    case SUSPECT_CANCELLATION:
        return "by callbacks registered with a CancellationToken";
    case SUSPECT_ASYNC_METHOD:
        return "by async methods that have not finished";
    case SUSPECT_CHAIN:
        return "by being linked to one another";
    default:
        return NULL;
    }
}

static void append_supervisor(const struct suspect *suspect, struct buffer *out)
{
    const char *mechanism = mechanism_of(suspect);

    if (suspect->held.type)
        append_objects(out, &suspect->held, "One ");
    else
        buffer_puts(out, "Objects of many types");
    buffer_puts(out, suspect->held.count == 1 ? " is " : " are ");
    if (suspect->kind == SUSPECT_UNREACHABLE) {
        buffer_puts(out, "in the dump, but no root leads there.");
        return;
    }
    buffer_printf(out, "kept alive %s", mechanism ?: "by ");
    if (!mechanism && suspect->holder.type)
        append_objects(out, &suspect->holder, "one ");
    if (suspect->owner && suspect->kind != SUSPECT_TIMER) {
        buffer_puts(out, " in ");
        type_append_short_name(out, suspect->owner);
    }
    if (mechanism || suspect->holder.type)
        buffer_puts(out, suspect->is_in_root && !mechanism ? " in " : ", under ");
    append_root(out, suspect->root);
    buffer_putc(out, '.');
}

static void append_contents(const struct suspect *suspect, struct buffer *out)
{
    size_t count = 1;

    if (suspect->held.bytes > suspect->retained_bytes - suspect->retained_bytes / 10)
        return;
    while (count < SUSPECT_CONTENTS &&
           suspect->contents[count].bytes > suspect->retained_bytes / 100)
        count++;
    buffer_puts(out, count == 1 ? " The biggest part is " : " The biggest parts are ");
    for (size_t i = 0; i < count && suspect->contents[i].type; i++) {
        buffer_puts(out, i == 0 ? "" : i + 1 < count ? ", " : " and ");
        append_objects(out, &suspect->contents[i], "one ");
        buffer_printf(out, " (%s)", human_bytes(suspect->contents[i].bytes).text);
    }
    buffer_putc(out, '.');
}

void suspect_append_summary(const struct suspect *suspect, struct buffer *out)
{
    append_supervisor(suspect, out);
    append_contents(suspect, out);
}

const char *suspect_advice(const struct suspect *suspect)
{
    return kinds[suspect->kind].advice;
}

static const struct column columns[] = {
    {"type", COLUMN_TEXT},        {"retained_bytes", COLUMN_BYTES},
    {"percent", COLUMN_PERCENT},  {"kind", COLUMN_TEXT},
    {"address", COLUMN_ADDRESS},  {"held_type", COLUMN_TEXT},
    {"held_count", COLUMN_COUNT}, {"path", COLUMN_PATH},
    {"other_path", COLUMN_PATH},  {"summary", COLUMN_TEXT},
    {"advice", COLUMN_TEXT},
};

static const struct table_spec spec = {"suspects", "suspects", TABLE_COLUMNS(columns)};

struct error *suspects_tabulate(const struct suspects *suspects, struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};

    TRY(table_begin(table, &spec));
    vec_for_each (suspect, &suspects->found) {
        buffer_clear(&summary);
        suspect_append_summary(suspect, &summary);
        TRY(buffer_check(&summary));
        struct value cells[] = {
            value_text(suspect->holder.type ?: suspect->held.type ?: suspect->contents[0].type),
            value_uint(suspect->retained_bytes),
            value_percent(suspect->retained_bytes, suspects->graph->bytes),
            value_text(kinds[suspect->kind].name),
            suspect->object == NO_OBJECT
                ? value_null()
                : value_uint(heap_object_address(suspects->graph, suspect->object)),
            value_text(suspect->held.type),
            suspect->held.type ? value_uint(suspect->held.count) : value_null(),
            suspect->path,
            suspect->other_path.kind == VALUE_LIST ? suspect->other_path : value_list(NULL, 0),
            value_text(buffer_string(&summary)),
            value_text(suspect_advice(suspect)),
        };
        TRY(table_row(table, cells));
    }
    return table_end(table);
}
