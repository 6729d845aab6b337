"""What `record` says when it cannot begin. None of this needs a runtime."""

import signal

import pytest
from harness import Tool, wait_until


@pytest.mark.parametrize("flags, words", [
    (["--profile", "gc-verbos"], "gc-verbose"),
    (["--profile", "x"], "The profiles are dotnet-common"),
    (["--clrevents", "gc+exeption"], "exception"),
    (["--clrevents", "gc", "--clreventlevel", "verbos"], "verbose"),
    (["--event", "GCStrat"], "GCStart"),
    (["--event", "OrderPlaced"], "--providers NAME"),
    (["--providers", "Mine:0xZZ"], "not a hexadecimal number"),
    (["--stop-when", "Dept == 2"], "Depth"),
    (["--stop-when", "Depth == "], "^"),
    (["--stopping-event-event-name", "Tick"], "needs --stopping-event-provider-name"),
    (["--duration", "00:30"], "00:30"),
    (["--ring", "100"], "too small"),
    (["--ring", "1MB", "-o", "-"], "regular file"),
    (["-p", "1"], "not both"),
    (["--via", "etw"], "for Windows only"),
    (["--manifest", "shop.man"], "needs --via etw"),
])
def test_a_mistake_is_found_before_the_command_runs(clrlens, tmp_path, flags, words):
    result = clrlens.run("record", *flags, "--", "touch", "ran", code=2, cwd=tmp_path)
    assert words in result.stderr
    assert not list(tmp_path.iterdir())


def test_an_unwritable_file_is_found_before_the_command_runs(clrlens, tmp_path):
    result = clrlens.run("record", "-o", "no/trace", "--", "touch", "ran", code=1, cwd=tmp_path)
    assert "cannot write no/trace" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("command, code, words", [
    (["true"], 1, "no .NET runtime in it connected"),
    (["sh", "-c", "exit 7"], 7, "ended with code 7"),
    (["no-such-program"], 1, "cannot run no-such-program"),
    (["App.dll"], 1, "-- dotnet App.dll"),
    (["sleep", "600"], 1, "no .NET runtime in sleep connected within"),
])
def test_a_command_without_a_runtime_spares_the_old_file(clrlens, tmp_path, command, code, words):
    trace = tmp_path / "trace"
    trace.write_text("older")
    timeout = "200ms" if "sleep" in command else "100s"
    result = clrlens.run("record", "-o", trace, "--timeout", timeout, "--", *command, code=code,
                         env={"TMPDIR": str(tmp_path)})
    assert words in result.stderr
    wait_until(lambda: list(tmp_path.iterdir()) == [trace], "the supervisor to remove its port")
    assert trace.read_text() == "older"


def test_ctrl_c_ends_the_wait_for_a_runtime(clrlens, tmp_path):
    with clrlens.start("record", "--", "sh", "-c", "echo up; sleep 600", cwd=tmp_path) as job:
        job.wait_for_output("up")
        assert "before anything was traced" in job.stop(signal.SIGINT, 1).stderr
    assert not list(tmp_path.iterdir())


def test_the_command_gets_no_signal_settings_and_no_descriptors_of_ours(clrlens, tmp_path):
    probe = ["sh", "-c", "grep -E 'Sig(Blk|Ign)' /proc/self/status; ls /proc/self/fd"]
    alone = Tool(probe).run().stdout
    assert clrlens.run("record", "--", *probe, code=1, cwd=tmp_path).stdout == alone
    assert clrlens.run("record", "--show-child-io:false", "--", *probe, code=1,
                       cwd=tmp_path).stdout == ""
