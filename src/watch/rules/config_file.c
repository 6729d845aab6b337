#include "watch/rules/config_file.h"

#include <stdio.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/record/plan.h"
#include "watch/rules/yaml_file.h"

#define MAX_FILE_SIZE (64 * KB)
#define SMALLEST_SIZE MB

enum {
    MAX_HOOK_WORDS = 64
};

static struct error *read_duration(const char *text, void *duration)
{
    return parse_duration(text, duration);
}

/* Whoever writes `quota: 500` does not mean bytes. */
static struct error *read_size(const char *text, void *setting)
{
    uint64_t *bytes = setting;

    TRY(parse_size(text, 1, bytes));
    if (*bytes < SMALLEST_SIZE)
        return error_hint(error_usage("'%s' is less than 1MB", text),
                          "Write it with its unit, like 64MB or 1.5GB.");
    return NULL;
}

/* A rule as it is read. Its keys may come in any order. */
struct draft {
    struct rule rule;
    int64_t duration;
};

static struct error *read_name(const char *text, void *rule)
{
    return rule_set_name(rule, text);
}

static struct error *read_service(const char *text, void *rule)
{
    return rule_set_service(rule, text);
}

static struct error *read_condition(const char *text, void *condition)
{
    return condition_parse(text, condition);
}

static struct error *read_action(const char *text, void *rule)
{
    return rule_add_actions(rule, text);
}

static struct error *read_actions(struct yaml_file *file, const yaml_node_t *node, void *rule)
{
    TRY(yaml_read_list(file, node, &(struct yaml_key){"an action", 0, read_action}, rule));
    return ((struct rule *)rule)->actions ? NULL : error_usage("the list of actions is empty");
}

static struct error *read_rule(struct yaml_file *file, const yaml_node_t *node, void *config)
{
    static const struct yaml_key keys[] = {
        {"when", offsetof(struct draft, rule.condition), read_condition},
        {"for", offsetof(struct draft, duration), read_duration},
        {"then", offsetof(struct draft, rule), .read_node = read_actions},
        {"name", offsetof(struct draft, rule), read_name},
        {"service", offsetof(struct draft, rule), read_service},
        {"cooldown", offsetof(struct draft, rule.cooldown), read_duration},
        {"after", offsetof(struct draft, rule.after), read_duration},
        {0},
    };
    struct draft draft = {NEW_RULE};
    struct condition *condition = &draft.rule.condition;

    TRY(yaml_read_mapping(file, node, keys, &draft));
    if (!*condition->text)
        return error_hint(error_usage("this rule has no 'when'"),
                          "A dash begins a new rule, so only a rule's first key has one.");
    if (draft.duration && condition->duration)
        return error_usage("this rule has 'for' both as a key and in its condition");
    condition->duration = condition->duration ?: draft.duration;
    return incident_config_add_rule(config, &draft.rule);
}

static struct error *read_rules(struct yaml_file *file, const yaml_node_t *node, void *config)
{
    ((struct incident_config *)config)->has_rules = true;
    return yaml_read_list(file, node, &(struct yaml_key){"a rule", .read_node = read_rule}, config);
}

static struct error *read_hook_word(const char *text, void *setting)
{
    struct incident_config *config = setting;
    const char *word;

    if (config->hook.count == MAX_HOOK_WORDS)
        return error_usage("past the limit of %d words in the hook", MAX_HOOK_WORDS);
    TRY_ALLOC(word = arena_string(&config->texts, text));
    return vec_push(&config->hook, word);
}

static struct error *read_hook(struct yaml_file *file, const yaml_node_t *node, void *config)
{
    if (node->type == YAML_SCALAR_NODE && strchr((const char *)node->data.scalar.value, ' '))
        return error_hint(error_usage("no shell splits the hook into words"),
                          "Write it as a list, like [/usr/local/bin/notify, ops].");
    return yaml_read_list(file, node, &(struct yaml_key){"a word", 0, read_hook_word}, config);
}

static struct error *read_profile(const char *text, void *setting)
{
    CLEANUP(plan_deinit) struct plan trial = {0};
    struct ring_settings *ring = setting;
    size_t used = strlen(ring->profiles), room = sizeof(ring->profiles) - used;

    TRY(plan_add_profiles(&trial, text));
    if ((size_t)snprintf(ring->profiles + used, room, "%s%s", used ? "," : "", text) >= room)
        return error_usage("there are too many profiles");
    return NULL;
}

static struct error *read_profiles(struct yaml_file *file, const yaml_node_t *node, void *setting)
{
    struct ring_settings *ring = setting;

    memset(ring->profiles, 0, sizeof(ring->profiles));
    TRY(yaml_read_list(file, node, &(struct yaml_key){"a profile", 0, read_profile}, ring));
    return *ring->profiles ? NULL : error_usage("the list of profiles is empty");
}

static struct error *read_ring_duration(const char *text, void *duration)
{
    TRY(parse_duration(text, duration));
    return *(int64_t *)duration < SECOND ? error_usage("'%s' is less than a second", text) : NULL;
}

static struct error *read_ring(struct yaml_file *file, const yaml_node_t *node, void *ring)
{
    static const struct yaml_key keys[] = {
        {"size", offsetof(struct ring_settings, size), read_size},
        {"duration", offsetof(struct ring_settings, duration), read_ring_duration},
        {"profiles", .read_node = read_profiles},
        {0},
    };

    return yaml_read_mapping(file, node, keys, ring);
}

struct error *config_file_parse(const char *name, const struct buffer *text,
                                struct incident_config *config)
{
    static const struct yaml_key keys[] = {
        {"rules", .read_node = read_rules},
        {"cooldown", offsetof(struct incident_config, cooldown), read_duration},
        {"quota", offsetof(struct incident_config, quota), read_size},
        {"pause_budget", offsetof(struct incident_config, pause_budget), read_duration},
        {"hook", .read_node = read_hook},
        {"flight_recorder", offsetof(struct incident_config, ring), .read_node = read_ring},
        {0},
    };
    CLEANUP(yaml_file_deinit) struct yaml_file file = {0};

    TRY(yaml_file_init(&file, name, text));
    return yaml_file_read(&file, keys, config);
}

struct error *config_file_read(const char *path, struct incident_config *config)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    TRY(read_file(path, MAX_FILE_SIZE, &text));
    return config_file_parse(path, &text, config);
}
