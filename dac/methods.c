/* One method: its name, its module, and where in its IL an instruction came from. */
#include "answers.h"
#include "debug_directory.h"
#include "metadata.h"
#include "type_name.h"

/* Places in the tables of IXCLRDataProcess and IXCLRDataMethodInstance. */
enum {
    PROCESS_START_INSTANCES = 27,
    PROCESS_NEXT_INSTANCE = 28,
    PROCESS_END_INSTANCES = 29,

    INSTANCE_IL_OFFSETS = 12,
};

enum {
    IL_PROLOGUE = -2,
    SIGNATURE_RESULT = 2, /* after the convention and the count of parameters */
    MOST_IL_OFFSETS = 8,
};

static char16_t name[DAC_LONGEST_TEXT];

static void send_defined_method(uint64_t type, uint32_t token)
{
    struct com_object *metadata;
    struct sos_type data;
    const uint8_t *signature;
    uint32_t length, size;

    if (!CALL(sos, SOS_TYPE, type, &data))
        return;
    send_record((struct dac_record){DAC_CLASS}, type_name(type));
    if ((metadata = metadata_of(data.module)) &&
        CALL(metadata, METADATA_METHOD, token, NULL, name, DAC_LONGEST_TEXT, &length, NULL,
             &signature, &size, NULL, NULL)) {
        bool returns_bool =
            size > SIGNATURE_RESULT && signature[SIGNATURE_RESULT] == ELEMENT_BOOLEAN;
        send_record((struct dac_record){DAC_METHOD, .method = {token, returns_bool}}, name);
    }
    send_record((struct dac_record){DAC_MODULE}, module_name(data.module));
    send_pdb(data.module);
}

/* The DAC calls it "DynamicClass.NAME(PARAMETERS)". */
static void send_dynamic_method(uint64_t method)
{
    char16_t *start = name, *end = name;
    uint32_t length;

    if (!CALL(sos, SOS_METHOD_NAME, method, DAC_LONGEST_TEXT, name, &length))
        return;
    for (; *end && *end != u'('; end++)
        start = *end == u'.' && start == name ? end + 1 : start;
    *end = 0;
    send_record((struct dac_record){DAC_METHOD}, start);
}

hresult answer_method(uint64_t method)
{
    struct sos_method data;
    uint32_t count;

    if (!CALL(sos, SOS_METHOD, method, UINT64_C(0), &data, 0, NULL, &count))
        return RESULT_OK;
    if (data.is_dynamic || !(data.token << 8))
        send_dynamic_method(method);
    else
        send_defined_method(data.type, data.token);
    return RESULT_OK;
}

static void send_il_offset(uint64_t address)
{
    CLEANUP(com_release) struct com_object *instance = NULL;
    int32_t offsets[MOST_IL_OFFSETS];
    uint64_t position;
    uint32_t count;

    if (CALL_FOR_RESULT(process, PROCESS_START_INSTANCES, address, NULL, &position) != RESULT_OK)
        return;
    if (CALL(process, PROCESS_NEXT_INSTANCE, &position, &instance) && instance &&
        CALL(instance, INSTANCE_IL_OFFSETS, address, MOST_IL_OFFSETS, &count, offsets) &&
        count > 0 && (*offsets >= 0 || *offsets == IL_PROLOGUE))
        send_record((struct dac_record){DAC_IL_OFFSET, .il_offset = (uint32_t)MAX(*offsets, 0)},
                    NULL);
    (void)CALL(process, PROCESS_END_INSTANCES, position);
}

hresult answer_code(uint64_t address)
{
    uint64_t method;

    if (!CALL(sos, SOS_METHOD_AT, address, &method))
        return RESULT_OK;
    send_il_offset(address);
    return answer_method(method);
}

hresult answer_state_machine(uint64_t type)
{
    struct com_object *metadata;
    struct sos_type data;
    uint32_t token;

    if (CALL(sos, SOS_TYPE, type, &data) && (metadata = metadata_of(data.module)) &&
        CALL(metadata, METADATA_FIND_METHOD, data.token, u"MoveNext", NULL, 0, &token))
        send_defined_method(type, token);
    return RESULT_OK;
}
