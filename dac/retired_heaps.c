#include "retired_heaps.h"

#include "data_target.h"
#include "guard.h"
#include "heaps.h"

enum {
    MOST_CANDIDATES = 16,
    LONGEST_HEAP = 1 << 15,
};

/* The DAC does not say where the number lies. It is one of those that it reads to give it. */
static uint64_t candidates[MOST_CANDIDATES];
static size_t candidate_count;
static uint64_t count_address;
static uint32_t count_shown;

static void note_candidate(uint64_t address, uint32_t *number)
{
    if (*number == count_shown && candidate_count < MOST_CANDIDATES)
        candidates[candidate_count++] = address;
}

static void replace_count(uint64_t address, uint32_t *number)
{
    if (address == count_address)
        *number = count_shown;
}

/* Whether the DAC then gives that many. */
static bool show_count(uint32_t count)
{
    struct sos_gc gc;

    count_shown = count;
    return CALL(sos13, SOS13_FORGET) && CALL(sos, SOS_GC, &gc) && gc.heap_count == count;
}

static bool find_count(uint32_t heaps_in_use)
{
    filter_numbers(note_candidate);
    show_count(heaps_in_use);
    filter_numbers(replace_count);
    for (size_t i = 0; i < candidate_count; i++) {
        count_address = candidates[i];
        if (show_count(heaps_in_use + 1))
            return true;
    }
    count_address = 0;
    return false;
}

/* A heap and its GCHeap point at each other. That object's first word tells its class, or is 0. */
static uint64_t class_of_owner(uint64_t heap, uint64_t offset)
{
    uint64_t owner = read_word(heap + offset);

    return owner >= PAGE && read_word(owner + sizeof(owner)) == heap ? read_word(owner) : 0;
}

/* That pointer's place differs by version, and a heap may have stale copies of it elsewhere. */
static bool is_like(uint64_t first, uint64_t heap)
{
    for (uint64_t offset = 0; offset < LONGEST_HEAP; offset += sizeof(offset)) {
        uint64_t class = class_of_owner(first, offset);
        if (class && class_of_owner(heap, offset) == class)
            return true;
    }
    return false;
}

/* The list has no end of its own. What malloc left behind it must not be given to the DAC. */
static bool has_so_many(uint64_t count)
{
    uint64_t addresses[MOST_HEAPS];
    uint32_t listed;

    if (count == 0 || count > MOST_HEAPS || !show_count((uint32_t)count) ||
        !CALL(sos, SOS_HEAP_LIST, (uint32_t)count, addresses, &listed))
        return false;
    for (size_t i = 0; i < count - 1; i++) {
        if (addresses[i] == addresses[count - 1])
            return false;
    }
    return is_like(addresses[0], addresses[count - 1]);
}

bool reveal_retired_heaps(uint32_t heaps_in_use)
{
    bool is_found = find_count(heaps_in_use) && guarded(has_so_many, heaps_in_use);
    uint32_t count = heaps_in_use;

    while (is_found && guarded(has_so_many, count + 1))
        count++;
    return show_count(count) && is_found;
}
