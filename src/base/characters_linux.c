#include "base/characters.h"

#include <utf8proc.h>

uint32_t character_lower(uint32_t character)
{
    return (uint32_t)utf8proc_tolower((utf8proc_int32_t)character);
}

/* wcwidth() needs a UTF-8 locale, which containers often lack. */
unsigned character_width(uint32_t character)
{
    return character < 0x80 ? 1 : (unsigned)utf8proc_charwidth((utf8proc_int32_t)character);
}
