/* The flag --by of a report. */
#include "analysis/reports/report.h"
#include "cli/options/options.h"

struct error *flag_grouping(const struct flag *flag, const char *text, void *setting)
{
    static const char *const names[] = {[BY_TYPE] = "type",
                                        [BY_METHOD] = "method",
                                        [BY_STACK] = "stack",
                                        [BY_CALL] = "call",
                                        [BY_REQUEST] = "request"};
    int index;

    TRY(flag_choice(flag, text, &index));
    for (enum grouping by = BY_TYPE; by < ARRAY_SIZE(names); by++) {
        if (strcmp(names[by], flag->choices[index]) == 0)
            *(enum grouping *)setting = by;
    }
    return NULL;
}
