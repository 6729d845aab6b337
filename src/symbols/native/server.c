#include "symbols/native/server.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/match.h"
#include "base/outfile.h"
#include "base/units.h"

enum {
    MOST_REQUESTS = 256,    /* a trace may name any number of libraries */
    CURL_HTTP_FAILURE = 22, /* its exit code for a status of 400 or more */
};

#define LARGEST_DOWNLOAD "2147483648"

/* The server's answer goes to `body`, and curl's own words to `complaints`. */
static struct error *run_curl(const char *url, int body, int complaints, int *status)
{
    /* clang-format off */
    const char *const words[] = {
        "curl", "--disable", "--silent", "--show-error", "--fail", "--globoff",
        "--location", "--proto", "=http,https", "--max-filesize", LARGEST_DOWNLOAD,
        "--connect-timeout", "15", "--speed-limit", "1", "--speed-time", "60",
        "--url", url, NULL,
    };
    /* clang-format on */
    posix_spawn_file_actions_t actions;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, body, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int errnum = posix_spawnp(&pid, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (errnum)
        return error_os(errnum, "cannot run curl");
    return TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0 ? error_os(errno, "lost curl") : NULL;
}

/* A server that lacks the file has not failed. */
static struct error *download(const char *url, int body, bool *is_there)
{
    CLEANUP(buffer_deinit) struct buffer said = {0};
    CLEANUP(close_fd) int complaints = -1;
    int status = 0;

    TRY(open_scratch_file(temporary_directory(), &complaints));
    TRY(run_curl(url, body, complaints, &status));
    *is_there = status == 0;
    TRY(read_file(descriptor_path(complaints).text, MB, &said));

    const char *words = buffer_string(&said);
    if (*is_there || (WEXITSTATUS(status) == CURL_HTTP_FAILURE && strstr(words, "404")))
        return NULL;
    return error_new("%.*s", (int)strcspn(words, "\n"), *words ? words : "curl was ended");
}

static void append_cache_path(struct buffer *path, const char *key)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

    if (cache && *cache == '/')
        buffer_puts(path, cache);
    else
        buffer_printf(path, "%s/.cache", home ?: "");
    buffer_printf(path, "/clrlens/symbols/%s", key);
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
    append_cache_path(&cached, key);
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
