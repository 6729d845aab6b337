/* Providers as dotnet-trace takes them: NAME[:KEYWORDS[:LEVEL[:KEY=VALUE;...]]],... */
#pragma once

#include "base/arena.h"
#include "base/vec.h"
#include "capture/eventpipe/request.h"

/* How the arguments of DiagnosticSource begin. A rule follows on each line, and then a quote. */
#define RULES_OPENING "FilterAndPayloadSpecs=\""

/* Zero-initialised, it is empty. It has each provider once. */
struct provider_list {
    VEC(struct eventpipe_provider) all;
    struct arena texts;
    bool takes_guids; /* in place of names, as ETW does */
};

void provider_list_deinit(struct provider_list *list);

/* Case does not matter. NULL if it is not there. */
struct eventpipe_provider *provider_list_find(const struct provider_list *list, const char *name);

/* One that is there already gets the keywords, level and rules of both. Texts are borrowed. */
MUST_USE struct error *provider_list_add(struct provider_list *list,
                                         struct eventpipe_provider provider);

/* Adds each provider of the text. What is wrong with it is a usage error. */
MUST_USE struct error *provider_list_parse(struct provider_list *list, const char *text);

/* Whether a session with this provider gets events of these keywords and this level. */
bool provider_enables(const struct eventpipe_provider *provider, uint64_t keywords, unsigned level);
