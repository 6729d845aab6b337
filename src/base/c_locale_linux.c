#include "base/c_locale.h"

#include <pthread.h>

static pthread_once_t once = PTHREAD_ONCE_INIT;
static locale_t c_locale;

/* The C library has this one built in, so it cannot fail. */
static void find_c_locale(void)
{
    c_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

locale_t c_locale_enter(void)
{
    pthread_once(&once, find_c_locale);
    return uselocale(c_locale);
}
