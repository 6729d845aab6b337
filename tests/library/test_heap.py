"""Heaps through the library, from real runtimes, beside the command's answers."""

import errno
import os
import signal

import psutil
import pytest

from harness import ROOT, Workload, get_runtime, planted_types, wait_until
from harness.planted import CHAINS, NODE, has_planted

from .embedding import CANCELLED, FAILED, INVALID, PROGRESS, VIA, Probe, Said

COUNT = 50_000
LARGE = 1_000_000
RETAINED = 1


@pytest.fixture(scope="module")
def planted(default_runtime):
    with Workload(default_runtime, "planted", f"count={COUNT}") as target:
        yield target


@pytest.fixture(scope="module")
def dump(clrlens, planted, tmp_path_factory):
    path = tmp_path_factory.mktemp("heap") / "heap.gcdump"
    clrlens.run("heap", "collect", "-p", planted.pid, "-o", path)
    return path


@pytest.fixture(scope="module")
def watcher(installed):
    return installed.compile("heap_watch", ROOT / "examples/heap_watch.c", "-std=gnu99",
                             "-pedantic")


def types_of(said):
    return {each["type"]: (each["count"], each["bytes"]) for each in said["types"]}


def assert_same(items, rows):
    """The command has null for nothing, and an address as a text."""
    def plain(name, cell):
        return int(cell or "0", 16) if name in ("address", "example") else cell or None

    assert len(items) == len(rows) > 0
    for item, row in zip(items, rows):
        assert {name: value or None for name, value in item.items()} == \
            {name: plain(name, row.get(name)) or None for name in item}


@pytest.mark.parametrize("route", ["agent", "eventpipe"])
def test_a_collected_heap_is_exact_and_saved(probe, clrlens, start_workload, runtime, tmp_path,
                                             route):
    if route == "agent" and runtime.major < 6:
        pytest.skip("the agent needs .NET 6")
    target = start_workload("planted", f"count={COUNT}")
    said = probe("heap", target.pid, via=VIA[route], save=tmp_path / "heap.gcdump", ask="types")
    assert planted_types(COUNT).items() <= types_of(said).items()
    assert has_planted(clrlens, tmp_path / "heap.gcdump", COUNT)

    info = said.info
    [row] = clrlens.rows("info", tmp_path / "heap.gcdump")
    assert (info["objects"] + info["root_nodes"], info["bytes"]) == (row["objects"], row["bytes"])
    assert sum(count for count, _ in types_of(said).values()) == info["objects"]
    assert (info["pid"], info["process_name"]) == (target.pid, "Workloads")
    assert info["why_incomplete"] is None and info["pause_ns"] > 0

    progress = [each["objects"] for each in said["notice"] if each["kind"] == PROGRESS]
    assert progress == sorted(progress) and progress[0] == 0 and progress[-1] >= COUNT


def test_the_answers_are_the_commands(probe, clrlens, dump):
    said = probe("heap", dump, ask="types,dominators,suspects")
    assert_same(said["types"], clrlens.rows("heap", "types", dump)[:-1])
    assert_same(said["dominators"], clrlens.rows("heap", "dominators", dump, "--depth", 1))
    assert_same(said["suspects"], clrlens.rows("heap", "suspects", dump))

    assert_same(probe("heap", dump, ask="types", type="Planted*", query_flags=RETAINED)["types"],
                clrlens.rows("heap", "types", dump, "--type", "Planted*", "--retained"))
    assert_same(probe("heap", dump, ask="paths", type="String", limit=3)["paths"],
                clrlens.rows("heap", "paths", dump, "--type", "String")[:3])


def test_an_object_is_opened_by_its_address(probe, clrlens, dump):
    [chains] = probe("heap", dump, ask="paths", type=CHAINS)["paths"]
    address = hex(chains["example"])
    said = probe("heap", dump, ask="dominators,paths", address=address)
    assert {each["type"] for each in said["dominators"]} >= {NODE}
    assert_same(said["dominators"],
                clrlens.rows("heap", "dominators", dump, "--address", address, "--depth", 1)[1:])
    assert said["paths"] == [chains]


def test_a_type_without_objects_is_an_empty_answer(probe, dump):
    said = probe("heap", dump, ask="types,paths", type="Nothing.LikeIt")
    assert said["types"] == said["paths"] == []


def test_a_heap_is_read_from_a_trace(probe, clrlens, planted, tmp_path):
    trace = tmp_path / "walk.nettrace"
    clrlens.run("record", "-p", planted.pid, "-o", trace, "--duration", "100ms", "--rundown=false",
                "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5")
    said = probe("heap", trace, ask="types", pid=planted.pid)
    assert planted_types(COUNT).items() <= types_of(said).items()
    assert "only of" in probe.attempt("heap", trace, pid=1).error["message"]


def test_wrong_requests_are_refused(probe, planted, dump):
    def code(source, **settings):
        return probe.attempt("heap", source, **settings).error["code"]

    collections = planted.ask("collections generation=2")
    assert code(planted.pid, via=4) == code(planted.pid, flags=2) == INVALID
    assert code(planted.pid, buffersize=256) == code("self") == INVALID
    assert code(planted.pid, cancelled=1) == code(dump, cancelled=1) == CANCELLED
    assert planted.ask("collections generation=2") == collections

    assert code(dump, ask="paths") == code(dump, ask="suspects", type="String") == INVALID
    assert code(dump, ask="types", address=8) == INVALID
    assert code(dump, ask="dominators", query_flags=RETAINED) == INVALID
    assert code(dump, ask="dominators", address=8) == FAILED


def test_a_failed_write_raises_no_signal(probe, dump, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with probe.start("heap", dump, save=tmp_path / "fifo") as job:
        (tmp_path / "fifo").open("rb").close()
        assert Said(job.wait()).error["errno"] == errno.EPIPE

    earlier = tmp_path / "heap.gcdump"
    earlier.write_text("an earlier dump")
    cramped = Probe(probe.tool.under("prlimit", "--fsize=4096"))
    assert cramped.attempt("heap", dump, save=earlier).error["errno"] == errno.EFBIG
    assert earlier.read_text() == "an earlier dump"


def test_a_daemon_without_standard_input_that_ignores_its_children(probe, planted):
    said = probe("heap", planted.pid, via=VIA["agent"], is_daemon=1, ask="types")
    assert planted_types(COUNT).items() <= types_of(said).items()


def test_threads_that_want_one_heap_get_it_whole_or_are_told(installed, probe, planted):
    if installed.has_address_sanitiser:
        pytest.skip("AddressSanitizer's malloc stays locked in a child that one thread forks")
    said = probe.attempt("heap", planted.pid, threads=3, ask="types", type=NODE)
    counts = [each["count"] for each in said["types"]]
    assert counts == [COUNT // 2] * (3 - len(said["error"])) != []
    assert {each["errno"] for each in said["error"]} <= {errno.EBUSY}


def test_a_process_that_keeps_unloading_is_not_walked(probe, enter, default_runtime):
    target = enter(Workload(default_runtime, "churn"))
    for order in "relay statics=1", "finalize", "finalize", "finalize":
        target.ask(order)
    error = probe.attempt("heap", target.pid, via=VIA["eventpipe"]).error
    assert "keeps unloading assemblies" in error["message"] and target.finish() == 0


def test_an_incomplete_heap_says_so(probe, enter):
    target = enter(Workload(get_runtime(8), "planted", "count=300000"))
    said = probe("heap", target.pid, via=VIA["eventpipe"], buffersize=4 << 20)
    assert said.info["why_incomplete"] in said.warnings


@pytest.mark.runtimes(since=8)
def test_a_cancelled_collection_leaves_the_process_healthy(probe, start_workload):
    target = start_workload("planted", f"count={LARGE}")
    for route, moment in [("eventpipe", "Received"), ("agent", "Received"), ("agent", "Connected")]:
        said = probe.attempt("heap", target.pid, via=VIA[route], cancel_at=moment)
        assert said.error["code"] == CANCELLED
        assert target.ask("collect") == "done"
        wait_until(lambda: len(psutil.Process(target.pid).connections("unix")) == 1,
                   "the runtime to hold no socket but the one on which it listens")
    said = probe("heap", target.pid, ask="types")
    assert planted_types(LARGE).items() <= types_of(said).items()


def test_the_watcher_saves_a_heap_that_is_too_big(watcher, clrlens, planted, tmp_path):
    result = watcher.run(planted.pid, 1, 0, tmp_path / "big.gcdump")
    assert f"{COUNT // 2 * 40} bytes {COUNT // 2:10} {NODE}\n" in result.stdout
    assert clrlens.rows("heap", "suspects", tmp_path / "big.gcdump")[0]["summary"] in result.stdout
    assert "objects so far" in result.stderr


def test_the_watcher_is_interrupted(watcher, planted, tmp_path):
    with watcher.start(planted.pid, 1, 1000, tmp_path / "big.gcdump") as job:
        job.wait_for_output("in all")
        assert "cancelled" in job.stop(signal.SIGINT).stderr
    assert planted.ask("ping") == "pong" and not (tmp_path / "big.gcdump").exists()
