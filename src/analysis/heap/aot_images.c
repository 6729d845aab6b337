#include "analysis/heap/aot_images.h"

#include <ctype.h>

#include "base/elf_identity.h"
#include "clr/providers.h"
#include "model/heap_assembly.h"

enum {
    MODULE_ID_IS_BASE_ADDRESS = 0x10
};

static struct error *find_image(struct aot_images *images, uint32_t process,
                                struct aot_image **image)
{
    TRY(vec_extend_to(&images->by_process, (size_t)process + 1));
    *image = &images->by_process.items[process];
    return NULL;
}

/* The event's first type tells as much as all. */
static struct error *on_types(void *images, const struct event *event, const struct value *fields)
{
    struct cursor payload = event_payload(event);
    struct aot_image *image;

    (void)fields;
    cursor_take(&payload, 4 + 2 + 8); /* Count, ClrInstanceID and TypeID */
    uint64_t module = cursor_u64(&payload);
    cursor_u32(&payload); /* TypeNameID */
    if (!(cursor_u32(&payload) & MODULE_ID_IS_BASE_ADDRESS))
        return NULL;
    TRY(find_image(images, event->process, &image));
    image->base = module;
    return NULL;
}

static struct error *on_module(void *context, const struct event *event, const struct value *fields)
{
    struct aot_images *images = context;
    const char *given = value_as_text(&fields[2]);
    char build_id[2 * LONGEST_BUILD_ID + 1] = "";
    struct aot_image *image;

    TRY(find_image(images, event->process, &image));
    if (!image->base || image->base != fields[0].uint)
        return NULL;
    for (size_t i = 0; i + 1 < sizeof(build_id) && isxdigit((unsigned char)given[i]); i++)
        build_id[i] = (char)tolower((unsigned char)given[i]);
    TRY(check_limit(MAX_PATH_SIZE, strlen(value_as_text(&fields[1]))));
    TRY(intern_text(&images->texts, value_as_text(&fields[1]), &image->path));
    return intern_text(&images->texts, build_id, &image->build_id);
}

static const struct subscription subscriptions[] = {
    {CLR_RUNTIME, "BulkType", on_types},
    {CLR_RUNDOWN, "ModuleDCEnd", on_module, {"ModuleID", "ModuleNativePath", "NativeBuildID"}},
    {0},
};

struct error *aot_images_subscribe(struct aot_images *images, struct dispatcher *dispatcher)
{
    pin_set(&images->pin);
    return dispatcher_subscribe(dispatcher, subscriptions, images);
}

void aot_images_deinit(struct aot_images *images)
{
    pin_check(&images->pin);
    vec_deinit(&images->by_process);
    interner_deinit(&images->texts);
}

struct error *aot_images_assign(const struct aot_images *images, uint32_t process,
                                struct heap_graph *graph)
{
    if (process >= images->by_process.count || !images->by_process.items[process].base)
        return NULL;

    const struct aot_image *known = &images->by_process.items[process];
    graph->origin.image.base = known->base;
    TRY(heap_keep_string(graph, known->path ?: "", &graph->origin.image.path));
    return heap_keep_string(graph, known->build_id ?: "", &graph->origin.image.build_id);
}
