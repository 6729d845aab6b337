"""`record --cpu` and `record --os`: what the kernel sees, on one timeline with the runtime's."""

import collections
import contextlib
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import (CLRLENS, NOBODY, Load, Shop, Tool, Unavailable, Workload, as_user,
                     wait_until, workload_tool)
from harness.kernel import need_file_opens, need_perf_events, paranoia, without_perf_events

HEAVY, LIGHT = "Workloads.Split.Heavy", "Workloads.Split.Light"
OWN_EVENTS = ("--providers", "Workloads-Split", "--clrevents", "gc")
# Enough samples that chance moves a share by a fifth of the tolerance, at most.
FAST = ("--frequency", 3001)
# Longer than what a kernel copies of a path.
LONG_NAME = "very-" * 34 + "absent"
# Longer than what .NET puts on the stack.
TOO_LONG = "long-" * 49 + "name"
STUB = "[runtime stub]"
PERF_MAP = {"DOTNET_PerfMapEnabled": "3"}


def take_perf_map(target):
    """The lines of the list of code that the runtime wrote for perf, which is then removed."""
    path = Path(f"/tmp/perf-{target.pid}.map")
    lines = path.read_text().splitlines()[:-1]
    path.unlink()
    Path(f"/tmp/perfinfo-{target.pid}.map").unlink(missing_ok=True)
    return lines


@pytest.fixture
def perf_events():
    need_perf_events()


@pytest.fixture
def ordinary_user(perf_events):
    if paranoia() != 2:
        pytest.skip(f"perf_event_paranoid is {paranoia()}, not the usual 2")


@pytest.fixture
def split(enter, default_runtime):
    return lambda *arguments, **options: enter(
        Workload(default_runtime, "split", *arguments, **options))


class Recording(contextlib.AbstractContextManager):
    """Records the target for as long as its `with` block lasts."""

    def __init__(self, target, *flags, tool=CLRLENS, code=0):
        self.trace = target.tmpdir / "trace.nettrace"
        self._code = code
        self.job = tool.start("record", "-p", target.pid, "-o", self.trace, *flags)

    def __enter__(self):
        self.job.wait_for_output("Recording")
        return self

    def __exit__(self, failure, *_):
        with self.job:
            if not failure:
                self.stderr = self.job.stop(code=self._code).stderr

    def events(self, glob, *flags):
        return events(self.trace, glob, *flags)

    def count(self, event):
        return sum(row["count"] for row in CLRLENS.rows("stats", self.trace)
                   if row["event"] == event)


def events(trace, glob, *flags):
    return CLRLENS.rows("events", trace, "--event", glob, *flags)


def self_times(trace):
    return collections.Counter({row["method"]: row["self_ms"]
                                for row in CLRLENS.rows("report", "cpu", trace)})


def waited_in(trace, method):
    rows = CLRLENS.rows("report", "cpu", trace, "--waiting", "--by", "stack")
    return sum(row["self_ms"] for row in rows if method in row["stack"])


def heavy_share(weights):
    return weights[HEAVY] / (weights[HEAVY] + weights[LIGHT])


def assert_three_to_one(trace, burnt_ms):
    times = self_times(trace)
    assert heavy_share(times) == pytest.approx(0.75, rel=0.05)
    # Twice as much would be a thread that is sampled twice.
    assert times[HEAVY] + times[LIGHT] == pytest.approx(burnt_ms, rel=0.4)
    assert times[HEAVY] + times[LIGHT] > 0.6 * times.total(), "sleeping threads were counted"


def in_kernel(stack):
    return stack[0].startswith(("vmlinux", "0xffff"))


def test_a_split_of_three_to_one(perf_events, start_workload):
    target = start_workload("split")
    with Recording(target, "--cpu", *FAST) as recording:
        target.ask("burn ms=800")
    assert_three_to_one(recording.trace, 800)

    folded = CLRLENS.run("export", recording.trace, "--to", "folded", "--metric", "cpu", "-o", "-")
    weights = collections.Counter()
    for line in folded.stdout.splitlines():
        stack, _, weight = line.rpartition(" ")
        weights[stack.rpartition(";")[2]] += int(weight)
    assert heavy_share(weights) == pytest.approx(heavy_share(self_times(recording.trace)), 0.01)


def test_the_kernels_samples_are_preferred(perf_events, split):
    target = split()
    with Recording(target, "--cpu", *FAST, "--profile", "cpu-sampling") as recording:
        target.ask("burn ms=300")
    assert recording.count("ThreadSample")
    rows = CLRLENS.rows("report", "cpu", recording.trace, "--by", "stack")
    assert sum(row["samples"] for row in rows) == recording.count("cpu")


@pytest.mark.root
def test_an_ordinary_user_gets_all_but_the_kernel(ordinary_user, split):
    target = split(user=NOBODY)
    with Recording(target, "--cpu", *FAST, tool=as_user(CLRLENS)) as recording:
        target.ask("burn ms=800")
    assert re.search("no kernel frames.*perf_event_paranoid is 2", recording.stderr)
    assert_three_to_one(recording.trace, 800)
    assert not any(in_kernel(row["stack"]) for row in recording.events("cpu", "--stacks"))
    assert "time spent in it is missing" in CLRLENS.run("report", "cpu", recording.trace).stdout


@pytest.mark.root
def test_an_ordinary_user_gets_waits_and_processes(ordinary_user, split):
    target = split(user=NOBODY)
    with Recording(target, "--os", tool=as_user(CLRLENS)) as recording:
        target.ask("nap ms=400")
        child = int(target.ask("run program=true"))
    assert waited_in(recording.trace, "Workloads.Split.Nap") >= 399
    assert [row["pid"] for row in recording.events("ProcessExec")] == [child]
    assert recording.count("FileOpen") or "no file opens" in recording.stderr


@pytest.mark.root
def test_another_users_process_is_refused_without_a_fallback(split):
    result = as_user(CLRLENS).run("record", "-p", split().pid, "--cpu", "-o", "-", code=1)
    assert "another user" in result.stderr and "falling back" not in result.stderr


def test_perf_agrees(perf_events, split, tmp_path):
    perf = Tool(["perf"])
    if not shutil.which("perf") or perf.run("version", code=None).code != 0:
        raise Unavailable("perf is not installed")
    target = split(env={**PERF_MAP, "DOTNET_EnableWriteXorExecute": "0"})
    data = tmp_path / "perf.data"
    with perf.start("record", "-e", "cpu-clock:u", "-F", 2503, "-p", target.pid, "-o", data,
                    "--no-buildid", "--no-buildid-cache") as peer:
        wait_until(lambda: data.exists() and data.stat().st_size > 1024, "perf to start")
        with Recording(target, "--cpu", *FAST) as recording:
            target.ask("burn ms=1000")
        peer.stop(code=None)
    leaves = perf.run("script", "-i", data, "-F", "ip,sym").stdout
    take_perf_map(target)
    theirs = {HEAVY: leaves.count("Split::Heavy"), LIGHT: leaves.count("Split::Light")}
    assert heavy_share(self_times(recording.trace)) == pytest.approx(heavy_share(theirs), rel=0.05)


@pytest.mark.runtimes(since=8)
def test_a_web_services_frames_are_named(perf_events, runtime):
    with Shop(runtime, env=PERF_MAP) as shop:
        with Recording(shop, "--cpu", *FAST) as recording:
            Load(shop.port, ["/recommendations", *["/products"] * 99], requests=800).wait()
        stacks = [row["stack"] for row in recording.events("cpu", "--stacks")]
        stubs = [row["fields"]["StartAddress"] for row in recording.events("ProcessSymbol")
                 if row["fields"]["Name"] == STUB]
    # The runtime's own list says which addresses are methods, and which are its stubs.
    methods = [range(int(start, 16), int(start, 16) + int(size, 16))
               for start, size, name in (line.split(" ", 2) for line in take_perf_map(shop))
               if "::" in name and not name.startswith(("stub<", "Generate"))]
    assert not any(int(str(stub), 0) in method for stub in stubs for method in methods)
    assert any(stack[0] == STUB for stack in stacks)

    def is_unnamed(frame):
        return frame.startswith("0x") or ".dll+0x" in frame

    # No event names this precompiled P/Invoke, under which a server waits for its sockets.
    callers = {caller for stack in stacks for callee, caller in zip(stack, stack[1:])
               if callee.endswith("!SystemNative_WaitForSocketEvents")}
    assert not any("0x" in caller for caller in callers)
    resumes = any(frame.endswith("![async resumption]") for stack in stacks for frame in stack)
    assert resumes == (runtime.major >= 11)
    assert len(methods) > 100
    assert sum("Shop.Catalog.Recommend" in stack for stack in stacks) > 20
    assert sum(not any(map(is_unnamed, stack)) for stack in stacks) >= 0.98 * len(stacks)


@pytest.fixture(scope="module")
def timeline(default_runtime):
    """A recording with everything, of a process that opens files, sleeps and runs a child."""
    need_perf_events(with_kernel=True)
    with Workload(default_runtime, "split") as target:
        with Recording(target, "--cpu", "--os", *FAST, *OWN_EVENTS) as recording:
            (target.tmpdir / "présent").touch()
            for name in ("présent", LONG_NAME, TOO_LONG):
                target.ask(f"open path={target.tmpdir / name}")
            target.ask("nap ms=400")
            recording.child = int(target.ask("run program=true"))
        recording.target = target
        yield recording


@pytest.fixture
def opens(timeline):
    need_file_opens()
    return timeline


def test_an_open_its_event_and_the_collection_come_in_order(opens):
    story = [(row["event"], row["tid"]) for row in opens.events("FileOpen,Opened,GCStart")
             if row["event"] != "FileOpen" or row["fields"]["Path"].endswith("sent")]
    told = ["FileOpen", "Opened", "GCStart"]
    assert story == [(name, opens.target.pid) for name in told * 2 + told[1:]]


def test_opens_are_reported_with_result_and_caller(opens):
    rows = CLRLENS.rows("report", "files", opens.trace, "--by", "method")
    found = {row["path"].rpartition("/")[2]: (row["count"], row["result"], row["method"])
             for row in rows}
    assert found["présent"] == (1, "opened", "Workloads.Split.Open")
    assert found[LONG_NAME] == (1, "ENOENT", "Workloads.Split.Open")


def test_a_path_that_is_cut_says_so(opens):
    whole = str(opens.target.tmpdir / TOO_LONG)
    *_, path = [row["fields"]["Path"] for row in opens.events("FileOpen", "--stacks")
                if "Workloads.Split.Open" in row["stack"] and row["fields"]["Error"] == "ENOENT"]
    if "will have no names" in opens.stderr:
        assert path == ""
    else:
        assert path == whole or (path.endswith("...") and whole.startswith(path[:-3]))


def test_a_wait_has_one_stack_from_the_kernel_to_main(timeline):
    rows = timeline.events("cswitch", "--stacks", "--where", "Value >= 399000000")
    [stack] = [row["stack"] for row in rows if "Workloads.Split.Nap" in row["stack"]]
    assert in_kernel(stack)
    native = next(i for i, frame in enumerate(stack) if frame.startswith("libcoreclr.so"))
    assert native < stack.index("Workloads.Split.Nap") < stack.index("Workloads.Program.Main")
    assert waited_in(timeline.trace, "Workloads.Split.Nap") >= 399
    assert "[stack cut]" not in stack


def test_a_thread_that_never_wakes_has_its_stack(timeline):
    assert waited_in(timeline.trace, "Workloads.Split.Hang") >= 399


def test_a_child_is_followed_and_nothing_else(timeline):
    rows = timeline.events("ProcessCreate,ProcessExec,ProcessExit")
    assert [(row["event"], row["pid"]) for row in rows] == [
        (name, timeline.child) for name in ("ProcessCreate", "ProcessExec", "ProcessExit")]
    assert rows[0]["fields"]["ParentID"] == timeline.target.pid
    assert rows[1]["fields"] == {"Name": "true"}
    pids = {row["pid"] for row in CLRLENS.rows("stats", timeline.trace, "--by", "pid")}
    assert pids == {timeline.target.pid, timeline.child}


def test_traceevent_reads_it(timeline, oracle):
    rows = oracle.run("events", timeline.trace, "Universal.Events", "clrlens-OS").rows
    theirs = collections.Counter(row["name"] for row in rows)
    for name in ("cpu", "cswitch", "ProcessExec"):
        assert theirs[name] == timeline.count(name) > 0
    assert ([row["fields"]["Value"] for row in rows if row["name"] == "cswitch"] ==
            [row["fields"]["Value"] for row in timeline.events("cswitch")])


@pytest.mark.root
def test_ids_agree_in_another_pid_namespace(perf_events, split):
    target = split(prefix=["unshare", "--pid", "--fork", "--mount-proc"])
    with Recording(target, "--cpu", *OWN_EVENTS) as recording:
        target.ask("burn ms=400")
    [burning] = recording.events("Burning")
    assert burning["pid"] == 1
    assert {(row["pid"], row["tid"]) for row in recording.events("cpu", "--stacks")
            if HEAVY in row["stack"]} == {(1, burning["tid"])}


@pytest.mark.root
def test_a_time_namespace_keeps_the_order(perf_events, split):
    wrapper = ["unshare", "--time", "--monotonic=1000", "--fork"]
    if Tool(wrapper).run("true", code=None).code != 0:
        pytest.skip("there are no time namespaces")
    target = split(prefix=wrapper)
    with Recording(target, "--os", *OWN_EVENTS) as recording:
        target.ask("burn ms=1")
    [burning] = recording.events("Burning")
    assert [row["event"] for row in recording.events("ThreadCreate,Burning")
            if row["tid"] == burning["tid"]] == ["ThreadCreate", "Burning"]


def test_a_command_is_traced_from_its_exec(perf_events, default_runtime, tmp_path):
    trace = tmp_path / "trace.nettrace"
    command = workload_tool(default_runtime).under("sh", "-c", '"$@"; true', "sh")
    CLRLENS.run("record", "--cpu", "--os", *FAST, "-o", trace, "--",
                *command.argv("split", "burn=600"))
    assert [row["fields"]["Name"] for row in events(trace, "ProcessExec")] == ["sh", "dotnet"]
    assert len(events(trace, "ProcessExit")) == 2
    assert heavy_share(self_times(trace)) == pytest.approx(0.75, rel=0.05)


def test_hundreds_of_threads_that_come_and_go(perf_events, split):
    target = split("sleepers=300")
    target.ask("churn")
    with Recording(target, "--cpu", "--os", tool=CLRLENS.under("prlimit", "--nofile=512:"),
                   code=None) as recording:
        wait_until(lambda: recording.trace.exists() and recording.count("ThreadExit") > 50,
                   "threads to end")
    created = collections.Counter(row["tid"] for row in recording.events("ThreadCreate"))
    assert set(created.values()) == {1}
    assert len({row["tid"] for row in recording.events("cswitch")}) > 350


def test_several_processes(perf_events, split):
    first, second = split(), split()
    with Recording(first, "-p", second.pid, "--cpu") as recording:
        for target in (first, second):
            target.ask("burn ms=200")
    assert {row["pid"] for row in recording.events("cpu", "--stacks")
            if HEAVY in row["stack"]} == {first.pid, second.pid}


def test_a_ring_of_a_killed_process_has_names(perf_events, split):
    target = split()
    with Recording(target, "--cpu", "--frequency", 20000, "--ring", "64KB", code=3) as recording:
        target.ask("burn ms=1500")
        target.kill()
        recording.job.process.wait()
    assert "the latest" in recording.stderr
    assert self_times(recording.trace).most_common(1)[0][0] == HEAVY


def test_an_event_of_the_kernel_can_stop_the_recording(perf_events, split):
    target = split()
    with Recording(target, "--os", "--stop-when", 'Name == "true"') as recording:
        target.ask("run program=true")
        recording.job.process.wait()
    assert "having met the condition" in recording.stderr


def test_lost_records_are_counted(perf_events, split):
    target = split()
    with Recording(target, "--cpu", "--frequency", 10000, code=3) as recording:
        recording.job.process.send_signal(signal.SIGSTOP)
        target.ask("burn ms=2000")  # the ring holds some 7,000 samples
        recording.job.process.send_signal(signal.SIGCONT)
    [info] = CLRLENS.rows("info", recording.trace)
    assert f"the kernel lost {info['lost_events']:,} records" in recording.stderr
    assert "--buffersize" not in recording.stderr
    assert info["lost_events"] + recording.count("cpu") == pytest.approx(20000, rel=0.4)


@pytest.mark.parametrize("tool, sleepers, cause", [
    (without_perf_events(CLRLENS), 4, "a seccomp filter forbids perf_event_open"),
    (CLRLENS.under("prlimit", "--nofile=300:300"), 60, "descriptors, and the limit is 300"),
], ids=["seccomp", "descriptors"])
def test_the_runtimes_sampler_stands_in(perf_events, split, tool, sleepers, cause):
    target = split(f"sleepers={sleepers}")
    with Recording(target, "--cpu", tool=tool) as recording:
        target.ask("burn ms=200")
    assert cause in recording.stderr and "falling back" in recording.stderr
    assert recording.count("ThreadSample") and not recording.count("cpu")


@pytest.mark.root
def test_a_paranoid_setting_is_named(perf_events, split, tmp_path):
    """Only clrlens sees the setting, in its own mount namespace, and a filter does the refusing."""
    setting = tmp_path / "paranoid"
    setting.write_text("3\n")
    setting.chmod(0o644)
    tool = without_perf_events(CLRLENS, as_the_kernel=True).under(
        "unshare", "--mount", "sh", "-c",
        'mount --bind "$0" /proc/sys/kernel/perf_event_paranoid && exec "$@"', setting)
    target = split()
    with Recording(target, "--cpu", tool=tool) as recording:
        target.ask("burn ms=200")
    assert "kernel.perf_event_paranoid is 3, which forbids" in recording.stderr
    assert "sysctl kernel.perf_event_paranoid=2" in recording.stderr
    assert recording.count("ThreadSample") and not recording.count("cpu")


@pytest.mark.parametrize("flags, complaint", [
    (["--frequency", 99], "--frequency needs --cpu"),
    (["--cpu", "--frequency", 0], "from 1 to"),
])
def test_wrong_usage(flags, complaint, tmp_path):
    result = CLRLENS.run("record", *flags, "-o", tmp_path / "trace", "--", "true", code=2)
    assert complaint in result.stderr
