/* All of our code assumes the "C" locale, which a program that embeds it may have left. */
#pragma once

#include <locale.h>

#include "base/common.h"

/* Switches the calling thread alone, and gives the locale that it had. */
locale_t c_locale_enter(void);

static inline void c_locale_leave(const locale_t *before)
{
    uselocale(*before);
}

/* Until the end of the scope. */
#define IN_C_LOCALE                                                                                \
    __attribute__((unused)) CLEANUP(c_locale_leave) const locale_t outer_locale = c_locale_enter()
