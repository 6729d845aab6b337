#include "capture/process/mounts.h"

#include "base/file.h"
#include "base/match.h"
#include "capture/process/lines.h"

/* The kernel writes a blank or a backslash in a path as three octal digits. */
static const char *take_field(char **line)
{
    char *field = strsep(line, " ");
    char *to = field;

    for (const char *from = field; from && *from; from++) {
        bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;
        *to++ = (char)(is_escape ? (from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7) : *from);
        from += is_escape ? 3 : 0;
    }
    if (to)
        *to = '\0';
    return field ?: "";
}

/* A line reads "ID PARENT DEVICE ROOT POINT OPTIONS [TAG...] - TYPE SOURCE OPTIONS". */
void mount_table_parse(struct mount_table *table)
{
    for_each_line (line, &table->text) {
        char *tail = strstr(line, " - ");
        struct mount mount;

        if (!tail)
            continue;
        tail += strlen(" - ");
        mount.type = take_field(&tail);
        take_field(&tail);
        mount.type_options = take_field(&tail);
        line += skip_words(line, 2) - line;
        mount.device = take_field(&line);
        mount.root = take_field(&line);
        mount.point = take_field(&line);
        mount.options = take_field(&line);
        error_destroy(vec_push(&table->mounts, mount));
    }
}

void mount_table_read(struct mount_table *table, pid_t pid)
{
    error_destroy(process_read_file(pid, "mountinfo", &table->text));
    mount_table_parse(table);
}

void mount_table_deinit(struct mount_table *table)
{
    vec_deinit(&table->mounts);
    buffer_deinit(&table->text);
}

/* Steps over slashes and "." to the next name. */
static const char *next_name(const char *path)
{
    while (*path == '/' || starts_with(path, "./") || strcmp(path, ".") == 0)
        path++;
    return path;
}

const char *path_below(const char *directory, const char *path)
{
    while (*(directory = next_name(directory))) {
        size_t length = strcspn(directory, "/");
        path = next_name(path);
        if (strcspn(path, "/") != length || strncmp(path, directory, length) != 0)
            return NULL;
        directory += length;
        path += length;
    }
    return starts_with(path, "/..") ? NULL : path;
}

const struct mount *mount_table_find(const struct mount_table *table, const char *path)
{
    const struct mount *found = NULL;

    /* The root's line need not come first. */
    vec_for_each (mount, &table->mounts) {
        if (path_below(mount->point, path) && (!found || path_below(found->point, mount->point)))
            found = mount;
    }
    return found;
}

bool has_option(const char *options, const char *option)
{
    for (const char *at = options; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        if (length == strlen(option) && starts_with(at, option))
            return true;
        at += length;
    }
    return false;
}

bool process_has_our_root(pid_t pid)
{
    CLEANUP(mount_table_deinit) struct mount_table ours = {0}, theirs = {0};

    mount_table_read(&ours, getpid());
    mount_table_read(&theirs, pid);
    const struct mount *our_root = mount_table_find(&ours, "/");
    const struct mount *their_root = mount_table_find(&theirs, "/");

    /* A chroot's own directory is not in its table. */
    if (!our_root || !their_root)
        return ours.text.size == theirs.text.size &&
               memcmp(buffer_string(&ours.text), buffer_string(&theirs.text), ours.text.size) == 0;
    return strcmp(our_root->device, their_root->device) == 0 &&
           strcmp(our_root->root, their_root->root) == 0;
}

/* Of one that we cannot look into we know as little as of one in a saved trace. */
int process_missing_file(pid_t pid)
{
    CLEANUP(close_fd) int root = process_open_root(pid);

    return root >= 0 && !process_has_our_root(pid) ? NOT_IN_CONTAINER : -1;
}
