/* The entries of arrays, and of the usual collections by the names of their private fields. */
#pragma once

#include "snapshot/objects.h"

struct entry {
    struct place key; /* nowhere, unless it is a dictionary */
    struct place value;
};

/* Returns whether it wants more. */
typedef bool entry_visitor(void *context, struct entry entry);

bool is_collection(struct object_reader *reader, struct object object);

/* As the collection counts them itself. */
uint64_t collection_count(struct object_reader *reader, struct object collection);

/* In the order in which it enumerates them. It ends even if the collection is damaged. */
void collection_visit(struct object_reader *reader, struct object collection, entry_visitor *visit,
                      void *context);
