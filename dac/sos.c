#include "sos.h"

#include <dlfcn.h>

#include "data_target.h"

enum {
    QUERY_INTERFACE = 0,
    RELEASE = 2,
    DLL_PROCESS_ATTACH = 1,
};

struct com_object *process, *sos, *sos6, *sos8, *sos12, *sos13, *sos14;

static const struct com_id process_id = {
    0x5c552ab6, 0xfc09, 0x4cb3, {0x8e, 0x36, 0x22, 0xfa, 0x03, 0xc7, 0x98, 0xb7}};

static const struct {
    struct com_object **object;
    struct com_id id;
} interfaces[] = {
    {&sos, {0x436f00f2, 0xb42a, 0x4b9f, {0x87, 0x0c, 0xe7, 0x3d, 0xb6, 0x6a, 0xe9, 0x30}}},
    {&sos6, {0x11206399, 0x4b66, 0x4edb, {0x98, 0xea, 0x85, 0x65, 0x4e, 0x59, 0xad, 0x45}}},
    {&sos8, {0xc12f35a9, 0xe55c, 0x4520, {0xa8, 0x94, 0xb3, 0xdc, 0x51, 0x65, 0xdf, 0xce}}},
    {&sos12, {0x1b93bacc, 0x8ca4, 0x432d, {0x94, 0x3a, 0x3e, 0x6e, 0x7e, 0xc0, 0xb0, 0xa3}}},
    {&sos13, {0x3176a8ed, 0x597b, 0x4f54, {0xa7, 0x1f, 0x83, 0x69, 0x5c, 0x6a, 0x8c, 0x5e}}},
    {&sos14, {0x9aa22aca, 0x6dc6, 0x4a0c, {0xb4, 0xe0, 0x70, 0xd2, 0x41, 0x6b, 0x98, 0x37}}},
};

struct com_object *com_query(struct com_object *object, const struct com_id *id)
{
    struct com_object *found = NULL;

    return CALL(object, QUERY_INTERFACE, id, &found) ? found : NULL;
}

void com_release(struct com_object **object)
{
    if (*object)
        (void)CALL(*object, RELEASE);
    *object = NULL;
}

hresult sos_open(void *library, uint64_t runtime_base)
{
    int (*initialise)(void *, uint32_t, void *) = dlsym(library, "DllMain");
    hresult (*create)(const struct com_id *, void *, struct com_object **) =
        dlsym(library, "CLRDataCreateInstance");

    if (!initialise || !create || !initialise(library, DLL_PROCESS_ATTACH, NULL))
        return RESULT_NO_CLASS;

    hresult result = create(&process_id, data_target(runtime_base), &process);
    if (has_failed(result))
        return result;
    for (size_t i = 0; i < ARRAY_SIZE(interfaces); i++) {
        *interfaces[i].object = com_query(process, &interfaces[i].id);
        if (!*interfaces[i].object && interfaces[i].object != &sos14)
            return RESULT_NO_INTERFACE;
    }
    return RESULT_OK;
}
