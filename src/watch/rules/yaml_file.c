#include "watch/rules/yaml_file.h"

#include <assert.h>

#include "base/suggest.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* libyaml's time grows with the square of the depth. */
enum {
    MAX_DEPTH = 16
};

static struct error *at_line(const char *name, size_t line, struct error *error)
{
    return error_context(error, "%s:%zu", name, line + 1);
}

/* A fault of the encoding has only an offset. */
static size_t line_of_problem(const yaml_parser_t *parser, const struct buffer *text)
{
    size_t line = 0;

    if (parser->error != YAML_READER_ERROR)
        return parser->problem_mark.line;
    for (size_t i = 0; i < MIN(parser->problem_offset, text->size); i++)
        line += text->data[i] == '\n';
    return line;
}

static const char *remedy_for(const yaml_parser_t *parser, const struct buffer *text)
{
    if (parser->error == YAML_READER_ERROR)
        return "Save the file as UTF-8.";
    if (strstr(parser->problem, "alias") || strstr(parser->context ?: "", "alias"))
        return "Put a value that begins with * in quotes.";
    if (memmem(text->data, text->size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        return "The file has no-break spaces, as text from a web page may. Use plain ones.";
    if (memchr(text->data, '\t', text->size))
        return "YAML is indented with spaces, not tabs.";
    return "Check the indentation, and put a value that has ': ' or ' #' in it in quotes.";
}

static struct error *syntax_error(const yaml_parser_t *parser, const char *name,
                                  const struct buffer *text)
{
    CLEANUP(buffer_deinit) struct buffer context = {0};

    if (!parser->problem)
        return error_no_memory();
    if (parser->context)
        buffer_printf(&context, ", %s from line %zu", parser->context,
                      parser->context_mark.line + 1);
    struct error *error =
        error_usage("this is not YAML: %s%s", parser->problem, buffer_string(&context));
    return at_line(name, line_of_problem(parser, text),
                   error_hint(error, "%s", remedy_for(parser, text)));
}

static struct error *begin_parser(yaml_parser_t *parser, const struct buffer *text)
{
    TRY_ALLOC(yaml_parser_initialize(parser));
    yaml_parser_set_input_string(parser, (const unsigned char *)buffer_string(text), text->size);
    return NULL;
}

static struct error *check_depth(const char *name, const struct buffer *text)
{
    CLEANUP(yaml_parser_delete) yaml_parser_t parser = {0};

    TRY(begin_parser(&parser, text));
    for (int depth = 0;;) {
        CLEANUP(yaml_event_delete) yaml_event_t event = {0};
        if (!yaml_parser_parse(&parser, &event))
            return syntax_error(&parser, name, text);
        depth += event.type == YAML_SEQUENCE_START_EVENT || event.type == YAML_MAPPING_START_EVENT;
        depth -= event.type == YAML_SEQUENCE_END_EVENT || event.type == YAML_MAPPING_END_EVENT;
        if (depth > MAX_DEPTH)
            return at_line(name, event.start_mark.line,
                           error_usage("past the limit of %d levels of nesting", MAX_DEPTH));
        if (event.type == YAML_STREAM_END_EVENT)
            return NULL;
    }
}

static bool is_empty(const yaml_node_t *node)
{
    return !node || (node->type == YAML_SCALAR_NODE && node->data.scalar.length == 0 &&
                     node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE);
}

struct error *yaml_file_init(struct yaml_file *file, const char *name, const struct buffer *text)
{
    CLEANUP(yaml_parser_delete) yaml_parser_t parser = {0};

    *file = (struct yaml_file){name};
    TRY(check_depth(name, text));
    TRY(begin_parser(&parser, text));
    if (!yaml_parser_load(&parser, &file->document))
        return syntax_error(&parser, name, text);
    file->root = yaml_document_get_root_node(&file->document);
    if (is_empty(file->root))
        return at_line(name, 0, error_usage("the file has no settings"));

    for (;;) {
        CLEANUP(yaml_document_delete) yaml_document_t next = {0};
        if (!yaml_parser_load(&parser, &next))
            return syntax_error(&parser, name, text);
        const yaml_node_t *root = yaml_document_get_root_node(&next);
        if (!root)
            return NULL;
        if (!is_empty(root))
            return at_line(name, next.start_mark.line,
                           error_usage("a second document begins here, and only one is read"));
    }
}

void yaml_file_deinit(struct yaml_file *file)
{
    yaml_document_delete(&file->document);
}

static struct error *blame(struct yaml_file *file, const yaml_node_t *node, struct error *error)
{
    if (error && !file->blamed)
        file->blamed = node;
    return error;
}

static struct error *text_of(const yaml_node_t *node, const char *what, const char **text)
{
    if (node->type != YAML_SCALAR_NODE)
        return error_usage("%s must be one value, not a %s", what,
                           node->type == YAML_SEQUENCE_NODE ? "list" : "mapping");
    *text = (const char *)node->data.scalar.value;
    if (strlen(*text) != node->data.scalar.length)
        return error_usage("%s has a NUL in it", what);
    return NULL;
}

static struct error *read_value(struct yaml_file *file, const yaml_node_t *node,
                                const struct yaml_key *key, void *settings)
{
    void *setting = (char *)settings + key->offset;
    const char *text = "";

    if (is_empty(node))
        return error_usage("%s has no value", key->name);
    if (key->read_node)
        return key->read_node(file, node, setting);
    return text_of(node, key->name, &text) ?: key->read_text(text, setting);
}

/* `seen` has a bit for each key. */
static struct error *find_key(const yaml_node_t *node, const struct yaml_key *keys, uint32_t *seen,
                              const struct yaml_key **key)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    struct suggestions nearest = {.typed = ""};

    TRY(text_of(node, "a key", &nearest.typed));
    for (*key = keys; (*key)->name; ++*key) {
        uint32_t bit = UINT32_C(1) << (*key - keys);
        if (strcmp((*key)->name, nearest.typed) == 0)
            return TAKE_AND_RESET(*seen, *seen | bit) & bit
                       ? error_usage("%s is given twice", nearest.typed)
                       : NULL;
        suggestions_offer(&nearest, (*key)->name);
        buffer_printf(&known, "%s%s", known.size > 0 ? ", " : "", (*key)->name);
    }
    return error_suggest(error_hint(error_usage("there is no key '%s' here", nearest.typed),
                                    "The keys are %s.", buffer_string(&known)),
                         &nearest);
}

struct error *yaml_read_mapping(struct yaml_file *file, const yaml_node_t *node,
                                const struct yaml_key *keys, void *settings)
{
    uint32_t seen = 0;

    if (node->type != YAML_MAPPING_NODE)
        return error_usage("keys and values must stand here, such as '%s: ...'", keys->name);
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start;
         pair < node->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = yaml_document_get_node(&file->document, pair->key);
        const yaml_node_t *value = yaml_document_get_node(&file->document, pair->value);
        const struct yaml_key *key = keys;
        TRY(blame(file, name, find_key(name, keys, &seen, &key)));
        TRY(blame(file, value, read_value(file, value, key, settings)));
    }
    return NULL;
}

struct error *yaml_read_list(struct yaml_file *file, const yaml_node_t *node,
                             const struct yaml_key *item, void *settings)
{
    if (node->type != YAML_SEQUENCE_NODE)
        return read_value(file, node, item, settings);
    for (const yaml_node_item_t *index = node->data.sequence.items.start;
         index < node->data.sequence.items.top; index++) {
        const yaml_node_t *value = yaml_document_get_node(&file->document, *index);
        TRY(blame(file, value, read_value(file, value, item, settings)));
    }
    return NULL;
}

struct error *yaml_file_read(struct yaml_file *file, const struct yaml_key *keys, void *settings)
{
    assert(file->root);
    struct error *error = yaml_read_mapping(file, file->root, keys, settings);

    return at_line(file->name, (file->blamed ?: file->root)->start_mark.line, error);
}
