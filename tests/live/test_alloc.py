"""`alloc` against workloads whose allocations are known."""

import re
from collections import Counter

import pytest

from harness import SERVER_GC, workload_tool
from harness.agent import wait_for_detach
from harness.sampling import sample

pytestmark = pytest.mark.runtimes(since=6)

TYPES = "Workloads.Allocators.Crumb", "System.Single[]", "System.Decimal[]"
METHODS = [f"Workloads.Allocators.{name}" for name in ("Small", "Medium", "Large")]
ARRAY_BYTES = (2 << 20) + 24

# Each share then has 12,000 samples, so 5% is over five standard deviations.
ROUNDS = 12_000


def bytes_by(rows, key):
    totals = Counter()
    for row in rows:
        totals[key(row)] += row["bytes"]
    return totals


def by_type_and_stack(clrlens, trace):
    by_type = bytes_by(clrlens.rows("report", "alloc", trace), lambda row: row["type"])
    by_leaf = bytes_by(clrlens.rows("report", "alloc", trace, "--by", "stack"),
                       lambda row: "".join(row["stack"][:1]))
    return [by_type[name] for name in TYPES], [by_leaf[name] for name in METHODS]


def test_estimates_are_within_five_percent(clrlens, runtime, start_workload, tmp_path):
    target = start_workload("allocators")
    trace = tmp_path / "trace"
    command = f"run rounds={ROUNDS} random={int(runtime.major < 10)}"
    result, [answer] = sample(clrlens, "alloc", target, trace, command)

    truth = [int(word) for word in answer.split()]
    for estimates in by_type_and_stack(clrlens, trace):
        assert estimates == pytest.approx(truth, rel=0.05)
        assert estimates[2] == truth[2]
    assert "Workloads.Allocators.Crumb" in result.stdout and "warning" not in result.stderr
    assert ("Approximate" in result.stdout) == (runtime.major < 10)
    wait_for_detach(target.pid)


def test_exact_counts_agree_with_the_runtime_on_every_object(clrlens, runtime, tmp_path):
    trace = tmp_path / "trace"
    result = clrlens.run("alloc", "--exact", "-o", trace, "--",
                         *workload_tool(runtime).argv("allocators", "rounds=200"), stdin=b"")

    truth = [int(word) for word in re.findall(r"^\d+ \d+ \d+$", result.stdout, re.M)[0].split()]
    for totals in by_type_and_stack(clrlens, trace):
        assert totals == pytest.approx(truth, abs=1000)  # the runtime's also count loading a class
    counts = Counter()
    for row in clrlens.rows("report", "alloc", trace, "--by", "stack"):
        counts[row["type"], "".join(row["stack"][:1])] += row["count"]
    assert [counts[each] for each in zip(TYPES, METHODS)] == [200 * 1600, 200 * 25, 200]
    assert "times slower" in result.stderr and "warning" not in result.stderr


def test_a_launched_program_is_sampled_from_its_start(clrlens, runtime, tmp_path):
    rows = clrlens.rows("alloc", "--via", "agent", "-o", tmp_path / "trace", "--",
                        *workload_tool(runtime).argv("large-arrays", "count=10"), stdin=b"")
    assert rows[0]["type"] == "System.Byte[]" and rows[0]["bytes"] >= 10 * ARRAY_BYTES


@pytest.mark.runtimes(10)
def test_a_launched_program_passes_on_its_failure(clrlens, runtime, tmp_path):
    clrlens.run("alloc", "-o", tmp_path / "trace", "--", *workload_tool(runtime).argv("idle"),
                stdin=b"exit code=7\n", code=7)
    assert clrlens.rows("info", tmp_path / "trace")[0]["complete"]


def test_ten_large_arrays_show_ten_mixed_stacks(clrlens, oracle, start_workload, tmp_path):
    trace = tmp_path / "trace"
    target = start_workload("large-arrays")
    sample(clrlens, "alloc", target, trace, "allocate count=10", flags=["--native"])

    events = [row for row in clrlens.rows("events", trace, "--event", "*Alloc*", "--stacks")
              if row["fields"].get("ObjectSize") == ARRAY_BYTES]
    assert [row["tid"] for row in events] == [target.pid] * 10
    for stack in (row["stack"] for row in events):
        assert stack[0].startswith("libcoreclr.so")
        landmarks = [frame for frame in stack if frame.startswith("Workloads.")
                     or frame.endswith(("!coreclr_execute_assembly", "!hostfxr_main_startupinfo"))]
        assert landmarks == [
            "Workloads.LargeArrays.Allocate", "Workloads.LargeArrays.Obey",
            "Workloads.Program.Main", "libcoreclr.so!coreclr_execute_assembly",
            "libhostfxr.so!hostfxr_main_startupinfo"]
    [first, *_] = clrlens.rows("report", "alloc", trace, "--by", "method", "--large")
    assert (first["method"], first["count"]) == ("Workloads.LargeArrays.Allocate", 10)
    assert sum(row["count"] for row in oracle.run("counts", trace).rows) > 10


def test_hard_stacks_are_whole(clrlens, start_workload, tmp_path):
    trace = tmp_path / "trace"
    # Twice each, since a stack that has been seen before is taken in another way.
    commands = ["dynamic", "collectible", "native", "thread", "recurse depth=97",
                "recurse depth=5000"] * 2 + ["calm"]
    result, _ = sample(clrlens, "alloc", start_workload("churn"), trace, *commands,
                       flags=["--native"])
    assert "warning" not in result.stderr

    rows = clrlens.rows("report", "alloc", trace, "--by", "stack", "--large")

    def count(pattern):
        return sum(row["count"] for row in rows if re.search(pattern, " ".join(row["stack"])))

    allocate = r"Workloads\.Churn\.Allocate"
    assert count(r"coreclr\S* dynamicClass\.Emitted Workloads\.Churn\.Call") == 2
    assert count(allocate + r" dynamicClass\.Emitted Workloads\.Churn\.Call") == 2
    assert count(allocate + r" Plugin\.Widget\.Build Workloads\.Churn\.Call") == 2
    assert count(r"Churn\.Compare .*libc\S+qsort.* Workloads\.Churn\.ThroughNativeCode .*Main") == 2
    assert count(allocate + r" \S+OnShortThread.* libc") == 2
    assert count(allocate + r"( Workloads\.Churn\.Recurse){98} Workloads\.Churn\.Obey") == 2
    assert count(allocate + r"( Workloads\.Churn\.Recurse){450,} \[[^]]*cut[^]]*\]$") == 2
    assert sum(row["count"] for row in rows if row["type"] == "Plugin.Widget[]") == 2


@pytest.mark.runtimes(10)
def test_a_whole_stack_of_100_frames_is_not_called_cut(clrlens, start_workload, tmp_path):
    trace = tmp_path / "trace"
    sample(clrlens, "alloc", start_workload("churn"), trace,
           *(f"recurse depth={depth}" for depth in range(94, 99)))
    stacks = [row["stack"] for row in clrlens.rows("report", "alloc", trace, "--by", "stack")
              if row["type"] == "System.Int16[]"]
    assert sorted(map(len, stacks)) == [98, 99, 100, 101, 102]
    assert {stack[-1] for stack in stacks} == {"Workloads.Program.Main"}


@pytest.mark.runtimes(since=8)
def test_live_bytes_tell_a_supervisor_from_a_waster(clrlens, start_workload, tmp_path):
    trace = tmp_path / "trace"
    _, [kept, _] = sample(clrlens, "alloc", start_workload("leaky", env=SERVER_GC), trace,
                          "leak count=10000", "collect")

    rows = {row["method"]: row for row in clrlens.rows("report", "alloc", trace, "--by", "method")}
    keep, waste = rows["Workloads.Leaky.Keep"], rows["Workloads.Leaky.Waste"]
    assert keep["live_bytes"] == keep["bytes"] == pytest.approx(int(kept) * 1024, rel=0.3)
    assert keep["age"] >= 1
    assert (waste["live_bytes"], waste["age"]) == (0, None) and waste["bytes"] > 10 * keep["bytes"]

    folded = clrlens.run("export", trace, "--to", "folded", "--metric", "live", "-o", "-").stdout
    assert "Leaky.Waste" not in folded
    assert keep["live_bytes"] == sum(int(line.split()[-1]) for line in folded.splitlines()
                                     if "Leaky.Keep;Workloads.Leaky.Parcel " in line)


@pytest.mark.runtimes(3, 10)
def test_eventpipe_stands_in_for_the_agent(clrlens, start_workload, tmp_path):
    target = start_workload("allocators", env={"DOTNET_EnableDiagnostics_Profiler": "0"})
    result, _ = sample(clrlens, "alloc", target, tmp_path / "trace", "run rounds=200 random=1",
                       flags=["--native"])
    assert "no live bytes, no native frames" in result.stderr
    assert "Workloads.Allocators.Medium" in result.stdout

    for command in ["alloc", "--via", "agent"], ["leaks"]:
        clrlens.run(*command, "-p", target.pid, "-o", tmp_path / "none", code=1)
    assert not (tmp_path / "none").exists()


@pytest.mark.runtimes(10)
def test_exact_is_refused_for_a_running_process(clrlens, start_workload):
    result = clrlens.run("alloc", "--exact", "-p", start_workload("idle").pid, code=2)
    assert "--exact needs a command" in result.stderr
