"""`watch`: continuous profiles, as `go tool pprof` reads them from the daemon."""

import json
import os
import re
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from harness import Workload, planted_types, wait_until
from harness.agent import agent_remains, descriptors, thread_names
from harness.kernel import under_seccomp
from harness.profiles import get_pprof
from harness.remains import connections, remains_in
from harness.watch import Node

pytestmark = [pytest.mark.root, pytest.mark.runtimes(since=8, usually=10)]

LARGE_ARRAY = 24 + 8 * 85000


class Profile:
    """What `go tool pprof` fetches from a URL. Stacks are leaf first."""

    def __init__(self, url, folder):
        self.text = get_pprof().run("-raw", url, env={"PPROF_TMPDIR": str(folder)}).stdout
        samples, locations = self.text.split("\nLocations\n")
        found = re.findall(r"^ *(\d+): (0x\w+) M=1 (.*) \S*:\d+(?::0)? s=0", locations, re.M)
        names = {number: name for number, _, name in found}
        self.addresses = {name: address for _, address, name in found}
        self.types = re.findall(r"Samples:\n(.*)", samples)[0].split()
        self.rows = [([names[each] for each in stack.split()], list(map(int, values.split())))
                     for values, stack in re.findall(r"^([ \d]+): ([\d ]+)$", samples, re.M)]

    def sum(self, kind, *frames):
        """Over the stacks that have all of these frames."""
        [column] = [i for i, name in enumerate(self.types) if name.startswith(f"{kind}/")]
        return sum(values[column] for stack, values in self.rows if set(frames) <= set(stack))


class Watched:
    """A scenario and a daemon of its own."""

    def __init__(self, stack, folder, runtime, scenario, *flags, under=(), **options):
        self.node = stack(Node(folder))
        self.folder = folder
        self.target = stack(Workload(runtime, *scenario.split(), prefix=self.node.prefix,
                                     **options))
        self.idle_connections = connections(self.target.pid)
        self.pid = self.node.pid_of(self.target)
        self.daemon = self.node.watch("-p", self.pid, *flags, under=under)
        self.daemon.job.wait_for_output("Watching")

    def profile(self, kind):
        return Profile(f"{self.daemon.url}/debug/pprof/{self.pid}/{kind}", self.folder)

    def profiles(self, *kinds):
        with ThreadPoolExecutor() as pool:
            return list(pool.map(self.profile, kinds))

    def wait_for(self, kind, condition):
        return wait_until(lambda: now if condition(now := self.profile(kind)) else None, kind)

    @property
    def tracer(self):
        return self.daemon.worker("clrlens-trace")


@pytest.fixture(scope="module")
def troubles(runtime, tmp_path_factory):
    with ExitStack() as stack:
        watched = Watched(stack.enter_context, tmp_path_factory.mktemp("troubles"), runtime,
                          "troubles", "--profiles", "heap,exceptions")
        watched.profiles("heap", "exceptions", "mutex")
        yield watched


def test_each_kind_has_the_true_amounts_under_gos_names(troubles):
    for command in ("throw count=40", "contend count=3", "large count=30", "small count=50000",
                    "large count=1", "collect"):
        troubles.target.ask(command)
    allocs, heap, exceptions, mutex = troubles.profiles("allocs", "heap", "exceptions", "mutex")

    memory = ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count",
              "inuse_space/bytes"]
    assert allocs.types == [memory[0], memory[1] + "[dflt]", *memory[2:]]
    assert heap.types == [*memory[:3], memory[3] + "[dflt]"]
    assert "PeriodType: space bytes" in heap.text
    large = ("Workloads.Troubles.AllocateLarge", "Workloads.Program.Main")
    assert allocs.sum("alloc_space", *large) == 31 * LARGE_ARRAY
    assert allocs.sum("alloc_space", "Workloads.Troubles.AllocateSmall") == pytest.approx(
        50000 * 1024, rel=0.25)
    assert len(set(allocs.addresses.values())) == len(allocs.addresses)
    assert allocs.addresses[large[0]] == heap.addresses[large[0]]

    assert exceptions.types == ["exceptions/count"]
    assert exceptions.sum("exceptions", "Workloads.Troubles.Refuse") == 40
    assert mutex.types == ["contentions/count", "delay/nanoseconds"]
    assert mutex.sum("contentions", "Workloads.Troubles.WaitAtGate") == 3
    assert mutex.sum("delay", "Workloads.Troubles.WaitAtGate") >= 3 * 20e6

    if heap.sum("inuse_space", *large) != LARGE_ARRAY:  # the agent sweeps ten times a second
        troubles.wait_for("heap", lambda now: now.sum("inuse_space", *large) == LARGE_ARRAY)


@pytest.mark.runtimes(since=9)
def test_dumps_are_taken_while_it_samples(troubles):
    clrlens, dump = troubles.node.clrlens, troubles.folder / "heap.gcdump"
    troubles.target.ask("large count=1")
    troubles.target.ask("collect")
    before = troubles.profile("heap").sum("alloc_space", "Workloads.Troubles.AllocateLarge")
    for route in ("snapshot", "agent", "eventpipe"):
        result = clrlens.run("heap", "collect", "-p", troubles.pid, "--via", route, "-o", dump)
        assert "warning" not in result.stderr
        rows = clrlens.rows("heap", "types", dump)
        assert any(row["type"] == "Workloads.Troubles" and row["count"] == 1 for row in rows)

    # The object that it followed before is still known, and its death is seen.
    large = "Workloads.Troubles.AllocateLarge"
    heap = troubles.profile("heap")
    assert (heap.sum("alloc_space", large), heap.sum("inuse_space", large)) == (before, LARGE_ARRAY)
    troubles.target.ask("small count=1")
    troubles.target.ask("collect")
    troubles.wait_for("heap", lambda now: now.sum("inuse_space", large) == 0)


@pytest.mark.runtimes(since=9)
def test_targets_lead_a_collector_to_the_profiles(troubles):
    daemon = troubles.daemon
    [group] = json.loads(daemon.get("/targets"))
    assert group["targets"] == [f"127.0.0.1:{daemon.port}"]
    assert (group["labels"]["pid"], group["labels"]["service_name"]) == (str(troubles.pid),
                                                                         "Workloads")
    prefix = group["labels"]["__profile_path_prefix__"]
    assert daemon.get(f"{prefix}/debug/pprof/exceptions?seconds=0.1").startswith(b"\x1f\x8b")
    assert daemon.request(f"/debug/pprof/{troubles.pid}/goroutine")[0] == 404
    assert daemon.request("/debug/pprof/1/heap")[0] == 404


@pytest.mark.runtimes(since=9)
def test_a_killed_daemon_leaves_nothing(troubles):
    """It is the last of those that share the daemon."""
    assert agent_remains(troubles.target.pid)
    troubles.daemon.kill()
    wait_until(lambda: not remains_in(troubles.target, troubles.idle_connections)
               and not any(re.match("clrlens|cleanup", each.name())
                           for each in troubles.node.processes()), "everything to be cleaned up")
    assert troubles.target.finish() == 0


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_cpu_is_sampled_on_request(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "split")
    assert not agent_remains(watched.target.pid)
    watched.target.send("burn ms=600000")
    profile = watched.profile("profile?seconds=2")
    assert profile.types == ["samples/count", "cpu/nanoseconds"]
    assert "PeriodType: cpu nanoseconds" in profile.text
    assert 0 < profile.sum("cpu", "Workloads.Split.Heavy") < 2.2e9

    watched.target.kill()
    watched.daemon.wait_for_metrics(lambda now: not now.sum("clrlens_targets"), "its end")
    assert json.loads(watched.daemon.get("/targets")) == []


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_code_that_comes_and_goes_is_named_in_every_window(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "emitter", "--profiles", "allocs",
                      "--no-other-profiles")
    assert watched.daemon.request(f"/debug/pprof/{watched.pid}/mutex")[0] == 404
    watched.profile("allocs")
    watched.target.ask("emit count=6000")
    arrays = Counter()
    for stack, values in watched.profile("allocs").rows:
        if stack[0] == "System.Byte[]" and values[1] >= 100_000 * values[0]:
            assert "Workloads.Emitter.Emit" in stack
            arrays[stack[1].split()[0]] += values[0]
    assert arrays == {f"dynamicClass.Emitted{i}": 1 for i in range(6000)}


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_old_stacks_are_forgotten(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "emitter", "--profiles", "allocs")
    watched.profile("allocs")
    sizes = []
    for _ in range(12):
        watched.target.ask("emit count=5000")
        profile = watched.profile("allocs")
        sizes.append(watched.tracer.memory_info().rss)
    assert len(profile.rows) <= 15001 and "forgotten" in profile.text
    assert any("Emitted59999" in stack[1] for stack, _ in profile.rows if stack[1:])
    assert max(sizes[6:]) < 1.25 * max(sizes[:6])


@pytest.mark.wide
def test_allocations_are_sampled_where_no_agent_may_load(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "troubles",
                      env={"DOTNET_EnableDiagnostics_Profiler": "0"})
    watched.profile("allocs")
    watched.target.ask("small count=50000")
    assert watched.profile("allocs").sum(
        "alloc_space", "Workloads.Troubles.AllocateSmall") == pytest.approx(50000 * 1024, rel=0.25)
    status, reason = watched.daemon.request(f"/debug/pprof/{watched.pid}/heap")
    assert status == 503 and b"EnableDiagnostics_Profiler" in reason


@pytest.mark.wide
def test_dumps_stay_exact_and_other_samplers_work_beside_it(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "planted count=20000", "--profiles", "heap")
    clrlens = watched.node.clrlens
    watched.profile("heap")
    for route in 2 * ("agent", "eventpipe", "snapshot"):
        clrlens.run("heap", "collect", "-p", watched.pid, "--via", route,
                    "-o", tmp_path / "a.gcdump")
        rows = clrlens.rows("heap", "types", tmp_path / "a.gcdump")
        assert planted_types(20000).items() <= {
            row["type"]: (row["count"], row["bytes"]) for row in rows}.items()
    result = clrlens.run("leaks", "-p", watched.pid, "--duration", 1, "-o", tmp_path / "l.nettrace",
                         code=None)
    assert "another clrlens" not in result.stderr and "Saved" in result.stderr
    watched.profile("heap")


@pytest.mark.wide
def test_a_tracer_that_dies_or_stalls_is_replaced(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "troubles", "--profiles", "allocs")
    watched.profile("allocs")
    watched.tracer.kill()
    watched.daemon.job.wait_for_output("its tracer was killed")
    watched.profile("allocs")

    tracer = watched.tracer
    os.kill(tracer.pid, signal.SIGSTOP)
    wait_until(lambda: "clrlens-agent" not in thread_names(watched.target.pid),
               "the agent to leave")
    watched.daemon.wait_until_up(watched.pid)
    os.kill(tracer.pid, signal.SIGCONT)

    def samples_again():
        watched.target.ask("large count=1")
        return watched.daemon.request(f"/debug/pprof/{watched.pid}/allocs")[0] == 200 and \
            watched.profile("allocs").sum("alloc_space", "Workloads.Troubles.AllocateLarge")

    wait_until(samples_again, "sampling to go on")


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_the_runtime_samples_the_cpu_where_the_kernel_may_not(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "split", "--verbose", under=under_seccomp())
    watched.target.send("burn ms=600000")
    profile = watched.profile("profile?seconds=1")
    assert profile.sum("cpu", "Workloads.Split.Heavy") > 0 and "safe points" in profile.text
    assert "Sampling through EventPipe" in watched.daemon.log


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_sampling_the_cpu_ends_and_begins_again(enter, tmp_path, runtime):
    watched = Watched(enter, tmp_path, runtime, "split")
    watched.target.send("burn ms=600000")
    for _ in range(2):
        assert watched.profile("profile?seconds=1").sum("cpu", "Workloads.Split.Heavy") > 0
        wait_until(lambda: not any("perf_event" in name
                                   for name in descriptors(watched.tracer.pid)), "perf to stop")
