#include "model/footprint.h"

#include "base/buffer.h"

void footprint_deinit(struct footprint *footprint)
{
    vec_deinit(&footprint->parts);
    arena_deinit(&footprint->texts);
    *footprint = (struct footprint){0};
}

static struct error *add_to_part(struct footprint *footprint, struct footprint_part added)
{
    vec_for_each (part, &footprint->parts) {
        if (part->category == added.category && strcmp(part->name, added.name) == 0) {
            part->bytes += added.bytes;
            part->earlier_bytes += added.earlier_bytes;
            return NULL;
        }
    }
    TRY_ALLOC(added.name = arena_string(&footprint->texts, added.name));
    return vec_push(&footprint->parts, added);
}

struct error *footprint_add(struct footprint *footprint, enum memory_category category,
                            uint64_t bytes, const char *format, ...)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    va_list arguments;

    if (bytes == 0)
        return NULL;
    va_start(arguments, format);
    buffer_vprintf(&name, format, arguments);
    va_end(arguments);
    TRY(buffer_check(&name));
    footprint->now.bytes[category] += bytes;
    return add_to_part(footprint, (struct footprint_part){category, buffer_string(&name), bytes});
}

struct error *footprint_set_earlier(struct footprint *footprint, const struct footprint *earlier,
                                    int64_t interval)
{
    footprint->earlier = earlier->now;
    footprint->interval = interval;
    vec_for_each (part, &earlier->parts)
        TRY(add_to_part(footprint, (struct footprint_part){part->category, part->name,
                                                           .earlier_bytes = part->bytes}));
    return NULL;
}

uint64_t footprint_resident(const struct footprint_totals *totals)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < MEMORY_CATEGORY_COUNT; i++)
        sum += totals->bytes[i];
    return sum;
}

const char *memory_category_name(enum memory_category category)
{
    static const char *const names[MEMORY_CATEGORY_COUNT] = {
        "gc-used", "gc-free", "malloc", "stacks", "runtime", "files", "other"};

    return names[category];
}
