/* The runtime lists statics module by module, and those of a module as its metadata does. */
#include "analysis/heap/static_owners.h"

enum {
    MOST_NAMESAKES = 4096
};

void static_candidates_deinit(struct static_candidates *candidates)
{
    vec_deinit(&candidates->all);
    vec_deinit(&candidates->latest);
}

struct error *static_candidates_add(struct static_candidates *candidates, size_t name,
                                    struct declared_static field)
{
    TRY(vec_extend_to(&candidates->latest, name + 1));
    field.earlier = candidates->latest.items[name];
    TRY(vec_push(&candidates->all, field));
    candidates->latest.items[name] = (uint32_t)candidates->all.count;
    return NULL;
}

static const struct declared_static *candidate_at(const struct static_candidates *candidates,
                                                  uint32_t number)
{
    return number > 0 ? &candidates->all.items[number - 1] : NULL;
}

static const struct declared_static *latest_of(const struct static_candidates *candidates,
                                               size_t name)
{
    return candidate_at(candidates,
                        name < candidates->latest.count ? candidates->latest.items[name] : 0);
}

/* The field of that name, if only one class has such a field and the runtime reported just one. */
static const struct declared_static *sole_candidate(const struct type_table *table,
                                                    const struct static_candidates *candidates,
                                                    size_t name)
{
    const struct declared_static *found = latest_of(candidates, name);

    for (const struct declared_static *other = found; other;
         other = candidate_at(candidates, other->earlier)) {
        if (other != found &&
            (other->owner != found->owner || table->statics.items[name].is_shared))
            return NULL;
    }
    return found;
}

/*
 * A field of an unread assembly may have the name of one that we know. But a true match stands next
 * to another of the same assembly.
 */
static void settle_sole_names(struct type_table *table, const struct static_candidates *candidates)
{
    struct reported_static *statics = table->statics.items;
    const struct declared_static *previous = NULL;
    size_t previous_name = 0;

    for (size_t name = 0; name < table->statics.count; name++) {
        const struct declared_static *field = sole_candidate(table, candidates, name);
        if (!field)
            continue;
        bool has_neighbour = previous && previous->assembly == field->assembly;
        if (has_neighbour)
            statics[previous_name].owner = previous->owner;
        if (has_neighbour || !candidates->has_unread_assembly)
            statics[name].owner = field->owner;
        previous = field;
        previous_name = name;
    }
}

/* What is known of a field whose name several classes use. */
struct clues {
    const struct declared_static *before; /* the nearest settled fields, or NULL */
    const struct declared_static *after;
    const char *value_type;
};

static bool is_enclosed(const struct clues *clues)
{
    return clues->before && clues->after && clues->before->assembly == clues->after->assembly &&
           clues->before->row < clues->after->row;
}

static bool fits_order(const struct declared_static *field, const struct clues *clues)
{
    return !is_enclosed(clues) ||
           (field->assembly == clues->before->assembly && field->row > clues->before->row &&
            field->row < clues->after->row);
}

/* The only one that can stand there, or else the only one that is declared with the value's type.
 */
static const char *choose_owner(const struct static_candidates *candidates, size_t name,
                                const struct clues *clues)
{
    const char *fitting = NULL, *exact = NULL;
    size_t count = 0, fitting_count = 0, exact_count = 0;

    for (const struct declared_static *field = latest_of(candidates, name); field;
         field = candidate_at(candidates, field->earlier)) {
        if (count++ == MOST_NAMESAKES)
            return NULL;
        if (!fits_order(field, clues))
            continue;
        fitting = field->owner;
        fitting_count++;
        if (strcmp(field->type, clues->value_type) == 0) {
            exact = field->owner;
            exact_count++;
        }
    }
    if (fitting_count == 1 && is_enclosed(clues))
        return fitting;
    return exact_count == 1 ? exact : NULL;
}

static const struct declared_static *settled_field(const struct type_table *table,
                                                   const struct static_candidates *candidates,
                                                   const struct static_slot *slot)
{
    const struct reported_static *reported = &table->statics.items[slot->name];

    return reported->owner && !reported->is_shared ? latest_of(candidates, slot->name) : NULL;
}

struct error *settle_static_owners(struct type_table *table, uint32_t process,
                                   const struct static_candidates *candidates)
{
    CLEANUP(buffer_deinit) struct buffer type = {0};
    struct static_slot *slots = table->slots.items;
    struct clues clues = {0};

    settle_sole_names(table, candidates);
    for (size_t at = 0, next = 0; at < table->slots.count; at++) {
        const struct reported_static *reported = &table->statics.items[slots[at].name];
        if (reported->process != process)
            continue;
        clues.before = settled_field(table, candidates, &slots[at]) ?: clues.before;
        if (reported->owner)
            continue;
        while (next < table->slots.count &&
               (next <= at || !settled_field(table, candidates, &slots[next])))
            next++;
        clues.after =
            next < table->slots.count ? settled_field(table, candidates, &slots[next]) : NULL;
        buffer_clear(&type);
        type_table_describe(table, process, slots[at].value_type, &type);
        clues.value_type = buffer_string(&type);
        slots[at].owner = choose_owner(candidates, slots[at].name, &clues);
    }
    return buffer_check(&type);
}
