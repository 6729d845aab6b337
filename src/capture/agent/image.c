#include "capture/agent/image.h"

#include "base/file.h"

/* The assembler reads the file, so a compiler cache cannot know when it has changed. */
/* ccache:disable */
__asm__(".pushsection .rodata\n"
        "agent_image:\n"
        ".incbin \"" AGENT_FILE "\"\n"
        "agent_image_end:\n"
        ".popsection");

extern const char agent_image[] __attribute__((visibility("hidden")));
extern const char agent_image_end[] __attribute__((visibility("hidden")));

int agent_image_write(int fd)
{
    return write_all(fd, agent_image, (uintptr_t)agent_image_end - (uintptr_t)agent_image);
}
