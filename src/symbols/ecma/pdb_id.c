#include "symbols/ecma/pdb_id.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

struct pdb_id pdb_id_take(struct cursor *guid)
{
    uint64_t high = (uint64_t)cursor_u32(guid) << 32;
    struct pdb_id id;

    high |= (uint64_t)cursor_u16(guid) << 16;
    high |= cursor_u16(guid);
    snprintf(id.digits, sizeof(id.digits), "%016" PRIx64 "%016" PRIx64, high,
             __builtin_bswap64(cursor_u64(guid)));
    return pdb_id_parse(id.digits);
}

struct pdb_id pdb_id_parse(const char *text)
{
    struct pdb_id id = {0};

    for (size_t length = 0; *text && length < sizeof(id.digits) - 1; text++) {
        if (isxdigit((unsigned char)*text))
            id.digits[length++] = *text;
    }
    return id.digits[strspn(id.digits, "0")] ? id : (struct pdb_id){0};
}
