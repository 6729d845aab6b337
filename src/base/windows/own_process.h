/* What clrlens.exe does with its own process. */
#pragma once

#include "base/windows/win32.h"

/* An administrator has such a privilege, but switched off. If it is missing, nothing happens. */
void enable_privilege(const wchar_t *name);

/*
 * Starts this program again, with these words, of which the first is its name. It has none of our
 * streams, no console and not our folder, so it holds nothing up.
 */
MUST_USE struct error *start_detached_self(const char *const *words, HANDLE *process);
