/* One answer to a scrape, in Prometheus's text format. Samples may be added in any order. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"

enum metric_type {
    METRIC_COUNTER,
    METRIC_GAUGE,
    METRIC_SUMMARY,
};

/* Its name is valid as it is. One that clashes with an earlier family is left out. */
struct metric_family {
    const char *name;
    enum metric_type type;
    const char *help;
};

/* Zero-initialised, it is empty. A want of memory shows at the end, as in a buffer. */
struct exposition {
    struct interner names;
    VEC(struct exposed_family) families; /* by the id of their name */
    bool has_failed;
};

void exposition_deinit(struct exposition *exposition);

/* `labels` is a list from labels_append(), or "". */
void exposition_add(struct exposition *exposition, const struct metric_family *family,
                    const char *labels, double value);

/* The same for a part of a summary, whose suffix is "_count" or "_sum". */
void exposition_add_part(struct exposition *exposition, const struct metric_family *family,
                         const char *suffix, const char *labels, double value);

MUST_USE struct error *exposition_write(const struct exposition *exposition, struct buffer *out);

/* Appends name="value", escaped, and after a comma if it is not the first. */
void labels_append(struct buffer *labels, const char *name, const char *value);
