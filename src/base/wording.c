#include "base/wording.h"

#include <string.h>

static const struct wording *wordings = &(const struct wording){0};

void use_wordings(const struct wording *list)
{
    wordings = list;
}

const char *reword(const char *plain)
{
    const struct wording *wording = wordings;

    while (wording->plain && strcmp(wording->plain, plain) != 0)
        wording++;
    return wording->own ?: plain;
}
