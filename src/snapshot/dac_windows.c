/* A core is read by running its own runtime's DAC, which is a library for Linux. */
#include "snapshot/dac.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static struct error *refusal(void)
{
    return error_hint(error_refused("the heap of a core can be read only on Linux"),
                      "Make a page of it there with 'clrlens view', or take a .gcdump.");
}

struct error *runtime_image_find(struct memory *memory, struct runtime_image *image)
{
    return refusal();
}

struct error *dac_file_find(struct dac_file *file, const struct memory *memory,
                            const struct runtime_image *image, const char *chosen)
{
    return refusal();
}

void dac_file_deinit(struct dac_file *file)
{
}

struct error *dac_start(const struct dac_file *file, struct memory *memory, int64_t timeout,
                        struct observer *observer, struct dac **dac)
{
    return refusal();
}
