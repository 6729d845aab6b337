/*
 * Points what the process's libraries import at the hooks, and back.
 *
 * Only a slot that holds the very function which a hook calls is changed. So a library that is
 * bound to another allocator, or that somebody else has hooked, is left alone, and nothing needs
 * remembering. A slot that is bound lazily qualifies after its first call.
 */
#pragma once

#include "hooks/hooks.h"

/* Call it again and again, for new libraries and bindings. `runtime` is an address in that. */
void imports_redirect(const struct hooks *hooks, uintptr_t runtime);

void imports_restore(const struct hooks *hooks);
