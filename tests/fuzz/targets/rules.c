/* A YAML file of rules, whose conditions are then tried. A mistake must name its line. */
#include <ctype.h>

#include "base/match.h"
#include "support/fuzz.h"
#include "watch/rules/config_file.h"
#include "watch/rules/trigger.h"

#define NAME "rules.yaml"

static void try_rule(const struct rule *rule)
{
    const struct condition *condition = &rule->condition;
    CLEANUP(buffer_deinit) struct buffer value = {0};

    require(!strpbrk(rule->name, "/. "));
    require(*condition_subject(condition));
    condition_matches_exception(condition, "Shop.Cart+Empty`1[System.Int32]");
    if (condition->kind != CONDITION_THRESHOLD)
        return;
    require(condition->threshold >= 0 && condition->duration >= 0);
    trigger_measure(&(struct trigger){0}, condition, &(struct signals){.time = 1});
    append_signal_value(&value, condition->signal, condition->threshold);
}

void fuzz(struct cursor input)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(incident_config_deinit) struct incident_config config;

    buffer_append(&text, input.at, cursor_left(&input));
    incident_config_init(&config);
    struct error *error = config_file_parse(NAME, &text, &config);
    require(!error || (starts_with(error->message, NAME ":") &&
                       isdigit((unsigned char)error->message[strlen(NAME ":")])));
    if (!succeeds(error))
        return;
    vec_for_each (rule, &config.rules)
        try_rule(rule);
}
