/*
 * What the runtime tells of objects, classes and modules. It checks none of the ids, so an object
 * must be one that cannot move meanwhile, and a class or a module one that cannot be unloaded.
 * A function that gives a number gives 0 if it fails.
 */
#pragma once

#include "runtime.h"

uintptr_t runtime_create_weak_handle(struct runtime *runtime, uintptr_t object);
void runtime_destroy_handle(struct runtime *runtime, uintptr_t handle);

/* 0 once it has died. Unless the process is paused, the address is out of date at once. */
uintptr_t runtime_object_of(struct runtime *runtime, uintptr_t handle);

uintptr_t runtime_class_of(struct runtime *runtime, uintptr_t object);
uint64_t runtime_object_size(struct runtime *runtime, uintptr_t object);

/* From which objects go to the large object heap. Not before the runtime has started. */
uint32_t runtime_large_size(struct runtime *runtime);

/* The address of the first. */
uintptr_t runtime_array_elements(struct runtime *runtime, uintptr_t array);

/* For each reference that is not null, in the order of a heap walk. True asks for the next. */
typedef int32_t reference_visitor(uintptr_t object, uintptr_t slot, void *argument);
void runtime_visit_references(struct runtime *runtime, uintptr_t object, reference_visitor *visit,
                              void *argument);

bool runtime_is_array(struct runtime *runtime, uintptr_t class, uintptr_t *element, uint32_t *rank);

struct class_facts {
    uintptr_t module;
    uint32_t type; /* its token in that module */
    uintptr_t parent;
    uint32_t argument_count;
    uintptr_t arguments[32];
};

/* False for an array, and for any other class that has no metadata. */
bool runtime_describe_class(struct runtime *runtime, uintptr_t class, struct class_facts *facts);

struct field_place {
    uint32_t field;  /* its token */
    uint32_t offset; /* in a struct, from its first field; else from the object's address */
};

/* How many it has filled in. Those of the class's parents are not among them. */
uint32_t runtime_class_fields(struct runtime *runtime, uintptr_t class, struct field_place *places,
                              uint32_t capacity);

/* These two give 0 unless it is a struct. */
uint32_t runtime_box_header_size(struct runtime *runtime, uintptr_t class);
uint32_t runtime_struct_size(struct runtime *runtime, uintptr_t class);

uintptr_t runtime_class_of_function(struct runtime *runtime, uintptr_t function);

/* The class of the method with this token, if it has been loaded. */
uintptr_t runtime_loaded_class(struct runtime *runtime, uintptr_t module, uint32_t method);

uintptr_t runtime_static_address(struct runtime *runtime, uintptr_t class, uint32_t field);

/* `length` counts the NUL. */
hresult runtime_describe_module(struct runtime *runtime, uintptr_t module, uintptr_t *assembly,
                                char16_t *path, uint32_t capacity, uint32_t *length);

bool runtime_is_collectible(struct runtime *runtime, uintptr_t module);

hresult runtime_open_metadata(struct runtime *runtime, uintptr_t module, const struct com_id *id,
                              void **metadata);

void runtime_visit_modules(struct runtime *runtime, void (*visit)(uintptr_t module, void *argument),
                           void *argument);
