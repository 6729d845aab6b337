/* The rules and the limits of incidents, from flags and a file. See docs/incidents.md. */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "base/words.h"
#include "watch/rules/rule.h"

/* A duration that may be given as 0. */
struct optional_duration {
    int64_t value;
    bool is_given;
};

/* What is given here outweighs the file. Zero-initialised, it asks for no incidents. */
struct incident_settings {
    const char *directory;
    const char *file;
    struct words conditions;
    struct words actions; /* a list for each condition, or one for all */
    struct optional_duration cooldown;
    struct optional_duration after;
    uint64_t quota;
    const char *hook;
};

bool incident_settings_are_given(const struct incident_settings *settings);

struct ring_settings {
    uint64_t size;
    int64_t duration;
    char profiles[128]; /* as `record` has them, separated by commas */
};

/* Zero-initialised, it may be deinitialised. */
struct incident_config {
    VEC(struct rule) rules;
    bool has_rules;       /* even an empty list keeps the default ones away */
    int64_t cooldown;     /* of the rules that have none */
    uint64_t quota;       /* for the finished incidents */
    int64_t pause_budget; /* for each process, in an hour */
    struct ring_settings ring;
    VEC(const char *) hook; /* a program and its arguments, or nothing */
    struct arena texts;
};

/* Gives the defaults, and no rules. */
void incident_config_init(struct incident_config *config);
void incident_config_deinit(struct incident_config *config);

/* Reads the file, if there is one. The caller deinitialises the config even if this fails. */
MUST_USE struct error *incident_config_load(struct incident_config *config,
                                            const struct incident_settings *settings);

/* Checks the rule. One without a name is named later, after its condition. */
MUST_USE struct error *incident_config_add_rule(struct incident_config *config,
                                                const struct rule *rule);

/* NULL if there is none. */
const struct rule *incident_config_find_rule(const struct incident_config *config,
                                             const char *name);
