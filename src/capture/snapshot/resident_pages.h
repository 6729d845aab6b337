/* Which pages of a live process are resident. */
#pragma once

#include "capture/process/process.h"
#include "snapshot/footprint/pages.h"

/* Fills a set that is all zeroes. It takes less than the right to read the process's memory. */
MUST_USE struct error *resident_pages_read(pid_t pid, struct page_set *pages);
