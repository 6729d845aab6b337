/* From code, or from a suspended async method, to a frame. */
#include "base/limits.h"
#include "base/match.h"
#include "clr/names.h"
#include "snapshot/state/reader.h"

struct description {
    struct method_place place;
    struct buffer type;
    struct buffer name;
    struct buffer module;
    struct buffer pdb_path;
};

static void description_deinit(struct description *description)
{
    buffer_deinit(&description->type);
    buffer_deinit(&description->name);
    buffer_deinit(&description->module);
    buffer_deinit(&description->pdb_path);
}

static struct error *set_text(struct buffer *buffer, const char *text)
{
    buffer_clear(buffer);
    buffer_puts(buffer, text);
    return buffer_check(buffer);
}

static struct error *take_method(struct description *description, const struct dac_record *record,
                                 const char *name)
{
    description->place.token = record->method.token;
    description->place.returns_bool = record->method.returns_bool;
    buffer_clear(&description->name);
    if (!starts_with(name, "IL_STUB_"))
        clr_append_method_name(
            &description->name,
            record->method.token ? buffer_string(&description->type) : DYNAMIC_TYPE, name);
    return buffer_check(&description->name);
}

static struct error *on_method(void *context, const struct dac_record *record, const char *text)
{
    struct description *description = context;

    switch (record->kind) {
    case DAC_CLASS:
        return set_text(&description->type, text);
    case DAC_METHOD:
        return take_method(description, record, text);
    case DAC_MODULE:
        TRY(check_limit(MAX_PATH_SIZE, strlen(text)));
        return set_text(&description->module, text);
    case DAC_PDB:
        memcpy(description->place.pdb_id, record->pdb_id, sizeof(record->pdb_id));
        return set_text(&description->pdb_path, text);
    case DAC_IL_OFFSET:
        description->place.how = AT_IL_OFFSET;
        description->place.where = record->il_offset;
        return NULL;
    default:
        return NULL;
    }
}

static struct error *name_place(struct state_reader *reader, struct dac_question question,
                                struct method_place place, uint64_t key, uint32_t *frame)
{
    CLEANUP(description_deinit) struct description description = {place};
    const uint64_t *known = map_find(&reader->frames, key);

    *frame = known ? (uint32_t)*known : NO_METHOD;
    if (known)
        return NULL;
    TRY(snapshot_ask(reader->objects.snapshot, question, on_method, &description));
    description.place.name = buffer_string(&description.name);
    description.place.module = buffer_string(&description.module);
    description.place.pdb_path = buffer_string(&description.pdb_path);
    if (*description.place.name)
        TRY(reader->namer->name(reader->namer, &description.place, frame));
    return map_put(&reader->frames, key, *frame);
}

struct error *name_code(struct state_reader *reader, enum dac_question_kind kind, uint64_t address,
                        uint32_t *frame)
{
    return name_place(reader, (struct dac_question){kind, address}, (struct method_place){0},
                      address, frame);
}

/* An address leaves the highest 16 bits of the key free for the state. */
struct error *name_await(struct state_reader *reader, uint64_t state_machine, int32_t state,
                         uint32_t *frame)
{
    return name_place(
        reader, (struct dac_question){ASK_STATE_MACHINE, state_machine},
        (struct method_place){.how = state < 0 ? ANYWHERE : AT_AWAIT, (uint32_t)state},
        state_machine ^ (uint64_t)state << 48, frame);
}
