/* What Unicode says of each character. Both systems have it from utf8proc. */
#pragma once

#include <stdint.h>

uint32_t character_lower(uint32_t character);

/* How many terminal columns the character takes: 0, 1 or 2. */
unsigned character_width(uint32_t character);
