/* Text from a trace stays text: these make it safe for where it is going. */
#pragma once

#include "base/buffer.h"

/* Whether a terminal would act on the character, or reorder the text around it. */
bool is_control_character(uint32_t character);

/* Appends valid UTF-8. Control characters that are not in `kept` are written like \n or \x1b. */
void escape_controls(struct buffer *out, const char *text, size_t size, const char *kept);

/* Appends the inside of an XML attribute or element. */
void escape_markup(struct buffer *out, const char *text, size_t size);
