#include "capture/process/cgroups.h"

#include <stdio.h>

#include "base/file.h"
#include "capture/process/lines.h"
#include "capture/process/mounts.h"

struct search {
    const char *controller; /* "" for the unified hierarchy */
    const char *cgroup;
    cgroup_visitor *visit;
    void *context;
};

void visit_cgroup_and_ancestors(int mount, const char *cgroup, cgroup_visitor *visit, void *context)
{
    CLEANUP(free_pointer) char *path = strdup(cgroup);

    for (char *end = path ? strchr(path, '\0') : NULL; end; end = strrchr(path, '/')) {
        CLEANUP(close_fd) int directory = -1;
        *end = '\0';
        error_destroy(open_in_root(mount, path, &directory));
        if (directory >= 0)
            visit(context, directory);
    }
}

static bool is_hierarchy(const struct mount *mount, const char *controller)
{
    if (!*controller)
        return strcmp(mount->type, "cgroup2") == 0;
    return strcmp(mount->type, "cgroup") == 0 && has_option(mount->type_options, controller);
}

/* Looks for the cgroup in what `viewer` has mounted. Either of us may be unable to see it. */
static void visit_as_seen_by(pid_t viewer, const struct search *search)
{
    CLEANUP(mount_table_deinit) struct mount_table table = {0};

    mount_table_read(&table, viewer);
    vec_for_each (mount, &table.mounts) {
        const char *below = path_below(mount->root, search->cgroup);
        CLEANUP(close_fd) int top = -1;

        if (!below || !is_hierarchy(mount, search->controller) ||
            mount_table_find(&table, mount->point) != mount)
            continue;
        error_destroy(process_open_path(&(struct process){.pid = viewer}, mount->point, &top));
        if (top >= 0)
            visit_cgroup_and_ancestors(top, below, search->visit, search->context);
    }
}

void process_visit_cgroups(pid_t pid, const char *controller, cgroup_visitor *visit, void *context)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    error_destroy(process_read_file(pid, "cgroup", &text));
    for_each_line (cgroup, &text) {
        strsep(&cgroup, ":");
        const char *controllers = strsep(&cgroup, ":");
        if (!cgroup || (*controllers && !has_option(controllers, controller)))
            continue;
        const struct search search = {*controllers ? controller : "", cgroup, visit, context};
        visit_as_seen_by(getpid(), &search);
        if (pid != getpid())
            visit_as_seen_by(pid, &search);
    }
}

const char *read_kernel_file(const char *directory, const char *name, struct buffer *text)
{
    char path[128];

    snprintf(path, sizeof(path), "%s/%s", directory, name);
    buffer_clear(text);
    error_destroy(read_file(path, MB, text));
    return buffer_string(text);
}
