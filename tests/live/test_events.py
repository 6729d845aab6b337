"""`events` on what real runtimes write: fields, an application's payloads, and stacks."""

import struct
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness import workload_tool
from harness.agreement import disagreements

pytestmark = pytest.mark.runtimes(since=8, usually=10)

RUNTIME = "Microsoft-Windows-DotNETRuntime"
EVERYTHING = "0xffffffffffffffff:5"
KEY = "01234567-89ab-cdef-0123-456789abcdef"
MOMENT = "2024-02-29T12:34:56.7890000Z"
POINT = {"X": 3, "Label": "three"}
TRUTHS = {"yes": True, "no": False, "after": 42}
TEXT = '<größe> & "𝄞"\n\x1b[31m'

DESCRIBED = {
    "Manifest/Integers": {"i8": -8, "u8": 200, "i16": -1600, "u16": 60000, "i32": -2**31,
                          "u32": 2**32 - 1, "i64": -2**63, "u64": 2**64 - 1},
    "Manifest/Reals": {"single": 0.1, "wide": -2.5e300},
    "Manifest/Texts": {"text": TEXT, "empty": "", "letter": "é"},
    "Manifest/Truths": TRUTHS,
    "Manifest/Identity": {"key": KEY, "moment": MOMENT, "color": 7},
    "Manifest/Clashing": {"id": 99, "xmlns": "urn:x", "größe": 5},
    "Declared/Truths": TRUTHS,
    "Declared/Arrays": {"numbers": [1, -2, 3], "after": 42},
    "Declared/Nested": {"Field1": POINT, "after": 42},
    "Declared/Money": {"amount": 12.5, "after": 42},
    "Written/Plain": {"number": -5, "text": "five", "real": 0.25},
    "Written/Truths": TRUTHS,
    "Written/FourTruths": {"a": True, "b": False, "c": True, "d": True},
    "Written/Identity": {"key": KEY, "moment": MOMENT, "color": 7},
    "Written/Letter": {"letter": "é", "after": 42},
    "Written/Money": {"amount": 12.5, "after": 42},
    "Written/TruthsAndMoney": {"a": True, "b": True, "amount": 12.5},
    "Written/Nested": {"point": POINT, "after": 42},
    "Written/Pointer": {"pointer": 0x1234, "after": 42},
    "Written/Empty": {},
}

POINTS = struct.pack("<H", 2) + (struct.pack("<i", 3) + "three\0".encode("utf-16le")) * 2

# The runtime does not describe these, or not wholly.
RAW = {
    "Manifest/Bytes": struct.pack("<qi4B", 1, 4, 0xde, 0xad, 0, 0xef),
    "Declared/Structs": POINTS,
    "Written/Structs": POINTS,
    "Written/Arrays": struct.pack("<H4i", 3, 1, -2, 3, 42),
    "Written/Bytes": struct.pack("<H2Bi", 2, 0xde, 0xad, 42),
    "Written/Span": struct.pack("<qi", 15_000_000, 42),
    "Written/Offset": struct.pack("<qqi", 133536836967890000, 0, 42),
    "Written/Nullables": struct.pack("<?i?ii", True, 7, False, 0, 42),
}


@pytest.fixture(scope="module")
def record(dotnet_trace, runtime, tmp_path_factory):
    def run(scenario, *providers, arguments=(), buffer_mb=256):
        trace = tmp_path_factory.mktemp(scenario) / "trace.nettrace"
        dotnet_trace.run("collect", "--show-child-io", "-o", trace, "--buffersize", buffer_mb,
                         "--providers", ",".join(providers),
                         "--", *workload_tool(runtime).argv(scenario, *arguments))
        return trace

    return run


@pytest.fixture(scope="module")
def variety(record):
    return record("variety", f"{RUNTIME}:{EVERYTHING}")


@pytest.fixture(scope="module")
def payloads(record):
    return record("payloads", *(f"Workloads-{name}:{EVERYTHING}"
                                for name in ["Manifest", "Declared", "Written"]))


@pytest.fixture(scope="module")
def stacks(record):
    return record("stacks", f"Workloads-Stacks:{EVERYTHING}", f"{RUNTIME}:0x18:5")


def test_every_field_agrees_with_trace_event(variety):
    assert not disagreements(variety)


def test_where_picks_what_python_picks(clrlens, variety):
    rows = clrlens.rows("events", variety, "--event", "GCStart,Exception*")
    wanted = [row for row in rows if row["event"] == "ExceptionThrown"
              or row["fields"].get("Reason") == "Induced" and row["fields"]["Depth"] < 2]
    assert {"GCStart", "ExceptionThrown"} == {row["event"] for row in wanted}
    assert wanted == clrlens.rows("events", variety, "--where",
                                  "Reason == Induced && Depth < 2 || ExceptionType ~ *Exception")


def test_payloads_are_right_or_raw(clrlens, payloads):
    rows = clrlens.rows("events", payloads, "--provider", "Workloads-*")
    fields = {f"{row['provider'].removeprefix('Workloads-')}/{row['event']}": row["fields"]
              for row in rows}
    assert fields == DESCRIBED | {name: {"RawBytes": data.hex()} for name, data in RAW.items()}


def test_xml_holds_any_name_and_text(clrlens, payloads):
    document = clrlens.run("events", payloads, "--provider", "*-Manifest", "--format", "xml").output
    events = {event.get("event"): event.attrib for event in ElementTree.fromstring(document)}
    assert events["Texts"]["text"] == TEXT.replace("\x1b", "\\x1b")
    assert list(events["Clashing"].items())[-4:] == [
        ("id", "7"), ("id_1", "99"), ("_xmlns", "urn:x"), ("gr____e", "5")]


def callers_of_log(clrlens, trace):
    result = clrlens.run("events", trace, "--event", "Called", "--stacks", "--format", "jsonl")
    assert result.stderr == ""
    return {row["fields"]["frame"]: row["stack"][row["stack"].index("Workloads.Stacks.Log") + 1:]
            for row in result.rows}


def test_every_kind_of_method_has_its_name(clrlens, stacks):
    callers = callers_of_log(clrlens, stacks)
    del callers["shallow"], callers["deep"]
    assert len(callers) == 26
    for frame, stack in callers.items():
        assert stack[0] == frame and "Workloads.Program.Main" in stack[-2:]


def test_the_scenario_does_reuse_addresses(clrlens, stacks):
    loads = clrlens.rows("events", stacks, "--event", "MethodLoadVerbose", "--where",
                         "MethodName ~ Dynamic*")
    assert max(Counter(row["fields"]["MethodStartAddress"] for row in loads).values()) > 1


def test_a_cut_stack_is_marked(clrlens, stacks):
    callers = callers_of_log(clrlens, stacks)
    assert callers["shallow"][:82] == ["Workloads.Stacks.Recurse"] * 80 + [
        "Workloads.Stacks.Start", "Workloads.Program.Main"]
    assert set(callers["deep"][:-1]) == {"Workloads.Stacks.Recurse"}
    assert callers["deep"][-1] == "[stack cut at 100 frames]"


def test_a_pipe_gives_the_same_stacks(clrlens, stacks):
    piped = clrlens.rows("events", "-", "--stacks", "--event", "Called", stdin=stacks.read_bytes())
    assert piped == clrlens.rows("events", stacks, "--stacks", "--event", "Called")


def without_rundown(trace):
    data = trace.read_bytes()
    return data[:data.index("DotNETRuntimeRundown".encode("utf-16le"))]


def test_entry_points_name_precompiled_code_as_the_rundown_does(clrlens, variety):
    query = ["--event", "Exception*,Contention*,GCTriggered", "--stacks"]
    whole = clrlens.rows("events", variety, *query)
    cut = clrlens.rows("events", "-", *query, stdin=without_rundown(variety))
    assert any("System.Reflection.Assembly.Load" in row["stack"] for row in cut)
    assert cut == whole[:len(cut)]


def test_without_a_rundown_frames_are_addresses_and_the_cause_is_given(clrlens, stacks):
    result = clrlens.run("events", "-", "--event", "Called", "--stacks", "--format", "jsonl",
                         stdin=without_rundown(stacks))
    stack = result.rows[0]["stack"]
    assert stack[0].startswith("0x") and "Workloads.Stacks.Log" in stack
    assert "no rundown" in result.stderr


@pytest.mark.runtimes(10)
def test_loss_stands_where_the_events_are_missing(clrlens, record):
    trace = record("ticks", f"Workloads-Ticks:{EVERYTHING}", arguments=["count=200000"],
                   buffer_mb=1)
    rows = clrlens.rows("events", trace, "--event", "Tick,EventsLost")
    expected = 0
    for row in rows:
        assert row["fields"].get("Number", expected) == expected
        expected += row["fields"].get("Count", 1)
    assert expected in (200_000, 200_001)  # the runtime's closing ProcessInfo may be lost too

    losses = sum(row["event"] == "EventsLost" for row in rows)
    text = clrlens.run("events", trace, "--where", "Number == 0")
    assert text.stdout.count("EventsLost") == losses
    assert ("were lost" in text.stderr) == (losses > 0)
