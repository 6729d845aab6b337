#include "capture/etw/requests.h"

#include <strings.h>

#include "base/match.h"
#include "capture/etw/installed.h"
#include "capture/eventpipe/unloading.h"
#include "capture/record/naming.h"
#include "capture/record/session_plan.h"
#include "formats/layouts.h"

#define EVENT_SOURCE_SESSION_KEYWORD KEYWORD_BIT(44)

/* These sources of .NET's libraries have GUIDs that do not follow from their names. */
static const struct {
    const char *name;
    struct guid guid;
} irregular[] = {
    {TASK_EVENTS, GUID_OF(0x2e5dba47, 0xa3d2, 0x4d16, 0x8ee0, 0x6671ffdcd7b5)},
    {"System.Diagnostics.Eventing.FrameworkEventSource",
     GUID_OF(0x8e9f5090, 0x2d75, 0x4d03, 0x8a81, 0xe5afbf85daf1)},
};

void etw_requests_deinit(struct etw_requests *requests)
{
    vec_deinit(&requests->opening);
    vec_deinit(&requests->closing);
}

struct etw_request etw_runtime_request(const char *provider, uint64_t keywords, unsigned level)
{
    return (struct etw_request){*clr_guid_of_provider(provider), keywords, (uint8_t)level};
}

static const struct guid *known_guid(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(irregular); i++) {
        if (strcasecmp(irregular[i].name, name) == 0)
            return &irregular[i].guid;
    }
    return clr_guid_of_provider(name);
}

static struct error *find_guid(const char *name, struct descriptions *descriptions,
                               struct guid *guid)
{
    if (guid_parse(name, guid) || descriptions_find_provider(descriptions, name, guid))
        return NULL;
    if (known_guid(name))
        *guid = *known_guid(name);
    else
        TRY(etw_look_up_provider(name, guid));
    TRY(keep_name(descriptions->arena, name, &name));
    return descriptions_name_provider(descriptions, guid, name);
}

/* As EventPipe splits them: at each = and ; that is not between quotes, which are dropped. */
static struct error *encode_arguments(const struct eventpipe_provider *provider,
                                      struct etw_request *request)
{
    const char *text = provider->arguments ?: "";
    bool is_quoted = false;

    if (strlen(text) >= sizeof(request->arguments))
        return error_hint(error_usage("the arguments of %s are longer than ETW's %zu bytes",
                                      provider->name, sizeof(request->arguments)),
                          "EventPipe can carry them.");
    for (; *text; text++) {
        bool is_end = !is_quoted && (*text == '=' || *text == ';');
        if (*text == '"')
            is_quoted = !is_quoted;
        else
            request->arguments[request->arguments_size++] = *(is_end ? "" : text);
    }
    request->arguments_size += provider->arguments && !ends_with(provider->arguments, ";");
    return NULL;
}

/*
 * The runtime walks stacks itself, and only for the events where that is of use. It names a method
 * that it loads only at the verbose level. And to ETW no keywords are all, with the one that
 * collects.
 */
static void adapt_to_runtime(const struct session_plan *session, struct etw_request *request)
{
    if (TAKE_AND_RESET(request->has_stacks, false) || request->keywords == 0)
        request->keywords |= KEYWORD_STACK;
    if (session->needs_verbose_peer)
        request->level = LEVEL_VERBOSE;
}

/*
 * EventPipe gives an EventSource's events that have no keywords whatever is asked for. To ETW all
 * its events have this one, and the source itself leaves out those of other keywords.
 */
static void adapt_to_event_source(struct etw_request *request)
{
    bool is_event_source = request->provider.bytes[7] >> 4 == GUID_VERSION_OF_NAMES;

    for (size_t i = 0; i < ARRAY_SIZE(irregular); i++)
        is_event_source |= guid_equals(&irregular[i].guid, &request->provider);
    if (is_event_source && request->keywords != 0)
        request->keywords |= EVENT_SOURCE_SESSION_KEYWORD;
}

static struct error *add_provider(struct etw_requests *requests, const struct session_plan *session,
                                  const struct eventpipe_provider *provider,
                                  struct descriptions *descriptions)
{
    struct etw_request request = {
        .keywords = provider->keywords,
        .level = provider->level == LEVEL_ALWAYS ? LEVEL_VERBOSE : (uint8_t)provider->level,
        .has_stacks = session->request.with_stacks,
    };

    TRY(find_guid(provider->name, descriptions, &request.provider));
    TRY(encode_arguments(provider, &request));
    if (strcmp(provider->name, CLR_RUNTIME) == 0)
        adapt_to_runtime(session, &request);
    adapt_to_event_source(&request);
    return vec_push(&requests->opening, request);
}

static struct etw_request rundown(const struct etw_requests *requests, uint64_t keywords)
{
    uint64_t spared = requests->spares_compiled_code ? COMPILED_CODE_KEYWORDS : 0;

    return etw_runtime_request(CLR_RUNDOWN, keywords & ~spared, LEVEL_VERBOSE);
}

/* New code is reported first, and then the old, so that all has a name before any stack holds it.
 */
static struct error *add_naming(struct etw_requests *requests, uint64_t rundown_keywords)
{
    uint64_t keywords = (rundown_keywords & ~RUNDOWN_AT_END) | RUNDOWN_AT_START;

    TRY(vec_push(&requests->opening,
                 etw_runtime_request(CLR_RUNTIME, NAMING_KEYWORDS, LEVEL_VERBOSE)));
    return vec_push(&requests->opening, rundown(requests, keywords));
}

struct error *etw_requests_init(struct etw_requests *requests, const struct plan *plan,
                                struct descriptions *descriptions)
{
    const unsigned any_runtime = 0; /* ETW does not tell its version */
    CLEANUP(session_plan_deinit) struct session_plan session = {0};

    TRY(session_plan_init(&session, plan, any_runtime, RISK_UNSEEN));
    if (session.opening_rundown)
        TRY(add_naming(requests, session.opening_rundown));
    vec_for_each (provider, &session.providers.all)
        TRY(add_provider(requests, &session, provider, descriptions));

    uint64_t closing = session.request.rundown_keywords;
    return closing ? vec_push(&requests->closing, rundown(requests, closing)) : NULL;
}
