#include "watch/incidents/store.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/process/budget.h"
#include "watch/incidents/manifest.h"

#define OWN_FOLDER ".clrlens"
#define UNFINISHED OWN_FOLDER "/unfinished"
#define HOOKS OWN_FOLDER "/hooks"
#define PROCESSES OWN_FOLDER "/processes"
#define REMOVED OWN_FOLDER "/removed"

enum {
    LONGEST_ROOT = PATH_MAX - 1024,
    LONGEST_SERVICE = 48,
    BYTES_IN_BLOCK = 512,
};

PRINTF_LIKE(2) static struct store_path path_in(const struct store *store, const char *format, ...)
{
    struct store_path path;
    int length = snprintf(path.text, sizeof(path.text), "%s/", store->root);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(path.text + length, sizeof(path.text) - (size_t)length, format, arguments);
    va_end(arguments);
    return path;
}

struct store_path store_finished(const struct store *store, const char *name)
{
    return path_in(store, "%s", name);
}

struct store_path store_unfinished(const struct store *store, const char *name, const char *file)
{
    return path_in(store, UNFINISHED "/%s/%s", name, file);
}

struct store_path store_process_file(const struct store *store, const struct process *process,
                                     const char *file)
{
    return path_in(store, PROCESSES "/%d-%" PRIu64 "/%s", process->pid, process->start_ticks, file);
}

/* The entries of a folder that are not hidden, in the order of their names. */
struct listing {
    struct dirent **items;
    size_t count;
};

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A folder that cannot be read is empty. */
static struct listing list_folder(const char *path)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_visible, alphasort);

    return (struct listing){entries, (size_t)MAX(count, 0)};
}

static void listing_deinit(struct listing *listing)
{
    vec_for_each (entry, listing)
        free(*entry);
    free(listing->items);
}

/* Makes those above it too. The path is absolute, or relative to the current directory. */
static struct error *make_folder(const char *path)
{
    CLEANUP(free_pointer) char *copy = strdup(path);

    TRY_ALLOC(copy);
    for (char *slash = copy; *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(copy, 0700);
        *slash = '/';
    }
    if (mkdir(path, 0700) < 0 && errno != EEXIST)
        return error_os(errno, "cannot make the directory %s", path);
    return NULL;
}

static struct error *touch(const char *path)
{
    CLEANUP(close_fd) int fd = open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    return fd < 0 || futimens(fd, NULL) < 0 ? error_os(errno, "cannot write %s", path) : NULL;
}

/* Whoever owns the folder could have a daemon that is root write and remove files anywhere. */
static struct error *lock_own_folder(struct store *store)
{
    struct store_path folder = path_in(store, OWN_FOLDER),
                      lock = path_in(store, OWN_FOLDER "/lock");
    struct stat status;

    TRY(make_folder(folder.text));
    if (lstat(folder.text, &status) < 0 || !S_ISDIR(status.st_mode) || status.st_uid != geteuid())
        return error_hint(error_new("%s is not a directory of this user's", folder.text),
                          "Remove it, or choose another directory for the incidents.");
    store->lock = open(lock.text, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (store->lock >= 0 && flock(store->lock, LOCK_EX | LOCK_NB) == 0)
        return NULL;
    if (errno != EWOULDBLOCK)
        return error_os(errno, "cannot lock %s", lock.text);
    return error_hint(
        error_of_kind(ERROR_BUSY, "another clrlens keeps its incidents in %s", store->root),
        "Give each its own directory.");
}

static bool is_running(const char *id)
{
    struct process process;
    char *rest;
    pid_t pid = (pid_t)strtol(id, &rest, 10);
    CLEANUP(error_cleanup) struct error *gone = process_read(pid, &process);

    return !gone && *rest == '-' && process.start_ticks == strtoull(rest + 1, NULL, 10);
}

/* A ring that was left behind would pass for the minutes before the next incident. */
static void forget_processes(const struct store *store)
{
    CLEANUP(listing_deinit) struct listing listing = list_folder(path_in(store, PROCESSES).text);

    vec_for_each (entry, &listing) {
        const char *id = (*entry)->d_name;
        remove_tree(path_in(store, PROCESSES "/%s/%s", id, is_running(id) ? RING_FILE : "").text);
    }
}

struct error *store_init(struct store *store, const char *directory)
{
    *store = (struct store){.lock = -1};
    TRY(make_folder(directory));
    if (!(store->root = realpath(directory, NULL)))
        return error_os(errno, "cannot use the directory %s", directory);
    if (strlen(store->root) > LONGEST_ROOT)
        return error_os(ENAMETOOLONG, "cannot use the directory %s", directory);
    TRY(lock_own_folder(store));
    forget_processes(store);
    return NULL;
}

void store_deinit(struct store *store)
{
    if (store->root)
        close_fd(&store->lock);
    free(TAKE(store->root));
}

static bool is_open_to_others(const char *directory)
{
    struct stat status;

    return stat(directory, &status) == 0 && ((status.st_uid != 0 && status.st_uid != geteuid()) ||
                                             (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH);
}

/* It is not refused, since that user may be the one who has started the daemon through sudo. */
void store_warn_of_owners(const struct store *store, struct observer *observer)
{
    struct store_path own = path_in(store, OWN_FOLDER);

    for (char *path = own.text; strcmp(path, "/") != 0; path = dirname(path)) {
        if (!is_open_to_others(path))
            continue;
        notify(observer, NOTICE_WARNING,
               "another user can change %s, and so have clrlens write and remove files elsewhere",
               path);
        return;
    }
}

struct error *store_add_process(const struct store *store, const struct process *process)
{
    return make_folder(store_process_file(store, process, "").text);
}

void store_remove_process(const struct store *store, const struct process *process)
{
    remove_tree(store_process_file(store, process, "").text);
}

static struct store_path path_of_firing(const struct store *store, const struct process *process,
                                        const char *rule)
{
    char file[RULE_NAME_SIZE + sizeof(".fired")];

    snprintf(file, sizeof(file), "%s.fired", rule);
    return store_process_file(store, process, file);
}

void store_note_firing(const struct store *store, const struct process *process, const char *rule)
{
    error_destroy(store_add_process(store, process)
                      ?: touch(path_of_firing(store, process, rule).text));
}

int64_t store_last_firing(const struct store *store, const struct process *process,
                          const char *rule)
{
    struct stat status;

    if (stat(path_of_firing(store, process, rule).text, &status) < 0)
        return 0;
    return status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec;
}

/* The process chooses its own name, which must not choose a directory. */
static void append_name(struct buffer *out, const struct incident *incident)
{
    const char *service = incident->identity.service;
    char stamp[32];
    struct tm parts;

    gmtime_r(&(time_t){incident->time_utc / SECOND}, &parts);
    buffer_append(out, stamp, strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%SZ-", &parts));
    for (size_t i = 0; service[i] && i < LONGEST_SERVICE; i++) {
        bool is_plain = isalnum((unsigned char)service[i]) || strchr(".-", service[i]);
        buffer_putc(out, *(is_plain ? &service[i] : "_"));
    }
    buffer_printf(out, "-%d-%s", incident->identity.process.pid, incident->rule.name);
}

struct error *store_begin(const struct store *store, struct incident *incident)
{
    CLEANUP(buffer_deinit) struct buffer stem = {0};
    char *name = incident->name;

    append_name(&stem, incident);
    TRY(buffer_check(&stem));
    snprintf(name, INCIDENT_NAME_SIZE, "%s", buffer_string(&stem));
    for (unsigned number = 2; access(store_finished(store, name).text, F_OK) == 0 ||
                              access(store_unfinished(store, name, "").text, F_OK) == 0;
         number++)
        snprintf(name, INCIDENT_NAME_SIZE, "%s.%u", buffer_string(&stem), number);
    return make_folder(store_unfinished(store, name, "").text);
}

/* The hook is noted first, so that no death of the daemon can lose it. */
struct error *store_publish(const struct store *store, const char *name, bool has_hook)
{
    struct store_path finished = store_finished(store, name);
    CLEANUP(error_cleanup) struct error *unnoted = NULL;

    if (has_hook)
        unnoted = make_folder(path_in(store, HOOKS).text)
                      ?: touch(path_in(store, HOOKS "/%s", name).text);
    if (rename(store_unfinished(store, name, "").text, finished.text) < 0)
        return error_os(errno, "cannot make %s", finished.text);
    return error_context(TAKE(unnoted), "the hook will not run on %s", name);
}

void store_publish_rest(const struct store *store, bool has_hook, struct observer *observer)
{
    CLEANUP(listing_deinit) struct listing listing = list_folder(path_in(store, UNFINISHED).text);

    vec_for_each (entry, &listing) {
        const char *name = (*entry)->d_name;
        if (!manifest_names(store_unfinished(store, name, MANIFEST_FILE).text, name)) {
            remove_tree(store_unfinished(store, name, "").text);
            continue;
        }
        notify(observer, NOTICE_WARNING, "%s was not finished, and has only a part of its files",
               store_finished(store, name).text);
        notify_error(observer, store_publish(store, name, has_hook));
    }
}

bool store_next_hook(const struct store *store, char name[INCIDENT_NAME_SIZE])
{
    CLEANUP(listing_deinit) struct listing listing = list_folder(path_in(store, HOOKS).text);

    vec_for_each (entry, &listing) {
        if (snprintf(name, INCIDENT_NAME_SIZE, "%s", (*entry)->d_name) < INCIDENT_NAME_SIZE &&
            access(store_finished(store, name).text, F_OK) == 0)
            return true;
        store_forget_hook(store, (*entry)->d_name);
    }
    return false;
}

bool store_forget_hook(const struct store *store, const char *name)
{
    return unlink(path_in(store, HOOKS "/%s", name).text) == 0;
}

/* On the disk, since a core has holes. It is 0 for whatever is not an incident of ours. */
static uint64_t size_of_incident(const struct store *store, const char *name)
{
    struct store_path folder = store_finished(store, name);
    struct stat status;

    if (lstat(folder.text, &status) < 0 || !S_ISDIR(status.st_mode) ||
        !manifest_names(path_in(store, "%s/" MANIFEST_FILE, name).text, name))
        return 0;
    CLEANUP(listing_deinit) struct listing files = list_folder(folder.text);
    uint64_t blocks = 1;
    vec_for_each (file, &files) {
        if (lstat(path_in(store, "%s/%s", name, (*file)->d_name).text, &status) == 0)
            blocks += (uint64_t)status.st_blocks;
    }
    return blocks * BYTES_IN_BLOCK;
}

/* Nobody is to see half an incident. */
static struct error *remove_incident(const struct store *store, const char *name)
{
    struct store_path removed = path_in(store, REMOVED);

    if (rename(store_finished(store, name).text, removed.text) < 0 && errno != ENOENT)
        return error_os(errno, "cannot remove %s", store_finished(store, name).text);
    remove_tree(removed.text);
    return NULL;
}

/* No evidence is removed for the disk's sake, since another program may be what fills it. */
static void warn_of_disk(const struct store *store, uint64_t unused_quota,
                         struct observer *observer)
{
    CLEANUP(close_fd) int root = open(store->root, O_PATH | O_CLOEXEC);
    uint64_t room = disk_room(root);

    if (room < unused_quota)
        notify(observer, NOTICE_WARNING,
               "the quota allows %s more, but the disk of %s has room for %s; lower the quota",
               human_bytes(unused_quota).text, store->root, human_bytes(room).text);
}

struct error *store_enforce_quota(const struct store *store, uint64_t quota, const char *spared,
                                  struct observer *observer, uint64_t *bytes)
{
    CLEANUP(listing_deinit) struct listing listing = list_folder(store->root);
    CLEANUP(vec_deinit) VEC(uint64_t) sizes = {0};

    remove_tree(path_in(store, REMOVED).text);
    *bytes = 0;
    vec_for_each (entry, &listing) {
        TRY(vec_push(&sizes, size_of_incident(store, (*entry)->d_name)));
        *bytes += *vec_last(&sizes);
    }
    for (size_t i = 0; quota < *bytes && i < sizes.count; i++) {
        const char *name = listing.items[i]->d_name;
        if (sizes.items[i] == 0 || sizes.items[i] == *bytes || strcmp(name, spared) == 0)
            continue;
        TRY(remove_incident(store, name));
        *bytes -= sizes.items[i];
        notify(observer, NOTICE_INFO, "Removed %s, to stay within the quota of %s.", name,
               human_bytes(quota).text);
    }
    if (*bytes > quota)
        notify(observer, NOTICE_WARNING, "the latest incident alone takes %s, and the quota is %s",
               human_bytes(*bytes).text, human_bytes(quota).text);
    warn_of_disk(store, excess(quota, *bytes), observer);
    return NULL;
}
