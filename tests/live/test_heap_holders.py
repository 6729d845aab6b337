"""Each planted leak is named with its root, and with its exact size."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import CLRLENS, Shop, Workload

pytestmark = pytest.mark.runtimes(usually=10)
COUNT = 500
LINKS = 200_000
ADDED = 100
OBJECT = 24
BALLAST = OBJECT + 10_024


@dataclass
class Dumps:
    first: Path
    later: Path  # after ADDED more listeners
    summary: str  # what `heap collect` printed for the first


@pytest.fixture(scope="module")
def dumps(runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("holders")
    first, later = folder / "first.gcdump", folder / "later.gcdump"
    with Workload(runtime, "holders", f"count={COUNT}", f"links={LINKS}") as target:
        summary = CLRLENS.run("heap", "collect", "-p", target.pid, "-o", first).stdout
        target.ask(f"subscribe count={ADDED}")
        CLRLENS.run("heap", "collect", "-p", target.pid, "-o", later)
    return Dumps(first, later, summary)


@pytest.fixture(scope="module")
def suspects(dumps):
    return {row["held_type"]: row for row in CLRLENS.rows("heap", "suspects", dumps.first)}


@pytest.fixture(scope="module")
def retained(dumps):
    rows = CLRLENS.rows("heap", "types", dumps.first, "--retained")
    return {row["type"]: row["retained_bytes"] for row in rows}


@pytest.mark.parametrize("name, kind, root", [
    ("CachedItem", "collection", "static Workloads.Holders.cache"),
    ("Listener", "event", "static Workloads.Holders.Changed"),
    ("Poller", "timer", "static System.Threading.TimerQueue.Instances"),
    ("Captured", "closure", "static Workloads.Holders.callbacks"),
    ("InConcurrentCache", "collection", "static Workloads.Holders.concurrentCache"),
    ("Registered", "cancellation", "static Workloads.Holders.shutdown"),
    ("Awaiting", "async", "static Workloads.Holders.never"),
    ("InGenericStatic", "collection", "static Workloads.Pool<Workloads.InGenericStatic>.Items"),
])
def test_a_leak_is_named_with_its_root(clrlens, dumps, suspects, name, kind, root):
    suspect = suspects[f"Workloads.{name}"]
    assert (suspect["kind"], suspect["held_count"], suspect["path"][0]) == (kind, COUNT, root)
    assert COUNT * BALLAST < suspect["retained_bytes"] < COUNT * BALLAST * 1.05
    assert suspect["other_path"] == []

    [row] = clrlens.rows("heap", "paths", dumps.first, "--type", name)
    assert (row["count"], row["bytes"], row["path"]) == (COUNT, COUNT * OBJECT, suspect["path"])


def test_people_get_a_collection_as_one_step_unless_they_ask(clrlens, dumps):
    def steps(*flags):
        text = clrlens.run("heap", "paths", dumps.first, "--type", "InConcurrentCache", *flags)
        return [line.strip(" →") for line in text.stdout.splitlines()[2:]]

    assert steps() == ["static Workloads.Holders.concurrentCache",
                       "ConcurrentDictionary<Int64, InConcurrentCache>", "InConcurrentCache"]
    assert len(steps("--full")) == 6


def test_a_long_list_is_one_step(clrlens, dumps, suspects, retained):
    [row] = clrlens.rows("heap", "paths", dumps.first, "--type", "*Link")
    assert row["path"] == ["static Workloads.Holders.chain",
                           f"Workloads.ChainLink (×{LINKS:,} linked)"]
    assert row["count"] == LINKS
    assert suspects["Workloads.ChainLink"]["kind"] == "chain"
    assert suspects["Workloads.ChainLink"]["retained_bytes"] == LINKS * OBJECT
    assert retained["Workloads.ChainLink"] == LINKS * OBJECT
    outline = clrlens.run("heap", "dominators", dumps.first, "--top", 12).stdout
    assert f"(a chain of {LINKS:,} objects)  ← static Workloads.Holders.chain" in outline
    assert len(outline.splitlines()) < 50


def test_what_two_share_is_retained_by_neither(suspects, retained):
    assert retained["Workloads.SharedItem"] == COUNT * BALLAST
    assert retained["System.Collections.Generic.List<Workloads.SharedItem>"] < BALLAST
    assert retained["System.Collections.Generic.Queue<Workloads.SharedItem>"] < BALLAST
    suspect = suspects["Workloads.SharedItem"]
    assert {suspect["path"][0], suspect["other_path"][0]} == {
        "static Workloads.Holders.firstOwner", "static Workloads.Holders.secondOwner"}


def test_a_weak_table_value_is_retained_by_its_key(clrlens, dumps, retained):
    assert retained["Workloads.TableKey"] == COUNT * (OBJECT + BALLAST)
    [row] = clrlens.rows("heap", "paths", dumps.first, "--type", "TableValue")
    assert row["path"][0] == "static Workloads.Holders.keys"
    assert row["path"][-2:] == [
        "Workloads.TableKey", "Workloads.TableValue (its value in a ConditionalWeakTable)"]


def test_a_weak_handle_takes_nothing_from_the_holder(retained):
    assert retained["System.Collections.Generic.List<Workloads.WeaklyWatched>"] > COUNT * BALLAST


def test_the_tree_opens_at_a_suspect(clrlens, dumps, suspects):
    suspect = suspects["Workloads.CachedItem"]
    rows = clrlens.rows("heap", "dominators", dumps.first, "--address", suspect["address"])
    top = rows[0]
    assert (top["type"], top["root"]) == (suspect["type"], "static Workloads.Holders.cache")
    assert top["retained_bytes"] == suspect["retained_bytes"] == sum(row["bytes"] for row in rows)
    assert top["retained_count"] == len(rows)

    [entries] = [row for row in rows if row["type"].endswith("CachedItem>.Entry[]")]
    opened = clrlens.run("heap", "dominators", dumps.first, "--address", entries["address"]).stdout
    assert f"← {top['type']} at {top['address']}" in opened

    [path] = clrlens.rows("heap", "paths", dumps.first, "--address", rows[2]["address"])
    assert (path["count"], path["path"]) == (1, suspect["path"])


def test_a_diff_shows_what_grew_and_where(clrlens, dumps):
    rows = {row["type"]: row for row in clrlens.rows("heap", "diff", dumps.first, dumps.later)}
    assert rows["Workloads.Listener"]["count_delta"] == ADDED
    assert rows["Workloads.Listener"]["bytes_delta"] == ADDED * OBJECT
    assert "Workloads.CachedItem" not in rows
    top = next(iter(rows.values()))
    assert (top["type"], top["path_count_delta"]) == ("System.Byte[]", ADDED)
    assert (top["path"][0], top["path"][-2]) == (
        "static Workloads.Holders.Changed", "Workloads.Listener")

    back = {row["type"]: row for row in clrlens.rows("heap", "diff", dumps.later, dumps.first)}
    assert {name: -row["bytes_delta"] for name, row in back.items()} == {
        name: row["bytes_delta"] for name, row in rows.items()}
    assert "is the earlier one" in clrlens.run("heap", "diff", dumps.later, dumps.first).stderr
    assert "is the earlier one" not in clrlens.run("heap", "diff", dumps.first, dumps.later).stderr


def test_a_dump_is_compared_with_the_running_process(clrlens, start_workload, tmp_path):
    target = start_workload("holders", "count=10", "links=1")
    clrlens.run("heap", "collect", "-p", target.pid, "-o", tmp_path / "old.gcdump")
    target.ask(f"subscribe count={ADDED}")
    text = clrlens.run("heap", "diff", tmp_path / "old.gcdump", "-p", target.pid).stdout
    assert f"(+{ADDED} objects) under\n     static Workloads.Holders.Changed\n" in text


def test_collecting_ends_with_the_suspects(dumps):
    assert "Memory piles up in 12 places" in dumps.summary
    assert dumps.summary.count("% of the heap. ") == 8


def test_a_larger_dump_ends_with_the_command_for_them(clrlens, default_runtime, tmp_path):
    with Workload(default_runtime, "planted", "count=600000") as target:
        summary = clrlens.run("heap", "collect", "-p", target.pid, "-o", "big.gcdump", cwd=tmp_path)
    assert summary.stdout.endswith("clrlens heap suspects big.gcdump\n")


def test_generations_keep_the_large_heap_apart(clrlens, start_workload):
    target = start_workload("holders", "count=1", "links=1", "large=3")
    rows = {row["generation"]: row for row in clrlens.rows(
        "heap", "generations", "-p", target.pid, "--type", "Workloads.Ballast[]")}
    assert (rows["large"]["count"], rows["large"]["bytes"]) == (3, 3 * (24 + 8 * 20_000))
    assert sum(row["count"] for row in rows.values()) == 3


def test_a_blocked_finalizer_is_named(clrlens, start_workload):
    target = start_workload("blocked-finalizer")
    suspect = clrlens.rows("heap", "suspects", "-p", target.pid)[0]
    assert suspect["kind"] == "finalizer-queue"
    assert suspect["path"] == ["finalizer queue", "Workloads.Finalizable"]


def test_an_incomplete_dump_warns_and_shows_what_is_unreachable(clrlens, default_runtime, tmp_path):
    lossy = tmp_path / "lossy.gcdump"
    with Workload(default_runtime, "planted", "count=400000") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "-o", lossy, "--via", "eventpipe",
                    "--buffersize", 4, code=3)
    result = clrlens.run("heap", "paths", lossy, "--type", "*", "--format", "jsonl")
    assert "is incomplete" in result.stderr
    assert "they are shown as (unreachable)" in result.stderr
    assert "(unreachable)" in {row["path"][0] for row in result.rows}
    types = clrlens.rows("heap", "types", lossy)
    assert sum(row["bytes"] for row in result.rows) == sum(row["bytes"] for row in types)


def test_the_shop_leaks_sessions(clrlens, default_runtime):
    with Shop(default_runtime, "--visitors=1000") as shop:
        text = clrlens.run("heap", "suspects", "-p", shop.pid, "--top", 1).stdout
    assert ("1,000 Session objects are kept alive by one Dictionary<String, Session> "
            "in the static field 'Shop.Cache.sessions'.") in text
