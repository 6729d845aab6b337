#include "symbols/locator.h"

#include "base/file.h"
#include "base/wording.h"

/* Takes over the descriptor. */
static void try_file(struct file_search *search, const char *path, int fd)
{
    if (fd < 0)
        return;
    struct error *refusal = error_context(search->accept(search->context, fd), "%s", path);

    close(fd);
    search->is_found = !refusal;
    if (search->refusal)
        error_destroy(refusal);
    else
        search->refusal = refusal;
}

void search_at(struct file_search *search, const char *format, ...)
{
    const struct locator *locator = search->locator;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);

    const char *path = buffer_string(&text);
    if (!search->is_found && locator->open_live)
        try_file(search, path, locator->open_live(locator->context, search->process, path));
    if (!search->is_found && !search->is_live_only && *path == '/')
        try_file(search, path, open_regular_file(path));
}

void search_in_directories(struct file_search *search, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    for (size_t i = 0; i < search->locator->directory_count && !search->is_found; i++) {
        va_list arguments;

        buffer_clear(&path);
        buffer_printf(&path, "%s/", search->locator->directories[i]);
        va_start(arguments, format);
        buffer_vprintf(&path, format, arguments);
        va_end(arguments);
        try_file(search, buffer_string(&path), open_regular_file(buffer_string(&path)));
    }
}

void search_finish(struct file_search *search, const char *loss)
{
    CLEANUP(error_cleanup) struct error *refusal = TAKE(search->refusal);

    if (refusal && !search->is_found)
        notify(search->locator->observer, NOTICE_WARNING,
               reword("no %s from %s\nAdd a symbol directory that has the right file."), loss,
               refusal->message);
}
