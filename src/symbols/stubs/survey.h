/* Finds out, while a recording runs, which of the user's methods each of its stubs calls. */
#pragma once

#include "symbols/resolver.h"

/* Set the first three members, and leave the rest zero. */
struct stub_survey {
    struct resolver *resolver;
    int (*open_memory)(void *context, uint32_t process); /* gives -1 if it may not be read */
    void *context;
    struct interner texts;
    VEC(struct waiting_stub) waiting;
    struct map settled; /* by process and name */
    VEC(struct found_target) found;
    struct map assembly_places; /* by module */
    VEC(struct assembly) assemblies;
};

void stub_survey_deinit(struct stub_survey *survey);

/* Subscribe after the resolver. */
MUST_USE struct error *stub_survey_subscribe(struct stub_survey *survey,
                                             struct dispatcher *dispatcher);

MUST_USE struct error *stub_survey_write(struct stub_survey *survey,
                                         struct native_emitter *emitter);
