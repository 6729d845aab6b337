#include "capture/record/profiles.h"

#include <strings.h>

#include "base/suggest.h"
#include "capture/record/provider_list.h"
#include "clr/providers.h"

#define COMMON_KEYWORDS                                                                            \
    (KEYWORD_GC | KEYWORD_ASSEMBLY_LOADER | KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_EXCEPTION |     \
     KEYWORD_THREADING | KEYWORD_IL_TO_NATIVE_MAP | KEYWORD_COMPILATION)

/* TraceEvent's default set, which dotnet-trace recorded until version 9. */
#define FORMER_DEFAULT_KEYWORDS UINT64_C(0x14C14FCCBD)

/*
 * DiagnosticSource turns an object into an event only by a rule that lists its properties. The "-"
 * keeps it from adding all others, such as a command's result. Only the arguments that
 * capture/masking knows get through. A rule of `database` extends that of `requests`, and so
 * replaces it.
 */
#define RULE(event, as, properties) event "@" as ":-" properties "\r\n"
#define STATEMENT "Command;Command.CommandText"
#define COMMAND_DETAILS                                                                            \
    ";Command.CommandType;Command.CommandTimeout;ConnectionId;Command.Connection.ServerVersion;"   \
    "Command.Connection.Database;Command.Connection.DataSource;Command.Connection.PacketSize"

#define EF_CORE "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."
#define EF_CORE_RULES(start, stop)                                                                 \
    RULE(EF_CORE "CommandExecuting", "Activity2Start", STATEMENT start)                            \
    RULE(EF_CORE "CommandExecuted", "Activity2Stop", stop)                                         \
    RULE(EF_CORE "CommandError", "Activity2Stop", stop)                                            \
    RULE(EF_CORE "CommandCanceled", "Activity2Stop", stop)

#define SQL_CLIENT(owner) "SqlClientDiagnosticListener/" owner ".Data.SqlClient.WriteCommand"
#define SQL_CLIENT_RULES(owner, start)                                                             \
    RULE(SQL_CLIENT(owner) "Before", "Activity1Start", "Id=OperationId;" STATEMENT start)          \
    RULE(SQL_CLIENT(owner) "After", "Activity1Stop", "Id=OperationId")                             \
    RULE(SQL_CLIENT(owner) "Error", "Activity1Stop", "Id=OperationId")

/* "Record" gives an activity its tags, but does not have the service's own exporter send it. */
#define DRIVER_RULE(source)                                                                        \
    "[AS]" source "/-Record:-Id=SpanId;CommandTags=TagObjects.*Enumerate;Status\r\n"
#define DRIVER_RULES                                                                               \
    DRIVER_RULE("Npgsql")                                                                          \
    DRIVER_RULE("MySqlConnector")                                                                  \
    DRIVER_RULE("connector-net") DRIVER_RULE("Oracle.ManagedDataAccess.Core")

#define SQL_RULES(ef_start, ef_stop, client_start)                                                 \
    EF_CORE_RULES(ef_start, ef_stop)                                                               \
    SQL_CLIENT_RULES("System", client_start)                                                       \
    SQL_CLIENT_RULES("Microsoft", client_start) DRIVER_RULES
#define DATABASE_RULES                                                                             \
    SQL_RULES(COMMAND_DETAILS ";Command.Connection.ClientConnectionId;IsAsync",                    \
              "CommandId;ConnectionId;Duration;IsAsync", COMMAND_DETAILS ";Operation")

/* Unlike HttpRequestOut's, these events come also where the service has no Activity. */
#define HTTP_CLIENT "HttpHandlerDiagnosticListener/System.Net.Http."
#define CALL_RULES                                                                                 \
    SQL_RULES("", "", "")                                                                          \
    RULE(HTTP_CLIENT "Request", "RecursiveActivity1Start",                                         \
         "Request.Method;Host=Request.RequestUri.Authority;Path=Request.RequestUri.AbsolutePath")  \
    RULE(HTTP_CLIENT "Response", "RecursiveActivity1Stop", "Status=Response.StatusCode")

/* The light level saves an event by learning the route only at the end. */
#define ASPNET "Microsoft.AspNetCore/Microsoft.AspNetCore."
#define STATUS_RULE ASPNET "Hosting.EndRequest:-StatusCode=httpContext.Response.StatusCode"
#define LAST_ROUTE "RouteValues=httpContext.Request.RouteValues.*Enumerate"
#define LIGHT_RULES                                                                                \
    CALL_RULES ASPNET "Hosting.UnhandledException:-" LAST_ROUTE "\r\n" STATUS_RULE ";" LAST_ROUTE
#define REQUEST_RULES                                                                              \
    CALL_RULES ASPNET                                                                              \
        "Routing.EndpointMatched:-RouteValues=Request.RouteValues.*Enumerate\r\n" STATUS_RULE

enum {
    DIAGNOSTIC_EVENTS = 0x2,
    DIAGNOSTIC_MESSAGES_AND_EVENTS = 0x3,
    TASKS_WAITS = 0x2,
    TASKS_FLOW_ACTIVITY_IDS = 0x80,
    TASKS_TELL_ACTIVITY_IDS = 0x40000,
};

static const struct eventpipe_provider request_details[] = {
    {DIAGNOSTIC_SOURCE, DIAGNOSTIC_EVENTS, LEVEL_INFORMATIONAL, RULES_OPENING REQUEST_RULES "\""},
    {TASK_EVENTS, TASKS_WAITS | TASKS_FLOW_ACTIVITY_IDS | TASKS_TELL_ACTIVITY_IDS, LEVEL_VERBOSE},
    {CLR_RUNTIME, COMMON_KEYWORDS | KEYWORD_CONTENTION, LEVEL_INFORMATIONAL},
    {CLR_SAMPLE_PROFILER, 0, LEVEL_INFORMATIONAL},
    {0},
};

static const struct eventpipe_provider light_request_details[] = {
    {DIAGNOSTIC_SOURCE, DIAGNOSTIC_EVENTS, LEVEL_INFORMATIONAL, RULES_OPENING LIGHT_RULES "\""},
    {TASK_EVENTS, TASKS_FLOW_ACTIVITY_IDS, LEVEL_INFORMATIONAL},
    {CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL},
    {0},
};

static const struct record_profile profiles[] = {
    {"dotnet-common", {CLR_RUNTIME, COMMON_KEYWORDS, LEVEL_INFORMATIONAL}},
    {"dotnet-sampled-thread-time", {CLR_SAMPLE_PROFILER, 0, LEVEL_INFORMATIONAL}},
    {"cpu-sampling",
     {CLR_SAMPLE_PROFILER, 0, LEVEL_INFORMATIONAL},
     {CLR_RUNTIME, FORMER_DEFAULT_KEYWORDS, LEVEL_INFORMATIONAL}},
    {"gc-verbose",
     {CLR_RUNTIME, KEYWORD_GC | KEYWORD_GC_HANDLE | KEYWORD_EXCEPTION, LEVEL_VERBOSE}},
    {"gc-collect",
     {CLR_RUNTIME, KEYWORD_GC, LEVEL_INFORMATIONAL},
     {CLR_RUNTIME "Private", KEYWORD_GC, LEVEL_INFORMATIONAL},
     .needs_no_names = true},
    {"alloc", .samples_allocations = true},
    {"counters", .needs_no_names = true, .keeps_counters = true},
    {"database",
     {DIAGNOSTIC_SOURCE, DIAGNOSTIC_MESSAGES_AND_EVENTS, LEVEL_VERBOSE,
      RULES_OPENING DATABASE_RULES "\""},
     {TASK_EVENTS, TASKS_FLOW_ACTIVITY_IDS, LEVEL_INFORMATIONAL},
     .follows_calls = true},
    {"requests",
     {ASPNET_HOSTING, UINT64_MAX, LEVEL_INFORMATIONAL},
     .follows_requests = true,
     .follows_calls = true,
     .additions = request_details},
    {"requests-light",
     {ASPNET_HOSTING, UINT64_MAX, LEVEL_INFORMATIONAL},
     .follows_requests = true,
     .follows_calls = true,
     .needs_no_names = true,
     .additions = light_request_details},
};

struct error *profile_find(const char *name, const struct record_profile **profile)
{
    CLEANUP(buffer_deinit) struct buffer known = {0};
    struct suggestions nearest = {.typed = name};

    for (size_t i = 0; i < ARRAY_SIZE(profiles); i++) {
        if (strcasecmp(profiles[i].name, name) == 0) {
            *profile = &profiles[i];
            return NULL;
        }
        suggestions_offer(&nearest, profiles[i].name);
        buffer_printf(&known, "%s%s", i > 0 ? ", " : "", profiles[i].name);
    }
    struct error *error = error_usage("there is no profile '%s'", name);
    return error_suggest(error_hint(error, "The profiles are %s.", buffer_string(&known)),
                         &nearest);
}

const char *profile_name_at(size_t index)
{
    return index < ARRAY_SIZE(profiles) ? profiles[index].name : NULL;
}
