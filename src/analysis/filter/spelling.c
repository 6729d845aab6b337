#include "analysis/filter/spelling.h"

#include "base/buffer.h"
#include "base/match.h"
#include "base/suggest.h"
#include "clr/describe.h"

enum {
    MAX_LISTED = 24
};

struct error *vocabulary_add_runtime(struct vocabulary *vocabulary)
{
    struct clr_event_iterator iterator = {0};
    struct event_type type = events_lost;

    vocabulary->traced_count = vocabulary->types.count;
    do
        TRY(vec_push(&vocabulary->types, type));
    while (clr_next_event(&iterator, &type));
    return NULL;
}

struct error *check_type_name(const struct vocabulary *vocabulary, enum subject subject,
                              const struct token *glob)
{
    struct suggestions near = {.typed = glob->text};

    vec_for_each (type, &vocabulary->types) {
        const char *name = subject == SUBJECT_EVENT ? type->name : type->provider;
        if (glob_match(glob->text, name))
            return NULL;
        suggestions_offer(&near, name);
    }
    struct error *error = token_error(glob, "no %s in this trace or in the runtime is called '%s'",
                                      subject_columns[subject], glob->text);
    return error_suggest(error_hint(error, "'clrlens stats FILE' lists what a trace has."), &near);
}

static void list_name(struct buffer *list, size_t index, const char *name)
{
    if (index <= MAX_LISTED)
        buffer_printf(list, "%s%s", index > 0 ? ", " : "", index < MAX_LISTED ? name : "...");
}

static struct error *hint_fields(struct error *error, const char *owner,
                                 const struct layout *layout)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};

    for (size_t i = 0; i < layout->count; i++)
        list_name(&list, i, layout->fields[i].name);
    return error_hint(error, "%s has %s.", owner, layout->count ? buffer_string(&list) : "none");
}

static void offer_fields(struct suggestions *near, struct arena *names, const char *prefix,
                         const struct layout *layout)
{
    for (size_t i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        const char *name = prefix ? arena_printf(names, "%s.%s", prefix, field->name) : field->name;
        if (!name)
            return;
        suggestions_offer(near, name);
        offer_fields(near, names, name, &field_unwrapped(field)->members);
    }
}

static struct error *unknown_field(const struct vocabulary *vocabulary, const struct token *name)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    struct suggestions near = {.typed = name->text};
    const struct event_type *first = vocabulary->types.items;
    bool is_one_event = true;

    vec_for_each (type, &vocabulary->types) {
        offer_fields(&near, &names, NULL, &type->layout);
        is_one_event &= strcmp(type->name, first->name) == 0;
    }
    for (enum subject subject = SUBJECT_TIME; subject < SUBJECT_COUNT; subject++)
        suggestions_offer(&near, subject_columns[subject]);

    struct error *error = token_error(name, "none of the events has a field '%s'", name->text);
    if (is_one_event)
        error = hint_fields(error, first->name, &first->layout);
    else
        error = error_hint(error, "'clrlens events FILE' shows each event's fields.");
    return error_suggest(error, &near);
}

/* Events differ in what they mean by one name, such as Reason, so all have a say. */
static struct error *unknown_enumerator(const struct vocabulary *vocabulary,
                                        const struct comparison *comparison,
                                        const struct enumeration *enumeration)
{
    CLEANUP(buffer_deinit) struct buffer list = {0};
    struct suggestions near = {.typed = comparison->value.text};

    vec_for_each (type, &vocabulary->types) {
        const struct field *field = probe_bind(comparison, type).field;
        for (size_t i = 0; field && field->enumeration && i < field->enumeration->count; i++)
            suggestions_offer(&near, field->enumeration->items[i].name);
    }
    for (size_t i = 0; i < enumeration->count; i++)
        list_name(&list, i, enumeration->items[i].name);
    struct error *error = token_error(&comparison->value, "'%s' is not a value of %s",
                                      comparison->value.text, comparison->name.text);
    return error_suggest(error_hint(error, "It can be %s.", buffer_string(&list)), &near);
}

static struct error *senseless_value(const struct vocabulary *vocabulary, const struct probe *probe)
{
    const struct token *name = &probe->comparison->name;
    const struct token *value = &probe->comparison->value;
    const struct field *field = probe->field;

    if (field && field->enumeration)
        return unknown_enumerator(vocabulary, probe->comparison, field->enumeration);
    if (field && field->type == FIELD_STRUCT) {
        return hint_fields(token_error(name, "compare a member, as in %s.MEMBER", name->text),
                           name->text, &field->members);
    }
    if (field && (field->type == FIELD_BOOL8 || field->type == FIELD_BOOL32))
        return token_error(value, "%s is true or false, not '%s'", name->text, value->text);
    return error_hint(
        token_error(value, "%s is a number, and '%s' is not", name->text, value->text),
        "Write it like 42, -0.5, 0x2a or 1.5MB.");
}

static bool names_a_type(const struct probe *probe)
{
    enum relation relation = probe->comparison->relation;

    return (probe->subject == SUBJECT_EVENT || probe->subject == SUBJECT_PROVIDER) &&
           (relation == RELATION_EQUAL || relation == RELATION_MATCHES);
}

struct error *check_comparison(const struct vocabulary *vocabulary,
                               const struct comparison *comparison)
{
    struct probe first = {0};
    bool is_traced = false;

    for (size_t i = 0; i < vocabulary->types.count; i++) {
        struct probe probe = probe_bind(comparison, &vocabulary->types.items[i]);
        /* A text field takes any word, but one that is not in the trace excuses no slip. */
        bool has_a_say = i < vocabulary->traced_count || !is_traced || probe.has_number;
        if (probe.is_sensible && has_a_say && !names_a_type(&probe))
            return NULL;
        if (first.subject == SUBJECT_ABSENT) {
            first = probe;
            is_traced = probe.subject != SUBJECT_ABSENT && i < vocabulary->traced_count;
        }
    }
    if (first.subject == SUBJECT_ABSENT)
        return vocabulary->types.count ? unknown_field(vocabulary, &comparison->name) : NULL;
    if (names_a_type(&first))
        return check_type_name(vocabulary, first.subject, &comparison->value);
    return senseless_value(vocabulary, &first);
}
