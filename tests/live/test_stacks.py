"""stacks, on processes that hang and on their cores."""

import re
import signal
from functools import partial

import psutil
import pytest
from harness import Tool, get_peer, wait_until
from harness.cores import createdump, with_runtime
from harness.orders import orders_place
from harness.paths import ROOT
from harness.programs import hangs_dll
from harness.targets import Target

pytestmark = pytest.mark.runtimes(since=8)


def line(text):
    [found] = [f"{file.name}:{number}" for file in (ROOT / "samples/Hangs").glob("*.cs")
               for number, code in enumerate(file.read_text().splitlines(), 1)
               if code.endswith(f"// {text}")]
    return found


def start_hangs(runtime, **options):
    return Target(Tool([runtime.dotnet, hangs_dll(runtime.major >= 9)]), **options)


@pytest.fixture(scope="module")
def target(runtime):
    with start_hangs(runtime) as started:
        yield started


@pytest.fixture(scope="module")
def core(runtime, target, tmp_path_factory):
    path = createdump(runtime, target.pid, tmp_path_factory.mktemp("stacks") / "core")
    yield path
    path.unlink()


@pytest.fixture
def tool(clrlens, runtime):
    return with_runtime(clrlens, runtime)


@pytest.fixture(params=["core", "snapshot", "stop"])
def source(request, core, target):
    return [core] if request.param == "core" else ["-p", target.pid, "--via", request.param]


def by_kind(findings, kind):
    return [finding for finding in findings if finding["kind"] == kind]


def test_each_thread_has_its_line_its_wait_and_the_owner(tool, source, runtime):
    rows = tool.rows("stacks", *source)
    names = {row["tid"]: row["name"] for row in rows}
    threads = {row["name"]: row for row in rows}
    third = "third (Lock)" if runtime.major >= 9 else "third (Monitor)"
    expected = {
        "left": ("left wants right", "right (Monitor)", "right", True),
        "right": ("right wants left", "left (Monitor)", "left", True),
        "one": ("one wants the index", "index (ReaderWriterLockSlim)", "two", True),
        "two": (f"two wants the {third}", third, "three", True),
        "three": ("three wants the first", "first (Monitor)", "one", True),
        "parent": ("for the child", "a Task", "child", True),
        "child": ("the child wants its parent's", "parent (Monitor)", "parent", True),
        "behind": ("behind the deadlock", "left (Monitor)", "left", False),
        "clerk": ("waits for the ledger", "Hangs.Ledger.entries (Monitor)", "keeper", False),
        "orphan": ("never released", "forgotten (Monitor)", None, False),
        "applicant": ("for a permit", "Permits (SemaphoreSlim)", None, False),
    }
    for name, (comment, wait, owner, is_deadlocked) in expected.items():
        row = threads[name]
        assert row["place"].endswith(f" in {line(comment)}"), row
        assert line(comment) in row["lines"]
        assert row["waits_for"].removeprefix("Hangs.Threads.") == wait
        assert (names.get(row["waits_for_tid"]), row["deadlocked"]) == (owner, is_deadlocked)
    joiner = threads["joiner"]  # on .NET 11, no frame of it refers to the other thread any more
    assert names.get(joiner["waits_for_tid"]) == ("left" if runtime.major < 11 else None)
    assert [threads[name]["state"] for name in ("left", "applicant", "keeper")] == [
        "blocked", "waiting", "sleeping"]
    assert threads["keeper"]["stack"].count("Hangs.Threads.Descend") == 300


def test_deadlocks_come_first_and_equal_stacks_are_one(tool, core):
    text = tool.run("stacks", core).stdout
    assert text.startswith("  critical: 2 threads are in a deadlock")
    assert f"Hangs.Threads.Left in {line('left wants right')} waits for Hangs.Threads.right" in text
    assert re.search(r"^ +3 +waiting .*\(applicant\)", text, re.M)
    assert text.count("at Hangs.Threads.Apply") == 1
    assert text.count("at Hangs.Threads.Descend") == 300

    findings = tool.rows("stacks", core, "--findings")
    assert sorted(len(each["evidence"]) for each in by_kind(findings, "deadlock")) == [1, 2, 2, 3]
    [finalizer] = by_kind(findings, "blocked-finalizer")
    assert finalizer["severity"] == "critical" and line("in the finalizer") in finalizer["summary"]
    [lock] = by_kind(findings, "contention")
    assert lock["severity"] == "note" and line("at the bottom") in lock["summary"]


def test_async_chains_have_the_line_of_each_await(tool, source):
    chains = tool.rows("stacks", *source, "--async")
    reply = "Hangs.Awaits.reply (TaskCompletionSource)"
    assert {(row["count"], row["waits_for"], *row["lines"]) for row in chains} == {
        (5, reply, line("for the reply"), line("second of three")),
        (1, "Hangs.Awaits.gate (SemaphoreSlim)", line("at the gate"), line("for both")),
        (1, "a Task.Delay", line("dozing"), line("for both")),
        (1, reply, line("between two items"), line("for an item")),
    }


def test_a_starved_pool_is_named_to_the_line(tool, runtime, enter, tmp_path):
    target = enter(start_hangs(runtime))
    assert not by_kind(tool.rows("stacks", "-p", target.pid, "--findings"), "starvation")
    target.ask("starve")
    for source in (["-p", target.pid], [createdump(runtime, target.pid, tmp_path / "core")]):
        [finding] = by_kind(tool.rows("stacks", *source, "--findings"), "starvation")
        assert (finding["severity"], finding["culprit"]) == ("critical", "Hangs.Program.Fetch")
        assert "4 of its 4 threads wait, and 16 work items are queued" in finding["summary"]
        assert line("sync over async") in finding["summary"]


@pytest.mark.wide
def test_a_runtime_that_cannot_be_suspended_is_stopped_briefly(tool, runtime, enter):
    target = enter(start_hangs(runtime))
    target.ask("freeze")
    run = partial(tool.run, "stacks", "-p", target.pid, "--timeout", "1s")
    wait_until(lambda: "No snapshot can be used" in run().stderr, "the runtime to freeze")
    result = run()
    assert "Stopped process" in result.stderr
    assert line("left wants right") in result.stdout and "(resister)" in result.stdout
    assert psutil.Process(target.pid).status() not in (psutil.STATUS_STOPPED,
                                                       psutil.STATUS_TRACING_STOP)


def test_the_core_of_a_crash_begins_with_its_exception(tool, runtime, enter, tmp_path):
    core = tmp_path / "core"
    target = enter(start_hangs(runtime, env={"DOTNET_DbgEnableMiniDump": "1",
                                             "DOTNET_DbgMiniDumpName": str(core)}))
    target.send("crash")
    assert target.process.wait(60) == -signal.SIGABRT
    first, *rest = tool.run("stacks", core).stdout.splitlines()
    assert first == ("  critical: The process died of a System.InvalidOperationException, thrown "
                     f"in Hangs.Program.Crash in {line('the crash')}: no quantity")
    cause = next(i for i, text in enumerate(rest) if "caused by System.FormatException" in text)
    assert any(text.endswith(line("the cause")) for text in rest[cause:cause + 10])


def test_requests_in_flight_have_their_endpoint_and_place(tool, start_orders, runtime, tmp_path):
    orders = start_orders()
    waits = {"ship": "held by Return", "return": "held by Ship", "approve": "approvals.WaitAsync",
             "pay": "await receipt.Task"}
    expected = {(f"GET /hangs/{path}", orders_place("HangsController.cs", text))
                for path, text in waits.items()}

    def requests(*source):
        return {(row["endpoint"], row["place"].split()[-1])
                for row in tool.rows("stacks", *source, "--requests") if row["age_ms"] is not None}

    for path in waits:
        orders.begin(f"/hangs/{path}")
    wait_until(lambda: requests("-p", orders.pid) == expected, "the requests to hang", 30)
    core = tmp_path / "core"
    tool.run("dump", "-p", orders.pid, "-o", core)
    assert requests(core) == expected
    findings = tool.rows("stacks", core, "--async", "--findings")
    assert {each["culprit"] for each in by_kind(findings, "stuck-await")} == {
        "Orders.HangsController.Approve (async)",
        "Orders.HangsController.ReceiveReceiptAsync (async)"}
    assert len(by_kind(findings, "deadlock")) == 1


@pytest.mark.wide
def test_a_blocking_action_is_named_although_it_is_inlined(tool, start_orders):
    orders = start_orders()

    def places():
        orders.begin("/hangs/credit")
        return {row["place"] for row in tool.rows("stacks", "-p", orders.pid)
                if row["waits_for"] == "a Task" and row["tid"] != orders.pid}

    assert wait_until(places, "a request to block", 30) == {
        f"Orders.HangsController.CheckCredit in {orders_place('HangsController.cs', '.Result')}"}


@pytest.mark.wide
def test_owners_and_chains_agree_with_dotnet_dump(tool, core):
    def analyze(command):
        return get_peer("dotnet-dump").run("analyze", core, "-c", command, "-c", "exit").stdout

    threads = tool.rows("stacks", core)
    held = {int(address, 16): int(tid, 16) for tid, address in re.findall(
        r"^ *\d+ +\w+ +\d+ +\d+ +\w+ +([0-9a-f]+) +\d+ +([0-9a-f]{12,}) ", analyze("syncblk"),
        re.M | re.I)}
    ours = {int(row["object"], 16): row["waits_for_tid"] for row in threads
            if row["waits_for_tid"] and row["waits_for"].endswith("(Monitor)")}
    assert len(ours) >= 5 and ours.items() <= held.items()

    # It knows no pooled boxes, and does not link an iterator to its consumer.
    method = r"Awaits[.+]<(\w+)>"
    theirs = re.findall(method, analyze("dumpasync"))
    ours = [name for row in tool.rows("stacks", core, "--async")
            for name in re.findall(method, " ".join(row["stack"])) * row["count"]]
    assert len(theirs) == 15
    assert sorted([*theirs, "Doze"]) == sorted(ours)
