#include "capture/process/settings.h"

#include <errno.h>
#include <stdio.h>

#include "capture/process/process.h"

struct runtime_setting runtime_setting_find(const struct buffer *environment, const char *name)
{
    static const char *const prefixes[] = {"DOTNET_", "COMPlus_"};
    struct runtime_setting setting = {0};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes) && !setting.value; i++) {
        snprintf(setting.variable, sizeof(setting.variable), "%s%s", prefixes[i], name);
        const char *value = environment_find(environment, setting.variable);
        setting.value = value && *value ? value : NULL;
    }
    return setting;
}

bool runtime_setting_is_on(const struct runtime_setting *setting, bool by_default)
{
    const char *text = setting->value ?: "";
    char *end;

    errno = 0;
    long long number = strtoll(text, &end, 16);
    return end == text || errno || llabs(number) > UINT32_MAX ? by_default : number != 0;
}
