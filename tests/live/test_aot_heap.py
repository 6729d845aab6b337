"""The heap of a Native AOT program gets its names from the program's symbols."""

import shutil

import pytest

from harness import Target, Tool
from harness.programs import aot_program

CRATES = (5000, 5000 * 24)
WORKSTATION_GC = {"DOTNET_gcServer": "0"}  # with the other, any walk crashes it


def crates(rows):
    return {row["type"]: (row["count"], row["bytes"]) for row in rows}.get("Aot.Crate")


@pytest.fixture
def stripped(enter, tmp_path):
    """The program running, as it is deployed: without its symbols."""
    return enter(Target(Tool([shutil.copy(aot_program(), tmp_path)]), env=WORKSTATION_GC))


def test_types_and_statics_are_named_while_it_runs(clrlens, enter, tmp_path):
    target, dump = enter(Target(Tool([aot_program()]), env=WORKSTATION_GC)), tmp_path / "heap"
    result = clrlens.run("heap", "collect", "-p", target.pid, "-o", dump)
    assert ("5,000 Crate objects are kept alive by one List<Crate> in the static field "
            "'Aot.Program.?'") in result.stdout
    assert "does not name" not in result.stderr
    assert crates(clrlens.rows("heap", "types", dump)) == CRATES


def test_allocated_types_are_named(clrlens, tmp_path):
    trace = tmp_path / "t.nettrace"
    clrlens.run("alloc", "-o", trace, "--", aot_program(), stdin=b"")
    assert clrlens.rows("report", "alloc", trace)[0]["type"] == "System.Byte[]"


def test_without_symbols_it_says_so_and_takes_them_later(clrlens, stripped, tmp_path):
    dump = tmp_path / "heap.gcdump"
    errors = clrlens.run("heap", "collect", "-p", stripped.pid, "-o", dump).stderr
    assert "Native AOT" in errors and "--symbols" in errors and "Type keyword" not in errors
    assert crates(clrlens.rows("heap", "types", dump)) is None

    symbols = ["--symbols", aot_program().parent]
    assert crates(clrlens.rows("heap", "types", dump, *symbols)) == CRATES
    [suspect] = clrlens.rows("heap", "suspects", dump, *symbols)
    assert suspect["owner_path"] == ["static (unnamed)", "List<Crate>", "Crate"]


def test_a_dump_of_dotnet_gcdump_opens(clrlens, dotnet_gcdump, stripped, tmp_path):
    dump = tmp_path / "peer.gcdump"
    dotnet_gcdump.run("collect", "-p", stripped.pid, "-o", dump, env=stripped.peer_env)
    [info] = clrlens.rows("info", dump)
    report = " ".join(dotnet_gcdump.run("report", dump).stdout.split())
    assert f"{info['bytes']:,} GC Heap bytes {info['objects']:,} GC Heap objects" in report
    assert crates(clrlens.rows("heap", "types", dump, "--symbols", aot_program().parent)) == CRATES

    # The dump does not say which build it is of, but another file's symbols do not fit it.
    (tmp_path / "other").mkdir()
    shutil.copy("/bin/sh", tmp_path / "other/Aot.dbg")
    result = clrlens.run("heap", "types", dump, "--symbols", tmp_path / "other")
    assert "Native AOT" in result.stderr and "Crate" not in result.stdout
