#include "method_table.h"

bool is_collectible(uint64_t type, uint64_t *loader)
{
    struct sos_collectible data;
    bool is = CALL(sos6, SOS6_COLLECTIBLE, type, &data) && data.is_collectible;

    *loader = is ? read_word(data.loader_handle) : 0;
    return is;
}

struct field_iterator fields_of(uint64_t type, const struct sos_type *data)
{
    struct field_iterator fields = {0};
    struct sos_type_fields inherited = {0};

    if (CALL(sos, SOS_TYPE_FIELDS, type, &fields.counts) &&
        (!data->parent || CALL(sos, SOS_TYPE_FIELDS, data->parent, &inherited))) {
        fields.left = excess(fields.counts.instance, inherited.instance) + fields.counts.statics;
        fields.field.next = fields.counts.first;
    }
    return fields;
}

bool fields_next(struct field_iterator *fields)
{
    if (fields->left == 0)
        return false;
    fields->left--;
    return CALL(sos, SOS_FIELD, fields->field.next, &fields->field);
}
