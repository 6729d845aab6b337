#include "analysis/diff/frame_matches.h"

#include <ctype.h>
#include <inttypes.h>

#include "analysis/diff/lambda_pairs.h"
#include "base/match.h"
#include "clr/names.h"

#define LAMBDA " lambda"
#define DIGITS "0123456789"

enum {
    NEAR_CALLEES = 3 /* how many frames inside a lambda it is recognised by */
};

struct name_parts {
    uint32_t plain;    /* the name without numbers */
    uint32_t family;   /* the same up to the end of LAMBDA; only if it has a number */
    uint32_t number;   /* of its lambda, from 1; 0 if it is none */
    uint32_t split_at; /* the length of the family's name */
};

struct matcher {
    struct diff *diff;
    uint32_t frame_count; /* before the shared ones were added */
    struct name_parts *parts;
    bool *is_used[DIFF_SIDES];
    struct interner names;
    struct lambda_pairs lambdas;
    struct map shared; /* frames, by their names */
    struct buffer text;
};

static void matcher_deinit(struct matcher *matcher)
{
    free(matcher->parts);
    free(matcher->is_used[DIFF_OLD]);
    free(matcher->is_used[DIFF_NEW]);
    interner_deinit(&matcher->names);
    lambda_pairs_deinit(&matcher->lambdas);
    map_deinit(&matcher->shared);
    buffer_deinit(&matcher->text);
}

/* A method that is made at run time, such as lambda_method12 or Regex3_Scan, has a serial. */
static bool drops_digits(const struct frame *frame, const struct buffer *so_far)
{
    return starts_with(frame->runtime_name, DYNAMIC_TYPE ".") ||
           ends_with(buffer_string(so_far), "AnonymousType");
}

static void append_plain_name(struct buffer *out, const struct frame *frame,
                              struct name_parts *parts)
{
    const char *at = frame->kind == FRAME_UNNAMED ? "[unnamed]" : frame->source_name;
    unsigned nesting = 0; /* a lambda among type arguments is not what the frame is */

    while (*at && !(frame->kind != FRAME_MANAGED && starts_with(at, "+0x"))) {
        if (starts_with(at, LAMBDA) && strchr(" .<>,[", at[strlen(LAMBDA)])) {
            unsigned long number = 1;
            buffer_puts(out, LAMBDA);
            at += strlen(LAMBDA);
            if (starts_with(at, " #") && isdigit((unsigned char)at[2])) {
                number = strtoul(at + 2, NULL, 10);
                at += 2 + strspn(at + 2, DIGITS);
            }
            if (nesting == 0 && parts->number == 0) {
                parts->number = (uint32_t)MIN(number, INT32_MAX);
                parts->split_at = (uint32_t)out->size;
            }
        } else if (isdigit((unsigned char)*at) && drops_digits(frame, out)) {
            at++;
        } else {
            nesting += *at == '<';
            nesting -= *at == '>' && nesting > 0;
            buffer_putc(out, *at++);
        }
    }
}

static struct error *split_name(struct matcher *matcher, uint32_t frame)
{
    struct name_parts *parts = &matcher->parts[frame];
    struct buffer *text = &matcher->text;

    buffer_clear(text);
    append_plain_name(text, frame_get(&matcher->diff->frames, frame), parts);
    TRY(buffer_check(text));
    TRY(intern_string(&matcher->names, buffer_string(text), &parts->plain));
    return intern(&matcher->names, buffer_string(text), parts->split_at, &parts->family);
}

static struct lambda_id lambda_of(const struct matcher *matcher, enum diff_side side,
                                  uint32_t frame)
{
    return (struct lambda_id){matcher->parts[frame].family, side, matcher->parts[frame].number};
}

/* The label is the frame before the first. */
static struct error *note_stack(struct matcher *matcher, enum diff_side side,
                                const struct stack_sum *sum)
{
    struct frame_stack stack = frame_table_stack(&matcher->diff->frames, sum->key.stack);

    for (size_t i = sum->key.label == NO_LABEL; i <= stack.depth; i++) {
        uint32_t frame = i == 0 ? sum->key.label : stack.frames[i - 1];
        uint32_t features[NEAR_CALLEES + 2];
        size_t count = 0;

        matcher->is_used[side][frame] = true;
        if (matcher->parts[frame].number == 0)
            continue;
        if (sum->key.label != NO_LABEL)
            features[count++] = matcher->parts[sum->key.label].plain;
        for (size_t near = excess(i, NEAR_CALLEES + 1); near <= i && near < stack.depth; near++) {
            if (near + 1 != i)
                features[count++] = matcher->parts[stack.frames[near]].plain;
        }
        TRY(lambda_pairs_note(&matcher->lambdas, lambda_of(matcher, side, frame), features, count,
                              sum->tally.samples));
    }
    return NULL;
}

/* A lambda has its number in the new build. */
static void append_shared_name(struct matcher *matcher, enum diff_side side, uint32_t frame)
{
    const struct name_parts *parts = &matcher->parts[frame];
    const char *plain = interner_get(&matcher->names, parts->plain);
    uint32_t number = parts->number;
    bool is_gone = false;

    if (number > 0 && side == DIFF_OLD)
        is_gone = !lambda_pairs_follow(&matcher->lambdas, parts->family, &number);
    buffer_append(&matcher->text, plain, parts->split_at);
    if (number > 1)
        buffer_printf(&matcher->text, " #%" PRIu32, number);
    buffer_printf(&matcher->text, "%s%s", plain + parts->split_at, is_gone ? " (old)" : "");
}

static struct error *share_frame(struct matcher *matcher, enum diff_side side, uint32_t id,
                                 uint32_t *match)
{
    struct diff *diff = matcher->diff;
    struct frame frame = *frame_get(&diff->frames, id);
    uint64_t *shared;
    uint32_t name;

    buffer_clear(&matcher->text);
    append_shared_name(matcher, side, id);
    TRY(buffer_check(&matcher->text));
    TRY(intern_string(&matcher->names, buffer_string(&matcher->text), &name));
    TRY_ALLOC(shared = map_entry(&matcher->shared, name));
    if (*shared == 0) {
        frame.source_name = buffer_string(&matcher->text);
        frame.file = NULL;
        frame.line = 0;
        TRY(frame_intern(&diff->frames, frame, match));
        *shared = (uint64_t)*match + 1;
    }
    *match = (uint32_t)(*shared - 1);
    return NULL;
}

static struct error *survey(struct matcher *matcher, enum diff_side side)
{
    struct diff *diff = matcher->diff;

    TRY_ALLOC(matcher->is_used[side] = calloc((size_t)matcher->frame_count + 1, sizeof(bool)));
    TRY_ALLOC(diff->matches[side] = calloc((size_t)matcher->frame_count + 1, sizeof(uint32_t)));
    for (size_t i = 0; i < diff->metric_count; i++) {
        vec_for_each (sum, &diff->metrics[i].sides[side].sums.all)
            TRY(note_stack(matcher, side, sum));
    }
    return NULL;
}

static struct error *share_frames(struct matcher *matcher, enum diff_side side)
{
    for (uint32_t id = 0; id < matcher->frame_count; id++) {
        if (matcher->is_used[side][id])
            TRY(share_frame(matcher, side, id, &matcher->diff->matches[side][id]));
    }
    return NULL;
}

struct error *match_frames(struct diff *diff)
{
    CLEANUP(matcher_deinit) struct matcher matcher = {diff, frame_count(&diff->frames)};

    TRY_ALLOC(matcher.parts = calloc((size_t)matcher.frame_count + 1, sizeof(*matcher.parts)));
    for (uint32_t id = 0; id < matcher.frame_count; id++)
        TRY(split_name(&matcher, id));
    TRY(survey(&matcher, DIFF_OLD));
    TRY(survey(&matcher, DIFF_NEW));
    TRY(lambda_pairs_find(&matcher.lambdas));
    /* In this order, so that a shared frame has the new build's module, owner and runtime name. */
    return share_frames(&matcher, DIFF_NEW) ?: share_frames(&matcher, DIFF_OLD);
}
