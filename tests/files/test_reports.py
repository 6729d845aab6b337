"""Reports on traces that other people recorded."""

import zipfile

import pytest
from harness import corpus_names
from harness.gc_agreement import assert_collections_agree
from pytest import approx

SLOW_AND_FAST = "nettrace/dotnet-5.0-single-thread.nettrace"
PROGRAM = "Example.Program."


def test_collections_agree_with_traceevent(clrlens, oracle, corpus, tmp_path):
    name = "nettrace/eventpipe-dotnetcore3.0-win-x64-objver4.nettrace.zip"
    with zipfile.ZipFile(corpus / name) as archive:
        trace = archive.extract(archive.namelist()[0], tmp_path)
    rows = assert_collections_agree(clrlens, oracle, trace)
    assert len(rows) == 478
    assert [row["allocated_bytes"] for row in rows[1:]] == approx(
        [row["allocated_bytes"] for row in oracle.run("collections", trace).rows[1:]], abs=1)


def test_slow_takes_four_times_as_long_as_fast(clrlens, corpus):
    rows = {row["method"]: row for row in clrlens.rows("report", "cpu", corpus / SLOW_AND_FAST)}
    slow, fast, main = (rows[PROGRAM + name]["total_ms"] for name in ("Slow", "Fast", "Main"))
    assert slow / fast == approx(4, rel=0.05)
    assert next(iter(rows)) == PROGRAM + "Work"
    assert sum(row["self_ms"] for row in rows.values()) == approx(main)


def test_callers_and_callees(clrlens, corpus):
    def neighbours(method):
        return clrlens.rows("report", "cpu", corpus / SLOW_AND_FAST, "--method", method)

    caller, method, callee = neighbours("Program.Slow")
    assert [(row["relation"], row["method"]) for row in (caller, method, callee)] == [
        ("caller", PROGRAM + "Main"), ("method", PROGRAM + "Slow"), ("callee", PROGRAM + "Work")]
    assert caller["total_ms"] == method["total_ms"]
    assert method["total_ms"] == approx(method["self_ms"] + callee["total_ms"])
    assert [row["method"] for row in neighbours("work")[:2]] == [PROGRAM + "Slow", PROGRAM + "Fast"]


def test_a_period_holds_its_own_time(clrlens, corpus):
    rows = clrlens.rows("report", "cpu", corpus / SLOW_AND_FAST, "--from", "2s", "--to", "4s")
    assert sum(row["self_ms"] for row in rows) == approx(2000, rel=0.01)


def test_an_empty_report_says_how_to_record(clrlens, corpus):
    result = clrlens.run("report", "alloc", corpus / SLOW_AND_FAST, "--format", "csv")
    assert result.stdout.splitlines() == [
        "type,bytes,count,percent,live_bytes,age,samples,approximate"]
    assert "--profile alloc" in result.stderr


@pytest.mark.parametrize("before, after, words", [
    (["cpu"], ["--method", PROGRAM + "Slwo"], PROGRAM + "Slow"),
    (["cpu"], ["--by", "type"], "method, stack"),
    (["exception"], [], "exceptions"),
])
def test_a_mistake_is_named(clrlens, corpus, before, after, words):
    result = clrlens.run("report", *before, corpus / SLOW_AND_FAST, *after, code=2)
    assert words in result.stderr and not result.stdout


@pytest.mark.parametrize("name", corpus_names("nettrace/*"))
def test_the_overview_fits_one_screen(clrlens, corpus, name):
    assert 3 <= len(clrlens.run("report", corpus / name).stdout.splitlines()) <= 30


@pytest.mark.parametrize("arguments, words", [
    (["report", "trace", "gc"], "clrlens report gc FILE"),
    (["export", "trace", "--to", "folded", "--to", "pprof"], "second format"),
    (["export", "trace", "--to", "12s"], "needs --to folded"),
])
def test_misplaced_words_are_explained(clrlens, tmp_path, arguments, words):
    (tmp_path / "trace").touch()
    assert words in clrlens.run(*arguments, code=2, cwd=tmp_path).stderr
