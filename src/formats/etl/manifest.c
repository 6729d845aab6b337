#include "formats/etl/manifest.h"

#include <assert.h>
#include <ctype.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/match.h"
#include "base/units.h"
#include "clr/describe.h"
#include "formats/etl/field_types.h"
#include "formats/etl/xml.h"
#include "formats/layouts.h"
#include "model/payload.h"

/* The maps or the templates of a provider, or the strings of a manifest. */
struct definitions {
    struct interner names;
    VEC(const void *) items;
};

struct provider {
    struct arena *arena;
    const struct definitions *strings; /* in the first language */
    struct definitions maps;
    struct definitions templates;
};

static void definitions_deinit(struct definitions *definitions)
{
    interner_deinit(&definitions->names);
    vec_deinit(&definitions->items);
}

static void provider_deinit(struct provider *provider)
{
    definitions_deinit(&provider->maps);
    definitions_deinit(&provider->templates);
}

static struct error *at_line(const struct element *element, struct error *error)
{
    return error_context(error, "line %lu", element->line);
}

static bool is_named(const struct element *element, const char *name)
{
    return strcmp(element->name, name) == 0;
}

static struct error *require(const struct element *element, const char *name, const char **value)
{
    *value = xml_attribute(element, name);
    if (*value && **value)
        return NULL;
    return at_line(element, error_new("<%s> has no %s", element->name, name));
}

static struct error *read_number(const struct element *element, const char *name, uint64_t largest,
                                 uint64_t *number)
{
    const char *text;

    TRY(require(element, name, &text));
    CLEANUP(error_cleanup) struct error *unreadable = parse_number(text, number);
    if (!unreadable && *number <= largest)
        return NULL;
    return at_line(element, error_new("%s is '%s', not a number from 0 to %s", name, text,
                                      human_count(largest).text));
}

static struct error *define(struct definitions *definitions, const struct element *element,
                            const char *attribute, const void *item)
{
    const char *name;
    uint32_t id;

    TRY(require(element, attribute, &name));
    TRY(intern_string(&definitions->names, name, &id));
    if (id < definitions->items.count)
        return at_line(element, error_new("<%s> '%s' is defined twice", element->name, name));
    return vec_push(&definitions->items, item);
}

/* What the attribute refers to, or NULL if the element has no such attribute. */
static struct error *look_up(const struct definitions *definitions, const struct element *element,
                             const char *attribute, const void **item)
{
    const char *name = xml_attribute(element, attribute);
    uint32_t id;

    *item = NULL;
    if (!name)
        return NULL;
    if (!interner_find(&definitions->names, name, strlen(name), &id))
        return at_line(element, error_new("the %s '%s' is not defined", attribute, name));
    assert(definitions->items.items);
    *item = definitions->items.items[id];
    return NULL;
}

static size_t count_children(const struct element *parent)
{
    size_t count = 0;

    for_each_child (child, parent)
        count++;
    return count;
}

/* Of several with one id, the first counts. */
static struct error *read_strings(const struct element *table, struct definitions *strings)
{
    for_each_child (string, table) {
        uint32_t id;
        TRY(intern_string(&strings->names, xml_attribute(string, "id") ?: "", &id));
        if (id == strings->items.count)
            TRY(vec_push(&strings->items, xml_attribute(string, "value")));
    }
    return NULL;
}

/* "$(string.ID)" stands for an entry of the string table. */
static const char *localise(const struct definitions *strings, const char *message)
{
    static const char prefix[] = "$(string.";
    uint32_t id;

    if (!starts_with(message, prefix) || !ends_with(message, ")"))
        return message;
    const char *wanted = message + strlen(prefix);
    if (!interner_find(&strings->names, wanted, strlen(wanted) - strlen(")"), &id))
        return message;
    return strings->items.items[id] ?: message;
}

static struct error *read_map(struct provider *provider, const struct element *map)
{
    struct enumeration *enumeration;
    struct enumerator *item;
    const char *message;

    TRY_ALLOC(enumeration = arena_new(provider->arena, struct enumeration));
    TRY(at_line(map, new_enumerators(provider->arena, count_children(map), &item)));
    *enumeration = (struct enumeration){item, count_children(map), is_named(map, "bitMap")};
    for_each_child (entry, map) {
        TRY(read_number(entry, "value", UINT64_MAX, &item->value));
        TRY(require(entry, "message", &message));
        message = localise(provider->strings, message);
        TRY(at_line(entry, keep_name(provider->arena, message, &item++->name)));
    }
    return define(&provider->maps, map, "name", enumeration);
}

/* A length or a count is a number, or the name of an earlier field. */
static struct error *read_extent(const struct element *data, const char *attribute,
                                 const struct layout *earlier, enum field_repeat *repeat,
                                 uint32_t *extent)
{
    const char *text = xml_attribute(data, attribute);
    uint64_t number = 0;

    *repeat = !text ? REPEAT_ONCE : isdigit((unsigned char)*text) ? REPEAT_FIXED : REPEAT_BY_FIELD;
    if (*repeat == REPEAT_FIXED)
        TRY(read_number(data, attribute, UINT16_MAX, &number));
    if (*repeat == REPEAT_BY_FIELD && (number = (uint64_t)layout_find(earlier, text)) > UINT32_MAX)
        return at_line(data, error_new("the %s '%s' is not an earlier field", attribute, text));
    *extent = (uint32_t)number;
    return NULL;
}

static struct error *read_scalar(const struct provider *provider, const struct element *data,
                                 struct field *field)
{
    const char *type;
    const void *map;

    TRY(require(data, "inType", &type));
    if (!field_set_in_type(field, in_type_named(xml_local_name(type))))
        return at_line(data, error_new("'%s' is not a type that ETW has", type));
    TRY(look_up(&provider->maps, data, "map", &map));
    field->enumeration = map;
    return NULL;
}

static struct error *read_fields(const struct provider *provider, const struct element *parent,
                                 struct layout *layout);

static struct error *read_field(const struct provider *provider, const struct element *data,
                                const struct layout *earlier, struct field *field)
{
    enum field_repeat repeat;
    uint32_t extent;

    TRY(require(data, "name", &field->name));
    TRY(at_line(data, keep_name(provider->arena, field->name, &field->name)));
    field->type = FIELD_STRUCT;
    TRY(is_named(data, "struct") ? read_fields(provider, data, &field->members)
                                 : read_scalar(provider, data, field));
    TRY(read_extent(data, "length", earlier, &repeat, &extent));
    if (repeat != REPEAT_ONCE)
        field_set_length(field, repeat, extent);
    field_set_out_type(field, out_type_named(xml_local_name(xml_attribute(data, "outType") ?: "")));
    TRY(read_extent(data, "count", earlier, &repeat, &extent));
    return repeat == REPEAT_ONCE ? NULL : field_make_array(field, repeat, extent, provider->arena);
}

static struct error *read_fields(const struct provider *provider, const struct element *parent,
                                 struct layout *layout)
{
    CLEANUP(vec_deinit) field_list fields = {0};

    for_each_child (child, parent) {
        if (is_named(child, "struct") && is_named(parent, "struct"))
            return at_line(child, error_new("a <struct> cannot hold another"));
        if (!is_named(child, "data") && !is_named(child, "struct"))
            continue;
        TRY(at_line(child, field_list_extend(&fields)));
        TRY(read_field(provider, child, &(struct layout){fields.items, fields.count - 1},
                       vec_last(&fields)));
    }
    return field_list_keep(&fields, provider->arena, layout);
}

static struct error *read_template(struct provider *provider, const struct element *template)
{
    struct layout *layout;

    TRY_ALLOC(layout = arena_new(provider->arena, struct layout));
    TRY(read_fields(provider, template, layout));
    return define(&provider->templates, template, "tid", layout);
}

/* A symbol loses the suffix of its version, as the runtime's own do. */
static struct error *name_event(struct arena *arena, const struct element *event, const char **name)
{
    const char *symbol = xml_attribute(event, "name") ?: xml_attribute(event, "symbol");

    if (!symbol || !*symbol)
        return name_by_task(arena, xml_local_name(xml_attribute(event, "task") ?: ""),
                            xml_attribute(event, "opcode") ?: "", name);

    return keep_name_bytes(arena, symbol, clr_split_symbol(symbol, &(uint8_t){0}), name);
}

static struct error *read_event(const struct provider *provider, const struct element *event,
                                struct description_key *key, struct description *description)
{
    uint64_t id, version = 0;
    const void *layout;

    TRY(read_number(event, "value", UINT16_MAX, &id));
    if (xml_attribute(event, "version"))
        TRY(read_number(event, "version", UINT8_MAX, &version));
    key->id = (uint16_t)id;
    key->version = (uint8_t)version;
    TRY(look_up(&provider->templates, event, "template", &layout));
    description->layout = layout ? *(const struct layout *)layout : (struct layout){0};
    return at_line(event, name_event(provider->arena, event, &description->name));
}

static struct error *read_guid(const struct element *element, struct guid *guid)
{
    const char *text;

    TRY(require(element, "guid", &text));
    return guid_parse(text, guid) ? NULL : at_line(element, error_new("'%s' is no GUID", text));
}

static struct error *read_provider(const struct element *element, const struct definitions *strings,
                                   uint32_t describer, struct descriptions *descriptions)
{
    CLEANUP(provider_deinit) struct provider provider = {descriptions->arena, strings};
    struct description_key key = {.describer = describer};
    struct description description;

    TRY(require(element, "name", &description.provider));
    TRY(at_line(element, keep_name(provider.arena, description.provider, &description.provider)));
    TRY(read_guid(element, &key.provider));
    TRY(descriptions_name_provider(descriptions, &key.provider, description.provider));
    for_each_child (map, xml_child(element, "maps"))
        TRY(read_map(&provider, map));
    for_each_child (template, xml_child(element, "templates"))
        TRY(read_template(&provider, template));
    for_each_child (event, xml_child(element, "events")) {
        TRY(read_event(&provider, event, &key, &description));
        TRY(descriptions_add(descriptions, &key, &description));
    }
    return NULL;
}

struct error *manifest_read(struct cursor text, uint32_t describer,
                            struct descriptions *descriptions)
{
    CLEANUP(arena_deinit) struct arena document = {0};
    CLEANUP(definitions_deinit) struct definitions strings = {0};
    const struct element *root;

    TRY(xml_parse(text, &document, &root));
    const struct element *providers = xml_child(xml_child(root, "instrumentation"), "events");
    const struct element *resources = xml_child(xml_child(root, "localization"), "resources");
    TRY(read_strings(xml_child(resources, "stringTable"), &strings));
    if (!xml_child(providers, "provider"))
        return at_line(
            root,
            error_new(
                "<%s> holds no <instrumentation><events><provider>, so this is not an ETW manifest",
                root->name));
    for_each_child (provider, providers) {
        if (is_named(provider, "provider"))
            TRY(read_provider(provider, &strings, describer, descriptions));
    }
    return NULL;
}

void manifests_deinit(struct manifests *manifests)
{
    vec_for_each (text, &manifests->texts)
        buffer_deinit(text);
    vec_deinit(&manifests->texts);
}

struct error *manifests_add_file(struct manifests *manifests, const char *path)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(descriptions_deinit) struct descriptions trial = {&arena};

    TRY(vec_extend_to(&manifests->texts, manifests->texts.count + 1));
    struct buffer *text = vec_last(&manifests->texts);
    CLEANUP(error_cleanup) struct error *unread = read_file(path, MAX_MANIFEST_SIZE, text);
    TRY(error_context(check_limit(MAX_MANIFEST_SIZE, text->size), "%s", path));
    TRY(TAKE(unread));
    return error_context(manifest_read(cursor_over(text->data, text->size), BY_USER, &trial), "%s",
                         path);
}
