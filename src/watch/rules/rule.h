/* When an incident is made, and what is captured for it. */
#pragma once

#include "watch/identity.h"
#include "watch/rules/condition.h"

enum action {
    ACTION_TRACE = 1 << 0,
    ACTION_HEAP = 1 << 1,
    ACTION_STACKS = 1 << 2,
    ACTION_DUMP = 1 << 3, /* the only one that holds the contents of memory */
};

enum {
    RULE_NAME_SIZE = 48,
    UNSET = -1, /* for a duration */
};

/* It owns nothing, so an incident keeps a copy across a reload. */
struct rule {
    char name[RULE_NAME_SIZE]; /* fit for a file's name */
    char service[LABEL_SIZE];  /* a glob, or "" for all */
    struct condition condition;
    unsigned actions;
    int64_t cooldown;
    int64_t after; /* how long the process is traced once the rule has fired */
};

#define NEW_RULE ((struct rule){.cooldown = UNSET, .after = UNSET})

/* These give usage errors. The actions are separated by commas. */
MUST_USE struct error *rule_set_name(struct rule *rule, const char *name);
MUST_USE struct error *rule_set_service(struct rule *rule, const char *glob);
MUST_USE struct error *rule_add_actions(struct rule *rule, const char *names);

/* Whether its condition and its actions go together. */
MUST_USE struct error *rule_check(const struct rule *rule);

bool rule_applies_to(const struct rule *rule, const struct identity *identity);

static inline bool rule_needs_events(const struct rule *rule)
{
    return rule->actions & ACTION_TRACE || rule->condition.kind == CONDITION_EXCEPTION;
}
