/* The values of TSDL's entries, and what they say of a number's type. */
#include <inttypes.h>

#include "base/match.h"
#include "formats/ctf/parser.h"

enum {
    MAX_ALIGNMENT = 1 << 16
};

#define IS_ONE_OF(text, ...) glob_match_any((const char *const[]){__VA_ARGS__, NULL}, text)

struct error *tsdl_entry_number(const struct tsdl_entry *entry, uint64_t *number)
{
    *number = entry->number;
    return entry->is_number ? NULL : tsdl_error(entry->line, "'%s' takes a number", entry->key);
}

struct error *tsdl_entry_byte_order(const struct tsdl_entry *entry, enum ctf_byte_order *order)
{
    if (IS_ONE_OF(entry->text, "le"))
        *order = CTF_LITTLE;
    else if (IS_ONE_OF(entry->text, "be", "network"))
        *order = CTF_BIG;
    else if (!IS_ONE_OF(entry->text, "native"))
        return tsdl_error(entry->line, "the byte order is none of le, be, network and native");
    return NULL;
}

struct error *tsdl_set_alignment(struct ctf_field *type, uint64_t bits, unsigned line)
{
    if (__builtin_popcountll(bits) != 1 || bits > MAX_ALIGNMENT)
        return tsdl_error(line, "the alignment %" PRIu64 " is not a power of two up to %d", bits,
                          MAX_ALIGNMENT);
    type->alignment = (uint32_t)bits;
    return NULL;
}

static struct error *add_bits(struct ctf_field *type, const struct tsdl_entry *entry)
{
    if (entry->number == 0 || entry->number > 64U - type->bits)
        return tsdl_error(entry->line, "a number must have from 1 to 64 bits");
    type->bits += (uint8_t)entry->number;
    return NULL;
}

static struct error *set_placement(struct ctf_field *type, const struct tsdl_entry *entry)
{
    if (strcmp(entry->key, "align") == 0)
        return tsdl_set_alignment(type, entry->number, entry->line);
    if (strcmp(entry->key, "byte_order") == 0)
        return tsdl_entry_byte_order(entry, &type->byte_order);
    return NULL;
}

struct error *tsdl_set_integer(void *context, const struct tsdl_entry *entry)
{
    struct ctf_field *type = context;

    if (strcmp(entry->key, "size") == 0)
        return add_bits(type, entry);
    if (strcmp(entry->key, "signed") == 0)
        type->is_signed = entry->number != 0 || IS_ONE_OF(entry->text, "true");
    else if (strcmp(entry->key, "base") == 0)
        type->is_hex = entry->number == 16 || IS_ONE_OF(entry->text, "hex*", "x", "p");
    else if (strcmp(entry->key, "encoding") == 0)
        type->is_character = IS_ONE_OF(entry->text, "utf8", "ascii");
    else if (strcmp(entry->key, "map") == 0)
        type->map = entry->text;
    return set_placement(type, entry);
}

struct error *tsdl_set_real(void *context, const struct tsdl_entry *entry)
{
    if (IS_ONE_OF(entry->key, "exp_dig", "mant_dig"))
        return add_bits(context, entry);
    return set_placement(context, entry);
}
