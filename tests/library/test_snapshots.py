"""Cores and stacks through the library, of a process that hangs, beside the command's answers."""

import signal
import socket
import stat
from pathlib import PurePath

import psutil
import pytest

from harness import Tool, wait_until
from harness.programs import hangs_dll
from harness.targets import Target

from .embedding import CANCELLED, FAILED, INVALID, USER, VIA, Said, as_finding

ASYNC = 2


@pytest.fixture(scope="module")
def target(default_runtime):
    with Target(Tool([default_runtime.dotnet, hangs_dll(True)])) as started:
        yield started


@pytest.fixture(scope="module")
def dac(default_runtime):
    return default_runtime.libraries


@pytest.fixture(scope="module")
def core(probe, target, tmp_path_factory):
    path = tmp_path_factory.mktemp("snapshot") / "hangs.core"
    probe("core", target.pid, save=path)
    yield path
    path.unlink()


def lines(item):
    return [f"{PurePath(frame['file']).name}:{frame['line']}" if frame["line"] else None
            for frame in item["frames"]]


def deadlocked(said):
    return {each["name"] for each in said["thread"] if each["deadlocked"]}


def assert_left_alone(target):
    process = psutil.Process(target.pid)
    wait_until(lambda: not process.children() and len(process.connections("unix")) == 1,
               "the process to have no copy, and no socket but the one on which it listens")


@pytest.mark.wide
def test_a_core_has_the_threads_awaits_and_findings_of_the_command(probe, clrlens, core, dac):
    def rows(*flags):
        return clrlens.rows("stacks", core, "--dac", dac, *flags)

    assert stat.S_IMODE(core.stat().st_mode) == 0o600
    said = probe("stacks", core, flags=ASYNC, dac=dac)
    columns = "tid", "managed_id", "name", "state", "waits_for", "waits_for_tid", "deadlocked"
    assert [[each[name] or None for name in columns] + lines(each) for each in said["thread"]] == \
        [[row[name] or None for name in columns] + row["lines"] for row in rows()]
    assert sorted((each["count"], lines(each)) for each in said["await"]) == \
        sorted((row["count"], row["lines"]) for row in rows("--async"))
    assert said["finding"] == [as_finding(row) for row in rows("--async", "--findings")]


def test_a_running_process_shows_its_deadlocks(probe, target):
    said = probe("stacks", target.pid)
    assert deadlocked(said) == {"left", "right", "one", "two", "three", "parent", "child"}
    assert (said["finding"][0]["kind"], said["await"]) == ("deadlock", [])
    [left] = [each for each in said["thread"] if each["name"] == "left"]
    assert [each["name"] for each in left["frames"] if each["owner"] == USER][0] == \
        "Hangs.Threads.Left"
    assert_left_alone(target)


@pytest.mark.wide
def test_a_heap_comes_from_a_fork_or_a_core(probe, target, core, dac):
    def count(source, **settings):
        said = probe("heap", source, ask="types", type="Hangs.*", **settings)
        return {each["type"]: each["count"] for each in said["types"]}

    assert count(target.pid, via=VIA["snapshot"]) == count(core, dac=dac) != {}


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_the_requests_in_flight_are_listed(probe, start_shop, enter):
    shop = start_shop()
    enter(socket.create_connection(("127.0.0.1", shop.port))).sendall(
        b"GET /wait HTTP/1.1\r\nHost: shop\r\n\r\n")

    def requests():
        return [(each["endpoint"], each["path"])
                for each in probe("stacks", shop.pid, flags=ASYNC)["request"]]

    wait_until(lambda: requests() == [("GET /wait", "/wait")], "the request to be in flight")


def test_wrong_requests_are_refused(probe, target, tmp_path):
    def code(*words, **settings):
        return probe.attempt(*words, **settings).error["code"]

    path = tmp_path / "core"
    assert code("stacks", "self") == code("core", "self", save=path) == INVALID
    assert code("stacks", target.pid, flags=4) == code("core", target.pid) == INVALID
    assert code("core", target.pid, save=path, flags=ASYNC) == INVALID
    assert code("stacks", __file__) == code("core", target.pid, save=path / "core") == FAILED
    assert list(tmp_path.iterdir()) == []


def test_a_cancelled_core_leaves_the_earlier_file(probe, target, tmp_path):
    path = tmp_path / "hangs.core"
    path.write_text("an earlier core")
    said = probe.attempt("core", target.pid, save=path, cancel_at="Forked")
    assert said.error["code"] == CANCELLED
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "an earlier core"
    assert_left_alone(target)


@pytest.mark.wide
def test_a_signal_handler_cancels_at_any_moment(probe, target):
    said = probe.until_not_cancelled("stacks", target.pid, flags=ASYNC,
                                     between=lambda: assert_left_alone(target))
    assert "left" in deadlocked(said)


@pytest.mark.wide
def test_the_wait_for_a_runtime_that_cannot_be_suspended_ends(probe, default_runtime, enter):
    target = enter(Target(Tool([default_runtime.dotnet, hangs_dll(True)])))
    target.ask("freeze")

    # The helper stays until the runtime answers, and the probe waits for its children.
    def has_timed_out():
        job = enter(probe.start("stacks", target.pid, timeout_ms=500, unobserved=1))
        job.wait_for_output('"is"')
        return '"is":"error"' in job.stdout

    wait_until(has_timed_out, "the runtime to freeze")
    job = enter(probe.start("stacks", target.pid))
    wait_until(lambda: psutil.Process(job.pid).children(), "the call to begin")
    job.process.send_signal(signal.SIGUSR2)
    job.wait_for_output('"is":"error"')
    psutil.Process(target.pid).kill()
    assert Said(job.wait()).error["code"] == CANCELLED


def test_the_example_names_the_deadlock(triage, target):
    assert triage.run(target.pid).stdout.startswith("! 2 threads are in a deadlock")
