"""`export` and `sql` on a recording and a heap whose contents are known."""

import json
import re
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import psutil
import pytest

from harness import Workload, planted_types, wait_until, workload_tool
from harness.profiles import READERS, get_pprof, read_speedscope

AWKWARD = "a;b \"c\"\n'); DROP TABLE events; -- é"
PROVIDERS = ",".join([
    "Workloads-Phases",
    "System.Threading.Tasks.TplEventSource:0x80:4",  # activity ids
    "Microsoft-Windows-DotNETRuntime:0x1c019:5",
    "Microsoft-DotNETCore-SampleProfiler",
])
PLANTED = 500


@pytest.fixture(scope="module")
def trace(clrlens, default_runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("trace") / "phases.nettrace"
    clrlens.run("record", "--providers", PROVIDERS, "--format", "Speedscope", "-o", path,
                "--", *workload_tool(default_runtime).argv("phases"))
    return path


@pytest.fixture(scope="module")
def dump(clrlens, default_runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("dump") / "planted.gcdump"
    with Workload(default_runtime, "planted", f"count={PLANTED}") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "-o", path)
    return path


@pytest.fixture
def exported(clrlens, tmp_path):
    def export(file, to, *flags):
        clrlens.run("export", file, "--to", to, *flags, "-o", tmp_path / to)
        return READERS[to](tmp_path / to)

    return export


def values(clrlens, *arguments, **options):
    return [tuple(row.values()) for row in clrlens.rows("sql", *arguments, **options)]


def by_type_of(clrlens, dump, column):
    rows = clrlens.rows("heap", "types", dump, "--retained")
    return {row["type"]: row[column] for row in rows if row["type"] != "[roots]"}


@pytest.mark.parametrize("metric, reports, column, scale", [
    ("cpu", [["cpu"]], "self_ms", 1e6),
    ("wall", [["cpu"], ["cpu", "--waiting"]], "self_ms", 1e6),
    ("alloc", [["alloc"]], "bytes", 1),
    ("exceptions", [["exceptions"]], "count", 1),
    ("contention", [["contention"]], "wait_ms", 1e6),
])
def test_every_format_has_the_same_stacks_and_the_total_of_the_report(
        clrlens, trace, exported, metric, reports, column, scale):
    stacks = exported(trace, "folded", "--metric", metric)
    for to in ("speedscope", "chromium", "pprof"):
        assert exported(trace, to, "--metric", metric) == stacks, to
    if metric != "wall":  # that one is what `record` writes
        assert exported(trace, "speedscope", "--metric", metric, "--by-thread") == stacks
    rows = [row for report in reports for row in clrlens.rows("report", *report, trace)]
    assert stacks.total() == sum(round(row[column] * scale) for row in rows) > 0


@pytest.mark.parametrize("metric, period_type, choices", [
    ("cpu", "cpu nanoseconds", ["-sample_index=cpu"]),
    ("alloc", "space bytes", ["-alloc_space", "-sample_index=alloc", "-sample_index=1"]),
    ("heap", "space bytes", ["-inuse_space", "-sample_index=heap"]),
    ("contention", "contentions count", ["-total_delay", "-sample_index=contention"]),
])
def test_pprof_has_a_period_and_the_names_of_go_beside_ours(
        trace, dump, exported, tmp_path, metric, period_type, choices):
    total = exported(dump if metric == "heap" else trace, "pprof", "--metric", metric).total()
    raw = get_pprof().run("-raw", tmp_path / "pprof").stdout
    assert re.search(f"^PeriodType: {period_type}\nPeriod: [1-9]", raw, re.MULTILINE)
    unit = "B" if period_type == "space bytes" else "ns"
    for choice in choices:
        top = get_pprof().run("-top", f"-unit={unit}", choice, tmp_path / "pprof").stdout
        assert f"of {total}{unit} total" in top


def test_record_converts_as_dotnet_trace_does(trace, exported):
    converted = trace.with_name("phases.speedscope.json")
    assert sorted(trace.parent.iterdir()) == [trace, converted]
    assert read_speedscope(converted) == exported(trace, "folded", "--metric", "wall")
    assert {each["type"] for each in json.loads(converted.read_text())["profiles"]} == {"evented"}


def test_an_awkward_name_stays_one_frame(trace, exported):
    stacks = exported(trace, "folded", "--metric", "exceptions")
    [count] = [count for stack, count in stacks.items() if AWKWARD in stack[-2]]
    assert count == 5


def test_every_format_holds_the_whole_heap(clrlens, dump, exported):
    stacks = exported(dump, "folded")
    for to in ("speedscope", "chromium", "pprof"):
        assert exported(dump, to) == stacks, to
    by_type = Counter()
    for stack, size in stacks.items():
        by_type[stack[-1]] += size
    assert by_type == by_type_of(clrlens, dump, "bytes")


def test_chromium_has_spans(clrlens, trace):
    output = clrlens.run("export", trace, "--to", "chromium", "-o", "-").stdout
    events = json.loads(output)["traceEvents"]
    ours = [event for event in events if event.get("cat") == "Workloads-Phases"]
    assert Counter((event["name"], event["ph"]) for event in ours) == {
        ("Order", "X"): 5, ("Payment", "X"): 5, ("Delivery", "b"): 3, ("Delivery", "e"): 3,
        ("ShiftStart", "i"): 1}
    assert [event["args"] for event in ours if event["name"] == "Order"] == [
        {"Number": number, "Note": AWKWARD} for number in range(5)]

    stops = {row["fields"]["Milliseconds"]: round(row["time_ms"] * 1000, 3)
             for row in clrlens.rows("events", trace, "--event", "DeliveryStop")}
    ends = {event["id"]: event["ts"] for event in ours if event["ph"] == "e"}
    assert {e["args"]["Milliseconds"]: ends[e["id"]] for e in ours if e["ph"] == "b"} == stops

    drawn = [e["args"]["number"] for e in events if e.get("cat") == "gc" and e["ph"] != "e"]
    assert drawn == [row["number"] for row in clrlens.rows("report", "gc", trace)]
    assert "Workloads.Phases.Start" in {e["name"] for e in events if e.get("cat") == "jit"}

    spans = [(e["tid"], e["ts"], e["ts"] + e["dur"]) for e in events if e["ph"] == "X"]
    assert not [(a, b) for a in spans for b in spans if a[0] == b[0] and a[1] < b[1] < a[2] < b[2]]


def test_filters_split_the_weight(clrlens, trace, exported):
    third = clrlens.rows("events", trace, "--event", "OrderStart")[2]["time_ms"]
    flags = ["--metric", "exceptions", "--where", "ExceptionType == System.TimeoutException"]
    assert exported(trace, "folded", *flags, "--to", f"{third}ms").total() == 2
    assert exported(trace, "folded", *flags, "--from", f"{third}ms").total() == 3


def test_default_names_and_no_other_file(clrlens, trace, tmp_path):
    (tmp_path / "a.b.nettrace").symlink_to(trace)
    where = {"cwd": tmp_path, "env": {"TMPDIR": str(tmp_path)}}
    for to in READERS:
        clrlens.run("export", "a.b.nettrace", "--to", to, **where)
    clrlens.run("export", "-", "--to", "chromium", stdin=trace.read_bytes(), **where)
    assert {file.name for file in tmp_path.iterdir()} == {
        "a.b.nettrace", "a.b.folded", "a.b.speedscope.json", "a.b.chromium.json", "a.b.pb.gz",
        "clrlens.chromium.json"}


def test_a_failure_damages_no_file(clrlens, trace, dump, tmp_path):
    kept = tmp_path / "kept"
    kept.write_text("precious")
    failed = clrlens.run("export", trace, "--to", "pprof", "--metric", "alloc", "--tid", 1,
                         "-o", kept, code=1)
    assert "found no allocation events" in failed.stderr and "--profile" not in failed.stderr
    clrlens.run("export", dump, "--to", "folded", "--metric", "cpu", "-o", kept, code=1)
    clrlens.run("export", kept, "--to", "folded", "-o", kept, code=2)
    clrlens.run("sql", trace, "SELECT * FROM nothing", "-o", kept, code=2)
    clrlens.run("sql", kept, "-o", kept, code=2)
    clrlens.under("prlimit", "--fsize=200000").run("sql", trace, "-o", kept, code=1)
    assert list(tmp_path.iterdir()) == [kept] and kept.read_text() == "precious"


def test_the_events_table_is_the_events_command(clrlens, trace):
    rows = clrlens.rows("sql", trace, "SELECT * FROM events")
    for row in rows:
        row.update(fields=json.loads(row["fields"]), stack=json.loads(row["stack"]))
        assert (row.pop("stack_id") is None) == (row["stack"] == [])
    assert rows == clrlens.rows("events", trace, "--stacks")


def test_each_report_is_a_table(clrlens, trace):
    for name in ("gc", "alloc", "cpu", "exceptions", "contention", "threads", "jit", "loader"):
        expected = clrlens.rows("report", name, trace)
        assert clrlens.rows("sql", trace, f"SELECT * FROM {name}") == [
            {key: json.dumps(cell, separators=(",", ":")) if isinstance(cell, list) else cell
             for key, cell in row.items()} for row in expected]


def test_queries_on_a_trace(clrlens, trace):
    assert values(clrlens, "-", "SELECT DISTINCT json_extract(fields, '$.Note') FROM events",
                  "--event", "OrderStart", stdin=trace.read_bytes()) == [(AWKWARD,)]
    for join in ("events JOIN frames USING (stack_id)", "EVENTS NATURAL JOIN Frames",
                 "events e, frames f ON e.stack_id = f.stack_id"):
        assert values(clrlens, trace, f"SELECT count(*) FROM {join} WHERE event = 'GCTriggered' "
                      "AND name = 'Workloads.Troubles.Induce'") == [(5,)]


def test_several_traces_share_the_tables(clrlens, default_runtime, trace, tmp_path):
    clrlens.run("record", "--providers", "Workloads-Phases", "-o", tmp_path / "other",
                "--", *workload_tool(default_runtime).argv("phases"))
    query = "SELECT count(*) FROM events WHERE event = 'OrderStart' GROUP BY pid"
    assert values(clrlens, trace, tmp_path / "other", query) == [(5,), (5,)]


def test_queries_on_heaps(clrlens, trace, dump):
    totals = values(clrlens, dump, "SELECT type, count(*), sum(bytes) FROM objects GROUP BY 1")
    assert planted_types(PLANTED).items() <= {name: (n, size) for name, n, size in totals}.items()
    retained = "SELECT type, retained_bytes FROM types"
    assert dict(values(clrlens, dump, retained)) == by_type_of(clrlens, dump, "retained_bytes")

    [(address, size)] = values(clrlens, dump, "SELECT address, retained_bytes FROM objects "
                               "ORDER BY 2 DESC LIMIT 1")
    assert values(clrlens, dump, f"""
        WITH RECURSIVE held AS (SELECT id, bytes FROM objects WHERE address = {address}
          UNION ALL SELECT o.id, o.bytes FROM objects o JOIN held ON o.dominator = held.id)
        SELECT sum(bytes) FROM held""") == [(size,)]

    count = sum(row[1] for row in totals)
    assert values(clrlens, dump, trace, dump, """
        WITH RECURSIVE live(id) AS (SELECT object FROM roots
          UNION SELECT id FROM objects WHERE generation = 'frozen'
          UNION SELECT target FROM refs JOIN live ON source = id)
        SELECT heap, count(*), (SELECT count(*) FROM gc WHERE reason = 'Induced')
        FROM live JOIN objects USING (id) GROUP BY 1""") == [(1, count, 5), (2, count, 5)]


def test_python_opens_the_saved_database(clrlens, trace, dump, tmp_path):
    saved = tmp_path / "all.db"
    [(events,)] = values(clrlens, trace, dump, "SELECT count(*) FROM events", "-o", saved)
    assert list(tmp_path.iterdir()) == [saved] and saved.stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(saved)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for table in ("events", "frames", "gc", "alloc", "objects", "refs", "types", "roots"):
            query = f"SELECT count(*) FROM {table}"
            assert database.execute(query).fetchall() == values(clrlens, trace, dump, query)
        assert database.execute("SELECT count(stack) FROM events").fetchall() == [(events,)]


@pytest.mark.parametrize("query, words", [
    ("SELECT * FROM evnts", "  SELECT * FROM evnts\n                ^\nDid you mean events?"),
    ("SELECT 1,\n'é', pause FROM gc", "  'é', pause FROM gc\n       ^\nDid you mean pause_ms?"),
    ("SELECT Depth FROM events", "fields->>'Depth'"),
    ("SELECT (", "incomplete input"),
    ("DELETE FROM gc", "may only read"),
    ("SELECT 1; SELECT 2", "more than one statement"),
])
def test_a_mistake_is_explained(clrlens, trace, query, words):
    assert words in clrlens.run("sql", trace, query, code=2).stderr


def test_an_endless_query_can_be_interrupted(clrlens, trace, enter):
    job = enter(clrlens.start("sql", trace, "WITH RECURSIVE n(i) AS (SELECT count(*) FROM gc "
                              "UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n"))
    wait_until(lambda: psutil.Process(job.pid).cpu_times().user > 0.2, "the query to run")
    job.stop(signal.SIGINT, code=-signal.SIGINT)


@pytest.mark.runtimes(9)
def test_a_faulty_sampler_is_named(clrlens, runtime, tmp_path):
    trace = tmp_path / "nine.nettrace"
    clrlens.run("record", "-o", trace, "--", *workload_tool(runtime).argv("phases"))
    for to in ("folded", "chromium"):
        assert ".NET 9" in clrlens.run("export", trace, "--to", to, "--metric", "cpu",
                                       code=None).stderr
