"""The heap commands on a command that they launch."""

import json
import shlex
import signal

import psutil
import pytest
from harness import planted_types, wait_until, workload_tool
from harness.dumps import assert_planted

COUNT = 1000


@pytest.fixture
def planted(default_runtime):
    return workload_tool(default_runtime).argv("planted", f"count={COUNT}")


@pytest.fixture
def interrupt_when_ready(clrlens, planted, tmp_path):
    """The sample's input is a FIFO that never ends, so only clrlens can end it."""
    def run(*arguments):
        log, fifo = tmp_path / "log", tmp_path / "fifo"
        log.touch()
        script = f'mkfifo "$1" && exec {shlex.join(planted)} <>"$1" >"$2"'
        with clrlens.start(*arguments, "--", "sh", "-c", script, "sh", fifo, log) as running:
            wait_until(lambda: "ready" in log.read_text(), "the sample to start")
            return running.stop(signal.SIGINT)

    return run


@pytest.mark.parametrize("route", ["agent", "eventpipe"])
def test_a_command_is_dumped_at_an_interrupt(clrlens, interrupt_when_ready, tmp_path, route):
    dump = tmp_path / "heap.gcdump"
    result = interrupt_when_ready("heap", "collect", "--via", route, "-o", dump)
    assert "Ctrl-C dumps its heap" in result.stderr and "warning" not in result.stderr
    assert_planted(clrlens, dump, COUNT)


def test_a_question_takes_a_command(interrupt_when_ready):
    result = interrupt_when_ready("heap", "types", "--format", "jsonl")
    rows = map(json.loads, result.stdout.splitlines())
    found = {row["type"]: (row["count"], row["bytes"]) for row in rows}
    assert planted_types(COUNT).items() <= found.items()


def test_a_command_is_dumped_after_the_duration(clrlens, planted, tmp_path):
    script = f'mkfifo "$1" && exec {shlex.join(planted)} <>"$1"'
    rows = clrlens.run("heap", "types", "--duration", "500ms", "--format", "csv", "--top", "0",
                       "--", "sh", "-c", script, "sh", tmp_path / "fifo").stdout.splitlines()
    assert rows[0].startswith("type,count,bytes")
    assert any(row.startswith("System.String,") for row in rows)


def test_a_command_that_ends_first_passes_its_code_on(clrlens, planted, tmp_path):
    dump = tmp_path / "heap.gcdump"
    result = clrlens.run("heap", "collect", "-o", dump, "--duration", "1h", "--", *planted,
                         stdin=b"exit code=42\n", code=42)
    assert "ended too early" in result.stderr and not dump.exists()


def test_nothing_is_launched_for_an_unwritable_file(clrlens, tmp_path):
    result = clrlens.run("heap", "collect", "-o", tmp_path / "missing" / "heap.gcdump",
                         "--", "touch", tmp_path / "ran", code=1)
    assert "missing" in result.stderr and not (tmp_path / "ran").exists()


def test_an_interrupt_before_any_runtime_ends_the_command(clrlens):
    with clrlens.start("heap", "types", "--", "sh", "-c", "echo pid $$; exec sleep 600") as job:
        job.wait_for_output("pid ")
        pid = int(job.stop(code=1).stderr.split()[1])
        wait_until(lambda: not psutil.pid_exists(pid), "the command to end")


@pytest.mark.parametrize("heap", [("-p", "1"), ("heap.gcdump",)])
def test_a_duration_needs_a_command(clrlens, heap):
    result = clrlens.run("heap", "types", *heap, "--duration", "5", code=2)
    assert "--duration needs a command" in result.stderr
