#include "analysis/requests/calls.h"

#include "base/match.h"

enum {
    MAX_TARGETS = 10000,
    FIRST_SERVER_ERROR = 500,
};

const char *call_kind_name(enum call_kind kind)
{
    return kind == CALL_SQL ? "sql" : "http";
}

const char *diagnostic_argument(const struct diagnostic *diagnostic, const char *key)
{
    const struct value *arguments = diagnostic->arguments;

    for (size_t i = 0; arguments->kind == VALUE_LIST && i < arguments->count; i++) {
        const struct value *pair = &arguments->items[i];
        if (pair->kind == VALUE_RECORD && pair->count == 2 &&
            strcmp(value_as_text(&pair->items[0]), key) == 0)
            return value_as_text(&pair->items[1]);
    }
    return NULL;
}

enum call_kind diagnostic_call_kind(const struct diagnostic *diagnostic)
{
    return starts_with(diagnostic->source, "HttpHandler") ? CALL_HTTP : CALL_SQL;
}

bool diagnostic_tells_failure(const struct diagnostic *stop)
{
    /* .NET writes a status by its name, if it has one. */
    static const char *const server_errors[] = {
        "InternalServerError", "NotImplemented",         "BadGateway",
        "ServiceUnavailable",  "GatewayTimeout",         "HttpVersionNotSupported",
        "InsufficientStorage", "VariantAlsoNegotiates",  "LoopDetected",
        "NotExtended",         "NetworkAuthentication*", NULL};
    const char *status = diagnostic_argument(stop, "Status");

    if (diagnostic_call_kind(stop) == CALL_HTTP)
        return !status || glob_match_any(server_errors, status) ||
               strtol(status, NULL, 10) >= FIRST_SERVER_ERROR;
    return ends_with(stop->name, "CommandError") || ends_with(stop->name, "CommandCanceled") ||
           (status && strcmp(status, "Error") == 0);
}

void call_targets_deinit(struct call_targets *targets)
{
    interner_deinit(&targets->texts);
    buffer_deinit(&targets->text);
}

struct error *call_targets_read(struct call_targets *targets, const struct diagnostic *diagnostic,
                                const char **target)
{
    const char *statement = diagnostic_argument(diagnostic, "CommandText");
    const char *host = diagnostic_argument(diagnostic, "Host");
    struct buffer *text = &targets->text;
    uint32_t id;

    buffer_clear(text);
    if (statement)
        buffer_puts(text, statement);
    else if (host && diagnostic_call_kind(diagnostic) == CALL_HTTP)
        buffer_printf(text, "%s %s%s", diagnostic_argument(diagnostic, "Method") ?: "", host,
                      diagnostic_argument(diagnostic, "Path") ?: "");
    else
        return NULL;
    TRY(buffer_check(text));
    if (interner_count(&targets->texts) < MAX_TARGETS ||
        interner_find(&targets->texts, buffer_string(text), text->size, &id))
        return intern_text(&targets->texts, buffer_string(text), target);
    *target = statement ? OTHER_TARGETS "statements]" : OTHER_TARGETS "addresses]";
    return NULL;
}

static void tally_call(struct call_tally *tally, const struct call *call)
{
    int64_t duration = period_length(call->period);

    if (tally->count++ == 0)
        *tally = (struct call_tally){call->kind, call->site, call->target, 1,
                                     .span = {call->period.start, call->period.start}};
    if (duration > tally->longest) {
        tally->longest = duration;
        tally->site = call->site;
    }
    tally->failed += call->has_failed;
    tally->time += (double)duration;
    tally->busy_time += elapsed(MAX(tally->span.end, call->period.start), call->period.end);
    tally->span.end = MAX(tally->span.end, call->period.end);
    tally->is_under_way |= !call->is_finished;
}

struct error *calls_tally(const call_list *calls, call_tallies *tallies)
{
    CLEANUP(map_deinit) struct map by_target = {0};

    tallies->count = 0;
    vec_for_each (call, calls) {
        struct call_tally *tally;
        TRY(vec_entry(tallies, &by_target, (uintptr_t)call->target, &tally));
        tally_call(tally, call);
    }
    return NULL;
}
