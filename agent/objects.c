#include "objects.h"

/* Places in the tables of ICorProfilerInfo13 and ICorProfilerModuleEnum. */
enum slot {
    RELEASE = 2,
    GET_CLASS_FROM_OBJECT = 3,
    GET_FUNCTION_FROM_TOKEN = 8,
    IS_ARRAY_CLASS = 11,
    GET_FUNCTION_INFO = 15,
    GET_MODULE_INFO = 20,
    GET_MODULE_METADATA = 21,
    GET_ASSEMBLY_INFO = 26,
    GET_CLASS_LAYOUT = 40,
    GET_CLASS_ID_INFO_2 = 41,
    GET_ARRAY_OBJECT_INFO = 46,
    GET_BOX_CLASS_LAYOUT = 47,
    GET_APP_DOMAIN_STATIC_ADDRESS = 50,
    ENUM_MODULES = 66,
    GET_MODULE_INFO_2 = 70,
    GET_OBJECT_SIZE_2 = 80,
    ENUMERATE_OBJECT_REFERENCES = 93,
    GET_LOH_OBJECT_SIZE_THRESHOLD = 95,
    CREATE_HANDLE = 108,
    DESTROY_HANDLE = 109,
    GET_OBJECT_ID_FROM_HANDLE = 110,

    NEXT_MODULE = 7,
};

enum {
    WEAK_HANDLE = 1,
    MODULE_IS_COLLECTIBLE = 0x8,
    HIGHEST_RANK = 32,
    TOKEN_ROW = 0xffffff,
};

uintptr_t runtime_create_weak_handle(struct runtime *runtime, uintptr_t object)
{
    uintptr_t handle = 0;

    METHOD(runtime, CREATE_HANDLE, uintptr_t, uint32_t, uintptr_t *)
    (runtime, object, WEAK_HANDLE, &handle);
    return handle;
}

void runtime_destroy_handle(struct runtime *runtime, uintptr_t handle)
{
    METHOD(runtime, DESTROY_HANDLE, uintptr_t)(runtime, handle);
}

uintptr_t runtime_object_of(struct runtime *runtime, uintptr_t handle)
{
    uintptr_t object = 0;

    METHOD(runtime, GET_OBJECT_ID_FROM_HANDLE, uintptr_t, uintptr_t *)(runtime, handle, &object);
    return object;
}

uintptr_t runtime_class_of(struct runtime *runtime, uintptr_t object)
{
    uintptr_t class = 0;

    METHOD(runtime, GET_CLASS_FROM_OBJECT, uintptr_t, uintptr_t *)(runtime, object, &class);
    return class;
}

uint64_t runtime_object_size(struct runtime *runtime, uintptr_t object)
{
    size_t size = 0;

    METHOD(runtime, GET_OBJECT_SIZE_2, uintptr_t, size_t *)(runtime, object, &size);
    return size;
}

uint32_t runtime_large_size(struct runtime *runtime)
{
    uint32_t size = 0;

    METHOD(runtime, GET_LOH_OBJECT_SIZE_THRESHOLD, uint32_t *)(runtime, &size);
    return size;
}

uintptr_t runtime_array_elements(struct runtime *runtime, uintptr_t array)
{
    uint32_t lengths[HIGHEST_RANK];
    int32_t bounds[HIGHEST_RANK];
    uintptr_t elements = 0;

    METHOD(runtime, GET_ARRAY_OBJECT_INFO, uintptr_t, uint32_t, uint32_t *, int32_t *, uintptr_t *)
    (runtime, array, HIGHEST_RANK, lengths, bounds, &elements);
    return elements;
}

void runtime_visit_references(struct runtime *runtime, uintptr_t object, reference_visitor *visit,
                              void *argument)
{
    METHOD(runtime, ENUMERATE_OBJECT_REFERENCES, uintptr_t, reference_visitor *, void *)
    (runtime, object, visit, argument);
}

bool runtime_is_array(struct runtime *runtime, uintptr_t class, uintptr_t *element, uint32_t *rank)
{
    uintptr_t found = 0;

    if (METHOD(runtime, IS_ARRAY_CLASS, uintptr_t, uint32_t *, uintptr_t *,
               uint32_t *)(runtime, class, &(uint32_t){0}, &found, rank) != RESULT_OK)
        return false;
    *element = found;
    return true;
}

bool runtime_describe_class(struct runtime *runtime, uintptr_t class, struct class_facts *facts)
{
    *facts = (struct class_facts){0};
    return class &&
           !has_failed(METHOD(runtime, GET_CLASS_ID_INFO_2, uintptr_t, uintptr_t *, uint32_t *,
                              uintptr_t *, uint32_t, uint32_t *, uintptr_t *)(
               runtime, class, &facts->module, &facts->type, &facts->parent,
               ARRAY_SIZE(facts->arguments), &facts->argument_count, facts->arguments)) &&
           facts->argument_count <= ARRAY_SIZE(facts->arguments) && facts->type & TOKEN_ROW;
}

static hresult get_layout(struct runtime *runtime, uintptr_t class, struct field_place *places,
                          uint32_t *count, uint32_t *size)
{
    return METHOD(runtime, GET_CLASS_LAYOUT, uintptr_t, struct field_place *, uint32_t, uint32_t *,
                  uint32_t *)(runtime, class, places, *count, count, size);
}

uint32_t runtime_class_fields(struct runtime *runtime, uintptr_t class, struct field_place *places,
                              uint32_t capacity)
{
    uint32_t count = capacity;

    if (has_failed(get_layout(runtime, class, places, &count, &(uint32_t){0})))
        return 0;
    return MIN(count, capacity);
}

uint32_t runtime_box_header_size(struct runtime *runtime, uintptr_t class)
{
    uint32_t size = 0;

    METHOD(runtime, GET_BOX_CLASS_LAYOUT, uintptr_t, uint32_t *)(runtime, class, &size);
    return size;
}

uint32_t runtime_struct_size(struct runtime *runtime, uintptr_t class)
{
    uint32_t size = 0;

    if (runtime_box_header_size(runtime, class) > 0)
        get_layout(runtime, class, NULL, &(uint32_t){0}, &size);
    return size;
}

uintptr_t runtime_class_of_function(struct runtime *runtime, uintptr_t function)
{
    uintptr_t class = 0;

    METHOD(runtime, GET_FUNCTION_INFO, uintptr_t, uintptr_t *, void *, void *)
    (runtime, function, &class, NULL, NULL);
    return class;
}

uintptr_t runtime_loaded_class(struct runtime *runtime, uintptr_t module, uint32_t method)
{
    uintptr_t function = 0;

    METHOD(runtime, GET_FUNCTION_FROM_TOKEN, uintptr_t, uint32_t, uintptr_t *)
    (runtime, module, method, &function);
    return function ? runtime_class_of_function(runtime, function) : 0;
}

uintptr_t runtime_static_address(struct runtime *runtime, uintptr_t class, uint32_t field)
{
    struct class_facts facts;
    uintptr_t assembly = 0;
    uintptr_t domain = 0;
    uintptr_t address = 0;

    /* A generic class has no statics but those of its instances, which a walk leaves out. */
    if (!runtime_describe_class(runtime, class, &facts) || facts.argument_count > 0 ||
        has_failed(runtime_describe_module(runtime, facts.module, &assembly, NULL, 0, NULL)) ||
        has_failed(METHOD(runtime, GET_ASSEMBLY_INFO, uintptr_t, uint32_t, void *, void *,
                          uintptr_t *, void *)(runtime, assembly, 0, NULL, NULL, &domain, NULL)) ||
        has_failed(METHOD(runtime, GET_APP_DOMAIN_STATIC_ADDRESS, uintptr_t, uint32_t, uintptr_t,
                          uintptr_t *)(runtime, class, field, domain, &address)))
        return 0;
    return address;
}

hresult runtime_describe_module(struct runtime *runtime, uintptr_t module, uintptr_t *assembly,
                                char16_t *path, uint32_t capacity, uint32_t *length)
{
    return METHOD(runtime, GET_MODULE_INFO, uintptr_t, const void **, uint32_t, uint32_t *,
                  char16_t *, uintptr_t *)(runtime, module, NULL, capacity, length, path, assembly);
}

bool runtime_is_collectible(struct runtime *runtime, uintptr_t module)
{
    uint32_t flags = 0;

    METHOD(runtime, GET_MODULE_INFO_2, uintptr_t, void *, uint32_t, void *, void *, void *,
           uint32_t *)
    (runtime, module, NULL, 0, NULL, NULL, NULL, &flags);
    return flags & MODULE_IS_COLLECTIBLE;
}

hresult runtime_open_metadata(struct runtime *runtime, uintptr_t module, const struct com_id *id,
                              void **metadata)
{
    const uint32_t for_reading = 0;

    return METHOD(runtime, GET_MODULE_METADATA, uintptr_t, uint32_t, const struct com_id *,
                  void **)(runtime, module, for_reading, id, metadata);
}

void runtime_visit_modules(struct runtime *runtime, void (*visit)(uintptr_t module, void *argument),
                           void *argument)
{
    struct {
        com_method *const *methods;
    } *modules = NULL;
    uintptr_t module;

    if (has_failed(METHOD(runtime, ENUM_MODULES, void *)(runtime, &modules)))
        return;
    while (METHOD(modules, NEXT_MODULE, uint32_t, uintptr_t *,
                  uint32_t *)(modules, 1, &module, &(uint32_t){0}) == RESULT_OK)
        visit(module, argument);
    METHOD(modules, RELEASE)(modules);
}
