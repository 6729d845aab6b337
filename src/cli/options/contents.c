/* The flags of the commands that read what objects hold. */
#include "cli/heap_operand.h"
#include "cli/options/options.h"

#define SETTING(name) offsetof(struct heap_settings, capture.name)

const struct flag contents_flags[] = {
    {.group = target_flags, .offset = SETTING(live.target)},
    {"duration", 0, "TIME", flag_positive_duration, SETTING(live.duration),
     "read a command after '--' once it has run this long (default: at its exit or at Ctrl-C), and "
     "then end it"},
    {"force", 0, NULL, flag_switch, SETTING(walk.is_forced),
     "go ahead even if the snapshot may not fit in the process's memory"},
    {.group = assembly_flags, .offset = SETTING(symbols)},
    {"verbose", 'v', NULL, flag_switch, offsetof(struct heap_settings, is_verbose),
     "show each step"},
    {0},
};
