"""Events through the library, from files and from real runtimes, beside the command's answers."""

import errno
import gzip
import os
import signal
import time

import psutil
import pytest

from harness import ROOT, Workload, corpus_names, wait_until, workload_tool
from harness.sketches import Nettrace

from .embedding import CANCELLED, FAILED, INVALID, LIMIT, TRUNCATED, Said

TICKS = "Workloads-Ticks"


@pytest.fixture(scope="module")
def payloads(clrlens, default_runtime, tmp_path_factory):
    trace = tmp_path_factory.mktemp("payloads") / "trace.nettrace"
    clrlens.run("record", "-o", trace, "--clrevents", "gc+loader+jit", "--clreventlevel", "verbose",
                "--providers", "Workloads-Manifest,Workloads-Declared,Workloads-Written",
                "--", *workload_tool(default_runtime).argv("payloads"))
    return trace


@pytest.fixture(scope="module")
def monitor(installed):
    return installed.compile("monitor", ROOT / "examples/monitor.c", "-std=gnu99", "-pedantic")


@pytest.fixture
def ticks(enter, default_runtime):
    return enter(Workload(default_runtime, "ticks"))


@pytest.fixture
def attach(probe, enter):
    def start(target, **settings):
        job = enter(probe.start("events", target.pid, **settings))
        job.wait_for_output("started")
        return job

    return start


def as_rows(events):
    return [{"time_ms": pytest.approx(each["time_ns"] / 1e6, abs=1e-6),
             **{name: each[name] for name in ("pid", "tid", "provider", "event", "id", "fields")},
             "stack": [frame["name"] for frame in each["frames"]]} for each in events]


def command_rows(clrlens, *arguments):
    names = ("time_ms", "pid", "tid", "provider", "event", "id", "fields")
    return [{**{name: row[name] for name in names}, "stack": row["stack"] or []}
            for row in clrlens.rows("events", *arguments)]


def numbers(said):
    return [each["fields"]["Number"] for each in said["event"] if each["event"] == "Tick"]


def assert_left_alone(target):
    wait_until(lambda: target.ask("enabled") == "False", "the session to end")
    wait_until(lambda: len(psutil.Process(target.pid).connections("unix")) == 1,
               "the runtime to hold no socket but the one on which it listens")


def test_a_file_gives_what_the_command_gives(probe, clrlens, payloads):
    said = probe("events", payloads, stacks=1)
    assert as_rows(said["event"]) == command_rows(clrlens, payloads, "--stacks")
    assert said.info == {"format": "nettrace", "has_ended": 1, "is_cut": 0, "lost_events": 0,
                         "damaged_parts": 0,
                         "start_utc_ns": pytest.approx(time.time() * 1e9, abs=3600e9)}

    [arrays] = [each for each in said["event"]
                if (each["provider"], each["event"]) == ("Workloads-Declared", "Arrays")]
    assert arrays["fields"] == {"numbers": [1, -2, 3], "after": 42}
    [caller] = [each for each in arrays["frames"] if each["name"] == "Workloads.Payloads.Start"]
    assert caller["kind"] == 0 and caller["file"].endswith("Payloads.cs") and caller["line"] > 0


@pytest.mark.parametrize("name", [corpus_names("ctf/*")[0], "etl/gcevents.etl.zip"])
def test_other_formats(probe, clrlens, corpus, name):
    said = probe("events", corpus / name, event="GC*", most=500)
    rows = command_rows(clrlens, corpus / name, "--event", "GC*")[:500]
    assert as_rows(said["event"]) == rows != [] and name.startswith(said.info["format"])


def test_filters_read_numbers_whatever_the_hosts_locale(probe, payloads):
    said = probe("events", payloads, provider="*Written", event="Plain,Money",
                 where="real > 0.2 && real < 0.3")
    assert [each["fields"]["text"] for each in said["event"]] == ["five"]


def test_a_name_that_no_event_has_is_only_a_warning(probe, payloads):
    said = probe("events", payloads, event="Plian")
    assert said["event"] == [] and "Plain" in said.warnings and not said.info["is_cut"]


def test_threads_read_at_once(probe, payloads):
    alone = probe("events", payloads, stacks=1, provider="Workloads-*", unobserved=1)["event"]
    together = probe("events", payloads, stacks=1, provider="Workloads-*", threads=4)["event"]
    assert sorted(map(str, together)) == sorted(map(str, alone * 4)) != []


def test_a_zipped_pipe(probe, payloads):
    piped = probe("events", "/dev/fd/0", stacks=1, stdin=gzip.compress(payloads.read_bytes(), 1),
                  event="Plain")
    assert piped["event"] == probe("events", payloads, stacks=1, event="Plain")["event"] != []


def test_a_fifo_whose_writer_comes_late(probe, payloads, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    with probe.start("events", tmp_path / "fifo", event="Plain") as job:
        process = psutil.Process(job.pid)
        wait_until(lambda: process.num_ctx_switches().voluntary > 10 or job.stdout, "it to wait")
        assert job.stdout == ""
        (tmp_path / "fifo").write_bytes(payloads.read_bytes())
        assert len(Said(job.wait())["event"]) == 1


def test_a_dash_is_a_file_like_any_other(probe, payloads, tmp_path):
    (tmp_path / "-").symlink_to(payloads)
    assert len(probe("events", "-", event="Plain", cwd=tmp_path)["event"]) == 1


def test_a_cut_file_says_so(probe, clrlens, payloads, tmp_path):
    cut = tmp_path / "cut.nettrace"
    cut.write_bytes(payloads.read_bytes()[:payloads.stat().st_size // 4])
    said = probe("events", cut)
    assert said.info["is_cut"] and said.info["has_ended"] and "cut short" in said.warnings
    assert len(said["event"]) == clrlens.rows("info", cut)[0]["events"] > 0


def test_errors_have_a_code_and_a_cause(probe, payloads, tmp_path):
    def failure(source, **settings):
        error = probe.attempt("events", source, **settings).error
        return error["code"], error["message"]

    (tmp_path / "short").write_bytes(payloads.read_bytes()[:5])
    missing = probe.attempt("events", tmp_path / "missing").error
    assert (missing["code"], missing["errno"]) == (FAILED, errno.ENOENT)
    assert failure(tmp_path / "short")[0] == TRUNCATED
    (tmp_path / "wide").write_bytes(Nettrace.file(
        Nettrace.type(fields=[("f", Nettrace.U8)] * 2000), Nettrace.events([Nettrace.row()])))
    assert failure(tmp_path / "wide")[0] == LIMIT
    assert failure(payloads, where="a ==")[0] == INVALID
    assert failure(payloads, flags=6) == (INVALID, "this call does not take the flags 0x6")
    assert failure(payloads, flags=0, stacks=1) == (
        INVALID, "the trace was opened without CLRLENS_TRACE_STACKS")
    assert failure(payloads, cancelled=1) == (CANCELLED, "cancelled")
    assert "is not a .NET process" in failure(os.getpid())[1]
    assert failure(os.getpid(), profile="gc-verbos")[0] == INVALID


@pytest.mark.parametrize("wait", [-1, 20])
def test_a_session_is_stopped_from_another_thread(attach, start_workload, wait):
    target = start_workload("ticks")
    job = attach(target, providers=TICKS, event="Tick,ExceptionThrown", stacks=1, wait=wait)
    assert target.ask("tick count=1000") == target.ask("throw count=3") == "done"
    said = Said(job.stop(signal.SIGUSR1))

    assert numbers(said) == list(range(1000)) and bool(said["quiet"]) == (wait > 0)
    thrown = [each for each in said["event"] if each["event"] == "ExceptionThrown"]
    assert [each["fields"]["ExceptionType"] for each in thrown] == ["System.FormatException"] * 3
    assert {each["pid"] for each in thrown} == {target.pid}
    assert "Workloads.Ticks.Throw" in [frame["name"] for frame in thrown[0]["frames"]]
    assert said.info["format"] == "live" and not said.info["is_cut"] and not said["error"]
    assert_left_alone(target)


def test_events_come_while_it_polls(attach, ticks):
    job = attach(ticks, providers=TICKS, where="Number >= 8", wait=0)
    ticks.ask("tick count=10")
    job.wait_for_output('"Number":9')
    assert ticks.finish() == 0
    said = Said(job.wait())
    assert numbers(said) == [8, 9] and said.info["has_ended"] and not said.info["is_cut"]


def test_a_session_is_cancelled(attach, ticks):
    said = Said(attach(ticks, providers=TICKS).stop(signal.SIGUSR2))
    assert said.error["code"] == CANCELLED and said.info["has_ended"] and said.info["is_cut"]
    assert_left_alone(ticks)


def test_a_session_is_closed_in_full_flow(attach, ticks):
    job = attach(ticks, providers=TICKS, stacks=1, most=10, is_daemon=1)
    assert ticks.ask("tick count=50000") == "done"
    assert not Said(job.wait()).info["has_ended"]
    assert_left_alone(ticks)


def test_the_death_of_the_process_cuts_the_trace(attach, ticks):
    job = attach(ticks, providers=TICKS)
    ticks.kill()
    said = Said(job.wait())
    assert said.info["is_cut"] and said["error"] == []


def test_loss_passes_every_filter(attach, ticks):
    job = attach(ticks, providers=TICKS, where="Number == 0", buffersize=1 << 20)
    job.process.send_signal(signal.SIGSTOP)
    ticks.ask("tick count=300000")
    job.process.send_signal(signal.SIGCONT)
    said = Said(job.stop(signal.SIGUSR1))
    assert sum(each["lost"] for each in said["event"]) == said.info["lost_events"] > 0
    assert "lost" in said.warnings


def test_the_monitor_lists_and_follows_a_process(monitor, clrlens, ticks):
    [row] = [row for row in clrlens.rows("ps") if row["pid"] == ticks.pid]
    assert f"{ticks.pid} {row['runtime']} Workloads" in monitor.run().stdout.splitlines()
    with monitor.start(ticks.pid) as job:
        job.wait_for_output("Listening")
        ticks.ask("throw count=2")
        job.wait_for_output("number 1")
        output = job.stop().stdout
    assert output.count("ExceptionThrown {ExceptionType=System.FormatException, ") == 2
    assert output.count("    at Workloads.Ticks.Throw\n") == 2
    assert_left_alone(ticks)


def test_the_monitor_reads_a_file_also_when_linked_statically(monitor, installed, payloads):
    output = monitor.run(payloads, "Nested,Texts").stdout
    assert "Nested {point={X=3, Label=three}, after=42}\n    at " in output and "\x1b" not in output
    if not installed.is_sanitised:
        static = installed.compile("static", ROOT / "examples/monitor.c", static=True)
        assert static.run(payloads, "Nested,Texts").stdout == output
