/* Where each static field lies. */
#include "answers.h"
#include "loaded_types.h"
#include "metadata.h"
#include "method_table.h"
#include "threads.h"
#include "type_name.h"

/* A class's static references and boxed structs lie apart from its numbers. 0 is none. */
struct bases {
    uint64_t references;
    uint64_t numbers;
    uint32_t tid;
};

struct class
{
    uint64_t type;
    struct method_table table;
    struct sos_type data;
    uint64_t loader;
    bool is_named;
};

enum {
    WORD = sizeof(uint64_t),
    OPTIONAL_MEMBERS_START = 8 * WORD,
    OPTIONAL_MEMBERS_END = 40 * WORD,
    MOST_DYNAMIC_CLASSES = 1 << 20,
    DYNAMIC_CLASS_COUNT = 2 * WORD, /* in the header that a module's static numbers follow */
};

static void send_static(struct class *class, const struct sos_field *field, struct bases bases)
{
    bool is_in_heap = field->element_type == ELEMENT_CLASS || field->element_type == ELEMENT_STRUCT;
    uint64_t base = is_in_heap ? bases.references : bases.numbers;
    struct field_definition definition;

    if (!base)
        return;
    if (!class->is_named)
        send_record((struct dac_record){DAC_CLASS, .type.loader = class->loader},
                    type_name(class->type));
    class->is_named = true;
    if (define_field(class->data.module, field->token, &definition) && !definition.is_in_image)
        send_record((struct dac_record){DAC_STATIC,
                                        .field = {base + field->offset, field->type,
                                                  is_in_heap ? ELEMENT_CLASS : field->element_type,
                                                  bases.tid}},
                    definition.name);
}

static void send_statics(struct class *class, struct bases bases)
{
    if (!bases.references && !bases.numbers)
        return;
    for (struct field_iterator fields = fields_of(class->type, &class->data);
         fields_next(&fields);) {
        if (fields.field.is_static && !fields.field.is_thread_static == !bases.tid)
            send_static(class, &fields.field, bases);
    }
}

/*
 * In .NET 8 an instantiation has, somewhere after its table of methods, a pointer to its own static
 * fields and then its place in a table of its module. The entry starts with the base of references.
 */
static struct bases find_generic_bases(const struct class *class)
{
    struct sos_module_statics module;

    for (uint64_t at = class->type + OPTIONAL_MEMBERS_START;
         at < class->type + OPTIONAL_MEMBERS_END; at += WORD) {
        uint64_t place = read_word(at + WORD);
        if (place < MOST_DYNAMIC_CLASSES && read_word(read_word(at)) == class->type &&
            CALL(sos, SOS_MODULE_STATICS, class->table.module, &module)) {
            /* The table grows only when a class first needs its statics. */
            if (place >= read_word(module.numbers + DYNAMIC_CLASS_COUNT))
                break;
            uint64_t entry = read_word(module.dynamic_classes + place * 2 * WORD);
            return (struct bases){read_word(entry), entry};
        }
    }
    return (struct bases){0};
}

static struct bases find_bases(const struct class *class)
{
    struct sos_module_statics module;
    struct bases bases = {0};

    if (sos14)
        return CALL(sos14, SOS14_STATICS, class->type, &bases.numbers, &bases.references)
                   ? bases
                   : (struct bases){0};
    if (class->table.flags & TYPE_GENERICS)
        return find_generic_bases(class);
    if (!class->data.has_dynamic_statics &&
        CALL(sos, SOS_MODULE_STATICS, class->data.module, &module))
        bases = (struct bases){module.references, module.numbers};
    return bases;
}

static struct bases find_thread_bases(const struct class *class, uint64_t thread, uint32_t tid)
{
    struct sos_module_statics statics;
    struct sos_module module;
    struct bases bases = {.tid = tid};

    if (sos14)
        return CALL(sos14, SOS14_THREAD_STATICS, class->type, thread, &bases.numbers,
                    &bases.references)
                   ? bases
                   : (struct bases){0};
    if (!class->data.has_dynamic_statics && CALL(sos, SOS_MODULE, class->data.module, &module) &&
        CALL(sos, SOS_MODULE_THREAD_STATICS, thread, (uint32_t)module.index, &statics))
        bases = (struct bases){statics.references, statics.numbers, tid};
    return bases;
}

static bool send_class(uint64_t type)
{
    struct class class = {type};
    struct thread_iterator threads = {0};
    struct sos_type_fields counts;

    if (!CALL(sos, SOS_TYPE_FIELDS, type, &counts) || counts.statics == 0 ||
        !CALL(sos, SOS_TYPE, type, &class.data))
        return false;
    /* The runtime still lists a type whose statics have been collected, until it unloads that. */
    if (is_collectible(type, &class.loader) && !class.loader)
        return false;
    read_memory(type, &class.table, sizeof(class.table));
    if (counts.statics > counts.thread_statics)
        send_statics(&class, find_bases(&class));
    while (counts.thread_statics > 0 && threads_next(&threads)) {
        if (thread_runs(&threads.thread))
            send_statics(&class, find_thread_bases(&class, threads.address, threads.thread.tid));
    }
    return true;
}

hresult answer_statics(void)
{
    if (!visit_loaded_types(send_class))
        send_defect(DEFECT_STATICS);
    return RESULT_OK;
}
