#include "model/guid_text.h"

struct guid_text guid_text(const struct guid *guid)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    static const char digits[] = "0123456789abcdef";
    struct guid_text result = {{0}};
    char *at = result.text;

    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *at++ = '-';
        *at++ = digits[guid->bytes[order[i]] >> 4];
        *at++ = digits[guid->bytes[order[i]] & 0xf];
    }
    return result;
}

struct value value_activity(const struct guid *id, struct guid_text *storage)
{
    if (!id || memcmp(id, &(struct guid){0}, sizeof(*id)) == 0)
        return value_null();
    *storage = guid_text(id);
    return value_text(storage->text);
}
