#include "capture/lttng/diagnosis.h"

#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "base/wording.h"
#include "capture/process/mounts.h"
#include "capture/process/settings.h"

#define PROVIDER_LIBRARY "libcoreclrtraceptprovider.so"
#define LARGEST_RUNTIME (64 * MB)
#define NEWER_LIBRARY "liblttng-ust.so.1"

#define SYSTEM_DIRECTORIES                                                                         \
    "/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu:/usr/lib64:/usr/lib:/usr/local/lib"

#define GET_LIBRARY                                                                                \
    "Put " LTTNG_LIBRARY " of lttng-ust 2.12 on the program's LD_LIBRARY_PATH, with the "          \
    "libraries that it needs; Debian 11 and Ubuntu 20.04 have it as liblttng-ust0. %s"

/* The directories are separated by colons. */
static bool is_in_any(const struct process *process, const char *directories, const char *library)
{
    for (const char *at = directories ?: ""; *at; at += *at == ':') {
        char path[PATH_MAX];
        int size = (int)strcspn(at, ":");
        CLEANUP(close_fd) int fd = -1;
        snprintf(path, sizeof(path), "%.*s/%s", size, at, library);
        CLEANUP(error_cleanup) struct error *absence = process_open_path(process, path, &fd);
        if (!absence)
            return true;
        at += size;
    }
    return false;
}

bool lttng_library_is_at_hand(void)
{
    struct process self = {.pid = getpid()};

    return is_in_any(&self, getenv("LD_LIBRARY_PATH"), LTTNG_LIBRARY) ||
           is_in_any(&self, SYSTEM_DIRECTORIES, LTTNG_LIBRARY);
}

static struct live_mapping *find_mapping(const struct mapping_list *list, const char *library)
{
    vec_for_each (live, &list->mappings) {
        if (starts_with(path_base_name(live->mapping.path), library))
            return live;
    }
    return NULL;
}

struct live_mapping *lttng_provider_among(const struct mapping_list *list)
{
    return find_mapping(list, PROVIDER_LIBRARY);
}

static bool is_on(const struct buffer *environment, const char *name, bool by_default)
{
    struct runtime_setting setting = runtime_setting_find(environment, name);

    return runtime_setting_is_on(&setting, by_default);
}

/* The linker of .NET 11.0.0 dropped the section through which its tracepoints register. */
static struct error *diagnose_runtime(const struct process *process, struct live_mapping *runtime)
{
    static const char section[] = "__tracepoints_ptrs";
    CLEANUP(close_fd) int fd = runtime ? mapping_open(process, runtime) : -1;
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    CLEANUP(error_cleanup)
    struct error *unread = read_file(descriptor_path(fd).text, LARGEST_RUNTIME, &bytes);

    if (unread || memmem(buffer_string(&bytes), bytes.size, section, sizeof(section)))
        return NULL;
    return error_hint(error_new("its runtime was built without working tracepoints"),
                      reword("Do without LTTng: EventPipe has the same events."));
}

static struct error *diagnose_libraries(const struct process *process,
                                        const struct buffer *environment)
{
    CLEANUP(mapping_list_deinit) struct mapping_list list = {0};

    TRY(mapping_list_read(&list, process->pid));
    bool has_library = find_mapping(&list, LTTNG_LIBRARY);
    if (has_library && lttng_provider_among(&list))
        return diagnose_runtime(process, find_mapping(&list, "libcoreclr.so"));
    if (!is_on(environment, "LTTng", true))
        return error_hint(error_new("it was started with DOTNET_LTTng=0"),
                          "Start it again without that variable.");
    if (has_library)
        return error_hint(error_new("its runtime has not loaded " PROVIDER_LIBRARY),
                          reword("Some builds of .NET lack it, as do single-file programs. Use one "
                                 "of Microsoft's, or do without LTTng."));
    if (find_mapping(&list, NEWER_LIBRARY) ||
        is_in_any(process, SYSTEM_DIRECTORIES, NEWER_LIBRARY) ||
        is_in_any(process, environment_find(environment, "LD_LIBRARY_PATH"), NEWER_LIBRARY))
        return error_hint(
            error_new("it has only lttng-ust 2.13 or later, and the runtime needs 2.12"),
            GET_LIBRARY, reword("Or do without LTTng: EventPipe has the same events."));
    return error_hint(error_new("it has no lttng-ust, of which the runtime needs 2.12"),
                      GET_LIBRARY, reword("Or do without LTTng: EventPipe has the same events."));
}

static struct error *diagnose(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    TRY(process_read_file(process->pid, "environ", &environment));
    struct error *error = diagnose_libraries(process, &environment);
    if (is_on(&environment, "EnableEventLog", false))
        return error;
    /* Both faults are told at once, since each cure takes a restart. */
    CLEANUP(error_cleanup) struct error *other = error;
    return error_hint(
        error_new("it was started without the event log enabled%s%s", other ? ", and " : "",
                  other ? other->message : ""),
        reword("Start it again with DOTNET_EnableEventLog=1 (COMPlus_EnableEventLog=1 before .NET "
               "6), or have clrlens launch it. %s"),
        other && other->hint ? other->hint : reword("Without LTTng it needs no restart."));
}

struct error *lttng_diagnose(const struct process *process)
{
    if (process->pid == 0)
        return error_new("LTTng cannot reach a process outside our pid namespace");
    return error_context(diagnose(process), "LTTng would get no events from process %d",
                         process->pid);
}

bool lttng_has_all_keywords(const struct process *process)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};
    CLEANUP(error_cleanup)
    struct error *error = process_read_file(process->pid, "environ", &environment);

    return !error && !runtime_setting_find(&environment, "LTTngConfig").value;
}

struct error *lttng_home_of(const struct process *process, struct buffer *home)
{
    CLEANUP(buffer_deinit) struct buffer environment = {0};

    if (!process_has_our_root(process->pid))
        return NULL;
    TRY(process_read_file(process->pid, "environ", &environment));
    buffer_puts(home, environment_find(&environment, "LTTNG_HOME")
                          ?: environment_find(&environment, "HOME") ?: "");
    return buffer_check(home);
}
