/* Reads a YAML document by tables of keys. Every mistake is a usage error that names its line. */
#pragma once

#include <yaml.h>

#include "base/buffer.h"

/* Zero-initialised, it may be deinitialised. */
struct yaml_file {
    const char *name;
    yaml_document_t document;
    const yaml_node_t *root;
    const yaml_node_t *blamed; /* the innermost node at which something has failed */
};

/* Borrows the name. */
MUST_USE struct error *yaml_file_init(struct yaml_file *file, const char *name,
                                      const struct buffer *text);
void yaml_file_deinit(struct yaml_file *file);

typedef struct error *yaml_text_reader(const char *text, void *setting);
typedef struct error *yaml_node_reader(struct yaml_file *file, const yaml_node_t *node,
                                       void *setting);

/* A list of them ends with a zeroed entry, and has 32 at most. */
struct yaml_key {
    const char *name;
    size_t offset; /* of its setting */
    yaml_text_reader *read_text;
    yaml_node_reader *read_node; /* in place of that, for a list or a mapping */
};

/* Reads the root, and gives any error its place. The next two are for the readers of nodes. */
MUST_USE struct error *yaml_file_read(struct yaml_file *file, const struct yaml_key *keys,
                                      void *settings);

MUST_USE struct error *yaml_read_mapping(struct yaml_file *file, const yaml_node_t *node,
                                         const struct yaml_key *keys, void *settings);

/* Reads each item as the value of `item`. Anything but a list stands for a list of one. */
MUST_USE struct error *yaml_read_list(struct yaml_file *file, const yaml_node_t *node,
                                      const struct yaml_key *item, void *settings);
