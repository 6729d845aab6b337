"""On files, clrlens.exe says what clrlens says on Linux, byte for byte."""

import gzip
import os
import pty
import re
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from files.test_pipes import CASES, FAULTS

from harness import ROOT, Tool
from harness.released import releases, unpack_files
from harness.wine import EXE, windows_path

FUZZED = ROOT / "tests/fuzz/inputs"
TRACE, DUMP = "rewritten.nettrace", "agent.gcdump"
LINUX_ONLY = re.findall(r"^LINUX_COMMAND\((\w+)\)", (ROOT / "src/cli/commands.def").read_text(),
                        re.MULTILINE)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = unpack_files(releases()[-1], tmp_path_factory.mktemp("released"))
    shutil.copy(FUZZED / "etl/embedded-manifest", folder / "manifest.etl")
    with zipfile.ZipFile(folder / "trace.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / TRACE, "trace.nettrace")
    return folder


def comparable(result, scratch):
    """A gzip header names the system that wrote it, and a database the version of SQLite."""
    if result.output.startswith(b"\x1f\x8b"):
        return replace(result, output=gzip.decompress(result.output))
    if not result.output.startswith(b"SQLite format"):
        return result
    scratch.write_bytes(result.output)
    with closing(sqlite3.connect(scratch)) as database:
        return replace(result, output="\n".join(database.iterdump()).encode())


@pytest.fixture
def compare(clrlens, clrlens_exe, files, tmp_path):
    def run(*words, **options):
        on_linux, on_windows = (
            comparable(tool.run(*words, cwd=files, code=None, **options), tmp_path / "database")
            for tool in (clrlens, clrlens_exe))
        assert on_windows == on_linux
        return on_linux

    return run


@pytest.mark.parametrize("command", [
    f"events {TRACE} --stacks --format jsonl", "report trace.zip", "report cpu cpu.nettrace",
    "export cpu.nettrace --to pprof -o -", f"heap suspects {DUMP}", "leaks leaks.nettrace",
    f"sql {TRACE} {DUMP} SELECT(count(*))FROM(gc),(types)", "events manifest.etl"])
def test_a_command_says_the_same(compare, command):
    result = compare(*command.split())
    assert result.code == 0 and result.output, result.stderr


def test_standard_streams_carry_bytes(compare, files):
    trace = (files / TRACE).read_bytes()
    assert b"\r\n" in trace or b"\x1a" in trace
    assert compare("merge", "-", "-o", "-", stdin=gzip.compress(trace)).code == 0


def test_paths_may_be_long_and_in_any_script(clrlens, clrlens_exe, files, tmp_path):
    folder = tmp_path.joinpath(*["следы 跟踪 🙂" + "x" * 60] * 5)
    folder.mkdir(parents=True)
    trace = shutil.copy(files / TRACE, folder / "é.nettrace")
    assert len(windows_path(folder)) > 260

    merged = clrlens_exe.run("merge", windows_path(trace), "-o", windows_path(folder / "ü"))
    assert windows_path(folder / "ü") in merged.stderr
    assert (folder / "ü").read_bytes() == clrlens.run("merge", trace, "-o", "-").output

    clrlens_exe.run("sql", windows_path(trace), "-o", windows_path(folder / "ß.db"))
    with closing(sqlite3.connect(folder / "ß.db")) as database:
        [[events]] = database.execute("SELECT count(*) FROM events")
    assert events == clrlens.rows("info", trace)[0]["events"]

    clrlens_exe.run("merge", windows_path(folder / "none"), "-o", windows_path(trace), code=1)
    assert sorted(file.name for file in folder.iterdir()) == ["ß.db", "é.nettrace", "ü"]


def test_a_wildcard_names_files_of_which_one_may_be_the_output(clrlens, clrlens_exe, files,
                                                               tmp_path):
    traces = [shutil.copy(files / name, tmp_path) for name in ("cpu.nettrace", TRACE)]
    merged = clrlens.run("merge", *traces, "-o", "-").output
    clrlens_exe.run("merge", windows_path(tmp_path / "*.nettrace"), "-o", TRACE, cwd=tmp_path)
    assert (tmp_path / TRACE).read_bytes() == merged
    assert len(list(tmp_path.iterdir())) == 2


def test_a_reader_may_leave(clrlens_exe, files):
    with subprocess.Popen(clrlens_exe.argv("events", files / TRACE), stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, env={**os.environ, **clrlens_exe.env}) as job:
        job.stdout.close()
        assert (job.stderr.read(), job.wait()) == (b"", 0)


def test_a_console_gets_colour_and_any_script(clrlens_exe):
    ours, theirs = pty.openpty()
    shown = b""
    with subprocess.Popen(clrlens_exe.argv("info", "следы"), stdin=theirs, stdout=theirs,
                          stderr=theirs, env={**os.environ, **clrlens_exe.env, "NO_COLOR": ""}):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as console, suppress(OSError):
            while b"directory" not in shown:
                shown += console.read(4096)
    assert "[1;31mclrlens:" in shown.decode() and "следы" in shown.decode()


def test_linuxs_own_commands_say_so_and_are_not_in_the_help(clrlens, clrlens_exe):
    def commands_of(tool):
        return set(re.findall(r"^  (\w+(?: \w+)?)  ", tool.run("--help").stdout, re.MULTILINE))

    absent = commands_of(clrlens) - commands_of(clrlens_exe)
    assert absent == {name.replace("_", " ") for name in LINUX_ONLY} >= {"stacks", "heap show"}
    for name in ("stacks", "heap show"):
        refusal = clrlens_exe.run(*name.split(), "-p", 1, code=2).stderr
        assert refusal == f"clrlens: '{name}' works only on Linux\n"


@pytest.mark.wide
@pytest.mark.parametrize("name, command", CASES)
def test_every_command_on_a_file_and_on_a_pipe(compare, files, name, command):
    words = (command if "@" in command else f"{command} @").split()
    assert compare(*(name if word == "@" else word for word in words)).code == 0
    piped = ["-" if word == "@" else word for word in words]
    assert compare(*piped, stdin=(files / name).read_bytes()).code == 0


@pytest.mark.wide
@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name, command", [(TRACE, "stats"), (DUMP, "heap types")])
def test_a_faulty_file(compare, files, name, command, fault):
    compare(*command.split(), "-", stdin=FAULTS[fault]((files / name).read_bytes()))


@pytest.mark.wide
@pytest.mark.parametrize("pattern, command", [
    ("etl/*", "events --stacks"), ("ctf/*", "events"), ("nettrace/*", "report"),
    ("gcdump/*", "heap suspects")])
def test_other_peoples_files(compare, corpus, pattern, command):
    for path in sorted((corpus / "expected.tsv").parent.glob(pattern)):
        compare(*command.split(), path)


@pytest.mark.wide
@pytest.mark.timeout(1800)
def test_the_tests_on_files_pass(wine):
    left_out = [
        "test_agent_library", "test_docs", "test_manual", "test_record_usage",  # are about Linux
        "test_commands_take_their_flags",  # and so are some of those commands
        "test_pipes",  # links to /dev/stdin; its cases are above
        "leaves_no_files",  # Wine itself leaves one in TMPDIR
    ]
    tests = Tool([sys.executable, "-m", "pytest", "-q", "tests/files", "-k",
                  f"not ({' or '.join(left_out)})"], wine.env)
    tests.run(env={"CLRLENS": str(EXE), "CLRLENS_EMULATOR": "wine"}, cwd=ROOT, timeout=1800)
