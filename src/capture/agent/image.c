#include "capture/agent/image.h"

#include "base/embed.h"
#include "base/file.h"

/* ccache:disable */
EMBED_FILE(agent_image, AGENT_FILE);

const bool system_has_agent = true;

int agent_image_write(int fd)
{
    return write_all(fd, agent_image, EMBEDDED_SIZE(agent_image));
}
