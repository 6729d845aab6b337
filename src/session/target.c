#include "session/target.h"

#include <strings.h>

#include "base/wording.h"
#include "capture/process/program.h"

static struct error *open_port(const struct target_settings *settings, struct ipc_client *client,
                               char **port)
{
    CLEANUP(free_pointer) char *path = strdup(settings->port);

    TRY_ALLOC(path);
    char *comma = strrchr(path, ',');
    const char *mode = comma && !strchr(comma, '/') ? comma + 1 : NULL;
    if (mode)
        *comma = '\0';
    if (!*path || (mode && strcasecmp(mode, "connect") != 0 && strcasecmp(mode, "listen") != 0))
        return error_usage(
            reword("the diagnostic port: '%s' is not PATH, PATH,connect or PATH,listen"),
            settings->port);
    /* A bare path is one to listen on, as for the dotnet tools, unless it is plainly a runtime's.
     */
    if (mode ? strcasecmp(mode, "connect") == 0 : ipc_is_runtimes_path(path))
        return ipc_client_open_path(client, path);
    *port = TAKE(path);
    return NULL;
}

struct error *target_find(const struct target_settings *settings, size_t index,
                          struct ipc_client *client, char **port)
{
    CLEANUP(programs_deinit) struct programs programs = {0};
    pid_t pid = settings->pids.items[index];

    if ((pid != 0) + (settings->name != NULL) + (settings->port != NULL) > 1)
        return error_usage(reword("give only one of a pid, a name and a diagnostic port"));
    if (settings->port)
        return open_port(settings, client, port);
    if (settings->name) {
        TRY(programs_list(&programs));
        TRY(programs_find(&programs, settings->name, &pid));
    }
    return ipc_client_open_pid(client, pid);
}
