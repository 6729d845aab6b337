/* A library's one segment, which begins with its .eh_frame_hdr section. */
#include "agent/call_frames.h"

#include "support/fuzz.h"

void fuzz(struct cursor input)
{
    const ElfW(Phdr) segments[] = {
        {.p_type = PT_LOAD, .p_flags = PF_R, .p_memsz = cursor_left(&input)},
        {.p_type = PT_GNU_EH_FRAME},
    };
    const struct dl_phdr_info library = {.dlpi_addr = (uintptr_t)input.at,
                                         .dlpi_phdr = segments,
                                         .dlpi_phnum = ARRAY_SIZE(segments)};

    for (size_t offset = 0; offset < cursor_left(&input); offset += 1 + offset / 16) {
        struct frame_rule rule = call_frames_in(&library, library.dlpi_addr + offset);
        require(rule.base != BASE_NOT_NATIVE);
        require(rule.base == BASE_UNKNOWN || (rule.caller_sp >= 0 && rule.saved_ip > 0));
    }
}
