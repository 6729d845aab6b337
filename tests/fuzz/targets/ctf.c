/* The streams of a CTF trace, with "STREAM" between. Its metadata is after the manner of LTTng's.
 */
#include <fcntl.h>

#include "base/file.h"
#include "support/traces.h"

enum {
    MOST_STREAMS = 3
};

static const char metadata[] =
    "/* CTF 1.8 */"
    "typealias integer { size = 8; align = 8; } := u8;"
    "typealias integer { size = 16; align = 8; } := u16;"
    "typealias integer { size = 32; align = 8; } := u32;"
    "typealias integer { size = 64; align = 8; } := u64;"
    "typealias integer { size = 8; align = 8; encoding = UTF8; } := letter;"
    "trace { uuid = \"30313233-3435-3637-3839-616263646566\"; byte_order = le;"
    "  packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u8 stream_instance_id; };"
    "};"
    "env { domain = \"ust\"; };"
    "clock { name = monotonic; freq = 1000000000; offset = 1700000000000000000; };"
    "typealias integer { size = 27; align = 1; map = clock.monotonic.value; } := short_time;"
    "typealias integer { size = 64; align = 8; map = clock.monotonic.value; } := time;"
    "stream { id = 0;"
    "  packet.context := struct { time timestamp_begin, timestamp_end;"
    "    u64 content_size, packet_size, packet_seq_num, events_discarded; u32 cpu_id; };"
    "  event.header := struct {"
    "    enum : integer { size = 5; align = 1; } { compact = 0 ... 30, extended = 31 } id;"
    "    variant <id> { struct { short_time timestamp; } compact;"
    "      struct { u32 id; time timestamp; } extended; } v; } align(8);"
    "  event.context := struct { u32 _vpid, _vtid; letter _procname[17]; }; };"
    "stream { id = 1; event.header := struct { u8 id; }; };"

    "event { name = \"DotNETRuntime:EventSource\"; id = 0; stream_id = 0; fields := struct {"
    "  u32 _EventID; string _EventName, _EventSourceName, _Payload; }; };"
    "event { name = \"DotNETRuntime:GCStart_V1\"; id = 1; stream_id = 0; fields := struct {"
    "  u32 _Count, _Depth, _Reason, _Type; u16 _ClrInstanceID; }; };"
    "event { name = \"DotNETRuntime:ExceptionThrown_V1\"; id = 2; stream_id = 0; fields := struct {"
    "  string _ExceptionType, _ExceptionMessage; u64 _ExceptionEIP; u32 _ExceptionHRESULT;"
    "  u16 _ExceptionFlags, _ClrInstanceID; }; };"
    "event { name = \"DotNETRuntime:GCBulkNode\"; id = 3; stream_id = 0; fields := struct {"
    "  u32 _length; u64 ___data___length; letter ___data__[___data___length]; }; };"
    "event { name = \"Shop:Order\"; id = 40; stream_id = 0; fields := struct {"
    "  integer { size = 3; signed = true; } a; integer { size = 61; byte_order = be; } b;"
    "  floating_point { exp_dig = 11; mant_dig = 53; align = 64; } price;"
    "  u8 n; struct { u16 sizes[n]; string name; } lines[n]; u8 grid[2][n];"
    "  enum : u8 { none, text, many = 2 ... 9 } tag;"
    "  variant <tag> { struct { } none; string text; u32 many[3]; } note; }; };"
    "event { name = \"Shop:Tick\"; id = 0; stream_id = 1; fields := struct { u8 n; }; };";

static void add_file(const struct buffer *directory, const char *name, struct cursor contents)
{
    CLEANUP(buffer_deinit) struct buffer path = {0};

    buffer_printf(&path, "%s/%s", buffer_string(directory), name);
    CLEANUP(close_fd) int fd = open(buffer_string(&path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    require(fd >= 0 && write_all(fd, contents.at, cursor_left(&contents)) == 0);
}

void fuzz(struct cursor input)
{
    CLEANUP(scratch_directory_deinit) struct buffer directory = scratch_directory();
    struct cursor rest = input;

    add_file(&directory, "metadata", cursor_over(metadata, strlen(metadata)));
    for (char name[] = "0"; *name < '0' + MOST_STREAMS && cursor_left(&rest) > 0; (*name)++)
        add_file(&directory, name, take_until(&rest, "STREAM"));
    fuzz_trace(buffer_string(&directory), input);
}
