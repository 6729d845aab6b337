#include "snapshot/dac_file.h"

#include <elf.h>
#include <glob.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/match.h"
#include "base/units.h"
#include "base/wording.h"

#define RUNTIME_NAME "libcoreclr.so"
#define DAC_NAME "libmscordaccore.so"

/* What a single-file program exports as DotNetRuntimeInfo. */
struct runtime_info {
    char signature[18];
    uint32_t version;
    uint8_t id_size;
    uint8_t id[23];
};

enum {
    HEADERS_SIZE = 4096,
    LARGEST_DATA = 16 * MB, /* of a single-file program, in which to look for that */
};

static const struct memory_mapping *find_file_start(const struct memory *memory, const char *name)
{
    vec_for_each (mapping, &memory->mappings) {
        const char *own = path_base_name(mapping->path);
        if (mapping->file_offset == 0 && starts_with(own, name) &&
            (!own[strlen(name)] || strcmp(own + strlen(name), DELETED_FILE) == 0))
            return mapping;
    }
    return NULL;
}

static struct error *identify_library(struct memory *memory, struct runtime_image *image)
{
    uint8_t headers[HEADERS_SIZE];
    size_t got;

    TRY(memory_read(memory, image->base, headers, sizeof(headers), &got));
    elf_build_id_in(cursor_over(headers, got), image->build_id);
    return NULL;
}

static struct error *identify_single_file(struct memory *memory, struct runtime_image *image)
{
    static const char signature[] = "DotNetRuntimeInfo";
    CLEANUP(free_pointer) uint8_t *data = NULL;
    struct runtime_info info;
    size_t got, left = LARGEST_DATA;

    TRY_ALLOC(data = malloc(LARGEST_DATA));
    vec_for_each (mapping, &memory->mappings) {
        if (!(mapping->access & PF_W) || strcmp(mapping->path, image->path) != 0)
            continue;
        TRY(memory_read(memory, mapping->start, data, MIN(mapping->end - mapping->start, left),
                        &got));
        left -= got;
        const uint8_t *found = memmem(data, got, signature, sizeof(signature));
        if (!found || found + sizeof(info) > data + got)
            continue;
        memcpy(&info, found, sizeof(info));
        for (size_t i = 0; i < MIN(info.id_size, sizeof(info.id)); i++)
            snprintf(image->build_id + 2 * i, sizeof("ff"), "%02x", info.id[i]);
        image->is_single_file = true;
        break;
    }
    return NULL;
}

struct error *runtime_image_find(struct memory *memory, struct runtime_image *image)
{
    const struct memory_mapping *start = find_file_start(memory, RUNTIME_NAME);

    if (start) {
        *image = (struct runtime_image){start->start, start->path};
        return identify_library(memory, image);
    }
    *image = (struct runtime_image){0};
    if (memory->executable &&
        (start = find_file_start(memory, path_base_name(memory->executable)))) {
        *image = (struct runtime_image){start->start, start->path};
        TRY(identify_single_file(memory, image));
    }
    if (image->is_single_file)
        return NULL;
    if (memory->why_incomplete)
        return error_new("%s, and no .NET runtime is in what is left", memory->why_incomplete);
    return error_hint(error_refused("the process has no .NET runtime in it"),
                      "A program that was compiled with Native AOT has none that can be read.");
}

void dac_file_deinit(struct dac_file *file)
{
    buffer_deinit(&file->path);
}

static struct error *put_beside(struct buffer *path, const char *neighbour, const char *name)
{
    buffer_clear(path);
    buffer_append(path, neighbour, (size_t)(path_base_name(neighbour) - neighbour));
    buffer_puts(path, name);
    return buffer_check(path);
}

static bool identify_file(const char *path, struct elf_identity *identity)
{
    CLEANUP(close_fd) int fd = open_regular_file(path);

    return fd >= 0 && elf_identify(fd, 0, 0, identity) && *identity->build_id;
}

static struct error *take_chosen(struct dac_file *file, const struct runtime_image *image,
                                 const char *chosen)
{
    CLEANUP(buffer_deinit) struct buffer runtime = {0};
    struct elf_identity identity;
    struct stat status;

    if (stat(chosen, &status) < 0)
        return error_os(errno, "cannot open %s", chosen);
    buffer_printf(&file->path, "%s%s", chosen, S_ISDIR(status.st_mode) ? "/" DAC_NAME : "");
    TRY(buffer_check(&file->path));
    TRY(put_beside(&runtime, buffer_string(&file->path), RUNTIME_NAME));
    if (*image->build_id && identify_file(buffer_string(&runtime), &identity) &&
        strcmp(identity.build_id, image->build_id) != 0)
        return error_hint(error_new("%s is of another build of the runtime than the process's",
                                    buffer_string(&file->path)),
                          "The process had %s, with the build id %s.", image->path,
                          image->build_id);
    return NULL;
}

#define IN_INSTALLATION "/shared/Microsoft.NETCore.App/*/" RUNTIME_NAME
#define IN_PACKAGES "/microsoft.netcore.app.runtime.linux-*/*/runtimes/*/native/" RUNTIME_NAME

/* Where the installers and the SDK's package cache put runtimes. */
static const struct {
    const char *variable; /* whose value comes first, or NULL */
    const char *pattern;
} installations[] = {
    {"DOTNET_ROOT", IN_INSTALLATION},
    {NULL, "/usr/share/dotnet" IN_INSTALLATION},
    {NULL, "/usr/lib/dotnet" IN_INSTALLATION},
    {NULL, "/usr/lib64/dotnet" IN_INSTALLATION},
    {NULL, "/usr/local/share/dotnet" IN_INSTALLATION},
    {NULL, "/opt/dotnet" IN_INSTALLATION},
    {"HOME", "/.dotnet" IN_INSTALLATION},
    {"NUGET_PACKAGES", IN_PACKAGES},
    {"HOME", "/.nuget/packages" IN_PACKAGES},
};

/* Leaves the path empty if there is none. */
static struct error *find_installed(struct dac_file *file, const char *build_id)
{
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    struct elf_identity identity;

    for (size_t i = 0; i < ARRAY_SIZE(installations); i++) {
        const char *prefix = installations[i].variable ? getenv(installations[i].variable) : "";
        CLEANUP(globfree) glob_t found = {0};
        if (!prefix)
            continue;
        buffer_clear(&pattern);
        buffer_printf(&pattern, "%s%s", prefix, installations[i].pattern);
        glob(buffer_string(&pattern), 0, NULL, &found);
        for (size_t at = 0; at < found.gl_pathc; at++) {
            if (identify_file(found.gl_pathv[at], &identity) &&
                strcmp(identity.build_id, build_id) == 0)
                return put_beside(&file->path, found.gl_pathv[at], DAC_NAME);
        }
    }
    return buffer_check(&pattern);
}

struct error *dac_file_find(struct dac_file *file, const struct memory *memory,
                            const struct runtime_image *image, const char *chosen)
{
    if (chosen)
        return take_chosen(file, image, chosen);
    file->is_targets =
        memory->is_live && !image->is_single_file && !ends_with(image->path, DELETED_FILE);
    if (file->is_targets)
        return put_beside(&file->path, image->path, DAC_NAME);
    if (!*image->build_id && memory->why_incomplete)
        return error_of_kind(ERROR_TRUNCATED, "%s, and its runtime is not in what is left",
                             memory->why_incomplete);
    TRY(find_installed(file, image->build_id));
    if (file->path.size > 0)
        return NULL;
    return error_hint(error_refused("the runtime of %s (build id %s) is not installed here",
                                    image->path, *image->build_id ? image->build_id : "unknown"),
                      "Reading its heap runs the " DAC_NAME
                      " of that very build. Install that version of .NET, "
                      "set DOTNET_ROOT, or name a copy that you trust with %s.",
                      reword("the DAC's path"));
}
