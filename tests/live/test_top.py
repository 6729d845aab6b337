"""`top`: its rows beside known values and dotnet-counters, and its screen in tmux."""

import csv
import json
import re
import shlex
import signal

import psutil
import pytest

from harness import ROOT, Target, Tool, Workload, compile_program, wait_until, workload_tool
from harness.remains import collects_meters
from harness.terminal import Terminal

pytestmark = pytest.mark.runtimes(usually=10)
QUICKLY = ("--refresh-interval", "200ms")


def meters_tool(runtime):
    return Tool([runtime.dotnet, compile_program("Meters", ROOT / "samples/Meters", "6.0.0")])


def rows_so_far(job):
    return [json.loads(line) for line in job.stdout.split("\n")[:-1]]


def watch(clrlens, target, *flags, until):
    """The result of a run that is stopped once it has given two values of each counter."""
    with clrlens.start("top", "-p", target.pid, "--format", "jsonl", *flags) as job:
        wait_until(lambda: all(len(values(rows_so_far(job), name)) >= 2 for name in until),
                   f"values of {until}")
        return job.stop()


def values(rows, counter, **cells):
    return [row["value"] for row in rows
            if row["counter"] == counter and cells.items() <= row.items()]


def count_sessions(target):
    """Each has a connection, beside the socket that the runtime listens on."""
    sockets = psutil.Process(target.pid).connections("unix")
    return sum("dotnet-diagnostic" in each.laddr for each in sockets) - 1


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def launch_of(runtime):
    """A workload ends with its input, so it gets one that stays open."""
    return ("--", "sh", "-c", 'sleep 600 | "$@"', "sh", *workload_tool(runtime).argv("counted"))


@pytest.fixture(scope="module")
def counted(default_runtime):
    with Workload(default_runtime, "counted") as target:
        yield target


@pytest.fixture
def terminal(enter):
    return enter(Terminal())


def test_event_counters(clrlens, start_workload):
    result = watch(clrlens, start_workload("counted"), *QUICKLY, "--counters",
                   r"Bakery-Legacy, Nobody,EventCounters\System.Runtime[alloc-rate,cpu-usag]",
                   until=["ovens", "loaves", "alloc-rate"])
    rows = result.rows
    assert {row["counter"] for row in rows} == {"ovens", "loaves", "alloc-rate"}
    assert set(values(rows, "ovens", kind="gauge", tags="town:Ghent")) == {42}
    assert values(rows, "loaves", kind="counter")[-1] == 7


@pytest.mark.runtimes(since=6)
def test_meters(clrlens, enter, runtime):
    target = enter(Target(meters_tool(runtime)))
    rows = watch(clrlens, target, *QUICKLY, "--counters", "Bakery",
                 until=["loaves", "orders", "wait"]).rows
    assert set(values(rows, "loaves", kind="counter", unit="{loaf}")) == {7}
    assert set(values(rows, "oven", kind="gauge", tags="deck=upper")) == {220.5}
    assert set(values(rows, "oven", tags="deck=freezer")) == {-18}
    assert {value % 2 for value in values(rows, "orders", tags="size=large")} == {0}
    for statistic in ("p50", "p95", "p99"):
        assert set(values(rows, "wait", kind="histogram", statistic=statistic)) == {16}
    assert set(values(rows, "yeast")) == {"NaN"}
    if runtime.major >= 8:
        assert set(values(rows, "shelf", kind="up-down")) == {12}


@pytest.mark.runtimes(since=8)
def test_the_tags_of_a_meter_come_before_those_of_its_series(clrlens, enter, runtime):
    target = enter(Target(meters_tool(runtime)))
    rows = watch(clrlens, target, *QUICKLY, "--counters", "Branch,Stall", until=["staff"]).rows
    # The values of .NET 8 do not tell which instrument of one name they are of.
    ghent, paris = ("town=Ghent,", "town=Paris, TX,") if runtime.major >= 9 else ("", "")
    assert {(row["tags"], row["value"]) for row in rows} == {
        (ghent + "shift=day", 3), (paris + "shift=day", 5), ("town=Lille,shift=day", 1)}


@pytest.mark.runtimes(since=8)
@pytest.mark.parametrize("glob", ["bak*", "*ERY*[l*e*]"])
def test_a_glob_finds_meters_that_are_made_later_too(clrlens, enter, runtime, glob):
    target = enter(Target(meters_tool(runtime)))
    with clrlens.start("top", "-p", target.pid, "--format=jsonl", *QUICKLY,
                       "--counters", glob) as job:
        job.wait_for_output('"loaves"')
        target.send("Brewhouse")
        target.send("Bakery.Annex")
        job.wait_for_output('"late"')
        rows = job.stop().rows
    assert {row["provider"] for row in rows} == {"Bakery", "Bakery.Annex"}
    assert bool(values(rows, "oven")) == (glob == "bak*")
    assert len({row["time_ms"] for row in rows if row["counter"] == "loaves"}) == len(
        values(rows, "loaves"))
    wait_until(lambda: not collects_meters(target), "the process to let go of its Meters")


@pytest.mark.runtimes(since=6)
def test_what_a_process_offers_is_listed(clrlens, enter, runtime):
    rows = clrlens.rows("top", "-p", enter(Target(meters_tool(runtime))).pid, "--list", *QUICKLY)
    found = {(row["provider"], row["counter"]): row for row in rows}
    assert [found["Bakery", name]["kind"] for name in ("loaves", "orders", "oven", "wait")] == [
        "counter", "counter", "gauge", "histogram"]
    assert found["Bakery", "yeast"]["description"] == "How fresh it is"
    assert found["System.Runtime", "cpu-usage"]["source"] == "EventCounters"


@pytest.mark.runtimes(since=8)
def test_a_launched_recording_keeps_the_counters(clrlens, enter, runtime, tmp_path):
    trace = tmp_path / "counters.nettrace"
    provider = "System.Diagnostics.Metrics" if runtime.major >= 9 else "System.Runtime"
    wanted = ('instrumentName == dotnet.assembly.count' if runtime.major >= 9
              else 'Payload.Name == assembly-count')
    result = clrlens.run("record", "--profile", "counters,gc-collect", "--stop-when", wanted,
                         "-o", trace, *launch_of(runtime))
    assert "met the condition" in result.stderr and "deadlock" not in result.stderr
    assert clrlens.rows("events", trace, "--provider", provider, "--where", wanted)


@pytest.mark.runtimes(8)
def test_a_recording_starts_event_counters_after_meters(clrlens, start_workload, tmp_path):
    result = clrlens.run("record", "-p", start_workload("idle").pid, "--profile", "counters",
                         "--stop-when", "Payload.Name == assembly-count", "-o", tmp_path / "trace")
    assert "met the condition" in result.stderr and "warning" not in result.stderr


def test_the_default_is_the_runtimes_meter_where_it_has_one(clrlens, start_workload, runtime):
    names = ["assembly-count", "dotnet.assembly.count"]
    wanted = names.pop(runtime.major >= 9)
    rows = watch(clrlens, start_workload("idle"), *QUICKLY, until=[wanted]).rows
    assert not values(rows, names[0])


@pytest.mark.runtimes(since=9)
def test_the_thread_pools_levels_are_no_rates(clrlens, start_workload):
    names = "dotnet.thread_pool.queue.length", "dotnet.thread_pool.thread.count"
    with clrlens.start("top", "-p", start_workload("idle").pid, *QUICKLY,
                       "--counters", f"System.Runtime[{','.join(names)}]") as job:
        wait_until(lambda: all(job.stdout.count(name) >= 2 for name in names), "their values")
        text = job.stop().stdout
    assert re.search(r"queue\.length +0 ", text) and "/s" not in text


@pytest.mark.runtimes(since=8)
def test_agrees_with_dotnet_counters_at_the_same_time(clrlens, dotnet_counters, enter, runtime,
                                                      tmp_path):
    target = enter(Target(meters_tool(runtime)))
    counters = r"Bakery[orders,oven,wait,shelf],EventCounters\System.Runtime"
    peer = enter(dotnet_counters.start("collect", "-p", target.pid, "--counters", counters,
                                       "-o", tmp_path / "theirs.csv", env=target.peer_env))
    wait_until(lambda: collects_meters(target), "the peer's session")
    ours = enter(clrlens.start("top", "-p", target.pid, "--format=jsonl", "--counters", counters))
    labels = {"alloc-rate": "Allocation Rate", "cpu-usage": "CPU Usage", "orders": "orders",
              "working-set": "Working Set", "gc-heap-size": "GC Heap Size", "oven": "oven",
              "threadpool-completed-items-count": "ThreadPool Completed", "shelf": "shelf"}
    wait_until(lambda: all(len(values(rows_so_far(ours), name)) >= 3 for name in labels), "values")
    rows = ours.stop().rows
    target.finish()
    peer.wait()

    # Both got the very same events, though the peer may not have written the last.
    theirs = list(csv.DictReader((tmp_path / "theirs.csv").read_text().splitlines()))
    for counter, label in labels.items():
        expected = [float(row["Mean/Increment"]) for row in theirs
                    if row["Counter Name"].startswith(label)]
        for value in values(rows, counter)[:2]:
            assert pytest.approx(value) in expected, counter


def test_says_how_to_join_a_tool_with_other_settings(clrlens, enter, default_runtime):
    target = enter(Target(meters_tool(default_runtime)))
    top = ("top", "-p", target.pid, "--counters", r"Bakery,EventCounters\System.Runtime")
    enter(clrlens.start(*top, *QUICKLY)).wait_for_output("loaves")
    second = enter(clrlens.start(*top))
    second.wait_for_output("--refresh-interval 0.2 --maxHistograms 10 --maxTimeSeries 1000")
    second.wait_for_output("System.Runtime publishes every 0.2 s")
    second.wait_for_output("loaves")


def test_what_is_missing_is_reported(clrlens, enter, default_runtime):
    target = enter(Target(meters_tool(default_runtime)))
    job = enter(clrlens.start("top", "-p", target.pid, *QUICKLY, "--maxHistograms=0", "--counters",
                              "Bakery,Broken,Nobody,System.Runtime[cpu-usag,working-set]"))
    job.wait_for_output("--maxHistograms allows more")
    job.wait_for_output("no flour")
    wait_until(lambda: min(map(job.stdout.count, ["loaves", "working-set"])) >= 3,
               "three intervals of each session")
    result = job.stop()
    assert "Nobody has given no value" in result.stderr
    assert re.search(r"System.Runtime\[cpu-usag\] has given no value.*cpu-usage", result.stderr,
                     re.DOTALL)
    assert "\\x1b[2Jwiped" in result.stdout and "\x1b" not in result.stdout


@pytest.mark.runtimes(since=8)
def test_launch(clrlens, enter, runtime):
    job = enter(clrlens.start("top", *QUICKLY, "--format=csv", "--counters=Bakery-Legacy[ovens]",
                              *launch_of(runtime)))
    job.wait_for_output(",ovens,")
    first = next(csv.DictReader(job.stop().stdout.splitlines()))
    assert (first["provider"], first["value"]) == ("Bakery-Legacy", "42")


@pytest.mark.wide
@pytest.mark.runtimes(since=9)
def test_a_slow_start_does_not_deadlock_the_process(clrlens, enter, runtime):
    """So many at once are still starting when their first EventCounters would fall due."""
    jobs = [enter(clrlens.start("top", "--refresh-interval=100ms", "--format=csv",
                                r"--counters=Bakery,EventCounters\System.Runtime",
                                *launch_of(runtime))) for _ in range(12)]
    for job in jobs:
        job.wait_for_output(",working-set,")
    for job in jobs:
        job.stop()


@pytest.mark.wide
@pytest.mark.runtimes(since=9)
def test_nor_does_a_recording_of_counters(clrlens, enter, runtime, tmp_path):
    jobs = [enter(clrlens.start("record", "--profile=counters", "-o", tmp_path / str(number),
                                "--stop-when", "instrumentName == dotnet.assembly.count && value",
                                *launch_of(runtime))) for number in range(12)]
    for job in jobs:
        assert "met the condition" in job.wait().stderr


def test_only_the_first_process_of_a_command_is_watched(clrlens, default_runtime):
    stderr = clrlens.run("top", "--", "sh", "-c", '"$@"; "$@"', "sh",
                         *workload_tool(default_runtime).argv("idle")).stderr
    assert "1 more .NET process ran untraced" in stderr and "--follow" not in stderr


@pytest.mark.parametrize("flag, words", [
    ("--counters=A[b", "has no ']'"), ("--counters=A,", "is empty"),
    ("--refresh-interval=0", "between 100ms"),
    ("--counters=system.diagnostics.metrics[x]", "the names of Meters"),
])
def test_wrong_usage_launches_nothing(clrlens, tmp_path, flag, words):
    assert words in clrlens.run("top", flag, "--", "touch", tmp_path / "ran", code=2).stderr
    assert not (tmp_path / "ran").exists()


def test_screen_and_allocating_types(clrlens, terminal, start_workload):
    target = start_workload("counted")
    terminal.start(clrlens.argv("top", "-p", target.pid, *QUICKLY, "--counters=Bakery-Legacy"))
    screen = terminal.wait_for(lambda text: re.search(r"Allocation +[\d.]+ .B/s ·*[▁-▇]{3}", text))
    assert f"process {target.pid}" in screen and re.search(r"town:Ghent +42 ", screen)
    assert "\x1b[36m" in terminal.text(with_colors=True)
    wait_until(lambda: count_sessions(target) == 2, "the sessions of counters alone")

    terminal.press("a")
    terminal.wait_for(lambda text: re.search(r"Allocating types.*\n.*Crumb\[\] .*B/s", text))
    wait_until(lambda: count_sessions(target) == 3, "a session of allocations")
    terminal.press("a")
    wait_until(lambda: count_sessions(target) == 2, "the allocations' session to end")
    terminal.press("q")
    assert terminal.exit_code() == 0
    wait_until(lambda: count_sessions(target) == 0, "the session to end")


def test_a_launched_command_is_shown_and_ended(clrlens, terminal, default_runtime):
    top = terminal.start(clrlens.argv("top", *QUICKLY, "--counters=Bakery-Legacy",
                                      *launch_of(default_runtime)))
    assert "ready" not in terminal.wait_for(lambda text: re.search(r"town:Ghent +42 ", text))
    family = top.children(recursive=True)
    terminal.press("C-z")
    wait_until(lambda: top.status() == psutil.STATUS_STOPPED, "it to stop")
    terminal.wait_until_restored()
    terminal.enter("fg")
    terminal.wait_for("GC heap")
    terminal.press("a")
    terminal.wait_for("Crumb[]")
    terminal.press("q")
    assert terminal.exit_code() == 0
    wait_until(lambda: all(map(has_ended, family)), "the command to end")


@pytest.mark.wide
def test_the_last_values_stay_after_the_duration(clrlens, terminal, counted):
    command = clrlens.argv("top", "-p", counted.pid, *QUICKLY, "--duration=8s")
    terminal.enter(shlex.join(command) + "; echo ended with $?")
    screen = terminal.wait_for("ended with 0")
    terminal.wait_until_restored()
    assert re.search(r"GC heap +[\d.]+ .B", screen) and "quit" not in screen


@pytest.mark.parametrize("how, code", [
    ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0), (signal.SIGUSR1, 128 + signal.SIGUSR1),
])
def test_the_terminal_is_restored(clrlens, terminal, counted, how, code):
    top = terminal.start(clrlens.argv("top", "-p", counted.pid))
    terminal.wait_for("GC heap")
    terminal.press(how) if isinstance(how, str) else top.send_signal(how)
    assert terminal.exit_code() == code


def test_a_terminal_that_goes_ends_it(clrlens, terminal, counted):
    top = terminal.start(clrlens.argv("top", "-p", counted.pid))
    terminal.hang_up()
    wait_until(lambda: has_ended(top), "its end")


def test_suspension_lets_go_of_the_process(clrlens, terminal, enter, default_runtime):
    target = enter(Target(meters_tool(default_runtime)))
    top = terminal.start(clrlens.argv("top", "-p", target.pid, *QUICKLY, "--counters=Bakery[oven]"))
    terminal.wait_for("220.5")
    terminal.press("C-z")
    wait_until(lambda: top.status() == psutil.STATUS_STOPPED, "it to stop")
    terminal.wait_until_restored()
    wait_until(lambda: count_sessions(target) == 0, "the session to end")
    terminal.enter("fg")
    screen = terminal.wait_for(lambda text: re.search(r"upper .*▁{12}", text))
    assert screen.count("220.5") == 1

    target.kill()
    assert terminal.exit_code() == 3


def test_sizes_scrolling_and_strange_names(clrlens, terminal, enter, default_runtime):
    target = enter(Target(meters_tool(default_runtime)))
    terminal.start(clrlens.under("env", "NO_COLOR=1").argv(
        "top", "-p", target.pid, *QUICKLY, "--counters=Bakery,System.Runtime,Nobody"))
    screen = terminal.wait_for(lambda text: "\\x1b[2Jwiped" in text and " of " in text)
    assert "\\x1b]0;title\\x07日本語" in screen and terminal.ask("pane_title") != "title"
    assert "\x1b" not in terminal.text(with_colors=True)
    terminal.press("End")
    terminal.wait_for("Nobody")
    terminal.press("Home")

    terminal.resize(24, 3)
    terminal.wait_for(lambda text: re.match(r"Meters.*\nCPU.*\nWorking set.*\n$", text))
    terminal.resize(1, 1)
    terminal.resize(150, 100)
    terminal.wait_for(lambda text: "Bakery" in text and "Nobody" in text and " of " not in text)

    target.finish()
    assert "GC heap" in terminal.wait_for(f"process {target.pid} has ended")
    assert terminal.exit_code() == 0
