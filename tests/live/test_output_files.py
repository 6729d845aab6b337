"""Every command that writes a file, against each way in which it could spoil one of the user's."""

import contextlib
import json
import os
import shutil
import signal
import sqlite3
import time
from dataclasses import dataclass
from pathlib import Path

import pytest
from harness import Runtime, Tool, Workload, wait_until, workload_tool
from harness.agent import wait_for_detach
from harness.cores import with_runtime
from harness.released import releases, unpack_files

EARLIER = b"an earlier file"


@dataclass(frozen=True)
class Writer:
    words: str
    extension: str
    own_name: str | None  # without -o; of a capture, for strftime
    is_capture: bool = False
    saves_as_it_goes: bool = False
    prints: bool = False  # a report, without which it fails


TRACE_NAME = "Workloads_%Y%m%d_%H%M%S"
WRITERS = [
    Writer("export --to speedscope", ".speedscope.json", "in"),
    Writer("view --no-open", ".html", "in"),
    Writer("diff in.nettrace", ".folded", None),
    Writer("sql", ".db", None),
    Writer("merge", ".nettrace", None),
    Writer("heap collect", ".gcdump", "%Y%m%d_%H%M%S_PID", True),
    Writer("dump", ".core", "%Y%m%d_%H%M%S_PID", True),
    Writer("record", ".nettrace", TRACE_NAME, True, True),
    Writer("record --ring 4MB", ".nettrace", TRACE_NAME, True, True),
    Writer("alloc", ".nettrace", TRACE_NAME, True, True, prints=True),
    Writer("leaks", ".nettrace", TRACE_NAME, True, True, prints=True),
]
RECORDERS = [writer for writer in WRITERS if writer.saves_as_it_goes]


@dataclass
class Case:
    """A writer in a folder of its own, which has the input of those that read one."""

    writer: Writer
    clrlens: Tool
    folder: Path
    runtime: Runtime
    target: Workload

    def __post_init__(self):
        self.input = self.folder / "in.nettrace"
        self.output = self.folder / f"out{self.writer.extension}"
        self.dotnet_root = str(self.runtime.root)
        self.launch = ["--", *workload_tool(self.runtime).argv("leaky")]

    def start(self, *words, under=(), source=None, stdin=None):
        if source is None and self.writer.is_capture:
            duration = ["--duration", "300ms"] if self.writer.saves_as_it_goes else []
            source = ["-p", self.target.pid, *duration]
        return self.clrlens.under(*under).start(*self.writer.words.split(), *words,
                                                *(source or [self.input]), cwd=self.folder,
                                                stdin=stdin)

    def run(self, *words, code=0, **options):
        with self.start(*words, **options) as job:
            return job.wait(code)

    def others(self):
        return set(self.folder.iterdir()) - {self.input, self.output}

    def assert_whole(self, path):
        content = path.read_bytes()
        assert not path.is_symlink() and b"Recording " not in content and b"Wrote " not in content
        if path.suffix == ".json":
            assert json.loads(content)["profiles"]
        elif path.suffix == ".html":
            assert content.lower().startswith(b"<!doctype") and content.endswith(b"</html>\n")
        elif path.suffix == ".folded":
            assert content.endswith(b"\n") and content.split()[-1] == content.split()[-2]
        elif path.suffix == ".db":
            with contextlib.closing(sqlite3.connect(path)) as database:
                assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        elif path.suffix == ".core":
            assert self.clrlens.rows("heap", "types", path, env={"DOTNET_ROOT": self.dotnet_root})
        else:
            assert with_runtime(self.clrlens, self.runtime).rows("info", path)[0]["complete"]

    def assert_earlier_file_stays(self, said, has_saved=False):
        assert self.output.read_bytes() == EARLIER
        assert len(self.others()) == has_saved
        for beside in self.others():
            assert str(beside) in said and self.clrlens.rows("info", beside)[0]["events"] > 0


def closed_descriptors(case):
    case.run("-o", case.output, under=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"],
             code=int(case.writer.prints))
    case.assert_whole(case.output)


def a_link_at_its_own_name(case):
    case.output.write_bytes(EARLIER)
    for second in range(120):
        stem = time.strftime(case.writer.own_name, time.localtime(time.time() + second))
        link = case.folder / (stem.replace("PID", str(case.target.pid)) + case.writer.extension)
        if not link.is_symlink():
            link.symlink_to(case.output if second % 2 == 0 else "nowhere")
    case.run()
    assert case.output.read_bytes() == EARLIER
    [written] = (path for path in case.others() if not path.is_symlink())
    assert written.name != "nowhere"
    case.assert_whole(written)


def a_link_that_the_user_named(case):
    case.output.write_bytes(EARLIER)
    (link := case.folder / "link").symlink_to(case.output)
    case.run("-o", link)
    assert case.others() == {link} and link.is_symlink()
    case.assert_whole(case.output)


def the_input_as_output(case):
    before = case.input.read_bytes()
    (link := case.folder / "link").symlink_to(case.input)
    for output, source, redirection in [(case.input, case.input, ""), (link, case.input, ""),
                                        (case.input, "-", '<"$0"'), ("-", case.input, '>>"$0"')]:
        result = case.run("-o", output, source=[source], code=2,
                          under=["sh", "-c", f'exec "$@" {redirection}', case.input])
        assert "cannot be the output too" in result.stderr
        assert case.input.read_bytes() == before


def an_earlier_file_and_success(case):
    case.output.write_bytes(EARLIER)
    case.run("-o", case.output)
    case.assert_whole(case.output)
    assert not case.others()


def open_once_it_is_read(fifo):
    with contextlib.suppress(OSError):
        return open(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK), "wb")


@contextlib.contextmanager
def held_up(case, *words):
    """Starts a writer that has opened its output, and waits in vain for a runtime or an input."""
    silent = case.folder.parent / "silent"
    if case.writer.is_capture:
        with case.start(*words, source=["--diagnostic-port", f"{silent},listen"]) as job:
            wait_until(silent.exists, "the port")
            yield job
    else:
        os.mkfifo(silent)
        with case.start(*words, source=[silent]) as job:
            with wait_until(lambda: open_once_it_is_read(silent), "the input to be opened"):
                yield job


def an_earlier_file_and_a_kill(case):
    case.output.write_bytes(EARLIER)
    saves = case.writer.saves_as_it_goes
    with (case.start("-o", case.output, source=["-p", case.target.pid]) if saves
          else held_up(case, "-o", case.output)) as job:
        if saves:
            wait_until(lambda: any(row["events"] for path in case.others()
                                   for row in case.clrlens.rows("info", path, code=None)), "events")
        case.assert_earlier_file_stays(job.stop(signal.SIGKILL, -signal.SIGKILL).stderr, saves)


def an_earlier_file_and_an_interrupt_before_the_start(case):
    case.output.write_bytes(EARLIER)
    with held_up(case, "-o", case.output) as job:
        result = job.stop(code=1 if case.writer.is_capture else -signal.SIGINT)
    case.assert_earlier_file_stays(result.stderr)


def an_earlier_file_and_a_failure(case):
    case.output.write_bytes(EARLIER)
    case.input.write_text("no trace at all")
    if case.writer.prints:
        options = {"under": ["sh", "-c", 'exec "$@" >/dev/full', "sh"]}
    else:
        options = {"source": ["--", "true"] if case.writer.is_capture else None}
    result = case.run("-o", case.output, code=1, **options)
    case.assert_earlier_file_stays(result.stderr, case.writer.prints)


def an_earlier_file_and_a_command_that_fails(case):
    case.output.write_bytes(EARLIER)
    result = case.run("-o", case.output, source=case.launch, stdin=b"exit code=7\n", code=7)
    case.assert_earlier_file_stays(result.stderr, True)


def run_on_a_disk(case, size, code):
    """The disk exists only for the run, and what it holds is then copied to the folder."""
    (disk := case.folder.parent / "disk").mkdir()
    script = f"""mount -t tmpfs -o size={size} none "$0" || exit
                 printf '{EARLIER.decode()}' >"$0/$1"
                 shift; "$@"; code=$?; cp -a "$0/." . && exit $code"""
    result = case.run("-o", disk / case.output.name, code=code,
                      under=["unshare", "--mount", "sh", "-c", script, disk, case.output.name])
    assert "disk is full" in result.stderr and "too little" not in result.stderr
    return result


def an_earlier_file_and_a_full_disk(case):
    case.assert_earlier_file_stays(run_on_a_disk(case, "4k", 1).stderr)


def an_earlier_file_and_a_disk_that_fills(case):
    """How much gets onto it first depends on timing."""
    result = run_on_a_disk(case, "64k", None)
    if result.code == 3:
        [info] = case.clrlens.rows("info", case.output)
        assert info["events"] > 0 and not info["complete"]
    else:
        assert result.code == 1 and case.output.read_bytes() == EARLIER


CONDITIONS = {
    closed_descriptors: WRITERS,
    a_link_at_its_own_name: [writer for writer in WRITERS if writer.own_name],
    a_link_that_the_user_named: WRITERS,
    the_input_as_output: [writer for writer in WRITERS if not writer.is_capture],
    an_earlier_file_and_success: WRITERS,
    an_earlier_file_and_a_kill: WRITERS,
    an_earlier_file_and_an_interrupt_before_the_start: WRITERS,
    an_earlier_file_and_a_failure: WRITERS,
    an_earlier_file_and_a_command_that_fails: RECORDERS,
    an_earlier_file_and_a_full_disk: WRITERS,
    an_earlier_file_and_a_disk_that_fills: RECORDERS,
}


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    return unpack_files(releases()[-1], tmp_path_factory.mktemp("released")) / "cpu.nettrace"


@pytest.fixture(scope="module")
def target(default_runtime):
    with Workload(default_runtime, "leaky") as started:
        yield started


@pytest.mark.parametrize("condition, writer", [
    pytest.param(condition, writer, id=f"{condition.__name__}-{writer.words}",
                 marks=[pytest.mark.root] * ("disk" in condition.__name__))
    for condition, writers in CONDITIONS.items() for writer in writers])
def test_no_file_is_spoilt(clrlens, trace, default_runtime, target, tmp_path, condition, writer):
    (folder := tmp_path / "folder").mkdir()
    case = Case(writer, clrlens, folder, default_runtime, target)
    shutil.copy(trace, case.input)
    wait_for_detach(target.pid)  # an earlier case may have killed clrlens
    condition(case)


def test_a_core_on_a_pipe_gives_what_its_file_gives(clrlens, default_runtime, target, tmp_path):
    wait_for_detach(target.pid)
    clrlens.run("dump", "-p", target.pid, "-o", core := tmp_path / "core")
    env = {"DOTNET_ROOT": str(default_runtime.root)}
    piped = clrlens.under("sh", "-c", 'cat "$0" | "$@"', core)
    for words in ["types"], ["strings"], ["show", "--type", "Workloads.Leaky"]:
        rows = clrlens.rows("heap", *words, core, env=env)
        assert rows and piped.rows("heap", *words, "-", env=env) == rows


def test_a_recording_starts_where_the_agent_cannot_be_written(clrlens, target):
    cramped = clrlens.under("bash", "-o", "pipefail", "-c", 'prlimit --fsize=4096 "$@" | cat', "-")
    result = cramped.run("record", "-p", target.pid, "--duration", "100ms", "-o", "-")
    assert clrlens.rows("info", "-", stdin=result.output)[0]["complete"]
