#include "metadata.h"

#include <string.h>

enum {
    MODULE_NAME = 29, /* in the table of IXCLRDataModule */
    FIELD_IS_CONSTANT = 0x40,
    FIELD_IS_IN_IMAGE = 0x100,
    CACHED_MODULES = 1021,
};

static const struct com_id metadata_id = {
    0x7dac8207, 0xd3ae, 0x4c75, {0x9b, 0x67, 0x92, 0x80, 0x1a, 0x49, 0x7d, 0x44}};

static char16_t text[DAC_LONGEST_TEXT];

struct com_object *metadata_of(uint64_t module)
{
    static struct {
        uint64_t module;
        struct com_object *metadata;
    } cache[CACHED_MODULES];
    CLEANUP(com_release) struct com_object *object = NULL;
    size_t place = module % CACHED_MODULES;

    if (cache[place].module != module) {
        com_release(&cache[place].metadata);
        cache[place].module = module;
        if (CALL(sos, SOS_MODULE_OBJECT, module, &object))
            cache[place].metadata = com_query(object, &metadata_id);
    }
    return cache[place].metadata;
}

const char16_t *module_name(uint64_t module)
{
    CLEANUP(com_release) struct com_object *object = NULL;
    struct sos_module data;
    uint32_t length;

    *text = 0;
    if (CALL(sos, SOS_MODULE, module, &data) &&
        CALL(sos, SOS_FILE_NAME, data.file, DAC_LONGEST_TEXT, text, &length) && *text)
        return text;
    return CALL(sos, SOS_MODULE_OBJECT, module, &object) &&
                   CALL(object, MODULE_NAME, DAC_LONGEST_TEXT, &length, text)
               ? text
               : NULL;
}

static size_t constant_size(uint32_t element_type)
{
    static const uint8_t sizes[] = {
        [ELEMENT_BOOLEAN] = 1, [ELEMENT_CHAR] = 2, [ELEMENT_I1] = 1, [ELEMENT_U1] = 1,
        [ELEMENT_I2] = 2,      [ELEMENT_U2] = 2,   [ELEMENT_I4] = 4, [ELEMENT_U4] = 4,
        [ELEMENT_I8] = 8,      [ELEMENT_U8] = 8,
    };

    return element_type < sizeof(sizes) ? sizes[element_type] : 0;
}

bool define_field(uint64_t module, uint32_t token, struct field_definition *field)
{
    struct com_object *metadata = metadata_of(module);
    const void *constant = NULL;
    uint32_t length, attributes, constant_type, constant_length;

    if (!metadata || !CALL(metadata, METADATA_FIELD, token, NULL, text, DAC_LONGEST_TEXT, &length,
                           &attributes, NULL, NULL, &constant_type, &constant, &constant_length))
        return false;
    *field = (struct field_definition){text, attributes & FIELD_IS_IN_IMAGE,
                                       attributes & FIELD_IS_CONSTANT};
    if (field->is_constant && constant)
        memcpy(&field->constant, constant, constant_size(constant_type));
    return true;
}

void send_constants(const struct sos_type *data)
{
    struct com_object *metadata = metadata_of(data->module);
    struct field_definition field;
    void *position = NULL;
    uint32_t token, count;

    if (!metadata)
        return;

    const void *attribute = NULL;
    bool is_flags = CALL(metadata, METADATA_ATTRIBUTE, data->token, u"System.FlagsAttribute",
                         &attribute, &count) &&
                    attribute;
    while (CALL(metadata, METADATA_ENUM_FIELDS, &position, data->token, &token, 1, &count) &&
           count > 0) {
        if (define_field(data->module, token, &field) && field.is_constant)
            send_record((struct dac_record){DAC_CONSTANT, .constant = {field.constant, is_flags}},
                        field.name);
    }
    (void)CALL(metadata, METADATA_CLOSE_ENUM, position);
}
