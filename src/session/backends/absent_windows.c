/* The back ends that only Linux has. Each refuses before the process is asked for anything. */
#include "base/wording.h"
#include "session/backends/exit_hold.h"
#include "session/backends/lttng.h"
#include "session/backends/perf.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

struct absent_backend {
    struct backend backend;
    const char *name;
};

static struct error *refuse(struct backend *backend)
{
    return error_usage("%s works only on Linux",
                       CONTAINER_OF(backend, struct absent_backend, backend)->name);
}

static struct backend *absent(const char *name)
{
    static const struct backend_operations operations = {.attach = refuse, .destroy = backend_free};
    struct absent_backend *absent = malloc(sizeof(*absent));

    if (!absent)
        return NULL;
    *absent = (struct absent_backend){{&operations, .is_needed_by_command = true}, name};
    return &absent->backend;
}

struct backend *lttng_backend_create(const struct lttng_settings *settings, const struct plan *plan,
                                     struct catalog *catalog)
{
    return absent("LTTng");
}

struct backend *perf_backend_create(const struct kernel_settings *settings, struct plan *plan,
                                    struct catalog *catalog)
{
    return absent(reword("recording the kernel's events without ETW"));
}

struct backend *exit_hold_backend_create(void)
{
    return absent("the agent");
}
