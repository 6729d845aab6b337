"""--fail-if tests the rows that a program would get, in whatever format they are shown."""

import re
import subprocess

import pytest
from harness.released import releases, unpack_files

TRACE, WALK, DUMP = "copied.nettrace", "leaks.nettrace", "agent.gcdump"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return unpack_files(releases()[-1], tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("command, column", [
    (f"heap types {DUMP}", "type"), (f"heap dominators {DUMP}", "type"),
    (f"heap suspects {DUMP}", "retained_bytes"), (f"heap diff {DUMP} {WALK}", "type"),
    (f"diff {DUMP} {WALK} --metric heap", "type"), (f"leaks {WALK}", "live_bytes"),
    (f"report {TRACE}", "report"), (f"report findings {TRACE}", "kind"),
    (f"report gc {TRACE}", "pause_ms"), (f"stats {TRACE}", "event"),
    (f"report exceptions {TRACE}", "count"), (f"info {TRACE}", "format"),
    (f"events {TRACE} --event GCStart", "time_ms"),
    (f"sql {TRACE} SELECT(count(*))n,(1)FROM(gc)", "n")])
def test_the_last_row_fails_it_though_text_does_not_show_it(clrlens, files, command, column):
    rows = clrlens.rows(*command.split(), cwd=files)
    last = rows[-1][column]
    for options in ["--top", "1"], ["--format", "csv"]:
        result = clrlens.run(*command.split(), *options, "--fail-if", f'{column} == "{last}"',
                             cwd=files, code=4)
        fitting = sum(row[column] == last for row in rows)
        assert result.stdout and f"Failed: {fitting:,} of {len(rows):,} row" in result.stderr
    clrlens.run(*command.split(), "--fail-if", f"{column} == 987654321", cwd=files)


def test_every_table_takes_it(clrlens):
    listing = clrlens.run("--help").stdout.partition("Commands:\n")[2]
    helps = [clrlens.run(*name.split(), "--help").stdout.partition("Options:\n")[2]
             for name in re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.MULTILINE)]
    tables = [text for text in helps if re.search(r"--format FORMAT .*jsonl", text)]
    assert len(tables) > 25 and all("--fail-if EXPR" in text for text in tables)


def test_units_signs_lists_and_members(clrlens, files):
    def fails(*words):
        code = clrlens.run(*words, cwd=files, code=None).code
        assert code in (0, 4)
        return code == 4

    most = clrlens.rows("heap", "types", DUMP, cwd=files)[0]["bytes"]
    types = "heap", "types", DUMP, "--fail-if"
    assert fails(*types, f"bytes > {most // 1024 - 1}KB")
    assert not fails(*types, f"bytes > {most // 1024 + 1}KB || bytes < -1KB")
    assert fails(*types, "bytes > 1GB", "--fail-if", "type ~ *string")
    gc = "report", "gc", TRACE, "--fail-if"
    assert fails(*gc, "pause_ms > 1us") and not fails(*gc, "pause_ms > 1h")
    stacks = "report", "cpu", "cpu.nettrace", "--by", "stack", "--fail-if"
    assert fails(*stacks, "stack ~ Workloads.* && self_percent > 0.1%")
    assert not fails(*stacks, "stack ~ Nobody.*")
    events = "events", TRACE, "--event", "GCStart", "--fail-if"
    assert fails(*events, "fields.Depth <= 2") and not fails(*events, "fields.Depth > 2")


@pytest.mark.parametrize("condition, message", [
    ("byts > 1", "Did you mean bytes?"), ("weight > 1", "Its columns are"),
    ("bytes > 5ms", "bytes takes a number"), ("bytes > 5%", "bytes takes a number"),
    ("bytes >", "expected a value"), ("", "expected a field's name")])
def test_a_mistake_is_no_pass(clrlens, files, condition, message):
    assert message in clrlens.run("heap", "types", files / DUMP, "--fail-if", condition,
                                  code=2).stderr


@pytest.mark.parametrize("condition", ["severity == error", "severity >= warning"])
def test_nor_is_a_severity_that_would_never_fit(clrlens, files, condition):
    assert "critical, warning or note" in clrlens.run("report", "findings", files / TRACE,
                                                      "--fail-if", condition, code=2).stderr


def test_nor_is_a_reader_that_leaves(clrlens, files):
    command = clrlens.argv("events", files / TRACE, "--fail-if", "id == 987654321")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.close()
        assert process.wait() == 1


def test_two_heaps_are_a_heap_diff(clrlens, files):
    both = DUMP, "eventpipe.gcdump"
    assert clrlens.run("diff", *both, cwd=files) == clrlens.run("heap", "diff", *both, cwd=files)
    lines = clrlens.run("diff", *both, "-o", "-", cwd=files).stdout.splitlines()
    for column, name in zip((-2, -1), both):
        assert sum(int(line.split()[column]) for line in lines) == sum(
            row["bytes"] for row in clrlens.rows("heap", "types", name, cwd=files))
    assert "the other a trace" in clrlens.run("diff", DUMP, TRACE, cwd=files, code=2).stderr
