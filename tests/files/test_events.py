"""`events` on traces that other people recorded."""

import csv
import io
import json
import subprocess
import zipfile
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness import corpus_names
from harness.agreement import disagreements

TRACE = "nettrace/dotnet-5.0-single-thread.nettrace"
SLOW = ("HeartRateMonitor", "dotnetcore3.0", "single-thread", "mixed_managed")


@pytest.fixture
def trace(corpus):
    return corpus / TRACE


@pytest.mark.parametrize("name", [
    pytest.param(name, marks=[pytest.mark.wide] if any(part in name for part in SLOW) else [])
    for name in corpus_names("nettrace/*")])
def test_every_field_agrees_with_trace_event(corpus, name, tmp_path):
    file = corpus / name
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            file = archive.extract(archive.namelist()[0], tmp_path)
    assert not disagreements(file)


def test_samples_are_named_from_the_rundown(clrlens, trace):
    rows = clrlens.rows("events", trace, "--provider", "*SampleProfiler", "--stacks")
    methods = Counter(frame.rpartition(".")[2] for row in rows for frame in row["stack"])
    assert methods["Slow"] / methods["Fast"] == pytest.approx(4, rel=0.1)
    assert all(row["stack"][-1].endswith(".Main") for row in rows)


def test_filters_narrow_the_whole_list(clrlens, trace):
    rows = clrlens.rows("events", trace, "--to", "500ms")
    assert [row["time_ms"] for row in rows] == sorted(row["time_ms"] for row in rows)
    middle = rows[len(rows) // 2]
    wanted = [row for row in rows if row["tid"] == middle["tid"] and row["time_ms"] >= 200]
    assert 0 < len(wanted) < len(rows)
    assert wanted == clrlens.rows("events", trace, "--from", "0.2", "--to", "0.5s",
                                  "--pid", middle["pid"], "--tid", middle["tid"])


def test_all_formats_give_the_same_events(clrlens, trace):
    def run(form):
        return clrlens.run("events", trace, "--to", "50ms", "--stacks", "--format", form)

    rows = run("jsonl").rows
    assert any(row["stack"] for row in rows)
    assert [(row["event"], row["fields"], row["stack"]) for row in rows] == [
        (line["event"], json.loads(line["fields"]), json.loads(line["stack"]))
        for line in csv.DictReader(io.StringIO(run("csv").stdout))]
    assert [line[len("    at "):] for line in run("text").stdout.splitlines()
            if line.startswith("    at ")] == [frame for row in rows for frame in row["stack"]]
    for row, event in zip(rows, ElementTree.fromstring(run("xml").output), strict=True):
        assert (event.tag, event.get("event")) == ("Event", row["event"])
        assert {name: str(value) for name, value in row["fields"].items()}.items() \
            <= event.attrib.items()
        assert row["stack"] == [frame.get("FullMethodName")
                                for frame in event.iterfind("StackTrace/CodeAddress")]


def test_a_reader_that_leaves_ends_it_quietly(clrlens, trace):
    with subprocess.Popen(clrlens.argv("events", trace, "--stacks"), stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert b"time_ms" in process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("flags, words", [
    (["--event", "GCStrat"], "Did you mean GCStart"),
    (["--provider", "SampleProfiler"], "Microsoft-DotNETCore-SampleProfiler"),
    (["--where", "MethodNmae == Slow"], "Did you mean MethodName"),
    (["--where", "Reason == SuspendOthr"], "Did you mean SuspendOther"),
    (["--event", "GCStart", "--where", "Weight > 1"], "GCStart has Count, Depth"),
    (["--where", "Count >"], "column 8"),
    (["--from", "2", "--to", "1"], "later than"),
])
def test_a_slip_is_a_usage_error(clrlens, trace, flags, words):
    result = clrlens.run("events", trace, *flags, "--format", "xml", code=2)
    assert words in result.stderr and result.stdout == ""


@pytest.mark.parametrize("flags, words", [
    (["--event", "ExceptionThrown"], "no such events"),
    (["--where", "MethodName == Missing"], "leave out all"),
])
def test_an_empty_result_is_explained(clrlens, trace, flags, words):
    result = clrlens.run("events", trace, *flags, "--format", "jsonl")
    assert words in result.stderr and result.stdout == ""
