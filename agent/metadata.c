#include "metadata.h"

/* Places in the table of IMetaDataImport. */
enum slot {
    RELEASE = 2,
    CLOSE_ENUM = 3,
    GET_TYPE_DEF_PROPS = 12,
    ENUM_METHODS = 18,
    GET_FIELD_PROPS = 57,
    IS_VALID_TOKEN = 61,
    GET_NESTED_CLASS_PROPS = 62,
};

/* From ECMA-335. */
enum {
    FIELD_IS_STATIC = 0x10,
    FIELD_IS_CONSTANT = 0x40,
    FIELD_IS_IN_IMAGE = 0x100,

    ELEMENT_STRING = 0x0e,
    ELEMENT_STRUCT = 0x11,
    ELEMENT_CLASS = 0x12,
    ELEMENT_ARRAY = 0x14,
    ELEMENT_GENERIC = 0x15,
    ELEMENT_OBJECT = 0x1c,
    ELEMENT_VECTOR = 0x1d,
    ELEMENT_MODIFIER = 0x1f,
};

enum {
    DEEPEST_NESTING = 12
};

void name_add(struct name *name, const char16_t *text)
{
    while (*text && name->length < LONGEST_NAME - 1)
        name->units[name->length++] = *text++;
    name->units[name->length] = 0;
}

/* After the runtime has written at its end. */
static void name_extend(struct name *name, hresult result)
{
    while (!has_failed(result) && name->length < LONGEST_NAME - 1 && name->units[name->length])
        name->length++;
    name->units[name->length] = 0;
}

struct metadata *metadata_open(struct runtime *runtime, uintptr_t module)
{
    static const struct com_id import_id = {
        0x7dac8207, 0xd3ae, 0x4c75, {0x9b, 0x67, 0x92, 0x80, 0x1a, 0x49, 0x7d, 0x44}};
    void *metadata = NULL;

    return has_failed(runtime_open_metadata(runtime, module, &import_id, &metadata)) ? NULL
                                                                                     : metadata;
}

void metadata_close(struct metadata **metadata)
{
    if (*metadata)
        METHOD(*metadata, RELEASE)(*metadata);
}

void name_add_type(struct name *name, struct metadata *metadata, uint32_t type)
{
    uint32_t nest[DEEPEST_NESTING] = {type};
    size_t count = 1;

    while (count < DEEPEST_NESTING &&
           METHOD(metadata, GET_NESTED_CLASS_PROPS, uint32_t,
                  uint32_t *)(metadata, nest[count - 1], &nest[count]) == RESULT_OK)
        count++;
    while (count-- > 0) {
        name_extend(name, METHOD(metadata, GET_TYPE_DEF_PROPS, uint32_t, char16_t *, uint32_t,
                                 uint32_t *, uint32_t *, uint32_t *)(
                              metadata, nest[count], name->units + name->length,
                              LONGEST_NAME - name->length, &(uint32_t){0}, NULL, NULL));
        name_add(name, count > 0 ? u"+" : u"");
    }
}

struct field_properties {
    uint32_t type;
    uint32_t attributes;
    const uint8_t *signature;
    uint32_t signature_size;
};

static hresult read_field(struct metadata *metadata, uint32_t field, char16_t *name,
                          uint32_t capacity, struct field_properties *properties)
{
    return METHOD(metadata, GET_FIELD_PROPS, uint32_t, uint32_t *, char16_t *, uint32_t, uint32_t *,
                  uint32_t *, const uint8_t **, uint32_t *, void *, void *, void *)(
        metadata, field, &properties->type, name, capacity, NULL, &properties->attributes,
        &properties->signature, &properties->signature_size, NULL, NULL, NULL);
}

void name_add_field(struct name *name, struct metadata *metadata, uint32_t field)
{
    name_extend(name, read_field(metadata, field, name->units + name->length,
                                 LONGEST_NAME - name->length, &(struct field_properties){0}));
}

/* A signature is a mark, modifiers such as that for `volatile`, and the type. */
static uint8_t element_of(const struct field_properties *field)
{
    size_t at = 1;

    while (at + 1 < field->signature_size && field->signature[at] == ELEMENT_MODIFIER) {
        uint8_t first = field->signature[at + 1];
        at += 1 + (first < 0x80 ? 1 : first < 0xc0 ? 2 : 4);
    }
    at += at < field->signature_size && field->signature[at] == ELEMENT_GENERIC;
    return at < field->signature_size ? field->signature[at] : 0;
}

bool metadata_field(struct metadata *metadata, uint32_t field, struct field_facts *facts)
{
    struct field_properties properties = {0};

    if (!METHOD(metadata, IS_VALID_TOKEN, uint32_t)(metadata, field) ||
        has_failed(read_field(metadata, field, NULL, 0, &properties)))
        return false;

    uint8_t element = element_of(&properties);
    *facts = (struct field_facts){
        .type = properties.type,
        .is_static = (properties.attributes &
                      (FIELD_IS_STATIC | FIELD_IS_CONSTANT | FIELD_IS_IN_IMAGE)) == FIELD_IS_STATIC,
        .is_reference = element == ELEMENT_STRING || element == ELEMENT_CLASS ||
                        element == ELEMENT_ARRAY || element == ELEMENT_OBJECT ||
                        element == ELEMENT_VECTOR,
        .is_struct = element == ELEMENT_STRUCT,
    };
    return true;
}

uint32_t metadata_any_method(struct metadata *metadata, uint32_t type)
{
    void *enumeration = NULL;
    uint32_t method = 0;
    uint32_t count = 0;

    METHOD(metadata, ENUM_METHODS, void **, uint32_t, uint32_t *, uint32_t, uint32_t *)
    (metadata, &enumeration, type, &method, 1, &count);
    METHOD(metadata, CLOSE_ENUM, void *)(metadata, enumeration);
    return count == 1 ? method : 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static void add_class(struct name *name, struct runtime *runtime, uintptr_t class, unsigned depth)
{
    struct class_facts facts;
    uintptr_t element;
    uint32_t rank;

    if (depth < DEEPEST_NESTING && runtime_is_array(runtime, class, &element, &rank)) {
        add_class(name, runtime, element, depth + 1);
        for (uint32_t i = 0; i < rank; i++)
            name_add(name, i == 0 ? u"[" : u",");
        name_add(name, u"]");
        return;
    }

    bool is_known = depth < DEEPEST_NESTING && runtime_describe_class(runtime, class, &facts);
    CLEANUP(metadata_close)
    struct metadata *metadata = is_known ? metadata_open(runtime, facts.module) : NULL;
    if (!metadata) {
        name_add(name, UNKNOWN_CLASS);
        return;
    }
    name_add_type(name, metadata, facts.type);
    for (uint32_t i = 0; i < facts.argument_count; i++) {
        name_add(name, i == 0 ? u"[" : u",");
        add_class(name, runtime, facts.arguments[i], depth + 1);
    }
    name_add(name, facts.argument_count > 0 ? u"]" : u"");
}

void name_add_class(struct name *name, struct runtime *runtime, uintptr_t class)
{
    add_class(name, runtime, class, 0);
}
