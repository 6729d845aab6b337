/* A request that Kestrel has in flight. */
#include <ctype.h>
#include <time.h>

#include "base/units.h"
#include "snapshot/state/reader.h"

enum {
    TICK = 100,            /* nanoseconds */
    HEADERS_COMMITTED = 4, /* in Kestrel's RequestProcessingStatus */
};

#define TICKS_OF_DATE (UINT64_MAX >> 2)
#define TICKS_UNTIL_1970 UINT64_C(621355968000000000)

/* A core has no time of its own, but Kestrel keeps the date for its headers, to the second. */
static int64_t find_now(struct state_reader *reader, const char *date)
{
    struct tm parts = {0};

    if (reader->objects.snapshot->memory->time_utc)
        return reader->objects.snapshot->memory->time_utc;
    return date && strptime(date, "%a, %d %b %Y %T", &parts) ? (int64_t)timegm(&parts) * SECOND : 0;
}

/* ASP.NET Core starts an activity for a request unless all logging and tracing is off. */
static struct error *find_age(struct state_reader *reader, struct object context,
                              struct object connection, int64_t *age)
{
    uint64_t ticks =
        follow_number(reader, context, "HttpActivityFeature.Activity.StartTimeUtc._dateData") &
        TICKS_OF_DATE;
    const char *date;

    TRY(keep_string(
        reader,
        follow_object(reader, connection,
                      "_context.ServiceContext.DateHeaderValueManager._dateValues.String"),
        &date));
    int64_t now = find_now(reader, date);
    *age = now && ticks > TICKS_UNTIL_1970
               ? elapsed((int64_t)((ticks - TICKS_UNTIL_1970) * TICK), now)
               : -1;
    return NULL;
}

/* A method that Kestrel knows is a constant of an enum, such as "Get". */
static void append_method(struct state_reader *reader, struct object connection)
{
    struct place method = object_field(connection, "Method");
    const struct snapshot_type *type = read_type(&reader->objects, method.type);
    uint64_t bits = read_number(&reader->objects, method);

    for (size_t i = 0; type && i < type->constants.count; i++) {
        for (const char *at = type->constants.items[i].name;
             *at && type->constants.items[i].bits == bits; at++)
            buffer_putc(&reader->text, (char)toupper((unsigned char)*at));
    }
}

static struct error *name_endpoint(struct state_reader *reader, struct object connection,
                                   struct request_state *request)
{
    const char *route;

    TRY(keep_string(reader, follow_object(reader, connection, "Path"), &request->path));
    TRY(keep_string(reader, follow_object(reader, connection, "_endpoint.RoutePattern.RawText"),
                    &route));
    route = route ?: request->path ?: "";
    append_method(reader, connection);
    buffer_printf(&reader->text, " %s%s", *route == '/' ? "" : "/", route);
    return keep_text(reader, &request->endpoint);
}

/* Between requests, the context has no features. */
struct error *read_request(struct state_reader *reader, struct object context)
{
    struct object connection = follow_object(reader, context, "HttpContext._features.Collection");
    struct request_state request = {.thread = thread_with_local(reader, connection.address)};

    if (!object_is(connection,
                   "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpProtocol"))
        return NULL;
    request.is_upgraded = follow_number(reader, connection, "IsUpgraded") ||
                          follow_number(reader, connection, "IsExtendedConnectAccepted");
    request.has_replied =
        follow_number(reader, connection, "_requestProcessingStatus") >= HEADERS_COMMITTED;
    TRY(name_endpoint(reader, connection, &request));
    TRY(find_age(reader, context, connection, &request.age));
    TRY(map_put(&reader->connections, connection.address, reader->state->requests.count));
    return vec_push(&reader->state->requests, request);
}
