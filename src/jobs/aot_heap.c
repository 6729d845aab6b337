#include "jobs/aot_heap.h"

#include "base/units.h"
#include "base/wording.h"

void aot_heap_warn_of_missing_names(const struct heap_graph *graph, struct observer *observer)
{
    uint32_t unnamed = heap_count_unnamed_types(graph);

    if (unnamed < heap_type_count(graph) / 2)
        notify(observer, NOTICE_INFO,
               "There are no symbols for the %u type%s that the program created at run time.",
               unnamed, plural(unnamed));
    else
        notify(observer, NOTICE_WARNING,
               "a Native AOT program does not name its types, and the symbols of this build were "
               "not found. Name the folder that has its .dbg file as %s.",
               reword("a symbol directory"));
}
