"""`leaks` names the line that made a leak and the field that holds it."""

import os
import re

import pytest

from harness import CLRLENS, ROOT, SERVER_GC, Load, Workload
from harness.sampling import sample, start_sampling

pytestmark = pytest.mark.runtimes(since=8)

PARCEL = "Workloads.Leaky.Parcel"
COUNT = 10_000


def line_of(path, text):
    lines = (ROOT / "samples" / path).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.fixture(scope="module", params=[("auto", {}), ("agent", {}), ("auto", SERVER_GC),
                                        ("agent", SERVER_GC)],
                ids=["snapshot", "walk", "snapshot-server", "walk-server"])
def leak(request, runtime, tmp_path_factory):
    """The trace, the rows that were printed, and how many parcels Keep has kept."""
    trace = tmp_path_factory.mktemp("leaks") / "trace"
    route, env = request.param
    with Workload(runtime, "leaky", env=env) as target:
        result, [kept] = sample(CLRLENS, "leaks", target, trace, f"leak count={COUNT}",
                                flags=["--format", "jsonl", "--via", route])
    assert "warning" not in result.stderr
    assert ("Walking the heap" in result.stderr) == (route == "agent")
    return trace, result.rows, int(kept)


def test_the_leak_comes_first_with_its_line_and_field(leak):
    _, rows, kept = leak
    line = line_of("Workloads/Leaky.cs", "// the leak")
    assert rows[0]["type"] == PARCEL
    assert rows[0]["stack"][0].startswith("Workloads.Leaky.Keep in ")
    assert rows[0]["stack"][0].endswith(f"Leaky.cs:{line}")
    assert rows[0]["path"] == ["static Workloads.Leaky.Post.kept", "Dictionary._entries", "Entry[]",
                               "Parcel"]
    found = sum(row["live_bytes"] for row in rows if row["path"] == rows[0]["path"])
    assert found == pytest.approx(kept * 1024, rel=0.3)


def test_garbage_is_not_listed(leak):
    assert not [row for row in leak[1] if "Waste" in "".join(row["stack"])]


def test_fields_tell_holders_of_one_type_apart(leak):
    paths = {" → ".join(row["path"]) for row in leak[1] if row["type"] == PARCEL}
    assert paths == {f"static Workloads.Leaky.{path} → Parcel" for path in (
        "Post.kept → Dictionary._entries → Entry[]",
        "Freight.kept → Branch.Inherited → List._items → Parcel[]",
        "Freight.kept → Branch.Own → List._items → Parcel[]",
        "shelves → List._items → Shelf[].Load",
        "WithoutMethods.onlyChain → Link.Item (linked)")}


def test_the_file_gives_the_same_and_the_heap(clrlens, leak):
    trace, rows, kept = leak
    assert clrlens.rows("leaks", trace) == rows
    [total] = clrlens.rows("sql", trace, "SELECT sum(live_bytes) AS bytes FROM leaks")
    assert total["bytes"] == sum(row["live_bytes"] for row in rows)
    assert clrlens.rows("info", trace)[0]["complete"]

    paths = clrlens.rows("heap", "paths", trace, "--type", "*Parcel")
    assert (paths[0]["count"], paths[0]["path"][0]) == (kept, "static Workloads.Leaky.Post.kept")


def test_the_rate_is_that_of_the_time_sampled(clrlens, leak):
    sampled = re.search(r"allocated in \S+ \w+", clrlens.run("leaks", leak[0]).stdout)[0]
    assert sampled in clrlens.run("report", "alloc", leak[0]).stdout


def test_a_file_that_is_cut_in_the_walk_calls_nothing_dead(clrlens, leak, tmp_path):
    whole, cut = leak[0].read_bytes(), tmp_path / "cut"
    if b"SnapshotEnd" in whole:  # its survivors come first, and have been checked against it
        cut.write_bytes(whole[:whole.index(b"SnapshotEnd") - 200_000])
        result = clrlens.run("leaks", cut)
        assert "incomplete" in result.stderr and "None of the" not in result.stdout
        return
    cut.write_bytes(whole[:whole.index(b"ObjectSurvived") - 200_000])
    assert "what is still alive is not known" in clrlens.run("leaks", cut).stdout
    assert {row.get("live_bytes") for row in clrlens.rows("report", "alloc", cut)} == {None}


@pytest.mark.runtimes(10)
def test_traceevent_reads_the_file(clrlens, oracle, leak):
    theirs = {(row["provider"], row["id"]): row["count"]
              for row in oracle.run("counts", leak[0]).rows}
    ours = {(row["provider"], row["id"]): row["count"] for row in clrlens.rows("stats", leak[0])}
    assert theirs == ours


@pytest.mark.runtimes(10)
def test_the_shop(clrlens, start_shop, tmp_path):
    shop = start_shop()
    with start_sampling(clrlens, "leaks", shop, tmp_path / "trace") as job:
        assert not Load(shop.port, ["/login"], requests=2000).wait().failures
        text = job.stop().stdout

    first = text[text.index("live_bytes"):].splitlines()
    path = " ".join(line.strip() for line in first)
    assert "static Shop.Cache.sessions → Dictionary<String, Session> → Session" in path
    line = line_of("Shop/Accounts.cs", "new Session")
    assert f"Shop.Accounts.LogIn in Accounts.cs:{line}" in path


@pytest.mark.runtimes(10)
def test_a_trace_without_a_walk_is_refused(clrlens, start_workload, tmp_path):
    sample(clrlens, "alloc", start_workload("leaky"), tmp_path / "trace", "leak count=100")
    assert "'clrlens leaks TARGET'" in clrlens.run("leaks", tmp_path / "trace", code=1).stderr


@pytest.mark.runtimes(10)
@pytest.mark.runtimes(10)
def test_a_refused_walk_gives_its_one_reason(clrlens, start_workload, tmp_path):
    target = start_workload("churn")
    with start_sampling(clrlens, "leaks", target, tmp_path / "trace", ["--via=agent"]) as job:
        for order in "relay statics=1", "finalize", "finalize", "finalize":
            target.ask(order)
        errors = job.stop(code=3).stderr
    assert "keeps unloading assemblies" in errors and errors.count("warning") == 1
    assert "outlives" not in errors and "--duration" not in errors
    assert target.finish() == 0


@pytest.mark.runtimes(10)
def test_the_heap_is_walked_if_its_snapshot_cannot_be_read(clrlens, start_workload, tmp_path):
    result, _ = sample(clrlens, "leaks", start_workload("leaky"), tmp_path / "trace",
                       f"leak count={COUNT}", flags=["--dac", os.devnull])
    assert "No snapshot can be used" in result.stderr and "Walking the heap" in result.stderr
    assert "Post.kept" in result.stdout


def test_the_file_holds_the_heap_of_the_snapshot(clrlens, start_workload, tmp_path):
    target, trace = start_workload("root-kinds"), tmp_path / "trace"
    sample(clrlens, "leaks", target, trace, "ping")
    for question in (["types", "--retained", "--type", "Workloads.*"],
                     ["paths", "--type", "Workloads.*"]):
        assert (clrlens.rows("heap", *question, trace)
                == clrlens.rows("heap", *question, "-p", target.pid, "--via=snapshot"))
    assert target.ask("collections generation=2") == "0"


def test_one_line_of_code_is_one_row(leak):
    keys = [(row["type"], *row["path"], *(f for f in row["stack"] if f.startswith("Workloads.")))
            for row in leak[1] if any(f.startswith("Workloads.") for f in row["stack"])]
    assert len(keys) == len(set(keys)) > 0
