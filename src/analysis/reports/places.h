/* The place in the user's code that a finding names, and the frames that show why. */
#pragma once

#include "analysis/reports/breakdown.h"

/* Its texts last as long as the report. */
struct place {
    const char *method; /* NULL if no frame of the user's is to blame */
    const char *text;   /* follows "in": the method with its line, or that there is none */
    const char *line;   /* "File.cs:12", or NULL */
    const char *leaf;   /* the innermost method, whoever's it is; NULL without a stack */
    bool is_managed;    /* the stack has a managed frame */
    struct value evidence;
    enum wait_kind wait;
};

/* The name, with the frame's file and line if it has them. NULL means no memory. */
const char *report_with_line(struct report *report, const char *name, const struct frame *frame);

/* The stack is to have its lines. */
MUST_USE struct error *place_of_stack(struct report *report, struct frame_stack stack,
                                      struct place *place);
MUST_USE struct error *place_of_site(struct report *report, uint32_t site, struct place *place);

/* The heaviest line of one culprit's groups, or of those without a culprit if it is NULL. */
MUST_USE struct error *place_of_culprit(struct report *report, const struct breakdown *breakdown,
                                        const char *culprit, struct place *place);

/* The same for the heaviest culprit, which may be none. `tally` is that of all its lines. */
MUST_USE struct error *place_of_heaviest(struct report *report, const struct breakdown *breakdown,
                                         struct place *place, struct tally *tally);

/* The same for the groups that have the label and the culprit of a sum. */
MUST_USE struct error *place_of_sum(struct report *report, const struct breakdown *breakdown,
                                    const struct group *sum, struct place *place);

static inline struct finding finding_at(enum finding_kind kind, enum severity severity,
                                        const struct place *place)
{
    return (struct finding){kind, severity, place->method, place->evidence};
}

static inline enum severity warning_if(bool is_harmful)
{
    return is_harmful ? SEVERITY_WARNING : SEVERITY_NOTE;
}
