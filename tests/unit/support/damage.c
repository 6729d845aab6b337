#include "support/damage.h"

#include <sys/mman.h>

#include "base/file.h"
#include "support/test.h"

int memory_file(const struct buffer *contents)
{
    int fd = memfd_create("test", MFD_CLOEXEC);

    assert_int_equal(write_all(fd, contents->data, contents->size), 0);
    return fd;
}

void damaged_copy(struct buffer *copy, const struct buffer *original, uint64_t *seed)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};

    buffer_clear(copy);
    buffer_append(copy, original->data, original->size);
    for (uint64_t count = 1 + random_below(seed, 4); count > 0; count--) {
        uint64_t byte = random_below(seed, 2) ? random_below(seed, 256)
                                              : extremes[random_below(seed, sizeof(extremes))];
        copy->data[random_below(seed, copy->size)] = (char)byte;
    }
    if (random_below(seed, 8) == 0)
        copy->size = random_below(seed, copy->size);
}
