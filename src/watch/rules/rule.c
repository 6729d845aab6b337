#include "watch/rules/rule.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/match.h"
#include "base/suggest.h"

/* By the number of their bit. */
static const char *const action_names[] = {"trace", "heap", "stacks", "dump"};

struct error *rule_set_name(struct rule *rule, const char *name)
{
    const char *end = name;

    while (isalnum((unsigned char)*end) || *end == '-' || *end == '_')
        end++;
    if (*end || end == name || end - name >= RULE_NAME_SIZE)
        return error_hint(error_usage("'%s' cannot be the name of a rule", name),
                          "It becomes part of a folder's name, so it may have up to %d letters, "
                          "digits, dashes and underscores.",
                          RULE_NAME_SIZE - 1);
    snprintf(rule->name, sizeof(rule->name), "%s", name);
    return NULL;
}

struct error *rule_set_service(struct rule *rule, const char *glob)
{
    if (snprintf(rule->service, sizeof(rule->service), "%s", glob) >= LABEL_SIZE)
        return error_usage("a service's name may take %d bytes at most", LABEL_SIZE - 1);
    return NULL;
}

static struct error *add_action(struct rule *rule, const char *name)
{
    struct suggestions nearest = {.typed = name};

    for (size_t i = 0; i < ARRAY_SIZE(action_names); i++) {
        if (strcasecmp(action_names[i], name) == 0) {
            rule->actions |= 1U << i;
            return NULL;
        }
        suggestions_offer(&nearest, action_names[i]);
    }
    return error_suggest(error_hint(error_usage("there is no action '%s'", name),
                                    "The actions are trace, heap, stacks and dump."),
                         &nearest);
}

struct error *rule_add_actions(struct rule *rule, const char *names)
{
    CLEANUP(free_pointer) char *copy = strdup(names);

    TRY_ALLOC(copy);
    for (char *rest = copy; rest;)
        TRY(add_action(rule, trim(strsep(&rest, ","))));
    return NULL;
}

struct error *rule_check(const struct rule *rule)
{
    const struct condition *condition = &rule->condition;

    if (condition_is_death(condition) && rule->actions & ~ACTION_TRACE)
        return error_hint(
            error_usage("after '%s' the process is gone, so the only action is trace",
                        condition->text),
            "Take the heap earlier, with a rule such as 'memory_limit_percent > 70'. The incident "
            "of the process's death then has that heap too.");
    if (condition->duration > 0 && condition->kind != CONDITION_THRESHOLD)
        return error_usage("only a threshold can last for a time, and '%s' is not one",
                           condition->text);
    return NULL;
}

bool rule_applies_to(const struct rule *rule, const struct identity *identity)
{
    return !*rule->service || glob_match(rule->service, identity->service) ||
           glob_match(rule->service, identity->name);
}
