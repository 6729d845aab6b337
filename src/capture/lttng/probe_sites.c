/* The description of a tracepoint begins with pointers to its name and to its function. */
#include "capture/lttng/probe_sites.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/file.h"
#include "base/map.h"
#include "base/units.h"

#define LARGEST_LIBRARY (256 * MB)

struct image {
    struct buffer bytes;
    Elf64_Ehdr header;
    VEC(Elf64_Rela) pointers; /* within the image itself */
    struct map targets;       /* by the address of the pointer */
};

static void image_deinit(struct image *image)
{
    buffer_deinit(&image->bytes);
    vec_deinit(&image->pointers);
    map_deinit(&image->targets);
}

static struct cursor bytes_from(const struct image *image, uint64_t offset)
{
    struct cursor bytes = cursor_over(image->bytes.data, image->bytes.size);

    cursor_take(&bytes, offset);
    return bytes;
}

/* The offset of an address in a section with that flag, or UINT64_MAX. */
static uint64_t offset_of(const struct image *image, uint64_t address, uint64_t flag)
{
    struct cursor table = bytes_from(image, image->header.e_shoff);
    Elf64_Shdr section;

    for (unsigned i = 0; i < image->header.e_shnum; i++) {
        cursor_copy(&table, &section, sizeof(section));
        if ((section.sh_flags & flag) && address - section.sh_addr < section.sh_size)
            return address - section.sh_addr + section.sh_offset;
    }
    return UINT64_MAX;
}

static struct error *add_pointers(struct image *image, struct cursor relocations)
{
    uint32_t relative =
        image->header.e_machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE;
    Elf64_Rela pointer;

    while (cursor_left(&relocations) >= sizeof(pointer)) {
        cursor_copy(&relocations, &pointer, sizeof(pointer));
        if (ELF64_R_TYPE(pointer.r_info) != relative || map_find(&image->targets, pointer.r_offset))
            continue;
        TRY(vec_push(&image->pointers, pointer));
        TRY(map_put(&image->targets, pointer.r_offset, (uint64_t)pointer.r_addend));
    }
    return NULL;
}

static struct error *read_image(struct image *image, int library)
{
    Elf64_Shdr section;

    TRY(read_file(descriptor_path(library).text, LARGEST_LIBRARY, &image->bytes));
    struct cursor start = bytes_from(image, 0);
    cursor_copy(&start, &image->header, sizeof(image->header));
    struct cursor table = bytes_from(image, image->header.e_shoff);
    for (unsigned i = 0; i < image->header.e_shnum; i++) {
        cursor_copy(&table, &section, sizeof(section));
        struct cursor contents = bytes_from(image, section.sh_offset);
        if (section.sh_type == SHT_RELA)
            TRY(add_pointers(image, cursor_slice(&contents, section.sh_size)));
    }
    return NULL;
}

static bool is_listed(const char *name, const char *list)
{
    for (const char *at = list; *at; at += *at == ',') {
        size_t size = strcspn(at, ",");
        if (strncmp(at, name, size) == 0 && !name[size])
            return true;
        at += size;
    }
    return false;
}

struct error *find_probe_sites(int library, const char *tracepoints, offset_list *offsets)
{
    CLEANUP(image_deinit) struct image image = {0};
    CLEANUP(map_deinit) struct map found = {0};

    TRY(read_image(&image, library));
    vec_for_each (pointer, &image.pointers) {
        const uint64_t *function = map_find(&image.targets, pointer->r_offset + sizeof(uint64_t));
        uint64_t offset = function ? offset_of(&image, *function, SHF_EXECINSTR) : UINT64_MAX;
        struct cursor name =
            bytes_from(&image, offset_of(&image, (uint64_t)pointer->r_addend, SHF_ALLOC));
        if (offset == UINT64_MAX || map_find(&found, offset) ||
            !is_listed(cursor_string(&name), tracepoints))
            continue;
        TRY(map_put(&found, offset, true));
        TRY(vec_push(offsets, offset));
    }
    return offsets->count > 0 ? NULL : error_new("the runtime's tracepoints cannot be found");
}
