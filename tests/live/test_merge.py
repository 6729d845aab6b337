"""Merging what real runtimes recorded: separate sessions of one process, and several processes."""

import json
import struct
from collections import Counter
from contextlib import ExitStack

import pytest
from harness import CLRLENS, Workload, planted_types
from harness.kernel import need_file_opens

pytestmark = pytest.mark.runtimes(usually=10)
ROUNDS = 300
APP = ("--providers", "Workloads-Alternation")
RUNTIME = ("--clrevents", "gc+exception")
STORY = ("--event", "Round,ExceptionThrown,GCStart")
TRUE_ORDER = ["Round", "ExceptionThrown"] * ROUNDS + ["GCStart"]
PID_STEP = 10_000_000
# In the header of format 4: the date, the clock at that date, and the pid.
DATE_AT, CLOCK_AT, PID_AT = 53, 69, 89


def start_recording(stack, trace, *flags):
    job = stack.enter_context(CLRLENS.start("record", "-o", trace, *flags))
    job.wait_for_output("Recording")
    return job


def record_sessions(runtime, folder, /, **sessions):
    with ExitStack() as stack:
        target = stack.enter_context(Workload(runtime, "alternation"))
        jobs = [start_recording(stack, folder / name, "-p", target.pid, *flags)
                for name, flags in sessions.items()]
        target.ask(f"alternate count={ROUNDS}")
        for job in jobs:
            job.stop()
        return target.pid


@pytest.fixture(scope="module")
def traces(runtime, tmp_path_factory):
    """`app`, `runtime` and `both` are of one process, and `stranger` is of another."""
    folder = tmp_path_factory.mktemp("sessions")
    record_sessions(runtime, folder, app=(*APP, "--rundown=false"), runtime=RUNTIME,
                    both=(*APP, *RUNTIME))
    record_sessions(runtime, folder, stranger=(*APP, *RUNTIME))
    return folder


def story(clrlens, *arguments):
    return [row["event"] for row in clrlens.rows("events", *arguments, *STORY)]


def pid_of(trace):
    return struct.unpack_from("<I", trace.read_bytes(), PID_AT)[0]


def disguise(trace, path, pid, like=None):
    """The trace with another pid, and with the date of `like`, as if from another machine."""
    whole = bytearray(trace.read_bytes())
    struct.pack_into("<I", whole, PID_AT, pid)
    if like:
        whole[DATE_AT:CLOCK_AT] = like.read_bytes()[DATE_AT:CLOCK_AT]
    path.write_bytes(whole)
    return path


def test_two_sessions_merge_into_the_true_order(clrlens, oracle, traces, tmp_path):
    inputs, merged = [traces / "runtime", traces / "app"], tmp_path / "merged.nettrace"
    assert "warning" not in clrlens.run("merge", *inputs, "-o", merged).stderr
    assert story(clrlens, merged) == story(clrlens, *reversed(inputs)) == TRUE_ORDER
    names = {"Round": "Round", "Exception/Start": "ExceptionThrown", "GC/Start": "GCStart"}
    theirs = oracle.run("events", merged).rows
    assert [names[row["name"]] for row in theirs if row["name"] in names] == TRUE_ORDER
    assert {row["pid"] for row in theirs} == {pid_of(traces / "app")}


def test_one_rundown_names_the_stacks_of_both(clrlens, traces):
    def is_named(*files):
        rows = clrlens.rows("events", *files, "--event", "Round", "--stacks")
        return ["Workloads.Alternation.Alternate" in row["stack"] for row in rows]

    assert is_named(traces / "app") == [False] * ROUNDS
    assert is_named(traces / "app", traces / "runtime") == [True] * ROUNDS


def test_what_several_sessions_recorded_counts_once(clrlens, traces):
    inputs = [traces / name for name in ("both", "app", "runtime")]
    assert story(clrlens, *inputs) == TRUE_ORDER
    result = clrlens.run("stats", *inputs, "--event", "Round", "--format", "jsonl")
    assert [row["count"] for row in result.rows] == [ROUNDS] and "duplicates" in result.stderr
    assert len(clrlens.rows("report", "gc", *inputs)) == 1
    assert clrlens.rows("sql", *inputs, "select count(*) n from events where event = 'Round'") == [
        {"n": ROUNDS}]


def test_an_offset_moves_one_file(clrlens, traces):
    inputs = [traces / "runtime", traces / "app"]
    assert story(clrlens, *inputs, "--offset", "app=+1h")[-ROUNDS:] == ["Round"] * ROUNDS
    assert story(clrlens, *inputs, "--offset", "-1h")[:ROUNDS] == ["Round"] * ROUNDS


@pytest.mark.parametrize("where", ["another container", "another machine"])
def test_one_pid_of_two_processes_stays_apart(clrlens, oracle, traces, tmp_path, where):
    ours, merged = traces / "both", tmp_path / "merged.nettrace"
    pid = pid_of(ours)
    theirs = disguise(traces / "stranger", tmp_path / "theirs", pid,
                      like=ours if where == "another machine" else None)
    assert f"shows as {pid + PID_STEP}" in clrlens.run("merge", ours, theirs, "-o", merged).stderr

    def stacks(*arguments):
        return [row["stack"] for row in clrlens.rows("events", *arguments, *STORY, "--stacks")]

    for inputs in [merged], [ours, theirs]:
        assert stacks(*inputs, "--pid", pid) == stacks(ours)
        assert stacks(*inputs, "--pid", pid + PID_STEP) == stacks(theirs)
    rounds = oracle.run("events", merged, "Workloads-Alternation").rows
    assert Counter(row["pid"] for row in rounds if row["name"] == "Round") == {
        pid: ROUNDS, pid + PID_STEP: ROUNDS}


@pytest.mark.runtimes(10)
def test_dotnet_trace_opens_a_merger_of_processes(clrlens, dotnet_trace, runtime, tmp_path):
    with ExitStack() as stack:
        for name in "ab":
            target = stack.enter_context(Workload(runtime, "alternation"))
            clrlens.run("record", "-p", target.pid, "-o", tmp_path / name, "--duration", "300ms")
    merged = tmp_path / "merged.nettrace"
    clrlens.run("merge", tmp_path / "a", tmp_path / "b", "-o", merged)
    dotnet_trace.run("convert", merged, "--format", "speedscope")
    profile = json.loads(merged.with_suffix(".speedscope.json").read_text())
    assert sum("Workloads.Program.Main" in frame["name"] for frame in profile["shared"]["frames"])


@pytest.mark.runtimes(10)
def test_a_heap_walk_survives(clrlens, start_workload, traces, tmp_path):
    target, walk, merged = start_workload("planted", "count=1000"), tmp_path / "w", tmp_path / "m"
    clrlens.run("record", "-p", target.pid, "-o", walk, "--duration", "100ms",
                "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5")
    clrlens.run("merge", traces / "both", walk, walk, "-o", merged)
    rows = clrlens.rows("heap", "types", merged)
    assert rows == clrlens.rows("heap", "types", walk)
    totals = {row["type"]: (row["count"], row["bytes"]) for row in rows}
    assert planted_types(1000).items() <= totals.items()


def test_one_recording_takes_several_processes(clrlens, oracle, start_workload, tmp_path):
    targets, trace = [start_workload("alternation") for _ in range(2)], tmp_path / "trace"
    pids = [word for target in targets for word in ("-p", target.pid)]
    with ExitStack() as stack:
        job = start_recording(stack, trace, *pids, *APP)
        for target in targets * 3:
            target.ask("alternate")
        assert "Recording 2 processes" in job.stop().stderr
    rows = clrlens.rows("events", trace, "--event", "Round", "--stacks")
    assert [row["pid"] for row in rows] == [target.pid for target in targets] * 3
    assert all("Workloads.Alternation.Alternate" in row["stack"] for row in rows)
    assert oracle.run("parse", trace).rows[0]["lost_events"] == 0
    assert "only one process" in clrlens.run("heap", "types", *pids, code=2).stderr


@pytest.mark.root
@pytest.mark.runtimes(10)
def test_one_recording_keeps_containers_apart(clrlens, start_workload, tmp_path):
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    targets = [start_workload("alternation", prefix=container) for _ in range(2)]
    pids = [word for target in targets for word in ("-p", target.pid)]
    with ExitStack() as stack:
        job = start_recording(stack, tmp_path / "trace", *pids, *APP)
        for target in targets:
            target.ask("alternate")
        assert f"shows as {1 + PID_STEP}" in job.stop().stderr
    rows = clrlens.rows("events", tmp_path / "trace", "--event", "Round", "--stacks")
    assert [row["pid"] for row in rows] == [1, 1 + PID_STEP]
    assert all("Workloads.Alternation.Alternate" in row["stack"] for row in rows)


@pytest.mark.root
@pytest.mark.runtimes(10)
def test_the_kernels_events_fall_into_place(clrlens, start_workload, tmp_path):
    need_file_opens()
    targets = [start_workload("alternation") for _ in range(2)]
    pids = [word for target in targets for word in ("-p", target.pid)]
    opened = "/dev/zero"
    with ExitStack() as stack:
        jobs = [start_recording(stack, tmp_path / "os", *pids, "--os", *RUNTIME),
                start_recording(stack, tmp_path / "app", *pids, *APP)]
        for target in targets:
            target.ask(f"alternate path={opened}")
        for job in jobs:
            job.stop()
    rows = clrlens.rows("events", tmp_path / "app", tmp_path / "os", "--where",
                        f"event == Round || event == GCStart || Path == '{opened}'")
    assert [(row["pid"], row["event"]) for row in rows] == [
        (target.pid, event) for target in targets for event in ("FileOpen", "Round", "GCStart")]


@pytest.mark.runtimes(10)
def test_stats_groups_sums_and_buckets(clrlens, traces):
    trace = traces / "both"
    events = clrlens.rows("events", trace, "--event", "Round")
    assert clrlens.rows("stats", trace, "--by", "pid,event", "--sum", "Number") == [
        {"pid": pid_of(trace), "event": "Round", "count": ROUNDS, "sum_Number": sum(range(ROUNDS))}]
    assert clrlens.rows("stats", trace, "--by", "ExceptionType") == [
        {"ExceptionType": "System.InvalidOperationException", "count": ROUNDS}]
    assert clrlens.rows("stats", trace, "--event", "GCStart", "--by", "Reason,Depth") == [
        {"Reason": "Induced", "Depth": 2, "count": 1}]
    buckets = clrlens.rows("stats", trace, "--event", "Round", "--interval", "2ms")
    assert [(row["time_ms"], row["count"]) for row in buckets] == sorted(
        Counter(event["time_ms"] // 2 * 2 for event in events).items())
    assert "Did you mean Number" in clrlens.run("stats", trace, "--by", "Numbr", code=2).stderr
    assert "not a number" in clrlens.run("stats", trace, "--sum", "ExceptionType", code=2).stderr
    assert "two columns" in clrlens.run("stats", trace, "--by", "pid,pid", code=2).stderr
