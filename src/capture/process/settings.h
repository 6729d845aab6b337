/* The runtime's settings in an environment, read by the runtime's own rules. */
#pragma once

#include "base/buffer.h"

struct runtime_setting {
    char variable[64]; /* the one that decides, such as "DOTNET_gcServer" */
    const char *value; /* NULL if it is not set */
};

/* `name` has no prefix. DOTNET_ comes before COMPlus_, and an empty value counts as none. */
struct runtime_setting runtime_setting_find(const struct buffer *environment, const char *name);

/* A switch is a hexadecimal number. Anything else, "false" included, leaves the default. */
bool runtime_setting_is_on(const struct runtime_setting *setting, bool by_default);
