#include "analysis/heap/generic_statics.h"

#include <ctype.h>

#include "analysis/heap/statics_arrays.h"
#include "base/match.h"
#include "model/heap_assembly.h"

enum {
    MOST_PARAMETERS = 10, /* so that a parameter is one digit */
    EMPTY_ARRAY_SIZE = 24,
    MOST_COMPARISONS = 1 << 26,
};

/* The libraries declare more fields than are ever used, so the user's are the likelier. */
enum fit {
    NO_FIT,
    LIBRARY_TYPE,
    OWN_INTERFACE,
    OWN_TYPE,
};

struct argument {
    const char *text;
    size_t length;
};

struct binding {
    const struct generic_static *field;
    struct argument arguments[MOST_PARAMETERS];
};

struct naming {
    const struct heap_graph *graph;
    const struct type_table *table;
    uint32_t process;
    uint64_t comparisons;
    struct map names; /* by type: one more than its name's id, or 0 */
    struct interner texts;
    VEC(struct heap_root) roots;
};

static void naming_deinit(struct naming *naming)
{
    map_deinit(&naming->names);
    interner_deinit(&naming->texts);
    vec_deinit(&naming->roots);
}

static bool is_parameter(const char *pattern)
{
    return pattern[0] == '!' && isdigit((unsigned char)pattern[1]);
}

/* A type ends with its list of arguments, but leaves as many "[]" as the pattern goes on with. */
static size_t measure_argument(const char *text, const char *rest_of_pattern)
{
    size_t length = 0, depth = 0;

    for (; text[length] && (depth > 0 || !strchr(",>", text[length])); length++) {
        depth += text[length] == '<' || text[length] == '[';
        depth -= depth > 0 && (text[length] == '>' || text[length] == ']');
    }
    return length - MIN(length, strspn(rest_of_pattern, "[]"));
}

static bool unify(const char *pattern, const char *type, struct binding *binding)
{
    while (*pattern) {
        if (!is_parameter(pattern)) {
            if (*pattern++ != *type++)
                return false;
            continue;
        }
        struct argument *argument = &binding->arguments[pattern[1] - '0'];
        size_t length = measure_argument(type, pattern += 2);
        if (length == 0 || (argument->text && (argument->length != length ||
                                               memcmp(argument->text, type, length) != 0)))
            return false;
        *argument = (struct argument){type, length};
        type += length;
    }
    return !*type;
}

/* A field declared as just T would fit any value, and so tells nothing. */
static enum fit rate(const struct generic_static *field, const char *type, struct binding *binding)
{
    const char *declared = strchr(field->type, '<');
    const char *actual = strchr(type, '<');

    *binding = (struct binding){field};
    if (is_parameter(field->type) && !field->type[2])
        return NO_FIT;
    if (unify(field->type, type, binding))
        return field->is_own ? OWN_TYPE : LIBRARY_TYPE;

    /* A field may be declared as one of its collection's interfaces. */
    *binding = (struct binding){field};
    return field->is_own && declared && actual && starts_with(type, "System.Collections.") &&
                   starts_with(field->type, "System.Collections.Generic.I") &&
                   unify(declared, actual, binding)
               ? OWN_INTERFACE
               : NO_FIT;
}

static bool find_field(struct naming *naming, const char *type, struct binding *best)
{
    enum fit best_fit = NO_FIT;
    bool is_tied = false;

    if ((naming->comparisons += naming->table->generics.count) > MOST_COMPARISONS)
        return false;
    vec_for_each (field, &naming->table->generics) {
        struct binding binding;
        enum fit fit = field->process == naming->process ? rate(field, type, &binding) : NO_FIT;
        if (fit == NO_FIT || fit < best_fit)
            continue;
        is_tied = fit == best_fit;
        best_fit = fit;
        *best = binding;
    }
    return best_fit != NO_FIT && !is_tied;
}

/* A parameter that the field's type does not mention stays unknown. */
static void append_name(struct buffer *out, const struct binding *binding)
{
    for (const char *at = binding->field->name; *at; at++) {
        if (!is_parameter(at)) {
            buffer_putc(out, *at);
            continue;
        }
        struct argument argument = binding->arguments[*++at - '0'];
        buffer_append(out, argument.text ?: "?", argument.length ?: 1);
    }
}

static struct error *find_name(struct naming *naming, uint32_t type, uint64_t *number)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    const uint64_t *known = map_find(&naming->names, type);
    struct binding binding = {0};
    uint32_t id;

    *number = known ? *known : 0;
    if (known)
        return NULL;
    if (find_field(naming, heap_type_name(naming->graph, type), &binding)) {
        append_name(&name, &binding);
        TRY(buffer_check(&name));
        TRY(intern_string(&naming->texts, buffer_string(&name), &id));
        *number = (uint64_t)id + 1;
    }
    return map_put(&naming->names, type, *number);
}

/* The runtime keeps literals and types there too, and many a class has an empty array. */
static bool could_be_anything(const struct heap_graph *graph, uint32_t object)
{
    const char *type = heap_type_name(graph, heap_object_type(graph, object));

    return strcmp(type, "System.String") == 0 || strcmp(type, "System.Object") == 0 ||
           starts_with(type, "System.Runtime") || starts_with(type, "System.Reflection.") ||
           (ends_with(type, "]") && heap_object_size(graph, object) <= EMPTY_ARRAY_SIZE);
}

static struct error *name_static(void *context, uint32_t object)
{
    struct naming *naming = context;
    uint64_t number;

    if (could_be_anything(naming->graph, object))
        return NULL;
    TRY(find_name(naming, heap_object_type(naming->graph, object), &number));
    return number == 0 ? NULL
                       : vec_push(&naming->roots,
                                  (struct heap_root){
                                      object, ROOT_STATIC,
                                      .name = interner_get(&naming->texts, (uint32_t)number - 1)});
}

struct error *name_generic_statics(struct heap_graph *graph, const struct type_table *table,
                                   uint32_t process)
{
    CLEANUP(naming_deinit) struct naming naming = {graph, table, process};
    CLEANUP(map_deinit) struct map arrays = {0};

    if (table->generics.count == 0 || graph->why_incomplete)
        return NULL;
    TRY(visit_unnamed_statics(graph, &arrays, name_static, &naming));
    vec_for_each (root, &naming.roots)
        TRY(heap_add_root(graph, root->object, root->kind, root->name));
    return heap_seal(graph);
}
