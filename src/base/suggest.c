#include "base/suggest.h"

#include "base/buffer.h"
#include "base/match.h"

enum {
    MAX_COMPARED = 128
};

/*
 * The fewest edits that turn `typed` into some stretch of `name`, so that a short name finds its
 * long form. Swapping two neighbours is one edit.
 */
static size_t edits_to_reach(const char *typed, size_t length, const char *name)
{
    size_t rows[3][MAX_COMPARED + 1] = {0};
    size_t fewest = length;

    for (size_t i = 0; i <= length; i++)
        rows[0][i] = i;
    for (size_t j = 1; name[j - 1]; j++) {
        size_t *row = rows[j % 3];
        const size_t *above = rows[(j + 2) % 3];
        const size_t *two_above = rows[(j + 1) % 3];
        for (size_t i = 1; i <= length; i++) {
            size_t edits = MIN(above[i], row[i - 1]) + 1;
            size_t by_substitution = above[i - 1] + !same_letter(typed[i - 1], name[j - 1]);
            edits = MIN(edits, by_substitution);
            if (i > 1 && j > 1 && same_letter(typed[i - 1], name[j - 2]) &&
                same_letter(typed[i - 2], name[j - 1]))
                edits = MIN(edits, two_above[i - 2] + 1);
            row[i] = edits;
        }
        fewest = MIN(fewest, row[length]);
    }
    return fewest;
}

static bool is_better(const struct suggestion *a, const struct suggestion *b)
{
    return a->distance != b->distance ? a->distance < b->distance
                                      : strlen(a->name) < strlen(b->name);
}

void suggestions_offer(struct suggestions *suggestions, const char *name)
{
    char typed[MAX_COMPARED] = "";
    size_t length = 0;

    for (const char *at = suggestions->typed; *at && length < sizeof(typed); at++) {
        if (*at != '*')
            typed[length++] = *at;
    }
    struct suggestion offer = {name, edits_to_reach(typed, length, name)};
    /* Any long name has some stretch that is one edit away from three letters. */
    bool is_chance = length == 3 && offer.distance > 0 && strlen(name) > 2 * length;
    if (offer.distance > length / 3 || is_chance)
        return;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (strcmp(suggestions->best[i].name, name) == 0)
            return;
    }

    size_t place = suggestions->count;
    for (; place > 0 && is_better(&offer, &suggestions->best[place - 1]); place--) {
        if (place < MAX_SUGGESTIONS)
            suggestions->best[place] = suggestions->best[place - 1];
    }
    if (place < MAX_SUGGESTIONS)
        suggestions->best[place] = offer;
    suggestions->count = MIN(suggestions->count + 1, MAX_SUGGESTIONS);
}

struct error *error_suggest(struct error *error, const struct suggestions *suggestions)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};

    if (suggestions->count == 0)
        return error;
    for (size_t i = 0; i < suggestions->count; i++) {
        if (i > 0)
            buffer_puts(&names, i + 1 < suggestions->count ? ", " : " or ");
        buffer_puts(&names, suggestions->best[i].name);
    }
    return error_hint(error, "Did you mean %s?", buffer_string(&names));
}
