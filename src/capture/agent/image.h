/* The agent's library, which is part of this program. */
#pragma once

#include "base/common.h"

/* Writes all of it. Returns 0, or the errno that stopped it. */
int agent_image_write(int fd);

/* Only Linux has. */
extern const bool system_has_agent;
