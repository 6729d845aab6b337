#include "clr/perf_map.h"

#include "base/match.h"
#include "clr/names.h"

/* In the return type, an assembly has no space after it; in C++, an array's length may. */
static char *find_assembly(char *symbol)
{
    for (char *at = symbol; (at = strstr(at, " [")); at++) {
        char *name = at + strlen(" [");
        size_t length = strcspn(name, "[]");
        if (length > strspn(name, "0123456789") && starts_with(name + length, "] "))
            return name;
    }
    return NULL;
}

/* The name of an interface's method may have parentheses too, so the search is from the end. */
static char *find_parameters(char *method)
{
    char *at = strrchr(method, ')');

    for (size_t depth = 0; at && at > method; at--) {
        depth += *at == ')';
        if (*at == '(' && --depth == 0)
            return at;
    }
    return NULL;
}

bool clr_append_perf_map_method(struct buffer *out, const char *symbol)
{
    CLEANUP(free_pointer) char *copy = strstr(symbol, " [") ? strdup(symbol) : NULL;
    char *assembly = copy ? find_assembly(copy) : NULL;
    char *type = assembly ? strchr(assembly, ']') : NULL;
    char *method = type ? strstr(type, "::") : NULL;
    char *parameters = method ? find_parameters(method) : NULL;

    if (!parameters)
        return false;
    *type = *method = *parameters = '\0';
    clr_append_method_name(out, type + strlen("] "), method + strlen("::"));
    buffer_putc(out, '\0');
    buffer_puts(out, assembly);
    return true;
}
