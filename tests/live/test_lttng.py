"""`record --via lttng`, with the real lttng-tools and lttng-ust."""

import os
import signal
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

import psutil
import pytest
from harness import NOBODY, as_user, planted_types, wait_until, workload_tool
from harness.babeltrace import assert_agreement
from harness.lttng import lttng_libraries

VIA = ("record", "--via", "lttng")
LOGGING = {"COMPlus_EnableEventLog": "1"}
THROWER = ["Workloads.Troubles.Refuse", "Workloads.Troubles.CatchRefusals",
           "Workloads.Troubles.Obey", "Workloads.Program.Main"]
ALLOCATOR = ["Workloads.Troubles.AllocateSmall", *THROWER[2:]]
TROUBLES = b"throw count=300\nsmall count=20000\n"


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace.nettrace"


@pytest.fixture
def scratch():
    """A TMPDIR that anyone can use, and that is short enough for the paths of sockets."""
    with tempfile.TemporaryDirectory(prefix="lttng-") as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@pytest.fixture
def env(scratch):
    return {**lttng_libraries(), "TMPDIR": str(scratch), "LTTNG_HOME": str(scratch)}


def own_frames(row):
    return [frame for frame in row["stack"] if frame.startswith("Workloads.")]


def leftovers(pid, scratch):
    """Those of one run. Root's daemon is shared, so it stays while another test has a session."""
    listing = subprocess.run(["lttng", "--no-sessiond", "--mi=xml", "list"], capture_output=True,
                             text=True, env={**os.environ, "LTTNG_HOME": str(scratch)}).stdout
    found = ["session"] * (f"-{pid}</name>" in listing)
    if "<session>" not in listing:
        found += [path.name for path in scratch.glob("clrlens-*")]
        found += ["daemon" for each in psutil.process_iter(["cmdline"])
                  if any(word.startswith(f"{scratch}/") for word in each.info["cmdline"] or ())]
    return found


def uprobes():
    script = "mount -t tracefs none /sys/kernel/tracing; cat /sys/kernel/tracing/uprobe_events"
    done = subprocess.run(["unshare", "-m", "sh", "-c", script], capture_output=True, text=True)
    if done.returncode != 0:
        pytest.skip("this machine offers no uprobes")
    return done.stdout


def assert_reports_are_right(clrlens, trace):
    [thrown] = clrlens.rows("report", "exceptions", trace, "--by", "stack")
    assert (thrown["count"], own_frames(thrown)) == (300, THROWER)
    assert [row["thrower"] for row in clrlens.rows("report", "exceptions", trace)] == THROWER[:1]
    top = clrlens.rows("report", "alloc", trace, "--by", "stack")[0]
    assert (top["type"], own_frames(top)) == ("System.Int16[]", ALLOCATOR)
    assert 10e6 < top["bytes"] < 40e6
    return thrown["stack"], top["stack"]


@pytest.mark.runtimes(6, 8, 9, 10)
def test_reports_have_the_right_stacks(clrlens, runtime, env, scratch, trace, tmp_path):
    with clrlens.start(*VIA, "--event", "Exception*", "--profile", "alloc", "-o", trace,
                       "--keep-ctf", tmp_path / "ctf", "--",
                       *workload_tool(runtime).argv("troubles"), env=env, stdin=TROUBLES) as job:
        job.wait()
        wait_until(lambda: not leftovers(job.pid, scratch), "the clean-up")

    assert_reports_are_right(clrlens, trace)
    assert_agreement(clrlens, tmp_path / "ctf")
    kept = {row["event"]: row["count"] for row in clrlens.rows("stats", tmp_path / "ctf")}
    saved = {row["event"]: row["count"] for row in clrlens.rows("stats", trace)}
    assert kept.items() <= saved.items()
    assert all(name.startswith(("Exception", "GC", "Alloc", "Final", "Pin", "Incr", "Decr"))
               for name in kept)


@pytest.mark.root
@pytest.mark.runtimes(6, 9, 10)
def test_native_stacks_are_mixed(clrlens, runtime, env, trace):
    uprobes()
    with clrlens.start(*VIA, "--native", "--event", "ExceptionThrown", "--profile", "alloc", "-o",
                       trace, "--", *workload_tool(runtime).argv("troubles"), env=env,
                       stdin=b"threads count=20\n" + TROUBLES) as job:
        job.wait()
        assert f"clrlens/p{job.pid}_" not in uprobes()

    for stack in assert_reports_are_right(clrlens, trace):
        modules = [frame.partition("!")[0].partition("+")[0] for frame in stack]
        assert modules[:2] == ["libcoreclrtraceptprovider.so", "libcoreclr.so"]
        managed = [frame for frame in stack if frame.startswith(("System.", "Workloads."))]
        assert len(managed) == len(set(managed))
        assert "libhostpolicy.so" in modules[stack.index(THROWER[-1]):]


@pytest.mark.runtimes(3, 10)
def test_only_the_target_is_traced_and_only_the_chosen_events(
        clrlens, start_workload, enter, env, trace, tmp_path):
    target, other = (start_workload("troubles", env={**env, **LOGGING, "TMPDIR": "/tmp"})
                     for _ in range(2))
    job = enter(clrlens.start(*VIA, "-p", target.pid, "--event", "ExceptionThrown", "-o", trace,
                              "--force", "--keep-ctf", tmp_path / "ctf", env=env))
    job.wait_for_output("Recording")
    for rounds in (1, 2):
        other.ask("throw count=7")
        target.ask("throw count=50")
        wait_until(lambda: len(clrlens.run("events", tmp_path / "ctf", "--format", "jsonl",
                                           code=None).rows) == 50 * rounds, "a rotation")
    job.stop()

    assert target.ask("ping") == "pong"
    kept = clrlens.rows("events", tmp_path / "ctf")
    assert Counter((row["pid"], row["event"]) for row in kept) == {
        (target.pid, "ExceptionThrown"): 100}
    saved = clrlens.rows("events", trace, "--event", "ExceptionThrown", "--stacks")
    assert [own_frames(row) for row in saved] == [THROWER] * 100


@pytest.mark.runtimes(6, 8, 9, 10)
def test_events_are_those_of_eventpipe(clrlens, runtime, env, trace, tmp_path):
    """The runtime writes its own trace of the same run, at the same time, though it ends sooner.

    The scenario also gives an assembly resolver's event the null string that LTTng cannot take.
    """
    own = tmp_path / "own.nettrace"
    keywords = "gc+loader+jit+exception+threading+contention+assemblyloader+type+gchandle"
    clrlens.run(*VIA, "--clrevents", keywords, "--clreventlevel", "verbose", "-o", trace,
                "--force", "--keep-ctf", tmp_path / "ctf", "--",
                *workload_tool(runtime).argv("variety"),
                env={**env, "DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": str(own),
                     "DOTNET_EventPipeConfig": "Microsoft-Windows-DotNETRuntime:0x9c01f:5"})

    def events_of(path):
        return [(row["provider"], row["event"], row["id"], repr(row["fields"]))
                for row in clrlens.rows("events", path)]

    from_lttng, from_eventpipe = events_of(tmp_path / "ctf"), events_of(own)
    # The JIT's thread may go on compiling after the runtime's own trace has ended.
    end = from_lttng.index([key for key in from_eventpipe if key[1] == "MethodLoadVerbose"][-1])
    assert len({event for _, event, _, _ in from_lttng[:end]}) > 30
    assert not Counter(from_lttng[:end]) - Counter(from_eventpipe)


@pytest.mark.runtimes(9, 10)
def test_an_exception_without_a_message_does_not_kill_a_running_target(
        clrlens, start_workload, enter, env, trace):
    target = start_workload("troubles", env={**env, **LOGGING, "TMPDIR": "/tmp"})
    job = enter(clrlens.start(*VIA, "-p", target.pid, "--event", "ExceptionThrown", "-o", trace,
                              env=env))
    job.wait_for_output("Recording")
    assert target.ask("throw-bare count=3") == "done"

    assert "--force takes the risk" in job.stop().stderr
    assert len(clrlens.rows("events", trace, "--event", "ExceptionThrown")) == 3


@pytest.mark.wide
def test_a_message_is_masked_unless_asked(clrlens, default_runtime, env, tmp_path):
    command = workload_tool(default_runtime).argv("hard-shapes", "shape=Host=h;Pwd=Tr0ub4dor;")
    for flags, password in ((), "*********"), (("--unmasked",), "Tr0ub4dor"):
        trace = tmp_path / f"{len(flags)}.nettrace"
        clrlens.run(*VIA, *flags, "--event", "ExceptionThrown", "-o", trace, "--", *command,
                    env=env, code=None)
        thrown, *_ = clrlens.rows("events", trace, "--event", "ExceptionThrown")
        assert thrown["fields"]["ExceptionMessage"] == f"unknown shape 'Host=h;Pwd={password};'"
        assert ("Tr0ub4dor".encode("utf-16-le") in trace.read_bytes()) == bool(flags)


def test_ticks_can_be_chosen_by_name(clrlens, default_runtime, env, trace):
    result = clrlens.run(*VIA, "--event", "GCAllocationTick", "-o", trace, "--",
                         *workload_tool(default_runtime).argv("troubles"), env=env, stdin=TROUBLES)
    assert "warning" not in result.stderr
    assert own_frames(clrlens.rows("report", "alloc", trace, "--by", "stack")[0]) == ALLOCATOR


@pytest.mark.runtimes(9, 10)
def test_ticks_either_come_or_are_explained(clrlens, start_workload, enter, env, trace):
    target = start_workload("troubles", env={**env, **LOGGING, "TMPDIR": "/tmp"})
    job = enter(clrlens.start(*VIA, "-p", target.pid, "--event", "GCAllocationTick", "-o", trace,
                              env=env))
    job.wait_for_output("Recording")
    target.ask("small count=5000")

    is_explained = "sends no GCAllocationTick" in job.stop().stderr
    assert is_explained == (not clrlens.rows("events", trace, "--event", "GCAllocationTick"))


def test_an_application_has_its_own_events(clrlens, default_runtime, env, trace):
    clrlens.run(*VIA, "--providers", "Workloads-Manifest", "-o", trace, "--",
                *workload_tool(default_runtime).argv("payloads"), env=env)

    rows = clrlens.rows("events", trace, "--provider", "Workloads-*", "--stacks")
    assert all("Workloads.Payloads.Start" in row["stack"] for row in rows)
    fields = {(row["provider"], row["id"], row["event"]): row["fields"] for row in rows}
    assert len(fields) == len(rows) == 7
    assert fields["Workloads-Manifest", 2, "Reals"] == {"single": 0.1, "wide": -2.5e300}
    assert fields["Workloads-Manifest", 3, "Texts"] == {
        "text": '<größe> & "𝄞"\n\x1b[31m', "empty": "", "letter": "é"}
    assert fields["Workloads-Manifest", 4, "Truths"] == {"yes": True, "no": False, "after": 42}


@pytest.mark.runtimes(3, 6, 10)
def test_a_heap_walk_gives_a_graph(clrlens, start_workload, env, trace, tmp_path):
    target = start_workload("planted", "count=1000", env={**env, **LOGGING, "TMPDIR": "/tmp"})
    clrlens.run(*VIA, "-p", target.pid, "-o", trace, "--keep-ctf", tmp_path / "ctf",
                "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5",
                "--stop-when", "event == GCEnd", env=env)

    for path in (tmp_path / "ctf", trace):
        found = {row["type"]: (row["count"], row["bytes"])
                 for row in clrlens.rows("heap", "types", path)}
        assert planted_types(1000).items() <= found.items()


@pytest.mark.runtimes(10)
def test_the_pid_picks_one_of_several_heap_walks(clrlens, start_workload, env, trace, tmp_path):
    counts = {}
    (tmp_path / "both").mkdir()
    for count in (100, 200):
        target = start_workload("planted", f"count={count}",
                                env={**env, **LOGGING, "TMPDIR": "/tmp"})
        counts[target.pid] = count
        clrlens.run(*VIA, "-p", target.pid, "-o", trace, "--keep-ctf", tmp_path / f"both/{count}",
                    "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5",
                    "--stop-when", "event == GCEnd", env=env)

    for pid, count in counts.items():
        found = {row["type"]: (row["count"], row["bytes"])
                 for row in clrlens.rows("heap", "types", tmp_path / "both", "--pid", pid)}
        assert planted_types(count).items() <= found.items()
    assert str(target.pid) in clrlens.run("heap", "types", tmp_path / "both").stderr
    assert "no heap walk" in clrlens.run("heap", "types", tmp_path / "both", "--pid", 1,
                                         code=1).stderr


@pytest.mark.root
def test_any_user_gets_managed_stacks(clrlens, default_runtime, env, scratch):
    user = as_user(clrlens, NOBODY)
    command = as_user(workload_tool(default_runtime), NOBODY).argv("troubles")[4:]
    libraries = Path(env["LD_LIBRARY_PATH"].split(":")[0])
    subprocess.run(["cp", "-a", libraries, scratch / "lib"], check=True)
    env = {**env, "LD_LIBRARY_PATH": str(scratch / "lib"), "HOME": "/nonexistent"}
    flags = (*VIA, "--event", "ExceptionThrown", "--profile", "alloc", "-o", scratch / "trace")

    assert "takes root" in user.run(*flags, "--native", "--", *command, env=env, code=1).stderr
    user.run(*flags, "--", *command, env=env, stdin=TROUBLES, cwd=scratch)
    assert_reports_are_right(clrlens, scratch / "trace")
    assert not list(scratch.glob("clrlens-*/pid"))


@pytest.mark.runtimes(10)
def test_nothing_is_left_after_a_kill(clrlens, start_workload, enter, env, scratch, trace):
    is_native = os.geteuid() == 0 and uprobes() is not None
    target = start_workload("troubles", env={**env, **LOGGING, "TMPDIR": "/tmp"})
    job = enter(clrlens.start(*VIA, "-p", target.pid, "--event", "Exception*", "-o", trace,
                              *["--native"] * is_native, env=env))
    job.wait_for_output("Recording")
    assert "session" in leftovers(job.pid, scratch)
    assert not is_native or f"clrlens/p{job.pid}_" in uprobes()
    job.stop(signal.SIGKILL, code=-signal.SIGKILL)

    wait_until(lambda: not leftovers(job.pid, scratch), "the clean-up")
    wait_until(lambda: not is_native or f"clrlens/p{job.pid}_" not in uprobes(), "the probes' end")
    assert target.ask("throw count=10") == "done"


@pytest.mark.runtimes(10)
def test_discarded_events_are_counted(clrlens, start_workload, enter, env, trace, tmp_path):
    target = start_workload("ticks", env={**env, **LOGGING, "TMPDIR": "/tmp",
                                          "DOTNET_EventSourceFilter": "Workloads-Ticks"})
    job = enter(clrlens.start(*VIA, "-p", target.pid, "--providers", "Workloads-Ticks", "-o", trace,
                              "--buffersize", "1", "--keep-ctf", tmp_path / "ctf", env=env))
    job.wait_for_output("Recording")
    target.ask("tick count=100000")
    result = job.stop(code=None)

    [info] = clrlens.rows("info", tmp_path / "ctf")
    assert info["events"] + info["lost_events"] == 100000
    assert ("LTTng discarded" in result.stderr) == (info["lost_events"] > 0)
    assert result.code == (0 if clrlens.rows("info", trace)[0]["complete"] else 3)


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("settings, cause", [
    ({}, "started without the event log enabled\n"),
    ({**LOGGING, "DOTNET_LTTng": "0"}, "DOTNET_LTTng=0"),
])
def test_silence_is_explained(clrlens, start_workload, env, trace, settings, cause):
    target = start_workload("idle", env={**lttng_libraries(), **settings})
    assert cause in clrlens.run(*VIA, "-p", target.pid, "-o", trace, env=env, code=1).stderr
    assert not trace.exists()


@pytest.mark.runtimes(11)
def test_a_runtime_without_tracepoints_is_explained(clrlens, runtime, env, trace):
    result = clrlens.run(*VIA, "-o", trace, "--", *workload_tool(runtime).argv("idle"), env=env,
                         code=1)
    assert "built without working tracepoints" in result.stderr


def test_the_wrong_lttng_ust_is_explained(clrlens, default_runtime, env, scratch, trace):
    if list(Path("/usr/lib").glob("*/liblttng-ust.so.0")):
        pytest.skip("this machine has lttng-ust 2.12")
    (scratch / "liblttng-ust.so.1").touch()
    with clrlens.start(*VIA, "-o", trace, "--", *workload_tool(default_runtime).argv("idle"),
                       env={**env, "LD_LIBRARY_PATH": str(scratch)}) as job:
        assert "only lttng-ust 2.13 or later, and the runtime needs 2.12" in job.wait(1).stderr
        wait_until(lambda: not leftovers(job.pid, scratch), "the clean-up")


def test_missing_tools_are_explained(clrlens, scratch, trace):
    result = clrlens.run(*VIA, "-o", trace, "--", "/bin/true", code=1,
                         env={"PATH": str(scratch), "TMPDIR": str(scratch)})
    assert "Install the package lttng-tools" in result.stderr
    assert not list(scratch.iterdir())


def test_tools_that_are_too_new_are_refused_at_once(clrlens, tmp_path, trace):
    """No package of them can be had here, so a script gives their version."""
    (daemon := tmp_path / "lttng-sessiond").write_text("#!/bin/sh\necho 2.15.0-rc1\n")
    daemon.chmod(0o755)
    result = clrlens.run(*VIA, "-o", trace, "--", "/bin/true", code=1, env={"PATH": str(tmp_path)})
    assert "lttng-tools 2.15.0-rc1 does not accept lttng-ust 2.12" in result.stderr


@pytest.mark.parametrize("flags, code, message", [
    (["--keep-ctf", "."], 2, "--keep-ctf needs --via lttng"),
    (["--native"], 2, "--native needs --via lttng"),
    (["--via", "lttng", "--follow"], 2, "records one process"),
    (["--via", "lttng", "--keep-ctf", "."], 1, "is not empty"),
])
def test_wrong_flags_are_refused(clrlens, tmp_path, flags, code, message):
    (tmp_path / "precious").touch()
    assert message in clrlens.run("record", *flags, "--", "true", cwd=tmp_path, code=code).stderr
