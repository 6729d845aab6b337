/* One type: its sizes, where its references lie, and its fields. */
#include <string.h>

#include "answers.h"
#include "guard.h"
#include "metadata.h"
#include "method_table.h"
#include "type_name.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_SERIES = 1 << 20,
    TYPE_IS_NO_METHOD_TABLE = 2, /* in the handle of a pointer's type */
};

static void send_slots(uint64_t offset, uint64_t count)
{
    send_record((struct dac_record){DAC_SLOTS, .slots = {offset, count}}, NULL);
}

/*
 * The GC's description lies before the method table, and grows downwards: a count, and then for
 * each series of references its offset, and its size less that of the object.
 */
static void send_series(uint64_t type, uint64_t count, uint32_t base_size)
{
    for (uint64_t at = type - WORD - count * 2 * WORD; at < type - WORD; at += 2 * WORD)
        send_slots(read_word(at + WORD), (read_word(at) + base_size) / WORD);
}

/*
 * For an array of structs the count is negative. The offset of the first reference follows, and
 * then pairs: how many references there are, and how many bytes to skip after them.
 */
static void send_repeated_series(uint64_t type, uint64_t count, uint32_t base_size)
{
    uint64_t offset = read_word(type - 2 * WORD) - (base_size - WORD);

    for (uint64_t at = type - 3 * WORD; count > 0; count--, at -= WORD) {
        uint32_t references = read_u32(at);
        send_slots(offset, references);
        offset += (uint64_t)references * WORD + read_u32(at + sizeof(references));
    }
}

static void send_references(uint64_t type, const struct sos_type *data)
{
    int64_t count = (int64_t)read_word(type - WORD);

    if (count < 0 && count > -MOST_SERIES)
        send_repeated_series(type, (uint64_t)-count, data->base_size);
    else if (data->element_size > 0)
        send_slots(0, data->element_size / WORD);
    else if (count > 0 && count < MOST_SERIES)
        send_series(type, (uint64_t)count, data->base_size);
}

static void send_fields(uint64_t type, const struct sos_type *data, bool is_struct)
{
    static const char16_t field_of_enum[] = u"value__";
    struct field_iterator fields = fields_of(type, data);
    const struct sos_field *field = &fields.field;
    struct field_definition definition;

    while (fields_next(&fields) && !field->is_static) {
        bool has_name = define_field(data->module, field->token, &definition);
        send_record((struct dac_record){DAC_FIELD,
                                        .field = {field->offset, field->type, field->element_type}},
                    has_name ? definition.name : NULL);
        if (is_struct && has_name &&
            memcmp(definition.name, field_of_enum, sizeof(field_of_enum)) == 0)
            send_constants(data);
    }
}

/* What the walk needs comes first, should the DAC fail later. */
static bool send_type(uint64_t type)
{
    struct method_table table;
    struct sos_type data;

    if (read_memory(type, &table, sizeof(table)) < sizeof(table) ||
        !CALL(sos, SOS_TYPE, type, &data) || data.is_free)
        return false;

    /* The DAC leaves a string's NUL out of the base size. The GC does not. */
    struct dac_type facts = {data.parent, .base_size = table.base_size,
                             .element_size = (uint16_t)data.element_size,
                             .is_struct = (table.flags & TYPE_CATEGORY) == TYPE_IS_STRUCT};
    if ((table.flags & TYPE_CATEGORY) == TYPE_IS_ARRAY &&
        !(table.element & TYPE_IS_NO_METHOD_TABLE))
        facts.element = table.element;
    is_collectible(type, &facts.loader);

    send_record((struct dac_record){DAC_TYPE, .type = facts}, type_name(type));
    if (data.has_references)
        send_references(type, &data);
    send_record((struct dac_record){DAC_MODULE}, module_name(data.module));
    send_fields(type, &data, facts.is_struct);
    return true;
}

hresult answer_type(uint64_t type)
{
    guarded(send_type, type);
    return RESULT_OK;
}
