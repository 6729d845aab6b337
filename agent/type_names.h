/* The names of classes, kept so that any thread can have one without asking the runtime. */
#pragma once

#include <pthread.h>

#include "metadata.h"

enum {
    NAME_SLOTS = 1 << 13,
    NAME_UNITS = 1 << 18,
};

/* Set `runtime` and `lock`, and leave the rest zero. When it is full, it starts afresh. */
struct type_names {
    struct runtime *runtime;
    pthread_mutex_t lock; /* never held in a call to the runtime */
    uint32_t count;
    uint32_t used_units;
    struct name_slot {
        uintptr_t class;
        uint32_t start;
    } slots[NAME_SLOTS];
    char16_t units[NAME_UNITS];
};

/* False if it has not been kept. */
bool type_names_recall(struct type_names *names, uintptr_t class, struct name *name);

/* Asks the runtime if need be, on the terms of metadata.h. */
void type_names_get(struct type_names *names, uintptr_t class, struct name *name);

/* For when a module is unloaded, since the ids of its classes will be used again. */
void type_names_forget(struct type_names *names);
