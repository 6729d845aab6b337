#include "clr/providers.h"

#include <string.h>
#include <strings.h>

static const struct {
    const char *name;
    struct {
        uint32_t first;
        uint16_t second;
        uint16_t third;
        uint8_t rest[8];
    } guid;
} providers[] = {
    {CLR_RUNTIME, {0xe13c0d23, 0xccbc, 0x4e12, {0x93, 0x1b, 0xd9, 0xcc, 0x2e, 0xee, 0x27, 0xe4}}},
    {CLR_RUNDOWN, {0xa669021c, 0xc450, 0x4609, {0xa0, 0x35, 0x5a, 0xf5, 0x9a, 0xf4, 0xdf, 0x18}}},
    {CLR_PRIVATE, {0x763fd754, 0x7086, 0x4dfe, {0x95, 0xeb, 0xc0, 0x1a, 0x46, 0xfa, 0xf4, 0xca}}},
    {CLR_STRESS, {0xcc2bcbba, 0x16b6, 0x4cf3, {0x89, 0x90, 0xd7, 0x4c, 0x2e, 0x8a, 0xf5, 0x00}}},
    {CLR_NATIVE, {0x47c3ba0c, 0x77f1, 0x4eb0, {0x8d, 0x4d, 0xae, 0xf4, 0x47, 0xf1, 0x6a, 0x85}}},
};

const char *clr_provider_with_guid(const struct guid *guid)
{
    for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
        if (memcmp(&providers[i].guid, guid->bytes, sizeof(guid->bytes)) == 0)
            return strcmp(providers[i].name, CLR_NATIVE) == 0 ? CLR_RUNTIME : providers[i].name;
    }
    return NULL;
}

const struct guid *clr_guid_of_provider(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(providers); i++) {
        if (strcasecmp(providers[i].name, name) == 0)
            return (const void *)&providers[i].guid;
    }
    return NULL;
}
