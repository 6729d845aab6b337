#include "symbols/locator.h"

#include "base/file.h"
#include "base/wording.h"
#include "symbols/bundle.h"

struct known_bundle {
    uint32_t process;
    char *executable;
    struct bundle bundle;
};

void locator_deinit(struct locator *locator)
{
    vec_for_each (known, &locator->bundles) {
        free(known->executable);
        bundle_deinit(&known->bundle);
    }
    vec_deinit(&locator->bundles);
}

static const struct known_bundle *find_bundle(const struct locator *locator, uint32_t process)
{
    vec_for_each (known, &locator->bundles) {
        if (known->process == process)
            return known;
    }
    return NULL;
}

static int folder_length(const struct known_bundle *known)
{
    return (int)(path_base_name(known->executable) - known->executable);
}

bool locator_find_bundled(const struct locator *locator, uint32_t process, const char *executable,
                          uint64_t offset, struct buffer *path, uint64_t *start)
{
    const struct known_bundle *known = find_bundle(locator, process);
    const char *name = known && strcmp(known->executable, executable) == 0
                           ? bundle_file_at(&known->bundle, offset, start)
                           : NULL;

    if (name)
        buffer_printf(path, "%.*s%s", folder_length(known), executable, name);
    return name;
}

static int open_bundled(const struct locator *locator, uint32_t process, const char *path)
{
    const struct known_bundle *known = find_bundle(locator, process);

    return known && strncmp(path, known->executable, (size_t)folder_length(known)) == 0
               ? bundle_open_file(&known->bundle, path + folder_length(known))
               : -1;
}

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
    if (!search->is_found)
        try_file(search, path, open_bundled(locator, search->process, path));
    int theirs = -1;
    if (!search->is_found && locator->open_live)
        theirs = locator->open_live(locator->context, search->process, path);
    try_file(search, path, theirs);
    if (!search->is_live_only && theirs == -1)
        search_here(search, path);
}

void search_here(struct file_search *search, const char *path)
{
    if (!search->is_found && is_local_path(path))
        try_file(search, path, open_regular_file(path));
}

void search_in_directories(struct file_search *search, const char *format, ...)
{
    const struct symbol_settings *settings = search->locator->settings;
    CLEANUP(buffer_deinit) struct buffer path = {0};

    for (size_t i = 0; settings && i < settings->directories.count && !search->is_found; i++) {
        va_list arguments;

        buffer_clear(&path);
        buffer_printf(&path, "%s/", settings->directories.items[i]);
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

static struct error *accept_bundle(void *bundle, int fd)
{
    return bundle_read(bundle, fd);
}

bool locator_add_bundle(struct locator *locator, uint32_t process, const char *executable)
{
    struct known_bundle known = {process};
    struct file_search search = {locator, process, accept_bundle, &known.bundle};

    if (find_bundle(locator, process))
        return false;
    search_at(&search, "%s", executable);
    search_in_directories(&search, "%s", path_base_name(executable));
    CLEANUP(error_cleanup) struct error *refusal = search.refusal;
    if (!search.is_found)
        return refusal;

    known.executable = strdup(executable);
    CLEANUP(error_cleanup)
    struct error *unkept =
        known.executable ? vec_push(&locator->bundles, known) : error_no_memory();
    if (unkept) {
        free(known.executable);
        bundle_deinit(&known.bundle);
    }
    return true;
}
