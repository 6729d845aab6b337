#include "capture/eventpipe/walk_buffer.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/units.h"
#include "base/wording.h"

/*
 * An object takes 32 bytes in the walk and a reference 12. The worst case is the smallest object,
 * 24 bytes with one reference; with the slack in the runtime's buffers, that doubles it.
 */
#define WALK_BYTES_PER_HEAP_BYTE 2
#define TYPES_AND_ROOTS (16 * MB)

#define LARGEST_BUFFER (4 * GB - MB) /* runtimes count it in 32 bits */
#define BUFFER_FOR_UNKNOWN_HEAP GB   /* what dotnet-gcdump asks for */
#define BLOCKING_FOR_UNKNOWN_HEAP (64 * MB)

static struct error *does_not_fit(const struct walk_budget *budget, uint64_t needed, uint64_t spare)
{
    char smaller[128] = "";

    if (spare >= MB)
        snprintf(smaller, sizeof(smaller),
                 reword("A buffer of %ju MB fits, and clrlens says so if that is too small. "),
                 (uintmax_t)(spare / MB));
    return error_hint(error_new("a heap walk may need %s inside %s, and %s",
                                human_bytes(needed).text, budget->label,
                                describe_room(budget->room).text),
                      "Nothing was triggered. %s%s takes the risk that the process is killed.",
                      smaller, reword("Forcing it"));
}

struct error *walk_buffer_size(const struct walk_budget *budget, uint64_t *bytes)
{
    /* The process needs some memory of its own meanwhile. */
    uint64_t spare = budget->room.bytes - budget->room.bytes / 8;
    uint64_t whole_walk = budget->heap_bytes * WALK_BYTES_PER_HEAP_BYTE + TYPES_AND_ROOTS;

    *bytes = budget->heap_bytes ? whole_walk : BUFFER_FOR_UNKNOWN_HEAP;
    /* Each time that a blocking buffer fills, the pause grows by 100 ms, so it is kept large. */
    if (budget->can_block)
        *bytes = MIN(*bytes, budget->heap_bytes ? MAX(spare / 2, MB) : BLOCKING_FOR_UNKNOWN_HEAP);
    if (budget->chosen_bytes)
        *bytes = budget->chosen_bytes;
    *bytes = MIN(*bytes, LARGEST_BUFFER);

    /* The runtime allocates only as much of it as the walk fills. */
    uint64_t needed = budget->heap_bytes ? MIN(*bytes, whole_walk) : *bytes;
    return needed <= spare || budget->is_forced ? NULL : does_not_fit(budget, needed, spare);
}
