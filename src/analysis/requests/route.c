#include "analysis/requests/route.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHORTEST_HEX_ID = 16,
    MAX_ROUTE_VALUES = 32,
};

struct piece {
    const char *text;
    size_t size;
};

struct route_value {
    struct piece name;
    struct piece value; /* empty once it has been found in the path */
};

/* These values choose the endpoint, whereas the others are its parameters. */
static bool names_endpoint(struct piece name)
{
    static const char *const names[] = {"action", "area", "controller", "handler", "page"};

    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        if (strlen(names[i]) == name.size && memcmp(names[i], name.text, name.size) == 0)
            return true;
    }
    return false;
}

static size_t parse_values(const char *text, struct route_value *values)
{
    size_t count = 0;

    while (count < MAX_ROUTE_VALUES && *text == '[') {
        const char *comma = strstr(text, ", ");
        const char *end = comma ? strstr(comma, "],[") ?: strrchr(comma, ']') : NULL;
        if (!end)
            break;
        values[count] = (struct route_value){{text + 1, (size_t)(comma - text - 1)},
                                             {comma + 2, (size_t)(end - comma - 2)}};
        count += !names_endpoint(values[count].name);
        text = end[1] ? end + 2 : "";
    }
    return count;
}

static bool is_escape_of(const char *path, char byte)
{
    return path[0] == '%' && isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2]) &&
           strtol((char[]){path[1], path[2], '\0'}, NULL, 16) == (unsigned char)byte;
}

/* The rest of a path that begins with the value, or NULL. Only the path has a space as %20. */
static const char *after_value(const char *path, struct piece value)
{
    if (strncmp(path, value.text, value.size) == 0 && strchr("/.", path[value.size]))
        return path + value.size;
    for (size_t i = 0; i < value.size; i++) {
        if (is_escape_of(path, value.text[i]))
            path += strlen("%20");
        else if (*path++ != value.text[i])
            return NULL;
    }
    return strchr("/.", *path) ? path : NULL;
}

/* Moves the path past the value that it finds, which may span segments, as that of {*rest} does. */
static struct route_value *take_value(const char **path, struct route_value *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *rest = values[i].value.size > 0 ? after_value(*path, values[i].value) : NULL;
        if (rest) {
            *path = rest;
            values[i].value.size = 0;
            return &values[i];
        }
    }
    return NULL;
}

static bool looks_like_id(const char *segment, size_t size)
{
    return size > 0 &&
           (strspn(segment, "0123456789") == size ||
            (size >= SHORTEST_HEX_ID && strspn(segment, "0123456789abcdefABCDEF-") == size));
}

void append_route(struct buffer *out, const char *path, const char *values, bool guesses_ids)
{
    struct route_value parsed[MAX_ROUTE_VALUES];
    size_t count = parse_values(values, parsed);

    while (*path) {
        struct route_value *found = take_value(&path, parsed, count);
        size_t size = strcspn(path, "/");
        if (found) {
            buffer_printf(out, "{%.*s}", (int)found->name.size, found->name.text);
        } else if (guesses_ids && looks_like_id(path, size)) {
            buffer_puts(out, "{id}");
            path += TAKE_AND_RESET(size, 0);
        }
        size += path[size] == '/';
        buffer_append(out, path, size);
        path += size;
    }
}
