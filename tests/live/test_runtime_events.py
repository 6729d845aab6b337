"""The built-in layouts account for every event, and every byte, that a real runtime sends."""

import pytest

from harness import SERVER_GC, Workload

pytestmark = pytest.mark.runtimes(since=6)  # 3.1 crashes under these variables

RUNTIME = "Microsoft-Windows-DotNETRuntime"
ALL_KEYWORDS = (1 << 44) - 1
# These would force a collection before there is a heap, and report every single allocation.
DISTURBING = 0x800000 | 0x2000000
ALLOCATION_SAMPLING = 1 << 43

# Every other event has a ClrInstanceID, mostly as its last field.
ANONYMOUS = {"MethodDetails", "ExceptionCatchStop", "ExceptionFilterStop", "ExceptionFinallyStop",
             "ExceptionThrownStop"}


def record(clrlens, runtime, trace, keywords, env):
    """The runtime's events from the start of the scenario `variety` to its end."""
    with Workload(runtime, "variety", env={
        "DOTNET_EnableEventPipe": "1",
        "DOTNET_EventPipeOutputPath": str(trace),
        "DOTNET_EventPipeConfig": f"{RUNTIME}:{keywords & ~DISTURBING:x}:5",
        **env,
    }) as target:
        # Its heap walk reaches every session that has the keywords for it.
        clrlens.run("heap", "collect", "-p", target.pid, "--via", "eventpipe",
                    "-o", trace.with_suffix(".gcdump"))
        assert target.finish() == 0
    return clrlens.rows("events", trace, "--provider", f"{RUNTIME}*")


@pytest.fixture(scope="module")
def events(clrlens, runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("variety")
    return [*record(clrlens, runtime, folder / "workstation.nettrace", ALL_KEYWORDS, {}),
            *record(clrlens, runtime, folder / "server.nettrace",
                    ALL_KEYWORDS & ~ALLOCATION_SAMPLING, SERVER_GC)]


def fields_of(events, name):
    return [event["fields"] for event in events if event["event"] == name]


def test_every_payload_is_decoded_to_its_end(events):
    names = {event["event"] for event in events}
    assert len(names) > 70
    assert {"GCBulkNode", "GCBulkRootStaticVar", "GCJoin", "MethodDCEndVerbose"} <= names
    assert not {event["event"] for event in events if "RawBytes" in event["fields"]}


def test_no_event_is_unknown_or_lacks_fields(events):
    lacking = {event["event"] for event in events if "ClrInstanceID" not in event["fields"]}
    assert lacking == ANONYMOUS
    lists = [event["fields"] for event in events if "Values" in event["fields"]]
    assert all(len(fields["Values"]) == fields["Count"] for fields in lists)


def test_values_are_those_of_the_program(events):
    assert 1000 in {each["BytesFreed"] for each in fields_of(events, "DecreaseMemoryPressure")}
    assert ("Large", "System.Object[]") in {
        (tick["AllocationKind"], tick["TypeName"])
        for tick in fields_of(events, "GCAllocationTick")}
    assert (2, "Induced", "NonConcurrentGC") in {
        (start["Depth"], start["Reason"], start["Type"]) for start in fields_of(events, "GCStart")}
    assert ("System.IO.FileNotFoundException", 0x80070002) in {
        (thrown["ExceptionType"], thrown["ExceptionHRESULT"])
        for thrown in fields_of(events, "ExceptionThrown")}


def test_the_padded_struct_of_a_compaction_lines_up(events):
    # The scenario keeps ten large arrays of 20,000 nulls.
    assert (200_000, 200_000) in {
        (heap["TotalRefs"], heap["ZeroRefs"])
        for compaction in fields_of(events, "GCLOHCompact") for heap in compaction["Values"]}
