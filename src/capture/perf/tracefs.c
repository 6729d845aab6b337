#include "capture/perf/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/units.h"
#include "capture/process/lines.h"

static struct error *mount_privately(int *fd)
{
    CLEANUP(close_fd) int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

    if (context >= 0 && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0 &&
        (*fd = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0)) >= 0)
        return NULL;
    return error_hint(error_os(errno, "/sys/kernel/tracing cannot be read, nor tracefs mounted"),
                      "That usually takes root.");
}

struct error *tracefs_open(int *fd)
{
    static const char *const places[] = {"/sys/kernel/tracing", "/sys/kernel/debug/tracing"};

    for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
        *fd = open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC);
        if (*fd >= 0 && faccessat(*fd, "events", X_OK, AT_EACCESS) == 0)
            return NULL;
        close_fd(fd);
    }
    return mount_privately(fd);
}

struct error *tracefs_read_format(int tracefs, const char *name, struct buffer *format)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    buffer_printf(&path, "%s/events/%s/format", descriptor_path(tracefs).text, name);
    TRY(buffer_check(&path));
    CLEANUP(error_cleanup) struct error *unread = read_file(buffer_string(&path), MB, format);
    return unread ? error_os(unread->errnum, "cannot read the tracepoint %s", name) : NULL;
}

uint64_t tracepoint_id(const struct buffer *format)
{
    return lines_number(format, "ID:");
}

static uint32_t number_after(const char *line, const char *key)
{
    const char *found = memmem(line, strcspn(line, "\n"), key, strlen(key));

    return found ? (uint32_t)strtoul(found + strlen(key), NULL, 10) : 0;
}

/* Its line reads "field:TYPE NAME; offset:N; size:N; signed:N;". */
struct tracepoint_field tracepoint_field(const struct buffer *format, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = buffer_string(format); (at = strstr(at, "field:")); at++) {
        const char *end = at + strcspn(at, ";\n");
        if ((size_t)(end - at) > length && *(end - length - 1) == ' ' &&
            memcmp(end - length, name, length) == 0)
            return (struct tracepoint_field){number_after(end, "offset:"),
                                             number_after(end, "size:")};
    }
    return (struct tracepoint_field){0};
}

int64_t tracepoint_integer(struct cursor record, struct tracepoint_field field)
{
    cursor_take(&record, field.offset);
    if (field.size == sizeof(int32_t))
        return cursor_i32(&record);
    return field.size == sizeof(int64_t) ? cursor_i64(&record) : 0;
}

const char *tracepoint_string(struct cursor record, struct tracepoint_field field)
{
    uint32_t place = (uint32_t)tracepoint_integer(record, field);

    cursor_take(&record, place & UINT16_MAX);
    struct cursor text = cursor_slice(&record, place >> 16);
    return cursor_string(&text);
}
