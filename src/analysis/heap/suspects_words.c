/* Suspects as sentences and as rows. */
#include "analysis/heap/suspects.h"

#include "analysis/heap/type_names.h"
#include "base/units.h"
#include "clr/names.h"

static const struct {
    const char *name;
    const char *advice;
    const char *how;            /* they are kept alive, if that says more than the holder's type */
    enum suspect_kind released; /* what the column `kind` has always called it, if not this */
} kinds[SUSPECT_KIND_COUNT] = {
    [SUSPECT_OTHER] = {"other", "Find the step of the path that should have let go, and clear that "
                                "reference."},
    [SUSPECT_COLLECTION] = {"collection",
                            "Find the code that adds to this collection, and remove entries when "
                            "they are done with. If it is a cache, limit its size or let entries "
                            "expire."},
    [SUSPECT_CACHE] =
        {"cache",
         "An entry stays for good unless it has an expiration, or the cache a limit on "
         "its size. If they have neither, set one.",
         "as entries of a cache", SUSPECT_COLLECTION},
    [SUSPECT_CHANNEL] =
        {"channel",
         "Its reader is slower than its writers, or has stopped. Bound the channel, "
         "or read it faster.",
         "as unread items of a channel", SUSPECT_COLLECTION},
    [SUSPECT_QUEUE] = {"queue",
                       "More is put into it than is taken out. Bound the queue, or find why its "
                       "consumer is slow or has stopped.",
                       "as waiting items of a queue", SUSPECT_COLLECTION},
    [SUSPECT_DISPOSABLES] = {"disposables",
                             "A scope keeps each IDisposable service that it makes until it ends, "
                             "and the root one never does. Resolve them from a scope of their own, "
                             "and dispose that.",
                             "as undisposed services of a scope", SUSPECT_COLLECTION},
    [SUSPECT_EVENT] = {"event",
                       "An event keeps its subscribers alive. Match each += with a -=, usually in "
                       "the subscriber's Dispose.",
                       "as subscribers of an event"},
    [SUSPECT_TIMER] = {"timer",
                       "A running timer keeps its callback and its state alive. Dispose each Timer "
                       "when its owner is done, and cancel each Task.Delay that is no longer "
                       "awaited.",
                       "by timers that are still running"},
    [SUSPECT_CLOSURE] = {"closure",
                         "A lambda keeps alive every variable that the lambdas of its scope "
                         "capture. Drop the delegates that are no longer needed, or copy what they "
                         "use into a smaller variable.",
                         "by lambdas that captured them"},
    [SUSPECT_CANCELLATION] = {"cancellation",
                              "A long-lived CancellationToken keeps what was registered with it. "
                              "Dispose the result of each Register, and each linked "
                              "CancellationTokenSource.",
                              "by registrations with a CancellationToken"},
    [SUSPECT_ASYNC_METHOD] = {"async",
                              "An async method keeps its variables until it ends. Find what these "
                              "are awaiting, and complete or cancel it.",
                              "by async methods that have not finished"},
    [SUSPECT_CHAIN] = {"chain",
                       "Each of these refers to the next, so the first keeps them all. Unlink "
                       "those that are done with, or limit the length.",
                       "by being linked to one another"},
    [SUSPECT_STRING_BUILDER] = {"string-builder",
                                "Find the code that appends to it, and clear it or write it out.",
                                "as the pieces of one long text", SUSPECT_CHAIN},
    [SUSPECT_TREE] = {"tree",
                      "The top of a tree keeps all of it alive. Remove the nodes that are done "
                      "with, or let go of the whole tree.",
                      "as the nodes of a tree"},
    [SUSPECT_LARGE_OBJECT] = {"large-object",
                              "If this is a buffer that grew once and stayed large, shrink it, or "
                              "let go of it after use."},
    [SUSPECT_WEAK_TABLE] = {"weak-table",
                            "Each lives as long as its key, which this dump does not record. One "
                            "from 'clrlens heap collect' shows the keys, and what holds them."},
    [SUSPECT_FINALIZER_QUEUE] =
        {"finalizer-queue",
         "These are dead, and wait for the one finalizer thread. If each later dump has more, a "
         "finalizer is blocked or slow. Dispose them, so that they need no finalizing."},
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
    type_append_source_name(out, objects->type, false);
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

static void append_owner(struct buffer *out, const struct suspect *suspect, bool is_qualified)
{
    type_append_source_name(out, suspect->owner.type, is_qualified);
    if (*suspect->field) {
        buffer_putc(out, '.');
        clr_append_field_name(out, suspect->field);
    }
}

/* Where the path starts, unless that is the holder or its owner, which have been named. */
static void append_start(const struct suspect *suspect, struct buffer *out)
{
    switch (suspect->owner_path.start) {
    case START_ROOT:
        buffer_puts(out, suspect->is_in_root && suspect->kind != SUSPECT_ASYNC_METHOD ? " in "
                                                                                      : ", under ");
        append_root(out, suspect->root);
        break;
    case START_TIMERS:
        buffer_puts(out, suspect->kind == SUSPECT_TIMER ? "" : ", under a running timer");
        break;
    default:
        if (suspect->start == suspect->owner.type || suspect->start == suspect->holder.type)
            break;
        buffer_puts(out, suspect->owner_path.start == START_SINGLETON ? ", under the singleton "
                                                                      : ", under ");
        type_append_source_name(out, suspect->start, false);
    }
}

static bool is_singleton(const struct suspect *suspect, const struct objects_of_type *objects)
{
    return suspect->owner_path.start == START_SINGLETON && suspect->start == objects->type;
}

static void append_holder(const struct suspect *suspect, struct buffer *out)
{
    const char *how = kinds[suspect->kind].how;
    bool has_type = !how || (suspect->kind >= SUSPECT_CACHE && suspect->kind <= SUSPECT_QUEUE);

    buffer_printf(out, "kept alive %s", how ?: "by");
    if (!how && !suspect->holder.type) {
        buffer_putc(out, ' ');
        append_root(out, suspect->root);
        return;
    }
    if (has_type && suspect->holder.type) {
        buffer_puts(out, how ? ", " : " ");
        append_objects(out, &suspect->holder,
                       is_singleton(suspect, &suspect->holder) ? "the singleton " : "one ");
    }
    if (suspect->owner.type && (suspect->owner.type != suspect->holder.type || !has_type)) {
        bool is_named_so = is_singleton(suspect, &suspect->owner) && !*suspect->field;
        buffer_puts(out, is_named_so ? " in the singleton " : " in ");
        append_owner(out, suspect, false);
    } else if (*suspect->field) {
        buffer_puts(out, ", through ");
        append_owner(out, suspect, false);
    }
    append_start(suspect, out);
}

void suspect_append_summary(const struct suspect *suspect, struct buffer *out)
{
    if (suspect->held.type)
        append_objects(out, &suspect->held, "One ");
    else
        buffer_puts(out, "Objects of many types");
    buffer_puts(out, suspect->held.count == 1 ? " is " : " are ");
    if (suspect->kind == SUSPECT_UNREACHABLE)
        buffer_puts(out, "in the dump, but no root leads there");
    else
        append_holder(suspect, out);
    buffer_putc(out, '.');
}

void suspect_append_culprit(const struct suspect *suspect, struct buffer *out)
{
    bool is_under_static = suspect->owner_path.start == START_ROOT && *suspect->root->name;

    if (suspect->owner.is_own)
        append_owner(out, suspect, true);
    else if (is_under_static && (suspect->root->owner == OWNER_USER || !suspect->held.is_own))
        buffer_puts(out, suspect->root->name);
    else if (suspect->held.is_own || (suspect->held.type && !suspect->holder.type))
        type_append_source_name(out, suspect->held.type, true);
    else if (suspect->holder.type)
        type_append_source_name(out, suspect->owner.type ?: suspect->holder.type, true);
}

void suspect_append_contents(const struct suspect *suspect, struct buffer *out)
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
    {"advice", COLUMN_TEXT},      {"mechanism", COLUMN_TEXT},
    {"severity", COLUMN_TEXT},    {"culprit", COLUMN_TEXT},
    {"owner_path", COLUMN_PATH},  {"other_owner_path", COLUMN_PATH},
    {"values", COLUMN_PATH},
};

static const struct table_spec spec = {"suspects", "suspects", TABLE_COLUMNS(columns)};

static struct error *add_row(const struct heap_graph *graph, const struct suspect *suspect,
                             struct table *table)
{
    CLEANUP(buffer_deinit) struct buffer summary = {0};
    CLEANUP(buffer_deinit) struct buffer culprit = {0};

    suspect_append_summary(suspect, &summary);
    suspect_append_contents(suspect, &summary);
    suspect_append_culprit(suspect, &culprit);
    TRY(buffer_check(&summary) ?: buffer_check(&culprit));
    struct value cells[] = {
        value_text(suspect->holder.type ?: suspect->held.type ?: suspect->contents[0].type),
        value_uint(suspect->retained_bytes),
        value_percent(suspect->retained_bytes, graph->bytes),
        value_text(kinds[kinds[suspect->kind].released ?: suspect->kind].name),
        suspect->object == NO_OBJECT ? value_null()
                                     : value_uint(heap_object_address(graph, suspect->object)),
        value_text(suspect->held.type),
        value_if(suspect->held.type, value_uint(suspect->held.count)),
        suspect->path,
        suspect->other_path,
        value_text(buffer_string(&summary)),
        value_text(suspect_advice(suspect)),
        value_text(kinds[suspect->kind].name),
        value_text(severity_name(suspect_severity(suspect))),
        value_if(culprit.size > 0, value_text(buffer_string(&culprit))),
        suspect->owner_path.steps,
        value_list(suspect->other_owner_path.steps.items, suspect->other_owner_path.steps.count),
 suspect->samples,
    };
    return table_row(table, cells);
}

struct error *suspects_tabulate(const struct suspects *suspects, struct table *table)
{
    TRY(table_begin(table, &spec));
    vec_for_each (suspect, &suspects->found)
        TRY(add_row(suspects->graph, suspect, table));
    return table_end(table);
}
