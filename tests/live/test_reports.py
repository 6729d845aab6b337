"""Reports on troubles whose number and place are known."""

import csv
import io
import shlex
import subprocess

import pytest
from harness import SERVER_GC, WORKSTATION_GC, Load, Workload
from harness.gc_agreement import assert_collections_agree
from pytest import approx

pytestmark = pytest.mark.runtimes(usually=10)
TROUBLES = "Workloads.Troubles."
KINDS = ["gc", "alloc", "cpu", "exceptions", "contention", "threads", "jit", "loader"]
LARGE_ARRAY_BYTES = 85000 * 8 + 24


def record(clrlens, target, trace, flags, *commands):
    with clrlens.start("record", "-p", target.pid, "-o", trace, *flags) as job:
        job.wait_for_output("Recording")
        for command in commands:
            target.ask(command)
        job.stop()
    return trace


@pytest.fixture(scope="module")
def target(runtime):
    with Workload(runtime, "troubles") as started:
        yield started


@pytest.fixture(scope="module")
def trace(clrlens, target, tmp_path_factory):
    flags = ["--clrevents", "gc+exception+contention+threading+jit+loader+assemblyloader",
             "--clreventlevel", "verbose"]
    return record(clrlens, target, tmp_path_factory.mktemp("reports") / "troubles.nettrace", flags,
                  "large count=10", "small count=50000", "induce count=3", "throw count=20",
                  "wrap count=5", "contend count=4", "load count=2", "threads count=3", "starve")


def only(rows, **wanted):
    [row] = [row for row in rows if wanted.items() <= row.items()]
    return row


def test_ten_large_arrays_show_as_ten_with_their_stack(clrlens, trace):
    rows = clrlens.rows("report", "alloc", trace, "--large", "--by", "stack")
    [row] = [row for row in rows if row["stack"][:1] == [TROUBLES + "AllocateLarge"]]
    assert (row["type"], row["count"], row["approximate"]) == ("System.Object[]", 10, True)
    assert row["bytes"] == approx(10 * LARGE_ARRAY_BYTES, rel=0.02)
    assert row["stack"][1:3] == [TROUBLES + "Obey", "Workloads.Program.Main"]
    assert "System.Int16[]" not in {row["type"] for row in rows}


def test_ticks_estimate_small_objects(clrlens, runtime, trace):
    row = only(clrlens.rows("report", "alloc", trace, "--by", "type"), type="System.Int16[]")
    assert row["bytes"] == approx(50000 * 1024, rel=0.1)
    assert row["count"] == (approx(50000, rel=0.05) if runtime.major >= 6 else None)
    assert "Approximate" in clrlens.run("report", "alloc", trace).stdout


@pytest.mark.runtimes(since=10)
def test_random_samples_are_weighed(clrlens, target, tmp_path):
    trace = record(clrlens, target, tmp_path / "sampled.nettrace", ["--profile", "alloc"],
                   "small count=500000", "large count=10")
    rows = clrlens.rows("report", "alloc", trace, "--by", "method")
    small = only(rows, method=TROUBLES + "AllocateSmall")
    # 5,000 samples, so this is seven standard deviations.
    assert (small["bytes"], small["count"]) == approx((500000 * 1024, 500000), rel=0.1)
    assert not small["approximate"]
    # The runtime misses one such array in 800.
    large = only(rows, method=TROUBLES + "AllocateLarge")
    assert 8 <= large["count"] == large["samples"] <= 10
    assert "may be missed" in clrlens.run("report", "alloc", trace, "--large").stdout


@pytest.mark.parametrize("kind", KINDS)
def test_a_report_fits_80_columns(clrlens, trace, kind):
    command = shlex.join(clrlens.argv("report", kind, trace))
    script = ["script", "-qec", f"stty cols 80; NO_COLOR=1 {command} 2>/dev/null", "/dev/null"]
    shown = subprocess.check_output(script, stdin=subprocess.DEVNULL, text=True).splitlines()
    assert max(map(len, shown)) <= 80, shown


def test_every_grouping_has_the_same_total(clrlens, trace):
    for kind, column in ("alloc", "bytes"), ("exceptions", "count"):
        totals = {sum(row[column] for row in clrlens.rows("report", kind, trace, "--by", key))
                  for key in ("type", "method", "stack")}
        assert len(totals) == 1


def test_induced_collections_are_counted_and_traced_to_their_caller(clrlens, trace):
    induced = [row for row in clrlens.rows("report", "gc", trace) if row["reason"] == "Induced"]
    assert [(row["generation"], row["kind"]) for row in induced] == [(2, "blocking")] * 3
    trigger = only(clrlens.rows("report", "gc", trace, "--by", "stack"), reason="Induced")
    assert trigger["count"] == 3 and TROUBLES + "Induce" in trigger["stack"]
    assert trigger["pause_ms"] == approx(sum(row["pause_ms"] for row in induced))


def test_a_filter_picks_whole_collections(clrlens, trace):
    rows = clrlens.rows("report", "gc", trace)
    assert clrlens.rows("report", "gc", trace, "--where", "Reason == Induced") == [
        row for row in rows if row["reason"] == "Induced"]
    # This period ends within the first collection.
    middle = rows[0]["time_ms"] + rows[0]["duration_ms"] / 2
    assert clrlens.rows("report", "gc", trace, "--to", f"{middle:.6f}ms") == rows[:1]


def test_exceptions_have_their_thrower_and_catcher(clrlens, trace):
    rows = clrlens.rows("report", "exceptions", trace)
    refusal = only(rows, message="no <b>way</b>")
    assert refusal["type"].endswith("Refusal")
    assert (refusal["count"], refusal["thrower"], refusal["catcher"]) == (
        25, TROUBLES + "Refuse", TROUBLES + "CatchRefusals")
    timeout = {"count": 5, "type": "System.TimeoutException", "message": "too slow",
               "thrower": TROUBLES + "Wrap", "catcher": TROUBLES + "CatchWrapped"}
    assert timeout in rows
    assert clrlens.rows("report", "exceptions", trace,
                        "--where", "ExceptionType ~ *Timeout*") == [timeout]


def test_lock_waits_are_counted(clrlens, trace):
    row = only(clrlens.rows("report", "contention", trace), method=TROUBLES + "WaitAtGate")
    assert row["count"] == 4
    assert row["wait_ms"] >= 4 * 20 and row["max_ms"] >= row["mean_ms"] >= 20


@pytest.mark.runtimes(since=6)
def test_threads_have_their_creator_and_starvation_shows(clrlens, trace):
    rows = clrlens.rows("report", "threads", trace)
    assert sum(row["creator"] == "Workloads.Scenario.InBackground" for row in rows) == 4 + 3
    assert any(row["reason"] == "Starvation" and row["workers"] > 1 for row in rows)


def test_compilations_are_timed(clrlens, trace):
    row = only(clrlens.rows("report", "jit", trace), method=TROUBLES + "CatchWrapped")
    assert row["tier"] == "MinOptJitted"
    assert min(row["duration_ms"], row["il_bytes"], row["native_bytes"]) > 0


@pytest.mark.runtimes(since=5)
def test_loads_and_failures_have_their_trigger(clrlens, trace):
    rows = clrlens.rows("report", "loader", trace)
    assert [(row["assembly"], row["result"], row["requested_by"]) for row in rows
            if row["trigger"] == TROUBLES + "LoadMissing" and row["requested_by"] == "Workloads"
            and row["assembly"].startswith(("Missing", "System.Web"))] == [
        ("Missing0", "failed", "Workloads"), ("Missing1", "failed", "Workloads"),
        ("System.Web.HttpUtility", "loaded", "Workloads")]
    assert only(rows, assembly="System.Web.HttpUtility")["path"].endswith("HttpUtility.dll")
    assert rows[0]["error"]


@pytest.mark.runtimes(10)
def test_a_ring_is_rated_over_the_time_that_it_holds(clrlens, target, tmp_path):
    flags = ["--clrevents", "exception", "--ring", "2MB"]
    trace = record(clrlens, target, tmp_path / "ring.nettrace", flags,
                   "spin count=1000", "throw count=20000")
    first, *_ = clrlens.rows("events", trace, "--event", "ExceptionThrown")
    assert first["time_ms"] > 1000
    assert only(clrlens.rows("report", trace), report="exceptions") == only(
        clrlens.rows("report", trace, "--from", "900ms"), report="exceptions")


def test_running_is_kept_apart_from_waiting(clrlens, runtime, target, tmp_path):
    trace = record(clrlens, target, tmp_path / "cpu.nettrace", ["--profile", "cpu-sampling"],
                   "spin count=500", "contend count=10")
    running = {row["method"]: row for row in clrlens.rows("report", "cpu", trace)}
    waiting = {row["method"]: row for row in clrlens.rows("report", "cpu", trace, "--waiting")}
    is_blind = "marks running threads as waiting" in clrlens.run("report", "cpu", trace).stdout
    assert is_blind == (runtime.major == 9)
    assert (waiting if is_blind else running)[TROUBLES + "Burn"]["total_ms"] > 250
    assert not any("PollGC" in method for method in running)
    assert waiting[TROUBLES + "WaitAtGate"]["total_ms"] > running.get(
        TROUBLES + "WaitAtGate", {"total_ms": 0})["total_ms"]


@pytest.mark.runtimes(since=6)
def test_the_overview_says_what_to_run_next(clrlens, trace):
    rows = {row["report"]: row for row in clrlens.rows("report", trace)}
    assert rows.keys() == set(KINDS) - {"cpu"}
    assert "3 collections were induced" in rows["gc"]["concern"]
    assert "starved" in clrlens.run("report", "threads", trace).stdout
    assert "Missing0" in rows["loader"]["concern"]
    text = clrlens.run("report", trace).stdout
    assert "--cpu" in text
    for row in rows.values():
        assert (row["command"] in text) == (row["severity"] is not None)
        assert (row["concern"] is None) == (row["severity"] in (None, "note"))
        assert clrlens.run(*row["command"].split()[1:]).stdout


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"cpu"}))
def test_programs_get_one_table(clrlens, trace, kind):
    rows = clrlens.rows("report", kind, trace)
    header, *lines = csv.reader(
        io.StringIO(clrlens.run("report", kind, trace, "--format", "csv").stdout))
    assert [list(row) for row in rows] == [header] * len(lines) != []


@pytest.mark.runtimes(since=8)
@pytest.mark.parametrize("mode", [WORKSTATION_GC, SERVER_GC], ids=["workstation", "server"])
def test_background_collections_agree_with_traceevent(clrlens, oracle, start_workload, tmp_path,
                                                      mode):
    trace = record(clrlens, start_workload("troubles", env=mode), tmp_path / "gc.nettrace",
                   ["--clrevents", "gc"], "background count=4")
    rows = assert_collections_agree(clrlens, oracle, trace)
    assert "background" in {row["kind"] for row in rows}

    # Each moment in which a collection stopped the process counts exactly once.
    stopped, since, suspensions = 0, 0, set()
    for event in clrlens.rows("events", trace, "--event", "GCSuspendEEBegin,GCRestartEEEnd"):
        if suspensions:
            stopped += event["time_ms"] - since
        since = event["time_ms"]
        if event["event"] == "GCRestartEEEnd":
            suspensions.discard(event["tid"])
        elif event["fields"]["Reason"] == "SuspendForGC" or any(
                0 < since - row["time_ms"] < row["duration_ms"] for row in rows):
            suspensions.add(event["tid"])
    assert sum(row["pause_ms"] for row in rows) == approx(stopped, abs=0.01)


def test_a_server_under_load_agrees_with_traceevent(clrlens, oracle, start_shop, tmp_path):
    # Within 32 MB it collects often.
    shop = start_shop(env={**SERVER_GC, "DOTNET_GCHeapHardLimit": "2000000"})
    trace = tmp_path / "shop.nettrace"
    with clrlens.start("record", "-p", shop.pid, "-o", trace, "--profile", "gc-verbose") as job:
        job.wait_for_output("Recording")
        load = Load(shop.port, ["/products"] * 7 + ["/login"], requests=4000)
        assert not load.wait().failures
        job.stop()
    rows = assert_collections_agree(clrlens, oracle, trace)
    assert len(rows) >= 3

    ticks = clrlens.rows("report", "alloc", trace, "--from", f"{rows[0]['time_ms']}ms",
                         "--to", f"{rows[-1]['time_ms']}ms")
    assert sum(row["allocated_bytes"] for row in rows[1:]) == approx(
        sum(row["bytes"] for row in ticks), rel=0.15)
