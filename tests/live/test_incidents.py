"""The flight recorder, rules and incidents of `clrlens watch`."""

import json
import os
import re
import signal
import stat
import sys
from pathlib import Path

import pytest

from harness import NOBODY, ROOT, Load, Orders, Workload, wait_until
from harness.agent import agent_remains
from harness.cgroups import MB, MemoryCgroup
from harness.remains import connections, remains_in

pytestmark = pytest.mark.root


class Incident:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads((folder / "incident.json").read_text())
        self.summary = (folder / "summary.txt").read_text()
        self.files = {file.name for file in folder.iterdir()}

    @property
    def findings(self):
        return list(map(json.loads, (self.folder / "findings.jsonl").read_text().splitlines()))


class Watch:
    """The daemons of one test, which keep their incidents in one directory."""

    def __init__(self, node, tmp_path):
        self.node = node
        self.directory = tmp_path / "incidents"
        self.config = tmp_path / "rules.yaml"

    def start(self, *flags, config=None, under=()):
        if config:
            self.config.write_text(config)
        self.daemon = self.node.watch("--dir", self.directory, *flags,
                                      *(["--config", self.config] if config else []), under=under)

    def wait_until_traced(self, target):
        self.daemon.wait_for_metrics(
            lambda now: now.sum("clrlens_target_traced", pid=self.node.pid_of(target)),
            "the tracer")

    def folders(self, rule="*"):
        return sorted(self.directory.glob(f"[0-9]*-{rule}"))

    def wait_for(self, rule, count=1):
        try:
            wait_until(lambda: len(self.folders(rule)) >= count, f"an incident of {rule}")
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.daemon.log}") from None
        return Incident(self.folders(rule)[count - 1])

    def fired(self, rule):
        return self.daemon.metrics().sum("clrlens_incidents_total", rule=rule)


@pytest.fixture
def watch(node, tmp_path):
    return Watch(node, tmp_path)


@pytest.fixture
def cgroup(enter):
    return enter(MemoryCgroup())


@pytest.fixture
def start(node, enter, default_runtime):
    return lambda *arguments: enter(Workload(default_runtime, *arguments, prefix=node.prefix))


def turn_ring(watch, make_events):
    """Waits until a newer file has taken the name of the one target's ring."""
    ring = wait_until(lambda: next(watch.directory.glob(".clrlens/*/*/ring.nettrace"), None),
                      "the ring")
    with ring.open() as older:
        wait_until(lambda: make_events() and os.fstat(older.fileno()).st_nlink == 0, "its turn")
    return ring


@pytest.mark.runtimes(since=6, usually=10)
@pytest.mark.parametrize("flags", [
    pytest.param([], id="alone"),
    pytest.param(["--profiles=allocs,heap,exceptions"], id="sampled", marks=pytest.mark.wide)])
def test_a_leak_that_ends_in_an_oom_kill_is_named(watch, node, cgroup, runtime, flags):
    with Workload(runtime, "leaky", prefix=[*cgroup.prefix, *node.prefix]) as target:
        # A runtime that knew of the limit would throw before the kernel kills.
        cgroup.limit(256 * MB)
        watch.start("--after=0", *flags)
        watch.wait_until_traced(target)
        while cgroup.used < 0.75 * 256 * MB:
            target.ask("leak count=500")
        near_limit = watch.wait_for("near-limit")
        target.send("leak count=1000000")
        death = watch.wait_for("crash")

    assert cgroup.oom_kills > 0
    assert near_limit.manifest["complete"] and near_limit.manifest["paused_ms"] > 0
    assert {"heap.gcdump", "memory.txt", "before.nettrace", "page.html"} <= near_limit.files
    assert "process.core" not in near_limit.files | death.files

    worst = death.findings[0]
    assert (worst["kind"], worst["severity"]) == ("out-of-memory", "critical")
    assert worst["culprit"].endswith("Post.kept") and worst["culprit"] in death.summary
    assert [row["severity"] for row in death.findings].count("critical") == 1
    assert worst["next"] == "clrlens heap suspects earlier.gcdump"
    assert "killed by the OOM killer" in death.summary.splitlines()[0]
    assert death.manifest["complete"] and death.manifest["worst_finding"].items() <= worst.items()
    assert death.files == {"incident.json", "summary.txt", *death.manifest["files"]}
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o077 == 0
               for path in [death.folder, *death.folder.iterdir()])


@pytest.mark.wide
def test_frames_have_names_after_a_kill_and_turns_of_the_ring(clrlens, watch, start):
    target = start("troubles")
    target.ask("throw count=1")
    watch.start(config="flight_recorder: {size: 4MB}\nrules: [{when: crash}]")
    watch.wait_until_traced(target)
    process = turn_ring(watch, lambda: target.ask("throw count=2000")).parent
    os.kill(target.pid, signal.SIGKILL)

    incident = watch.wait_for("crash")
    trace = incident.folder / "before.nettrace"
    assert trace.stat().st_size <= 4 * MB
    [row] = clrlens.rows("report", "exceptions", trace, "--by=method")
    assert "Refuse" in row["thrower"]
    assert incident.findings[0]["kind"] == "crash"
    # Older kernels keep the signal only until the parent has taken it.
    assert incident.manifest["reason"] in ("was killed by SIGKILL", "ended without shutting down")
    wait_until(lambda: not process.exists(), "the process's files to go")


def test_a_killed_daemon_loses_no_incident_and_leaves_nothing(watch, node, start, tmp_path):
    target = start("troubles")
    idle_connections = connections(target.pid)
    told, gate = tmp_path / "told", tmp_path / "gate"
    hook = ["sh", "-c", f'[ -e {gate} ] || exec sleep 600; printf "%s\\n" "$0" "$1" >>{told}',
            "$(not run); *"]
    config = f"""
        hook: {json.dumps(hook)}
        rules:
          - {{name: first, when: rss > 1MB, then: stacks}}
          - {{name: second, when: exception Refusal, after: 10m}}
        """
    watch.start(config=config)
    first = watch.wait_for("first")
    watch.wait_until_traced(target)
    target.ask("throw count=1")
    wait_until(lambda: any(watch.directory.glob(".clrlens/unfinished/*/after.nettrace"))
               and any(watch.directory.glob(".clrlens/unfinished/*/before.nettrace")), "the traces")
    assert agent_remains(target.pid) and watch.folders() == [first.folder]
    contents = {file: file.read_bytes() for file in first.folder.iterdir()}

    watch.daemon.kill()
    wait_until(lambda: not remains_in(target, idle_connections), "the target to be left alone")
    assert target.ask("ping") == "pong"

    gate.touch()
    watch.start(config=config)
    second = watch.wait_for("second")
    assert not second.manifest["complete"] and {"before.nettrace", "after.nettrace"} <= second.files
    assert second.manifest["reason"] == "threw Refusal"
    assert contents == {file: file.read_bytes() for file in first.folder.iterdir()}
    wait_until(lambda: told.exists() and told.read_text().count("\n") == 4, "both hooks")
    assert told.read_text().splitlines() == [hook[-1], str(first.folder),
                                             hook[-1], str(second.folder)]
    # The tracer starts after the first readings, which the cool-down has outlasted.
    watch.wait_until_traced(target)
    assert watch.fired("first") == 0


@pytest.mark.wide
def test_a_reload_takes_good_rules_and_keeps_them_from_bad_ones(watch, start):
    watch.start(config="rules: []")
    watch.config.write_text("pause_budget: 0\nrules:\n  - {when: rss > 1MB, then: [heap, dump]}\n")
    watch.daemon.reload()
    watch.daemon.job.wait_for_output("Rules: rss.")
    watch.config.write_text("rules:\n  - when: crash\n    than: trace\n")
    watch.daemon.reload()
    watch.daemon.job.wait_for_output("rules.yaml:3: there is no key 'than'")
    assert watch.daemon.metrics().select("clrlens_config_last_reload_successful")[0].value == 0

    target = start("idle")
    incident = watch.wait_for("rss")
    assert not {"heap.gcdump", "process.core"} & incident.files and "memory.txt" in incident.files
    assert not incident.manifest["complete"] and "budget for pauses" in incident.summary
    assert target.ask("collections generation=2") == "0"


def test_a_mistake_keeps_the_daemon_from_starting(node, tmp_path):
    (tmp_path / "rules.yaml").write_text("rules:\n  - when: rss > lots\n")
    for flags, words in [(["--config", tmp_path / "rules.yaml"], "rules.yaml:2: 'lots' is not a"),
                         (["--when", "heap > 1GB"], "there is no signal 'heap'"),
                         (["--then", "heap"], "--when"),
                         (["--hook", "echo hello"], "No shell reads it")]:
        assert words in node.clrlens.run("watch", "--listen=127.0.0.1:0", *flags, code=2,
                                         cwd=tmp_path).stderr
    assert not (tmp_path / "incidents").exists()


@pytest.mark.wide
@pytest.mark.runtimes(since=6)
def test_an_unhandled_exception_is_a_crash_and_an_exit_is_none(watch, node, enter, runtime):
    watch.start("--when=crash")
    ending, dying, again = (enter(Workload(runtime, "dying", prefix=node.prefix)) for _ in range(3))
    for target in ending, dying, again:
        watch.wait_until_traced(target)
    ending.send("exit code=3")
    watch.daemon.job.wait_for_output("exited with code 3")
    pid = node.pid_of(dying)
    dying.send("die how=thread")
    incident = watch.wait_for("crash")
    assert incident.manifest["pid"] == pid
    assert incident.manifest["reason"] == "died of an unhandled System.FormatException"
    [crash] = [row for row in incident.findings if row["kind"] == "crash"]
    assert crash["culprit"].endswith("Dying.Fail") and "no rates for today" in crash["summary"]

    again.send("die how=thread")
    watch.daemon.job.wait_for_output("the rule crash is cooling down")
    assert watch.fired("crash") == 1


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_a_service_under_a_limit_from_its_start_names_its_leak(watch, node, cgroup, runtime):
    cgroup.limit(400 * MB)
    watch.start("--after=1s")
    with Orders(runtime, prefix=[*cgroup.prefix, *node.prefix]) as orders:
        watch.wait_until_traced(orders)
        with Load(orders.port, ["/leaks/cache"], connections=4):
            wait_until(lambda: cgroup.used > 0.71 * 400 * MB, "the leak to grow")
        near_limit = watch.wait_for("near-limit")
        orders.get("/crashes/memory")
        death = watch.wait_for("crash")
    assert "after.nettrace" in near_limit.files
    assert "Offer" in near_limit.findings[0]["summary"]
    assert death.findings[0]["kind"] == "out-of-memory"
    assert death.findings[0]["culprit"] == near_limit.findings[0]["culprit"]


@pytest.mark.wide
def test_a_deadlock_is_in_the_stacks_and_in_the_core(clrlens, watch, start, default_runtime):
    target = start("deadlock")
    target.ask("cross")
    watch.start("--when=cpu < 50 for 1s", "--then=stacks", "--when=rss > 1MB", "--then=dump")
    for incident in watch.wait_for("cpu"), watch.wait_for("rss"):
        assert incident.manifest["complete"] and incident.findings[0]["kind"] == "deadlock"
    assert "Deadlock.Hold" in (watch.wait_for("cpu").folder / "stacks.txt").read_text()
    dump = watch.wait_for("rss")
    assert {"heap.gcdump", "page.html"} <= dump.files
    assert clrlens.rows("heap", "types", dump.folder / "process.core",
                        env={"DOTNET_ROOT": str(default_runtime.root)})


@pytest.mark.wide
def test_the_rights_of_the_unit_suffice_for_every_capture(watch, node, enter, default_runtime):
    unit = (ROOT / "deploy/systemd/clrlens.service").read_text()
    rights = ",".join(f"+{name.lower()}" for name in re.findall(r"CAP_(\w+)", unit))
    container = [*node.prefix, "unshare", "--pid", "--net", "--fork", "--mount-proc"]
    enter(Workload(default_runtime, "idle", prefix=container, user=NOBODY))
    watch.start("--when=rss > 1MB", "--then=heap,stacks,dump", "--verbose",
                under=["setpriv", "--no-new-privs", f"--bounding-set=-all,{rights}"])
    manifest = watch.wait_for("rss").manifest
    assert manifest["complete"] and manifest["warnings"] == []
    assert "Walking the heap" not in watch.daemon.log


def test_a_directory_that_another_user_can_change_is_named(watch, tmp_path):
    os.chown(tmp_path, NOBODY, NOBODY)
    watch.start()
    assert f"another user can change {tmp_path}," in watch.daemon.log


@pytest.mark.wide
def test_it_goes_on_after_a_full_disk(watch, start):
    target = start("troubles")
    watch.directory.mkdir()
    watch.start("--when=exceptions > 100", "--after=0", "--cooldown=1s", under=[
        "sh", "-c", 'mount -t tmpfs -o size=16m,mode=700 none "$0" && exec "$@"', watch.directory])
    watch.directory = Path(f"/proc/{watch.daemon.process.pid}/root{watch.directory}")
    watch.daemon.job.wait_for_output("lower the quota")
    watch.wait_until_traced(target)
    ballast = watch.directory / "ballast"
    with pytest.raises(OSError, match="No space"):
        ballast.write_bytes(bytes(17 * MB))
    wait_until(lambda: target.ask("throw count=500") and all(
        words in watch.daemon.log for words in ("no incident can be", "cannot trace it")), "both")

    ballast.unlink()
    wait_until(lambda: target.ask("throw count=500") and any(
        Incident(folder).manifest["complete"] for folder in watch.folders()), "a whole incident")


@pytest.mark.wide
def test_one_users_crash_hides_no_crash_of_anothers(watch, node, enter, default_runtime):
    watch.start("--when=crash")
    for user in None, NOBODY:
        target = enter(Workload(default_runtime, "dying", prefix=node.prefix, user=user))
        watch.wait_until_traced(target)
        target.send("die how=thread")
    watch.wait_for("crash", 2)


@pytest.mark.wide
def test_a_rule_fires_again_after_its_cool_down_within_the_quota(watch, start, tmp_path):
    target = start("planted", "count=100000")
    (watch.directory / "20000101T000000Z-mine-1-rss").mkdir(parents=True)
    hook = tmp_path / "hook"
    hook.write_text(f"#!{sys.executable}\nraise SystemExit(3)")
    hook.chmod(0o700)
    watch.start("--when=rss > 1MB", "--then=heap", "--cooldown=2s", "--quota=1MB", "--hook", hook)
    watch.daemon.job.wait_for_output("Removed ")
    watch.daemon.job.wait_for_output("the hook exited with code 3")
    watch.daemon.stop()
    mine, *ours = watch.folders()
    assert "mine" in mine.name and len(ours) <= 2
    assert "earlier.gcdump" in Incident(ours[0]).files
    assert target.ask("ping") == "pong"


@pytest.mark.wide
def test_a_stopped_process_does_not_keep_another_from_its_incident(watch, start):
    stuck, other = start("idle"), start("dying")
    watch.start("--when=crash", "--then=trace", "--when=cpu < 50 for 5s", "--then=dump,trace")
    for target in stuck, other:
        watch.wait_until_traced(target)
    os.kill(stuck.pid, signal.SIGSTOP)
    os.kill(other.pid, signal.SIGSTOP)
    watch.daemon.wait_for_metrics(lambda now: now.sum("clrlens_incidents_total") == 2, "both")
    os.kill(other.pid, signal.SIGKILL)
    assert watch.wait_for("crash").manifest["complete"]
    assert all("there is no process.core" in watch.wait_for("cpu", count).summary
               for count in (1, 2))


@pytest.mark.wide
def test_the_ring_forgets_what_is_older_than_its_duration(clrlens, watch, start):
    target = start("troubles")
    watch.start("--when=exception FileNotFoundException", "--after=0",
                config="flight_recorder: {duration: 1s}")
    watch.wait_until_traced(target)
    target.ask("throw count=1")
    for _ in range(3):
        turn_ring(watch, lambda: target.ask("collect"))
    target.ask("load count=1")

    result = clrlens.run("report", "exceptions", "--format=jsonl",
                         watch.wait_for("exception").folder / "before.nettrace")
    assert {row["type"] for row in result.rows} == {"System.IO.FileNotFoundException"}
    assert "cut short" not in result.stderr


@pytest.mark.wide
def test_a_ring_of_requests_is_masked_as_a_recording_is(clrlens, watch, node, default_runtime):
    watch.start("--when=crash", config="flight_recorder: {profiles: [requests-light]}")
    with Orders(default_runtime, prefix=node.prefix) as orders:
        watch.wait_until_traced(orders)
        assert orders.get("/sign-in?password=Tr0ub4dor")[0] == 200
        orders.get("/crashes/unhandled")
        trace = watch.wait_for("crash").folder / "before.nettrace"
    assert clrlens.rows("report", "requests", "--by=call", trace)
    assert "Tr0ub4dor".encode("utf-16-le") not in trace.read_bytes()


@pytest.mark.wide
def test_one_capture_at_a_time_holds_up_no_death(watch, start):
    traced, waiting, dying = start("troubles"), start("troubles"), start("dying")
    watch.start("--when=crash", "--when=exception Refusal", "--after=10m")
    for target in traced, waiting, dying:
        watch.wait_until_traced(target)
    for target in traced, waiting:
        target.ask("throw count=1")

    def unfinished(file):
        return len(list(watch.directory.glob(f".clrlens/unfinished/*-exception/{file}")))

    wait_until(lambda: unfinished("before.nettrace") == 2 and unfinished("after.nettrace"), "both")
    dying.send("die how=thread")
    assert watch.wait_for("crash").manifest["complete"]
    assert unfinished("after.nettrace") == 1
    watch.daemon.stop()
    assert [Incident(folder).manifest["complete"] for folder in watch.folders("exception")] == [
        False, False]


@pytest.mark.wide
def test_an_oom_kill_during_a_capture_is_its_worst_finding(watch, node, cgroup, default_runtime):
    with Workload(default_runtime, "leaky", prefix=[*cgroup.prefix, *node.prefix]) as target:
        cgroup.limit(256 * MB)
        target.ask("leak count=15000")
        watch.start("--when=gc_heap > 50MB", "--then=heap,trace", "--after=10m")
        wait_until(lambda: any(watch.directory.glob(".clrlens/*/*/after.nettrace")), "the trace")
        target.send("leak count=1000000")
        worst = watch.wait_for("gc_heap").findings[0]
    assert worst["kind"] == "out-of-memory" and worst["culprit"].endswith("Post.kept")
