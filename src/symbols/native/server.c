#include "symbols/native/server.h"

#include <sys/stat.h>

#include "base/file.h"
#include "base/match.h"
#include "base/outfile.h"
#include "base/spawn.h"
#include "base/units.h"

enum {
    MOST_REQUESTS = 256,    /* a trace may name any number of libraries */
    CURL_HTTP_FAILURE = 22, /* its exit code for a status of 400 or more */
};

#define LARGEST_DOWNLOAD "2147483648"

/* The server's answer goes to `body`, and curl's own words to `complaints`. */
static struct error *run_curl(const char *url, int body, int complaints, int *exit_code)
{
    /* clang-format off */
    const char *const words[] = {
        "curl", "--disable", "--silent", "--show-error", "--fail", "--globoff",
        "--location", "--proto", "=http,https", "--max-filesize", LARGEST_DOWNLOAD,
        "--connect-timeout", "15", "--speed-limit", "1", "--speed-time", "60",
        "--url", url, NULL,
    };
    /* clang-format on */

    return spawn_and_wait(words, body, complaints, exit_code);
}

/* A server that lacks the file has not failed. */
static struct error *download(const char *url, int body, bool *is_there)
{
    CLEANUP(buffer_deinit) struct buffer said = {0};
    CLEANUP(close_fd) int complaints = -1;
    int exit_code = 0;

    TRY(open_scratch_file(temporary_directory(), &complaints));
    TRY(run_curl(url, body, complaints, &exit_code));
    *is_there = exit_code == 0;
    lseek(complaints, 0, SEEK_SET);
    TRY(read_descriptor(complaints, "what curl said", MB, &said));

    const char *words = buffer_string(&said);
    if (*is_there || (exit_code == CURL_HTTP_FAILURE && strstr(words, "404")))
        return NULL;
    return error_new("%.*s", (int)strcspn(words, "\n"), *words ? words : "curl was ended");
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
}

/* Only a file of the right build is kept. Without a cache that can be written, none is. */
static struct error *fetch(struct file_search *search, const char *url, char *cached)
{
    CLEANUP(outfile_deinit) struct outfile kept = {0};
    CLEANUP(close_fd) int scratch = -1;
    bool is_there = false;

    make_parents(cached);
    CLEANUP(error_cleanup) struct error *no_cache = outfile_init_own(&kept, cached);
    if (no_cache)
        TRY(open_scratch_file(temporary_directory(), &scratch));
    int body = no_cache ? scratch : kept.fd;
    TRY(download(url, body, &is_there));
    if (!is_there)
        return NULL;

    CLEANUP(close_fd) int readable = reopen_regular_file(body);
    TRY(error_context(search->accept(search->context, readable), "%s", url));
    search->is_found = true;
    return no_cache ? NULL : outfile_publish(&kept);
}

void search_server(struct file_search *search, struct symbol_server *server, const char *key,
                   const char *library)
{
    const struct symbol_settings *settings = search->locator->settings;
    struct observer *observer = search->locator->observer;
    CLEANUP(buffer_deinit) struct buffer cached = {0};
    CLEANUP(buffer_deinit) struct buffer url = {0};

    if (!settings || !settings->server || search->is_found)
        return;
    append_cache_directory(&cached);
    buffer_printf(&cached, "/clrlens/symbols/%s", key);
    buffer_printf(&url, "%s%s%s", settings->server, ends_with(settings->server, "/") ? "" : "/",
                  key);
    search_at(search, "%s", buffer_string(&cached));
    if (search->is_found || server->has_failed || server->requests++ >= MOST_REQUESTS ||
        cached.failed || url.failed || observer_cancelled(observer))
        return;

    notify(observer, NOTICE_PROGRESS, "Fetching the symbols of %s", library);
    struct error *failure = fetch(search, buffer_string(&url), cached.data);
    notify(observer, NOTICE_PROGRESS, "%s", "");
    server->has_failed = failure;
    if (failure)
        notify_error(observer, error_context(failure, "no more symbols from the server"));
}
