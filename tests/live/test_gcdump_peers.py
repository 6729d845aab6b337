"""One heap, as clrlens, dotnet-gcdump and dotnet-trace record it and read each other's files."""

import re

import pytest

from harness import SERVER_GC, Workload, planted_types

pytestmark = pytest.mark.runtimes(usually=10)
PLANTED = {
    "Workloads.HeldByStatic": (1, 24),
    "Workloads.HeldByStack": (1, 24),
    "Workloads.HeldByHandle": (1, 24),
    "Workloads.HeldByKey": (1, 24),
    "Workloads.HeldByPin[]": (1, 28),
    "Workloads.Größe<System.Int32[]>": (1, 24),
    "Workloads.Cell[]": (3, 3 * 24 + 8 * 200_201),
}
ROOTS = {
    "Workloads.HeldByStack": ["stack"],
    "Workloads.HeldByHandle": ["strong handle"],
    "Workloads.HeldByPin[]": ["pinned handle"],
}


def sizes(rows):
    return {row["type"]: (row["count"], row["bytes"]) for row in rows}


@pytest.fixture(scope="module")
def dumps(clrlens, dotnet_gcdump, runtime, tmp_path_factory):
    files = {name: tmp_path_factory.mktemp("dump") / "heap.gcdump" for name in ("ours", "theirs")}
    with Workload(runtime, "root-kinds") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "--via", "eventpipe", "-o", files["ours"])
        dotnet_gcdump.run("collect", "-p", target.pid, "-o", files["theirs"], env=target.peer_env)
    return files


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_planted_objects_are_found(clrlens, dumps, whose):
    rows = clrlens.rows("heap", "types", dumps[whose], "--type", "Workloads.*")
    assert PLANTED.items() <= sizes(rows).items()
    assert "Workloads.HeldByNothing" not in sizes(rows)
    assert {row["module"] for row in rows if row["type"] in PLANTED} == {"Workloads.dll"}


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_roots_keep_their_kinds_and_names(clrlens, dumps, whose):
    static = "static Workloads.RootKinds.key" if whose == "ours" else "static key"
    for name, root in {**ROOTS, "Workloads.HeldByStatic": [static]}.items():
        [row] = clrlens.rows("heap", "paths", dumps[whose], "--type", name)
        assert row["path"] == [*root, name]


@pytest.mark.parametrize("whose", ["ours", "theirs"])
def test_both_tools_give_the_same_totals(clrlens, dotnet_gcdump, dumps, whose):
    report = dotnet_gcdump.run("report", dumps[whose]).stdout.replace(",", "")
    [info] = clrlens.rows("info", dumps[whose])

    assert re.search(rf"^ *{info['bytes']}  GC Heap bytes$", report, re.MULTILINE)
    assert re.search(rf"^ *{info['objects']}  GC Heap objects$", report, re.MULTILINE)
    for size, bucket in (32, ""), (1624, " (Bytes > 1K)"), (1_600_024, " (Bytes > 1M)"):
        assert f" {size}         1  Workloads.Cell[]{bucket}  [Workloads.dll]" in report


@pytest.mark.runtimes(since=8)
def test_every_object_has_a_generation(clrlens, dumps):
    counts = {row["generation"]: row["count"]
              for row in clrlens.rows("heap", "generations", dumps["ours"])}
    assert counts["large"] and counts["pinned"] and counts["frozen"]
    assert not counts.get("unknown")


def test_a_walk_that_dotnet_trace_recorded(clrlens, dotnet_trace, start_workload, tmp_path):
    target = start_workload("planted", "count=20000", env=SERVER_GC)
    trace = tmp_path / "walk.nettrace"
    dotnet_trace.run("collect", "-p", target.pid, "-o", trace, "--duration", "00:00:00:01",
                     "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5",
                     env=target.peer_env)
    result = clrlens.run("heap", "types", trace, "--format", "jsonl")

    assert planted_types(20000).items() <= sizes(result.rows).items()
    assert "warning" not in result.stderr

    cut = clrlens.run("heap", "types", "-", stdin=trace.read_bytes()[:600_000])
    assert "incomplete: the end of the heap walk is missing" in cut.stderr

    cut_later = clrlens.run("heap", "types", "-", "--format=jsonl", stdin=trace.read_bytes()[:-9])
    assert sizes(cut_later.rows) == sizes(result.rows)
    assert "warning" in cut_later.stderr
