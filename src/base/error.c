#undef __clang_analyzer__ /* it needs no help here */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char no_memory_message[] = "out of memory";
static struct error no_memory = {.kind = ERROR_NO_MEMORY, .message = no_memory_message};
static char again_message[] = "nothing has arrived";
struct error status_again = {.kind = ERROR_FAILED, .message = again_message};

static bool is_allocated(const struct error *error)
{
    return error && error != &no_memory && error != AGAIN;
}

struct error *error_no_memory(void)
{
    return &no_memory;
}

/* The formatted text, followed by ": suffix" if there is one; NULL without memory. */
__attribute__((format(printf, 2, 0))) static char *
format_message(const char *suffix, const char *format, va_list arguments)
{
    CLEANUP(free_pointer) char *head = NULL;
    char *whole;

    if (vasprintf(&whole, format, arguments) < 0)
        return NULL;
    if (!suffix)
        return whole;
    head = whole;
    return asprintf(&whole, "%s: %s", head, suffix) < 0 ? NULL : whole;
}

static struct error *error_create(enum error_kind kind, int errnum, char *message)
{
    struct error *error = message ? malloc(sizeof(*error)) : NULL;

    if (!error) {
        free(message);
        return &no_memory;
    }
    *error = (struct error){.kind = kind, .errnum = errnum, .message = message};
    return error;
}

struct error *error_of_kind(enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_message(NULL, format, arguments);
    va_end(arguments);
    return error_create(kind, 0, message);
}

struct error *error_os(int errnum, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = format_message(strerror(errnum), format, arguments);
    va_end(arguments);
    return error_create(ERROR_FAILED, errnum, message);
}

/* Without memory for the new text, the old one is still worth having. */
static void replace_text(char **text, char *replacement)
{
    if (!replacement)
        return;
    free(*text);
    *text = replacement;
}

struct error *error_context(struct error *error, const char *format, ...)
{
    if (!is_allocated(error))
        return error;
    va_list arguments;
    va_start(arguments, format);
    replace_text(&error->message, format_message(error->message, format, arguments));
    va_end(arguments);
    return error;
}

struct error *error_hint(struct error *error, const char *format, ...)
{
    if (!is_allocated(error))
        return error;
    va_list arguments;
    va_start(arguments, format);
    replace_text(&error->hint, format_message(NULL, format, arguments));
    va_end(arguments);
    return error;
}

void error_destroy(struct error *error)
{
    if (!is_allocated(error))
        return;
    free(error->message);
    free(error->hint);
    free(error);
}
