/* Only the kernel's events say where a process's libraries lie, and they take more rights. */
#pragma once

#include "capture/etw/inbox.h"

/* Puts in what the kernel's rundown would say of them, if the process can be read. */
void etw_list_images(struct etw_inbox *inbox, uint32_t pid, int64_t ticks);
