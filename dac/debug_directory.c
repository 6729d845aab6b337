#include "debug_directory.h"

#include <string.h>

/* Places in a PE file. The last three count from the signature that the first leads to. */
enum {
    PE_SIGNATURE_PLACE = 0x3c,
    PE_SECTION_COUNT = 6,
    PE_OPTIONAL_SIZE = 20,
    PE_OPTIONAL_HEADER = 24,
};

enum {
    MAGIC_OF_64_BITS = 0x20b,
    DEBUG_DIRECTORY_32 = 144, /* in the optional header */
    DEBUG_DIRECTORY_64 = 160,
    CODE_VIEW = 2,
    MOST_ENTRIES = 16,
    LONGEST_PATH = 1024,
};

struct section {
    char name[8];
    uint32_t size, address, file_size, file_offset, unused[4];
};

struct debug_entry {
    uint32_t unused[3], kind, size, address, file_offset;
};

struct code_view {
    char magic[4];
    uint8_t id[16];
    uint32_t age;
    uint8_t path[LONGEST_PATH];
};

static uint32_t file_offset_of(uint64_t header, uint32_t address)
{
    uint64_t at = header + PE_OPTIONAL_HEADER + (uint16_t)read_u32(header + PE_OPTIONAL_SIZE);
    struct section section;

    for (uint16_t left = (uint16_t)read_u32(header + PE_SECTION_COUNT);
         left > 0 && read_memory(at, &section, sizeof(section)) == sizeof(section);
         left--, at += sizeof(section)) {
        if (address - section.address < section.size)
            return address - section.address + section.file_offset;
    }
    return 0;
}

/* The path's bytes are sent as they are, one in each unit. */
static bool send_code_view(uint64_t address)
{
    struct dac_record record = {DAC_PDB};
    struct code_view view = {0};
    char16_t path[LONGEST_PATH + 1] = {0};

    read_memory(address, &view, sizeof(view));
    if (memcmp(view.magic, "RSDS", sizeof(view.magic)) != 0)
        return false;
    for (size_t i = 0; i < LONGEST_PATH; i++)
        path[i] = view.path[i];
    memcpy(record.pdb_id, view.id, sizeof(view.id));
    send_record(record, path);
    return true;
}

/* An image lies in memory either as it does in its file, or with each section at its address. */
static bool search_entries(uint64_t image, uint32_t start, uint32_t size, bool is_flat)
{
    struct debug_entry entries[MOST_ENTRIES];
    size_t count =
        read_memory(image + start, entries, MIN(size, sizeof(entries))) / sizeof(*entries);

    for (const struct debug_entry *entry = entries; entry < entries + count; entry++) {
        if (entry->kind == CODE_VIEW &&
            send_code_view(image + (is_flat ? entry->file_offset : entry->address)))
            return true;
    }
    return false;
}

void send_pdb(uint64_t module)
{
    struct sos_module data;

    if (!CALL(sos, SOS_MODULE, module, &data) || !data.image)
        return;

    uint64_t header = data.image + read_u32(data.image + PE_SIGNATURE_PLACE);
    bool is_wide = (uint16_t)read_u32(header + PE_OPTIONAL_HEADER) == MAGIC_OF_64_BITS;
    uint64_t directory =
        header + PE_OPTIONAL_HEADER + (is_wide ? DEBUG_DIRECTORY_64 : DEBUG_DIRECTORY_32);
    uint32_t address = read_u32(directory), size = read_u32(directory + sizeof(address));

    if (!search_entries(data.image, address, size, false))
        search_entries(data.image, file_offset_of(header, address), size, true);
}
