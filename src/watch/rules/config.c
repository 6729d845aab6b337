#include "watch/rules/config.h"

#include <stdio.h>

#include "base/units.h"
#include "base/wording.h"
#include "watch/rules/config_file.h"

#define DEFAULT_AFTER (10 * SECOND)

enum {
    MAX_RULES = 256
};

bool incident_settings_are_given(const struct incident_settings *settings)
{
    return settings->directory || settings->file || settings->conditions.count > 0 ||
           settings->actions.count > 0 || settings->cooldown.is_given || settings->after.is_given ||
           settings->quota || settings->hook;
}

void incident_config_init(struct incident_config *config)
{
    *config = (struct incident_config){
        .cooldown = UNSET,
        .quota = 2 * GB,
        .pause_budget = 10 * SECOND,
        .ring = {16 * MB, 5 * MINUTE, "dotnet-common"},
    };
}

void incident_config_deinit(struct incident_config *config)
{
    vec_deinit(&config->rules);
    vec_deinit(&config->hook);
    arena_deinit(&config->texts);
}

const struct rule *incident_config_find_rule(const struct incident_config *config, const char *name)
{
    vec_for_each (rule, &config->rules) {
        if (strcmp(rule->name, name) == 0)
            return rule;
    }
    return NULL;
}

struct error *incident_config_add_rule(struct incident_config *config, const struct rule *rule)
{
    TRY(rule_check(rule));
    if (config->rules.count == MAX_RULES)
        return error_usage("past the limit of %d rules", MAX_RULES);
    if (*rule->name && incident_config_find_rule(config, rule->name))
        return error_usage("another rule is named '%s' already", rule->name);
    config->has_rules = true;
    return vec_push(&config->rules, *rule);
}

static struct error *add_typed_rule(struct incident_config *config, struct rule rule,
                                    const char *condition, const char *actions)
{
    TRY(error_context(condition_parse(condition, &rule.condition), "'%s'", condition));
    TRY(actions ? rule_add_actions(&rule, actions) : NULL);
    return incident_config_add_rule(config, &rule);
}

static struct error *add_given_rules(struct incident_config *config,
                                     const struct incident_settings *settings)
{
    const struct words *conditions = &settings->conditions, *actions = &settings->actions;

    if (actions->count > conditions->count ||
        (actions->count > 1 && actions->count < conditions->count))
        return error_usage(reword("give one list of actions for each condition, or one for all"));
    for (size_t i = 0; i < conditions->count; i++)
        TRY(add_typed_rule(config, NEW_RULE, conditions->items[i],
                           actions->items[actions->count > 1 ? i : 0]));
    return NULL;
}

/* In a container the GC keeps its heap to 75% of the limit, so a leak may never get beyond that. */
static struct error *add_default_rules(struct incident_config *config)
{
    struct rule near_limit = {"near-limit", .after = UNSET,
                              .cooldown = config->cooldown == UNSET ? HOUR : UNSET};

    TRY(add_typed_rule(config, NEW_RULE, "crash", "trace"));
    return add_typed_rule(config, near_limit, "memory_limit_percent > 70", "heap,trace");
}

static void name_after_condition(const struct incident_config *config, struct rule *rule)
{
    const char *subject = condition_subject(&rule->condition);
    char name[RULE_NAME_SIZE];

    snprintf(name, sizeof(name), "%s", subject);
    for (unsigned number = 2; incident_config_find_rule(config, name); number++)
        snprintf(name, sizeof(name), "%s-%u", subject, number);
    memcpy(rule->name, name, sizeof(name));
}

static void complete_rules(struct incident_config *config, const struct incident_settings *settings)
{
    vec_for_each (rule, &config->rules) {
        if (!*rule->name)
            name_after_condition(config, rule);
        if (rule->cooldown == UNSET)
            rule->cooldown = config->cooldown == UNSET ? 10 * MINUTE : config->cooldown;
        if (rule->after == UNSET)
            rule->after = settings->after.is_given ? settings->after.value : DEFAULT_AFTER;
        rule->actions = rule->actions ?: ACTION_TRACE;
    }
}

struct error *incident_config_load(struct incident_config *config,
                                   const struct incident_settings *settings)
{
    incident_config_init(config);
    TRY(settings->file ? config_file_read(settings->file, config) : NULL);
    config->quota = settings->quota ?: config->quota;
    if (settings->cooldown.is_given)
        config->cooldown = settings->cooldown.value;
    if (settings->hook) {
        config->hook.count = 0;
        TRY(vec_push(&config->hook, settings->hook));
    }
    TRY(add_given_rules(config, settings));
    TRY(config->has_rules ? NULL : add_default_rules(config));
    complete_rules(config, settings);
    return NULL;
}
