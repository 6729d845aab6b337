#include "capture/perf/unwind_rules.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>

#include "base/clock.h"
#include "base/map.h"
#include "capture/perf/machine.h"
#include "capture/process/mappings.h"

static const struct unwind_rule by_frame_pointer = {.size = 16, .saved_frame_pointer = -16};

struct image {
    Elf *elf;
    Dwarf_CFI *frames; /* NULL if it has none */
    bool was_opened;
};

struct unwind_rules {
    pid_t pid;
    struct mapping_list list;
    int64_t listed_at;
    VEC(struct image) images;
    struct map image_places; /* by inode */
    struct map known;        /* the rules, by address */
};

_Static_assert(sizeof(struct unwind_rule) == sizeof(uint64_t), "a rule is a map's value");

struct error *unwind_rules_create(pid_t pid, struct unwind_rules **rules)
{
    elf_version(EV_CURRENT);
    TRY_ALLOC(*rules = malloc(sizeof(**rules)));
    **rules = (struct unwind_rules){.pid = pid};
    return NULL;
}

void unwind_rules_destroy(struct unwind_rules *rules)
{
    if (!rules)
        return;
    vec_for_each (image, &rules->images) {
        dwarf_cfi_end(image->frames);
        elf_end(image->elf);
    }
    vec_deinit(&rules->images);
    map_deinit(&rules->image_places);
    map_deinit(&rules->known);
    mapping_list_deinit(&rules->list);
    free(rules);
}

static struct live_mapping *find_mapping(struct unwind_rules *rules, uint64_t address)
{
    vec_for_each (live, &rules->list.mappings) {
        if (address >= live->mapping.start && address < live->mapping.end)
            return live;
    }
    return NULL;
}

/* It is read, not mapped, since the file's owner could shorten it. */
static void open_image(struct image *image, pid_t pid, struct live_mapping *live)
{
    struct process process;
    CLEANUP(error_cleanup) struct error *gone = process_read(pid, &process);
    CLEANUP(close_fd) int fd = gone ? -1 : mapping_open(&process, live);
    size_t segments;

    image->elf = fd < 0 ? NULL : elf_begin(fd, ELF_C_READ, NULL);
    if (elf_kind(image->elf) == ELF_K_ELF && elf_getphdrnum(image->elf, &segments) == 0 &&
        gelf_getphdr(image->elf, 0, &(GElf_Phdr){0}))
        image->frames = dwarf_getcfi_elf(image->elf);
    elf_cntl(image->elf, ELF_C_FDDONE);
}

/* The address that the file's own tables use for this offset in it. */
static uint64_t linked_address(Elf *elf, uint64_t offset)
{
    GElf_Phdr segment;

    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr;
    }
    return 0;
}

/* libdw spells "saved at an offset from the top" as these two operations. */
static int16_t saved_offset(const Dwarf_Op *operations, size_t count)
{
    bool is_offset = count == 2 && operations[0].atom == DW_OP_call_frame_cfa &&
                     operations[1].atom == DW_OP_plus_uconst;

    return (int16_t)(is_offset ? operations[1].number : 0);
}

static struct unwind_rule rule_of_frame(Dwarf_Frame *frame)
{
    Dwarf_Op space[3];
    Dwarf_Op *operations;
    size_t count;

    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count != 1 ||
        operations->atom != DW_OP_bregx ||
        (operations->number != this_machine.dwarf_stack_pointer &&
         operations->number != this_machine.dwarf_frame_pointer))
        return by_frame_pointer;

    struct unwind_rule rule = {
        .size = (int32_t)operations->number2,
        .is_from_stack_pointer = operations->number == this_machine.dwarf_stack_pointer,
    };
    if (dwarf_frame_register(frame, this_machine.dwarf_frame_pointer, space, &operations, &count) ==
        0)
        rule.saved_frame_pointer = saved_offset(operations, count);
    if (dwarf_frame_register(frame, this_machine.dwarf_return_address, space, &operations,
                             &count) == 0)
        rule.is_outermost = count == 0;
    return rule;
}

static struct error *look_up(struct unwind_rules *rules, uint64_t address, int64_t time,
                             struct unwind_rule *rule)
{
    struct live_mapping *live = find_mapping(rules, address);
    CLEANUP(free_pointer) Dwarf_Frame *frame = NULL;
    struct image *image;

    *rule = by_frame_pointer;
    if (!live && time > rules->listed_at) {
        rules->listed_at = clock_monotonic();
        CLEANUP(error_cleanup) struct error *gone = mapping_list_read(&rules->list, rules->pid);
        live = gone ? NULL : find_mapping(rules, address);
    }
    if (!live || !*live->mapping.path)
        return NULL;
    TRY(vec_entry(&rules->images, &rules->image_places, live->inode, &image));
    if (!TAKE_AND_RESET(image->was_opened, true))
        open_image(image, rules->pid, live);

    uint64_t offset = address - live->mapping.start + live->mapping.file_offset;
    if (image->frames &&
        dwarf_cfi_addrframe(image->frames, linked_address(image->elf, offset), &frame) == 0)
        *rule = rule_of_frame(frame);
    return NULL;
}

struct error *unwind_rules_find(struct unwind_rules *rules, uint64_t address, int64_t time,
                                struct unwind_rule *rule)
{
    const uint64_t *known = map_find(&rules->known, address);

    if (LIKELY(known)) {
        memcpy(rule, known, sizeof(*rule));
        return NULL;
    }
    TRY(look_up(rules, address, time, rule));
    return map_put(&rules->known, address, load_u64(rule));
}
