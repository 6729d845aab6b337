#include "symbols/native/demangler.h"

#include "base/match.h"

/* Unlike __cxa_demangle(), it can be stopped. It always gives parameters and return types. */
int __gcclibcxx_demangle_callback(const char *name, piece_taker *take, void *context);

/* Where the parameters begin, or the end if it is no function. */
static size_t find_parameters(const char *text, size_t end)
{
    const char *last = memrchr(text, ')', end);
    int depth = 0;

    if (!last || (last[1] && last[1] != ' '))
        return end;
    for (size_t at = (size_t)(last - text) + 1; at-- > 0;) {
        if ((depth += (text[at] == ')') - (text[at] == '(')) == 0)
            return at;
    }
    return end;
}

/* Only a template has its return type before its name. */
static size_t find_name(const char *text, size_t end)
{
    size_t start = 0;
    int depth = 0;

    if (end == 0 || text[end - 1] != '>' || strstr(text, "thunk to "))
        return 0;
    for (size_t at = 0; at < end && (depth > 0 || !starts_with(text + at, "operator")); at++) {
        depth += (strchr("(<{", text[at]) != NULL) - (strchr(")>}", text[at]) != NULL);
        start = depth == 0 && text[at] == ' ' ? at + 1 : start;
    }
    return start;
}

bool demangler_run(const char *name, struct buffer *out, piece_taker *take, void *context)
{
    size_t before = out->size;

    if (!starts_with(name, "_Z") || __gcclibcxx_demangle_callback(name, take, context) != 0 ||
        out->failed)
        return false;
    const char *text = buffer_string(out) + before;
    size_t size = (size_t)((strstr(text, " [clone ") ?: text + strlen(text)) - text);
    /* The function that a thunk leads to keeps its parameters in libiberty too. */
    size_t end = strstr(text, "thunk to ") ? size : find_parameters(text, size);
    size_t start = end < size ? find_name(text, end) : 0;
    memmove(out->data + before, text + start, end - start);
    out->size = before + end - start;
    return true;
}
