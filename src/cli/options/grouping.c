/* The flag --by of a report. */
#include "analysis/reports/report.h"
#include "cli/options/options.h"

struct error *flag_grouping(const struct flag *flag, const char *text, void *setting)
{
    int index;

    TRY(flag_choice(flag, text, &index));
    const char *choice = flag->choices[index];
    *(enum grouping *)setting = strcmp(choice, "type") == 0     ? BY_TYPE
                                : strcmp(choice, "method") == 0 ? BY_METHOD
                                                                : BY_STACK;
    return NULL;
}
