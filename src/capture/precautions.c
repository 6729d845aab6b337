#include "capture/precautions.h"

#include "base/wording.h"
#include "capture/process/native_aot.h"

/* For the agent or a session, with its threads, and for the start of clrlens's own work: 11 MB. */
#define SMALLEST_ROOM (12 * MB)

/*
 * The GC's mark stack grows, and the runtime lists all references of one object at a time. That
 * took an eighth of a heap whose objects were all in one array.
 */
#define LARGEST_WALK_OVERHEAD (128 * MB)

enum {
    HEAP_BYTES_PER_OVERHEAD_BYTE = 8,
    BUFFER_SHARES = 3 /* the others are for the process, and for a clrlens beside it */
};

static struct memory_room room_of(const struct ipc_client *client)
{
    /* A process that swaps is not killed at its limit. */
    if (!client->process.pid || client->process.is_swapped)
        return (struct memory_room){.bytes = UINT64_MAX};
    return memory_gauge_read(&client->exit.gauge);
}

static struct error *check_room(const struct ipc_client *client, const char *work, uint64_t needed)
{
    struct memory_room room = room_of(client);

    if (room.bytes >= needed)
        return NULL;
    return error_hint(error_refused("%s may need %s inside %s, and %s", work,
                                    human_bytes(needed).text, client->label,
                                    describe_room(room).text),
                      "Nothing was started. Raise the limit, or try again when more is free.");
}

struct error *check_room_to_trace(const struct ipc_client *client)
{
    return check_room(client, "tracing", SMALLEST_ROOM);
}

uint64_t affordable_buffer(const struct ipc_client *client, uint64_t wanted)
{
    uint64_t share = room_of(client).bytes / BUFFER_SHARES / MB * MB;

    return MIN(wanted, MAX(share, MB));
}

struct error *check_room_to_walk(const struct ipc_client *client)
{
    uint64_t overhead = client->process.private_bytes / HEAP_BYTES_PER_OVERHEAD_BYTE;

    return check_room(client, "a heap walk", SMALLEST_ROOM + MIN(overhead, LARGEST_WALK_OVERHEAD));
}

struct error *check_walk_is_survived(const struct ipc_client *client)
{
    bool is_seen = client->process.pid;

    if (!client->is_native_aot || (is_seen && !process_has_server_gc(&client->process)))
        return NULL;
    return error_hint(error_refused("%s is a Native AOT program %s the server GC, which crashes in "
                                    "a heap walk by any tool",
                                    client->label, is_seen ? "with" : "and may have"),
                      "Nothing was started. With DOTNET_gcServer=0 it survives one.");
}

struct error *offer_force(struct error *error)
{
    if (!error_is(error, ERROR_REFUSED))
        return error;
    return error_hint(error, "%s%s%s takes the risk that the process is killed.", error->hint ?: "",
                      error->hint ? " " : "", reword("Forcing it"));
}
