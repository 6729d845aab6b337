#include "watch/selection.h"

#include <pwd.h>
#include <stdio.h>

#include "base/match.h"
#include "capture/process/lines.h"

/* A static program has no name service, and the file has the accounts that services run as. */
static bool find_user(const char *name, uint64_t *uid)
{
    CLEANUP(error_cleanup) struct error *no_number = parse_number(name, uid);
    FILE *accounts = no_number ? fopen("/etc/passwd", "re") : NULL;
    const struct passwd *account;

    if (!accounts)
        return !no_number;
    while ((account = fgetpwent(accounts)) && strcmp(account->pw_name, name) != 0)
        continue;
    *uid = account ? account->pw_uid : 0;
    fclose(accounts);
    return account;
}

struct error *selection_check(const struct selection *selection)
{
    for (size_t i = 0; i < selection->users.count; i++) {
        if (!find_user(selection->users.items[i], &(uint64_t){0}))
            return error_hint(
                error_usage("/etc/passwd has no user '%s'", selection->users.items[i]),
                "For a user of a container or a directory service, give the number.");
    }
    return NULL;
}

static bool has_user(const struct words *users, uid_t wanted)
{
    for (size_t i = 0; i < users->count; i++) {
        uint64_t uid;
        if (find_user(users->items[i], &uid) && uid == wanted)
            return true;
    }
    return users->count == 0;
}

static bool matches_any(const struct words *globs, const char *text)
{
    for (size_t i = 0; i < globs->count; i++) {
        if (glob_match(globs->items[i], text))
            return true;
    }
    return false;
}

/* Each line is ID:CONTROLLERS:PATH. A glob may be of a whole path, or of its last name. */
static bool has_cgroup(const struct words *globs, pid_t pid)
{
    CLEANUP(buffer_deinit) struct buffer cgroups = {0};

    if (globs->count == 0)
        return true;
    error_destroy(process_read_file(pid, "cgroup", &cgroups));
    for_each_line (line, &cgroups) {
        char *path = strchr(line, '/');
        for (char *last; path && (last = strrchr(path, '/')); *last = '\0') {
            if (matches_any(globs, path) || matches_any(globs, path + 1) ||
                matches_any(globs, last + 1))
                return true;
        }
    }
    return false;
}

bool selection_has_process(const struct selection *selection, const struct process *process)
{
    return has_user(&selection->users, process->uid) &&
           has_cgroup(&selection->cgroups, process->pid);
}

bool selection_has_name(const struct selection *selection, const char *name)
{
    return selection->names.count == 0 || matches_any(&selection->names, name);
}
