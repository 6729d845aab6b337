#include "model/marks.h"

#include "base/match.h"

/* Files hold these names. A provider's follows the first. */
#define ENABLED "Enabled:"
#define OTHER_CHOICES "EnabledOthers"
#define DEATH "ProcessDied"
#define UNTRACED "ProcessUntraced"
#define WHOLE_RUN "WholeRun"

enum {
    MAX_MARKS = 256
};

static bool is_mark(const struct event_type *type)
{
    return strcmp(type->provider, OWN_PROVIDER) == 0 &&
           (starts_with(type->name, ENABLED) || strcmp(type->name, OTHER_CHOICES) == 0 ||
            strcmp(type->name, DEATH) == 0 || strcmp(type->name, UNTRACED) == 0 ||
            strcmp(type->name, WHOLE_RUN) == 0);
}

static bool has_mark(const struct catalog *catalog, const struct event_type *wanted)
{
    vec_for_each (mark, &catalog->marks) {
        if (strcmp((*mark)->name, wanted->name) == 0 && (*mark)->keywords == wanted->keywords &&
            (*mark)->level == wanted->level)
            return true;
    }
    return false;
}

struct error *marks_note(struct catalog *catalog, const struct event_type *type)
{
    if (!is_mark(type) || catalog->marks.count == MAX_MARKS || has_mark(catalog, type))
        return NULL;
    return vec_push(&catalog->marks, type);
}

static struct error *add_mark(struct catalog *catalog, struct event_type mark)
{
    const struct event_type *added;

    mark.provider = OWN_PROVIDER;
    return catalog_add_type(catalog, &mark, &added);
}

struct error *mark_enabled(struct catalog *catalog, struct event_range range)
{
    struct event_type mark = {.keywords = range.keywords, .level = range.level};

    TRY_ALLOC(mark.name = arena_printf(&catalog->arena, ENABLED "%s", range.provider));
    return add_mark(catalog, mark);
}

struct error *mark_other_choices(struct catalog *catalog)
{
    return add_mark(catalog, (struct event_type){.name = OTHER_CHOICES});
}

struct error *mark_death(struct catalog *catalog)
{
    return add_mark(catalog, (struct event_type){.name = DEATH});
}

struct error *mark_untraced(struct catalog *catalog)
{
    return add_mark(catalog, (struct event_type){.name = UNTRACED});
}

struct error *mark_whole_run(struct catalog *catalog)
{
    return add_mark(catalog, (struct event_type){.name = WHOLE_RUN});
}

/* A session of level 0 gets every level. */
static bool covers(const struct event_type *mark, const struct event_range *range)
{
    return strcasecmp(mark->name + strlen(ENABLED), range->provider) == 0 &&
           (range->keywords == 0 || (range->keywords & mark->keywords)) &&
           (mark->level == 0 || mark->level >= range->level);
}

enum coverage marks_cover(const struct catalog *catalog, const struct event_range *ranges)
{
    bool is_known = false;

    vec_for_each (mark, &catalog->marks) {
        if (!starts_with((*mark)->name, ENABLED))
            continue;
        is_known = true;
        for (const struct event_range *range = ranges; range->provider; range++) {
            if (covers(*mark, range))
                return COVERAGE_ON;
        }
    }
    return is_known && !has_mark(catalog, &(struct event_type){.name = OTHER_CHOICES})
               ? COVERAGE_OFF
               : COVERAGE_UNKNOWN;
}

bool marks_show_death(const struct catalog *catalog)
{
    return has_mark(catalog, &(struct event_type){.name = DEATH});
}

bool marks_show_untraced(const struct catalog *catalog)
{
    return has_mark(catalog, &(struct event_type){.name = UNTRACED});
}

bool marks_show_whole_run(const struct catalog *catalog)
{
    return has_mark(catalog, &(struct event_type){.name = WHOLE_RUN});
}
