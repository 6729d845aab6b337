#include <assert.h>

#include "probe.h"

void probe_profile(const char *source, struct clrlens_observer *observer)
{
    struct clrlens_profile_options options = {
        .size = sizeof(options),
        .metric = argument("metric"),
        .pid = argument("pid"),
        .tid = argument("tid"),
        .where = argument("where"),
        .from_ns = (uint64_t)number("from_ns"),
        .to_ns = (uint64_t)number("to_ns"),
        .mine = argument("mine"),
    };
    struct clrlens_profile *profile;

    if (has_failed(clrlens_profile_load(source, &options, observer, &profile))) {
        assert(!profile);
        return;
    }
    begin_line("info");
    text_member("metric", profile->metric);
    number_member("unit", profile->unit);
    number_member("total", profile->total);
    text_member("caveat", profile->caveat);
    end_line();
    for (size_t i = 0; profile->stacks[i]; i++) {
        begin_line("stack");
        number_member("weight", profile->stacks[i]->weight);
        number_member("count", profile->stacks[i]->count);
        frames_member(profile->stacks[i]->frames);
        end_line();
    }
    clrlens_profile_free(profile);
}
