#include "formats/gcdump/type_names.h"

#include <ctype.h>

static const char *const suffixes[BUCKET_COUNT] = {
    "",
    " (Bytes > 1K)",
    " (Bytes > 10K)",
    " (Bytes > 100K)",
    " (Bytes > 1M)",
    " (Bytes > 10M)",
    " (Bytes > 100M)",
};

unsigned bucket_of_size(uint64_t size)
{
    unsigned bucket = size > 1000;

    for (uint64_t limit = 10000; size >= limit && bucket < BUCKET_COUNT - 1; limit *= 10)
        bucket++;
    return bucket;
}

void bucket_append_suffix(struct buffer *name, unsigned bucket)
{
    buffer_puts(name, suffixes[bucket]);
}

size_t length_without_bucket(const char *name)
{
    for (unsigned bucket = 1; bucket < BUCKET_COUNT; bucket++) {
        /* PerfView may add a remark after it, such as "(NoPtrs,ElemSize=1)". */
        const char *suffix = strstr(name, suffixes[bucket]);
        if (suffix)
            return (size_t)(suffix - name);
    }
    return strlen(name);
}

/* It turns every bracket into an angle, and then every "<>", the compiler's too, into "[]". */
void append_peer_type_name(struct buffer *out, const char *name, size_t length)
{
    for (const char *at = name; at < name + length; at++) {
        size_t commas = at[0] == '<' ? strspn(at + 1, ",") : 0;

        if (commas > 0 && at[commas + 1] == '>') {
            buffer_printf(out, "[%.*s]", (int)commas, at + 1);
            at += commas + 1;
        } else if (at[0] == '[' && at[1] == ']' && isalnum((unsigned char)at[2])) {
            buffer_puts(out, "<>");
            at++;
        } else if (at[0] == ',' && !strchr(" ,]", at[1])) {
            buffer_puts(out, ", ");
        } else {
            buffer_putc(out, at[0] == '+' ? '.' : at[0]);
        }
    }
}
