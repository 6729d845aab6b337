"""The reader on what real runtimes write, and the writer before real readers."""

from collections import Counter

import pytest

from harness import Workload

# Before 8, a session from start-up may crash the runtime.
pytestmark = pytest.mark.runtimes(since=8, usually=10)

ALL = "0xffffffffffffffff:5"
GC_AND_CODE = ["Microsoft-Windows-DotNETRuntime:0xc019:5",
               "Microsoft-DotNETCore-SampleProfiler:0:5"]


def record(runtime, trace, providers, *scenario, **env):
    with Workload(runtime, *scenario, env={
        "COMPlus_EnableEventPipe": "1",
        "COMPlus_EventPipeOutputPath": str(trace),
        "COMPlus_EventPipeConfig": ",".join(providers),
        **env,
    }) as target:
        assert target.finish() == 0
    return trace


@pytest.fixture
def transcribe(clrlens):
    def run(trace):
        clrlens.run("merge", trace, "-o", copy := trace.with_name("copy.nettrace"))
        return copy

    return run


@pytest.fixture(scope="module")
def busy(runtime, tmp_path_factory):
    return record(runtime, tmp_path_factory.mktemp("busy") / "busy.nettrace",
                  [f"Workloads-Busy:{ALL}", *GC_AND_CODE], "busy", "events=4000")


@pytest.fixture(scope="module")
def flood(runtime, tmp_path_factory):
    """Nothing is written until the process ends, so most events find the buffer full."""
    return record(runtime, tmp_path_factory.mktemp("flood") / "flood.nettrace",
                  [f"Workloads-Ticks:{ALL}"], "ticks", "count=100000",
                  COMPlus_EventPipeCircularMB="1", COMPlus_EventPipeRundown="0")


def test_counts_are_those_of_traceevent(clrlens, oracle, runtime, busy):
    def by_id(rows):
        counts = [Counter({(row["provider"], row["id"]): row["count"]}) for row in rows]
        return sum(counts, Counter())

    counts = by_id(clrlens.rows("stats", busy))
    assert counts == by_id(oracle.run("counts", busy).rows)
    assert counts["Workloads-Busy", 1] == 2000
    [info] = clrlens.rows("info", busy)
    assert (info["complete"], info["events"]) == (True, counts.total())
    assert info["runtime"] == runtime.version and "busy events=4000" in info["command"]


def test_stats_takes_filters(clrlens, busy):
    rows = clrlens.rows("stats", busy, "--provider", "Workloads-*", "--where", "Number < 10")
    assert [(row["event"], row["count"]) for row in rows] == [("RequestReceived", 40),
                                                              ("RequestServed", 40)]


def test_received_and_lost_add_up_to_sent(clrlens, flood):
    result = clrlens.run("stats", flood, "--format", "jsonl")
    counts = {row["event"]: row["count"] for row in result.rows}
    [info] = clrlens.rows("info", flood)
    assert not info["complete"] and info["lost_events"] > 0
    assert f"{info['lost_events']:,} events were lost" in result.stderr
    assert "EventsLost" not in counts
    # The runtime's ProcessInfo comes last, and may have found room or not.
    assert counts["Tick"] + counts.get("ProcessInfo", 0) + info["lost_events"] == 100_001


def test_a_copy_in_format_6_reads_the_same(clrlens, oracle, transcribe, busy):
    copy = transcribe(busy)
    events = clrlens.rows("events", busy, "--stacks")
    times = [event["time_ms"] for event in events]
    assert times == sorted(times)
    assert clrlens.rows("events", copy, "--stacks") == events

    def as_traceevent_reads(trace):
        return sorted(oracle.run("events", trace).output.splitlines())

    assert as_traceevent_reads(copy) == as_traceevent_reads(busy)


def test_a_copy_keeps_its_loss(clrlens, oracle, transcribe, flood):
    [info] = clrlens.rows("info", flood)
    totals = {"events": info["events"], "lost_events": info["lost_events"]}
    assert oracle.run("parse", transcribe(flood)).rows == [totals]


def test_a_copy_keeps_every_kind_of_payload(clrlens, oracle, runtime, transcribe, tmp_path):
    providers = [f"Workloads-{kind}:{ALL}" for kind in ("Manifest", "Declared", "Written")]
    trace = record(runtime, tmp_path / "payloads.nettrace", providers, "payloads",
                   COMPlus_EventPipeRundown="0")
    copy = transcribe(trace)
    assert clrlens.rows("events", copy) == clrlens.rows("events", trace)
    theirs = oracle.run("events", copy, "Workloads-Manifest").rows
    assert len(theirs) == 7 and theirs == oracle.run("events", trace, "Workloads-Manifest").rows


@pytest.mark.runtimes(10)
def test_dotnet_trace_names_the_frames_of_a_copy(dotnet_trace, transcribe, busy):
    copy = transcribe(busy)
    dotnet_trace.run("convert", copy, "--format", "speedscope")
    assert "Workloads.Busy.Start" in copy.with_suffix(".speedscope.json").read_text()
