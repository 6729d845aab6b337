#include "formats/ctf/compile.h"

enum {
    LONGEST_ARRAY_IN_RUN = 256
};

/* The bytes of a field that can be part of a run, or else 0. */
static uint32_t fixed_size(const struct ctf_field *field)
{
    if (field->alignment != 8)
        return 0;
    if (field->kind <= CTF_REAL)
        return field->byte_order == CTF_LITTLE && field->bits % 8 == 0 ? field->bits / 8 : 0;
    bool is_bytes = field->kind == CTF_ARRAY && !field->path && ctf_is_bytes(field);
    return is_bytes && field->length <= LONGEST_ARRAY_IN_RUN ? (uint32_t)field->length : 0;
}

static bool is_read(const struct ctf_field *field)
{
    return field->slot != SLOT_UNUSED || field->is_clock;
}

static struct ctf_step step_within_run(const struct ctf_field *field, uint32_t offset)
{
    struct ctf_step step = {STEP_POSITION, .offset = offset, .slot = field->slot, .field = field};

    if (field->kind == CTF_ARRAY)
        return step;
    step.kind = field->is_clock ? STEP_CLOCK : STEP_NUMBER;
    step.mask = UINT64_MAX >> (64 - field->bits);
    step.sign = field->is_signed ? UINT64_C(1) << (field->bits - 1) : 0;
    return step;
}

static bool is_variant_of_structs(const struct ctf_field *field)
{
    bool is_so = field->kind == CTF_VARIANT && field->alignment == 1;

    for (uint32_t i = 0; is_so && i < field->count; i++)
        is_so = field->members[i].kind == CTF_STRUCT;
    return is_so;
}

struct error *ctf_compile(struct ctf_metadata *metadata, struct ctf_field *scope)
{
    struct ctf_step *step, *run = NULL;

    if (!scope)
        return NULL;
    size_t most = 2 * (size_t)scope->count + 1;
    TRY(growth_add(&metadata->growth, most * sizeof(*step)));
    TRY_ALLOC(scope->steps = step = arena_array(&metadata->arena, most, sizeof(*step)));
    for (uint32_t i = 0; i < scope->count; i++) {
        struct ctf_field *member = &scope->members[i];
        if (fixed_size(member) > 0) {
            run = run ?: step++;
            if (is_read(member))
                *step++ = step_within_run(member, run->size);
            run->size += fixed_size(member);
            continue;
        }
        run = NULL;
        bool branches = i + 1 == scope->count && is_variant_of_structs(member);
        *step++ = (struct ctf_step){branches                     ? STEP_VARIANT
                                    : member->kind == CTF_STRING ? STEP_STRING
                                                                 : STEP_FIELD,
                                    .field = member};
        for (uint32_t option = 0; branches && option < member->count; option++)
            TRY(ctf_compile(metadata, &member->members[option]));
    }
    step->kind = STEP_END;
    return NULL;
}

bool ctf_is_verbatim(const struct ctf_field *scope)
{
    if (!scope || scope->alignment != 8)
        return false;
    for (uint32_t i = 0; i < scope->count; i++) {
        const struct ctf_field *member = &scope->members[i];
        bool is_same = member->kind == CTF_STRING ? member->width != 2
                                                  : member->kind <= CTF_REAL && member->width > 0 &&
                                                        fixed_size(member) == member->width;
        if (!is_same)
            return false;
    }
    return true;
}
