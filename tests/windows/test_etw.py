"""clrlens.exe and Windows' own runtimes, through the stand-in for ETW in harness/etw."""

import signal

import pytest

from harness.commands import wait_until
from harness.etw_stand_in import StandIn
from harness.planted import has_planted, types_in
from harness.wine import (WINDOWS_MAJORS, WindowsWorkload, need_exe, under_wine, windows_path,
                          windows_workloads)

COUNT = 100_000
NO_PIPE = {"DOTNET_EnableDiagnostics": "0"}

# Providers as the stand-in logs them, by the first group of their GUID.
RUNTIME, RUNDOWN, NATIVE = "e13c0d23", "a669021c", "47c3ba0c"

TICKS = "Workloads-Ticks"
TICKS_GUID = "0ada5732-4561-579a-ec95-577db2f436ac"
MANIFEST = """<instrumentationManifest><instrumentation><events>
  <provider name="Shop-Native" guid="{11223344-5566-7788-99aa-bbccddeeff00}">
    <templates><template tid="t"><data name="Stock" inType="win:UInt32"/></template></templates>
    <events><event value="7" symbol="Counted" template="t"/></events>
  </provider>
</events></instrumentation></instrumentationManifest>"""


class Machine:
    """The programs of one test, which share a stand-in and a folder."""

    def __init__(self, wine, folder, enter):
        self.etw = StandIn(wine, folder)
        self.exe = under_wine(self.etw.wine, need_exe())
        self.trace = folder / "trace.nettrace"
        self.dump = folder / "heap.gcdump"
        self.folder = folder
        self._enter = enter

    def start(self, *words, major=WINDOWS_MAJORS[0], env=NO_PIPE):
        return self._enter(WindowsWorkload(self.etw.wine, major, *words, env=env))

    def collect(self, target, *flags, **options):
        return self.exe.run("heap", "collect", "-p", target.pid, "-o", self.dump.name, *flags,
                            cwd=self.folder, **options)

    def begin(self, command, target, *flags, fault=""):
        job = self._enter(self.exe.start(command, "--via", "etw", "-p", target.pid, *flags,
                                         env={"ETW_STAND_IN_FAULT": fault}, cwd=self.folder))
        job.wait_for_output("Ctrl-C stops")
        return job

    def record(self, target, *flags, **options):
        return self.begin("record", target, "-o", self.trace.name, *flags, **options)

    def interrupt(self, job, code=0):
        self.etw.process("clrlens.exe").send_signal(signal.SIGINT)
        return job.wait(code)

    def sessions_left(self):
        calls = self.etw.take_calls()
        return ({call[1] for call in calls if call[0] == "start"}
                - {call[1] for call in calls if call[0] == "stop"})


@pytest.fixture
def machine(wine, tmp_path, enter):
    return Machine(wine, tmp_path, enter)


def test_a_process_without_a_pipe_is_counted_exactly(clrlens, machine, windows_major):
    target = machine.start("planted", f"count={COUNT}", major=windows_major)
    result = machine.collect(target, env={"ETW_STAND_IN_FAULT": "no-timer"})
    assert "through ETW" in result.stderr and "warning" not in result.stderr
    assert "static Workloads.Planted.chains" in result.stdout
    assert has_planted(clrlens, machine.dump, COUNT)

    calls, pid = machine.etw.take_calls(), str(target.pid)
    name = calls[0][1]
    assert name.startswith("clrlens-")
    assert calls == [["start", name, "1024", "0"], ["open", name],
                     ["enable", RUNTIME, "4", "0x1", pid], ["enable", RUNDOWN, "5", "0x108", pid],
                     ["enable", NATIVE, "4", "0x1d80001", pid],
                     ["enable", RUNTIME, "4", "0x1d80001", pid],
                     ["enable", RUNTIME, "4", "0x1", pid], ["stop", name]]


@pytest.mark.wide
@pytest.mark.parametrize("server_gc", "01")
def test_each_walk_names_its_types_anew(clrlens, machine, windows_major, server_gc):
    target = machine.start("planted", f"count={COUNT}", "collecting", major=windows_major,
                           env={"DOTNET_gcServer": server_gc})
    for _ in range(2):
        assert "warning" not in machine.collect(target, "--via", "etw").stderr
        assert has_planted(clrlens, machine.dump, COUNT)


@pytest.mark.wide
def test_no_other_process_is_walked(machine):
    target, other = machine.start("idle"), machine.start("idle")
    before = other.ask("collections generation=2")
    machine.collect(target)
    assert other.ask("collections generation=2") == before != target.ask("collections generation=2")


@pytest.mark.wide
def test_a_dropped_load_context_is_unloaded_first(clrlens, machine):
    target = machine.start("churn")
    target.ask("context")
    assert "Collecting first" in machine.collect(target).stderr
    assert "System.Reflection.LoaderAllocator" not in types_in(clrlens, machine.dump)
    assert target.finish() == 0


@pytest.mark.wide
def test_a_process_that_unloads_assemblies_lists_no_compiled_code(machine):
    target = machine.start("plugins", "unload", major=WINDOWS_MAJORS[-1], env={})
    job = machine.record(target, "--providers", TICKS)
    assert "is unloading assemblies" in machine.interrupt(job).stderr
    rundowns = [call[3] for call in machine.etw.take_calls() if call[1] == RUNDOWN]
    assert rundowns == ["0x68", "0x80000129"]
    assert target.finish() == 0


@pytest.mark.parametrize("fault, words", [
    ("lost-buffer", "0 events and 1 whole buffer"),
    pytest.param("lost-event", "1 event and 0 whole buffers", marks=pytest.mark.wide)])
def test_a_loss_makes_a_dump_incomplete(machine, fault, words):
    result = machine.collect(machine.start("idle"), env={"ETW_STAND_IN_FAULT": fault}, code=3)
    assert f"the dump is incomplete: ETW lost {words}" in result.stderr
    assert "--buffersize" in result.stderr


@pytest.mark.wide
@pytest.mark.parametrize("fault", ["lost-buffer", "lost-event"])
def test_a_loss_makes_a_recording_incomplete(clrlens, machine, fault):
    job = machine.record(machine.start("idle"), fault=fault)
    assert "ETW lost" in machine.interrupt(job, code=3).stderr
    assert "warning" in clrlens.run("stats", machine.trace, code=None).stderr


@pytest.mark.wide
def test_a_lost_buffer_makes_a_listing_incomplete(machine):
    job = machine.begin("events", machine.start("idle"), "--stacks", fault="lost-buffer")
    assert "1 whole buffer" in machine.interrupt(job, code=3).stderr


def test_wines_own_stubs_are_a_clear_failure(clrlens_exe, machine):
    target = machine.start("idle")
    for command in ["heap", "collect"], ["record", "--via", "etw"]:
        result = clrlens_exe.run(*command, "-p", target.pid, "-o", "out", cwd=machine.folder,
                                 code=1)
        assert "this system has no working ETW" in result.stderr
        assert not (machine.folder / "out").exists()


@pytest.mark.wide
def test_missing_rights_are_named(machine):
    result = machine.collect(machine.start("idle"), env={"ETW_STAND_IN_FAULT": "denied"}, code=1)
    assert "you lack the rights" in result.stderr and "Performance Log Users" in result.stderr


@pytest.mark.wide
def test_a_silent_process_is_an_error_that_names_the_causes(wine, machine, enter):
    target = enter(WindowsWorkload(wine, WINDOWS_MAJORS[0], "idle", env=NO_PIPE))
    result = machine.collect(target, code=1)
    assert "sent no ETW events within 5" in result.stderr and ".NET Framework" in result.stderr
    assert not machine.sessions_left()


@pytest.mark.wide
def test_a_frozen_process_does_not_hold_clrlens_up(machine):
    target = machine.start("idle")
    machine.etw.process("Workloads.exe").suspend()
    try:
        result = machine.collect(target, "--timeout", "10m", code=1)
    finally:
        machine.etw.process("Workloads.exe").resume()
    assert "sent no ETW events" in result.stderr and not machine.sessions_left()
    assert target.ask("collections generation=2") == "0"


def test_an_applications_events_stand_among_its_collections(clrlens, machine, windows_major):
    target = machine.start("ticks", major=windows_major)
    job = machine.record(target, "--providers", TICKS, "--clrevents", "gc+exception")
    for order in "tick", "collect", "tick count=2", "collect", "throw", "tick":
        target.ask(order)
    assert "warning" not in machine.interrupt(job).stderr
    assert not machine.sessions_left() and target.ask("enabled") == "False"

    rows = clrlens.rows("events", machine.trace, "--event", "Tick,GCStart,ExceptionThrown",
                        "--stacks")
    assert [row["fields"].get("Number", row["event"]) for row in rows] == [
        0, "GCStart", 1, 2, "GCStart", "ExceptionThrown", 3]
    assert {row["pid"] for row in rows} == {target.pid}
    assert "Workloads.Ticks.Tick" in rows[0]["stack"]
    thrown = rows[-2]["stack"]
    assert thrown[0].startswith("coreclr.dll+") and "Workloads.Ticks.Throw" in thrown
    report = clrlens.run("report", "exceptions", machine.trace).stdout
    assert report.split("\n    at ")[1] == "System.Number.ThrowFormatException"


@pytest.mark.wide
def test_events_are_listed_as_they_come(machine):
    target = machine.start("ticks")
    job = machine.begin("events", target, "--providers", f'{TICKS}:4:5:Size=1;Rule="a=b;c"',
                        "--event", "GCStart,Configured", "--stacks", "--format", "jsonl")
    target.ask("collect")
    job.wait_for_output("GCStart")
    *configured, collection = machine.interrupt(job).rows
    assert [row["fields"] for row in configured] == [{"Key": "Size", "Value": "1"},
                                                     {"Key": "Rule", "Value": "a=b;c"}]
    assert "Workloads.Ticks.Log.Configured" in configured[0]["stack"]
    assert collection["event"] == "GCStart"


@pytest.mark.wide
@pytest.mark.parametrize("flags, provider, event, fields", [
    (["--providers", TICKS_GUID], TICKS, "Tick", {"Number": 0}),
    (["--providers", f"{{{TICKS_GUID.upper()}}}"], TICKS, "Tick", {"Number": 0}),
    (["--providers", f"{TICKS}:4:4"], TICKS, "Tick", {"Number": 0}),
    (["--providers", "stand-in-installed"], "Stand-In-Installed", "Greeting", {"Answer": 42}),
    (["--manifest", "shop.man", "--event", "Counted"], "Shop-Native", "Counted", {"Stock": 42}),
], ids=["guid", "braces", "keywords", "installed", "manifest"])
def test_ways_to_name_a_provider(machine, flags, provider, event, fields):
    (machine.folder / "shop.man").write_text(MANIFEST, encoding="utf-16")
    target = machine.start("ticks")
    job = machine.begin("events", target, *flags, "--format", "jsonl")
    target.ask("tick")
    result = machine.interrupt(job)
    assert [(row["provider"], row["event"], row["fields"]) for row in result.rows] == [
        (provider, event, fields)]
    assert "produced no events" not in result.stderr


@pytest.mark.wide
def test_the_kernels_events_are_the_targets_alone(clrlens, machine):
    target = machine.start("ticks")
    job = machine.record(target, "--providers", TICKS, "--cpu", "--os")
    target.ask("tick count=5")
    assert "warning" not in machine.interrupt(job).stderr

    rows = clrlens.rows("events", machine.trace, "--stacks", "--provider", "Univ*,*-OS,*-Kernel")
    assert {row["pid"] for row in rows} == {target.pid, 0}
    assert "Strange" not in str(rows)
    [process] = [row["fields"] for row in rows if row["event"] == "ProcessDCStart"]
    assert process["CommandLine"] == "run --password=*******"
    samples = [row["stack"] for row in rows if row["event"] == "cpu"]
    assert len(samples) == 5
    for stack in samples:
        assert stack[0] == "ntoskrnl.exe+0x1000" and "Workloads.Ticks.Tick" in stack
        assert any(method.startswith("coreclr.dll+") for method in stack)
    opens = [row["fields"] for row in rows if row["event"] == "FileOpen"]
    assert [(each["Path"], each["Error"]) for each in opens] == 5 * [
        ("C:\\absent", "OBJECT_NAME_NOT_FOUND")]


@pytest.mark.wide
def test_the_default_recording_says_what_it_lacks(clrlens, machine):
    target = machine.start("ticks")
    job = machine.record(target)
    target.ask("collect")
    target.ask("throw")
    result = machine.interrupt(job)
    assert "--cpu has the kernel sample" in result.stderr and "warning" not in result.stderr
    assert len(clrlens.rows("report", "gc", machine.trace)) == 1
    assert "Workloads.Ticks.Throw" in clrlens.run("report", "exceptions", machine.trace).stdout


@pytest.mark.wide
def test_a_recording_ends_with_the_last_of_its_processes(clrlens, machine):
    first, second = machine.start("ticks"), machine.start("ticks")
    job = machine.record(first, "-p", second.pid, "--providers", TICKS)
    for target in first, second:
        target.ask("tick")
        assert target.finish() == 0
    job.wait()
    rows = clrlens.rows("events", machine.trace, "--event", "Tick", "--stacks")
    assert [row["pid"] for row in rows] == [first.pid, second.pid]
    assert all("Workloads.Ticks.Tick" in row["stack"] for row in rows)


@pytest.mark.wide
def test_a_process_that_fails_is_reported(clrlens, machine):
    target = machine.start("ticks")
    job = machine.record(target, "--providers", TICKS)
    target.ask("tick")
    target.send("exit code=7")
    assert f"process {target.pid} died" in job.wait(3).stderr
    assert len(clrlens.rows("events", machine.trace, "--event", "Tick")) == 1
    assert "died" not in clrlens.run("report", "exceptions", machine.trace, code=None).stdout


@pytest.mark.wide
def test_a_crash_is_marked_in_the_file(clrlens, machine):
    target = machine.start("dying", major=WINDOWS_MAJORS[-1])
    job = machine.record(target, "--clrevents", "exception")
    target.send("die how=main")
    assert "an unhandled exception" in job.wait(3).stderr
    report = clrlens.run("report", "exceptions", machine.trace, code=None).stdout
    assert "The process died" in report and "Workloads.Dying.Fail" in report


@pytest.mark.wide
def test_a_command_is_recorded_from_its_start(clrlens, machine):
    program = windows_workloads(WINDOWS_MAJORS[0])
    launcher = windows_path(machine.etw.wine.command[-1])
    result = machine.exe.run(
        "record", "--via", "etw", "--providers", f"{TICKS}:4:5:Size=1", "-o", machine.trace.name,
        "--", launcher, windows_path(program), "ticks", "count=2", cwd=machine.folder,
        env={"DOTNET_ROOT": windows_path(program.parent), "ETW_STAND_IN_FAULT": "unregistered"})
    assert f"{TICKS} may not get its arguments" in result.stderr
    rows = clrlens.rows("events", machine.trace, "--event", "Tick", "--stacks")
    assert len(rows) == 2 and "Workloads.Ticks.Start" in rows[0]["stack"]


@pytest.mark.wide
def test_a_closed_console_stops_the_session(machine):
    target = machine.start("ticks")
    machine.exe.run("record", "--via", "etw", "-p", target.pid, "--providers", TICKS, code=None,
                    env={"ETW_STAND_IN_FAULT": "closed-console"}, cwd=machine.folder)
    assert [call[0] for call in machine.etw.take_calls()][-1] == "stop"


@pytest.mark.wide
def test_a_killed_run_leaves_no_session(machine):
    target = machine.start("ticks")
    machine.record(target, "--providers", TICKS)
    assert target.ask("enabled") == "True"
    machine.etw.process("clrlens.exe").kill()
    wait_until(lambda: target.ask("enabled") == "False", "the guard to stop the session")
    assert not machine.sessions_left()


@pytest.mark.wide
def test_only_a_session_that_has_lost_its_guard_too_is_cleared(machine):
    target = machine.start("ticks")
    job = machine.record(target, "--providers", TICKS)
    assert "Stopped" not in machine.collect(target).stderr
    machine.etw.process("clrlens").kill()  # the guard, which Wine names by its first word
    machine.etw.process("clrlens.exe").kill()
    job.wait(code=None)
    [left] = machine.sessions_left()
    assert target.ask("enabled") == "True"

    assert f"Stopped the ETW session {left}" in machine.collect(target).stderr
    assert target.ask("enabled") == "False"


@pytest.mark.wide
@pytest.mark.parametrize("flags, words", [
    (["--cpu", "--frequency", "10"], "takes no --frequency"),
    (["--buffering-mode", "block"], "cannot block"),
    (["--providers", f"{TICKS}:1:5:a={'x' * 1024}"], "longer than ETW's 1024 bytes"),
], ids=["frequency", "blocking", "arguments"])
def test_what_etw_cannot_do_is_refused(machine, flags, words):
    result = machine.exe.run("record", "--via", "etw", "-p", machine.start("idle").pid, *flags,
                             cwd=machine.folder, code=2)
    assert words in result.stderr and not machine.sessions_left()
