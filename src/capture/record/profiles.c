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

/* DiagnosticSource turns an object into an event only by a rule that lists its properties. */
#define COMMAND_PROPERTIES                                                                         \
    "Command;Command.CommandText;Command.CommandType;Command.CommandTimeout;ConnectionId;"         \
    "Command.Connection.ServerVersion;Command.Connection.ConnectionString;"                        \
    "Command.Connection.Database;Command.Connection.DataSource;Command.Connection.PacketSize;"
#define SQL_CLIENT "SqlClientDiagnosticListener/System.Data.SqlClient."
#define EF_CORE "Microsoft.EntityFrameworkCore/Microsoft.EntityFrameworkCore.Database.Command."

#define SQL_START SQL_CLIENT "WriteCommandBefore@Activity1Start:-" COMMAND_PROPERTIES "Operation"
#define SQL_STOP SQL_CLIENT "WriteCommandAfter@Activity1Stop:"
#define EF_START                                                                                   \
    EF_CORE "CommandExecuting@Activity2Start:-" COMMAND_PROPERTIES                                 \
            "Command.Connection.ClientConnectionId;IsAsync"
#define EF_STOP EF_CORE "CommandExecuted@Activity2Stop:"
#define DATABASE_RULES SQL_START "\r\n" SQL_STOP "\r\n" EF_START "\r\n" EF_STOP

#define ASPNET "Microsoft.AspNetCore/Microsoft.AspNetCore."
#define REQUEST_RULES                                                                              \
    ASPNET "Routing.EndpointMatched:-RouteValues=Request.RouteValues.*Enumerate\r\n" ASPNET        \
           "Hosting.EndRequest:-StatusCode=httpContext.Response.StatusCode"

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
     {TASK_EVENTS, TASKS_FLOW_ACTIVITY_IDS, LEVEL_INFORMATIONAL}},
    {"requests", {ASPNET_HOSTING, UINT64_MAX, LEVEL_INFORMATIONAL}, .additions = request_details},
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
