"""`stats` and `info` on traces that other people recorded."""

from collections import Counter
from zipfile import ZipFile

import pytest

from harness import corpus_names


def by_id(rows):
    counts = Counter()
    for row in rows:
        counts[f"{row['provider']} #{row['id']}"] += row["count"]
    return counts


@pytest.mark.parametrize("name", corpus_names("nettrace/*.nettrace*"))
def test_counts_are_those_of_traceevent(clrlens, corpus, name):
    counts = by_id(clrlens.rows("stats", corpus / name))
    assert counts == corpus.expected(name)

    [info] = clrlens.rows("info", corpus / name)
    assert (info["complete"], info["events"], info["lost_events"]) == (True, counts.total(), 0)


@pytest.mark.parametrize("name", corpus_names("nettrace/*.netperf.zip"))
def test_netperf_counts_are_those_of_traceevent(clrlens, oracle, corpus, name, tmp_path):
    with ZipFile(corpus / name) as archive:
        trace = archive.extract(archive.namelist()[0], tmp_path)
    assert by_id(clrlens.rows("stats", trace)) == by_id(oracle.run("counts", trace).rows)


@pytest.mark.parametrize("name", corpus_names("gcdump/*"))
def test_info_gives_the_totals_of_a_heap_dump(clrlens, corpus, name):
    [info] = clrlens.rows("info", corpus / name)
    totals = {f"({column})": info[column] for column in ("objects", "references", "bytes")}
    expected = {what: count for what, count in corpus.expected(name).items() if what in totals}
    assert expected and expected.items() <= totals.items()
    assert (info["format"], info["complete"], info["events"]) == ("gcdump", True, None)


def test_info_tells_of_the_process(clrlens, corpus):
    [info] = clrlens.rows("info", corpus / "nettrace/dotnet-5.0-single-thread.nettrace")
    assert info.items() >= {
        "format": "nettrace", "version": 4, "start": "2021-05-18T11:26:20.928Z", "pid": 55960,
        "processes": 1, "runtime": "5.0", "os": "macOS", "processors": 4, "objects": None,
    }.items()
    assert info["duration_ms"] == pytest.approx(8229.6, abs=0.1)


def test_events_of_a_32_bit_process_come_in_time_order(clrlens, corpus):
    trace = corpus / "nettrace/HeartRateMonitor.10068.nettrace.zip"
    times = [row["time_ms"] for row in clrlens.rows("events", trace, "--event", "GC*,Thread*")]
    assert len(times) > 7000 and times == sorted(times)


def test_a_heap_dump_has_no_stats(clrlens, corpus):
    result = clrlens.run("stats", corpus / "gcdump/test1.gcdump", code=1)
    assert "heap dump, which holds no events" in result.stderr
