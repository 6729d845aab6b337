/* An ELF core. Its memory is read around every mapping, and searched for a runtime. */
#include "snapshot/core.h"

#include "snapshot/dac_file.h"
#include "support/fuzz.h"

enum {
    MOST_MAPPINGS_READ = 64,
    READ_SIZE = 10000
};

static void read_around(struct memory *memory, uint64_t address)
{
    uint8_t whole[READ_SIZE], last;
    size_t got, again;

    if (!succeeds(memory_read(memory, address - READ_SIZE / 2, whole, sizeof(whole), &got)) ||
        !succeeds(memory_read(memory, address, whole, sizeof(whole), &got)) || got == 0)
        return;
    require(got <= sizeof(whole));
    succeeds(memory_read(memory, address + got - 1, &last, sizeof(last), &again));
}

void fuzz(struct cursor input)
{
    CLEANUP(input_deinit) struct input file = {0};
    CLEANUP(memory_cleanup) struct memory *memory = NULL;
    struct runtime_image image;

    must(stream_from_memory(input.at, cursor_left(&input), &file.stream));
    if (!succeeds(core_open(file.stream, NULL, &memory)))
        return;
    for (size_t i = 0; i < MIN(memory->mappings.count, MOST_MAPPINGS_READ); i++) {
        const struct memory_mapping *mapping = &memory->mappings.items[i];
        require(mapping->start < mapping->end && (i == 0 || mapping[-1].start <= mapping->start));
        read_around(memory, mapping->start);
        read_around(memory, mapping->end - 1);
    }
    succeeds(runtime_image_find(memory, &image));
}
