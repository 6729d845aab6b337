"""Heap dumps that other tools wrote."""

import gzip
import struct

import pytest

from harness import corpus_names

MAUI = "gcdump/maui-test1.gcdump"


@pytest.mark.parametrize("name", corpus_names("gcdump/*"))
def test_totals_agree_with_other_tools_and_types_add_up(clrlens, corpus, name):
    [info] = clrlens.rows("info", corpus / name)
    types = clrlens.rows("heap", "types", corpus / name)
    expected = {what.strip("()"): count for what, count in corpus.expected(name).items()
                if what.startswith("(")}

    assert {"format": "gcdump", "complete": True, **expected}.items() <= info.items()
    assert sum(row["count"] for row in types) == info["objects"]
    assert sum(row["bytes"] for row in types) == info["bytes"]
    assert len({row["type"] for row in types}) == len(types)


def test_size_buckets_are_folded_and_roots_are_no_types(clrlens, corpus):
    rows = {row["type"]: row for row in clrlens.rows("heap", "types", corpus / MAUI)}
    expected = corpus.expected(MAUI)

    # The expected figures leave out "System.String (Bytes > 10K)": one string of 38,772 bytes.
    assert rows["System.String"]["count"] == expected["System.String (objects)"] + 1
    assert rows["System.String"]["bytes"] == expected["System.String (bytes)"] + 38_772
    assert rows["System.String"]["module"] == "System.Private.CoreLib.dll"
    assert rows["MauiApp3.LeakyPage"]["count"] == expected["MauiApp3.LeakyPage (objects)"]
    assert not [name for name in rows if "Bytes >" in name or name.startswith("[static var")]


def test_a_dump_is_read_from_a_pipe_and_compressed(clrlens, corpus):
    packed = gzip.compress((corpus / MAUI).read_bytes(), 1)
    assert (clrlens.rows("heap", "types", "-", stdin=packed)
            == clrlens.rows("heap", "types", corpus / MAUI))


@pytest.mark.parametrize("kept", [70, 100_000, -1])
def test_a_cut_dump_is_refused(clrlens, corpus, tmp_path, kept):
    cut = tmp_path / "cut.gcdump"
    cut.write_bytes((corpus / MAUI).read_bytes()[:kept])
    result = clrlens.run("heap", "types", cut, code=1)
    assert "cut.gcdump" in result.stderr and "cut short" in result.stderr
    assert not result.output


def test_a_sampled_dump_says_so(clrlens, corpus):
    before, _, after = (corpus / MAUI).read_bytes().rpartition(struct.pack("<ff", 1, 1))
    sampled = before + struct.pack("<ff", 12.5, 3) + after
    assert "12.5 times as many objects" in clrlens.run("heap", "types", "-", stdin=sampled).stderr


def test_a_trace_without_a_walk_is_refused(clrlens, corpus):
    trace = corpus / "nettrace/dotnet-5.0-single-thread.nettrace"
    assert "holds no heap walk" in clrlens.run("heap", "types", trace, code=1).stderr


@pytest.mark.parametrize("arguments", [[], ["a.gcdump", "-n", "app"]])
def test_exactly_one_heap_must_be_named(clrlens, arguments):
    assert "-p PID" in clrlens.run("heap", "types", *arguments, code=2).stderr
