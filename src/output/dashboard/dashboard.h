/* One screen of `top`: a title, the vitals, a list that scrolls, a notice, and the keys. */
#pragma once

#include "base/buffer.h"
#include "model/series.h"

struct counter_list {
    const struct series *const *items; /* those of one provider, and of one name, stand together */
    size_t count;
};

struct allocator_list {
    const struct allocator *items; /* the greatest first */
    size_t count;
    uint64_t bytes; /* of them all */
    int64_t duration;
    bool is_approximate;
};

/* All is borrowed. */
struct dashboard {
    size_t width;
    size_t height;
    bool has_color;
    bool has_keys;

    const char *name;
    const char *details;
    const char *status;
    bool is_status_alarming;
    const char *notice; /* may be empty */
    const struct vital *vitals;
    size_t vital_count;
    struct counter_list counters;
    const struct allocator_list *allocators; /* in place of the counters, unless it is NULL */

    size_t scroll; /* lines of the list that are passed over; drawing brings it within the list */
    size_t page;   /* lines of the list that there was room for */
};

/* Appends at most `height` lines, none wider than `width`, each with its newline. */
void dashboard_draw(struct dashboard *dashboard, struct buffer *out);
