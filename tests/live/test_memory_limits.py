"""In a real cgroup with little room, clrlens spills, refuses or stops, and the target lives."""

import re
import signal
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from harness import Workload
from harness.cgroups import MB, MemoryCgroup
from harness.dumps import assert_planted

pytestmark = pytest.mark.root

COUNT = 3_000_000
NUMBERS = re.compile(r"limit of [\d.]+ MB leaves only [\d.]+ [KM]?B free")


class Container:
    """A target in a cgroup, and a clrlens that runs in there too."""

    def __init__(self, enter, clrlens, runtime, *scenario):
        self.cgroup = enter(MemoryCgroup())
        self.target = enter(Workload(runtime, *scenario, prefix=self.cgroup.prefix))
        self.clrlens = clrlens.under(*self.cgroup.prefix)

    def run(self, free, *arguments, **options):
        self.cgroup.leave_free(free * MB)
        result = self.clrlens.run(*arguments, "-p", self.target.pid, **options)
        self.assert_unharmed()
        return result

    def assert_unharmed(self):
        assert (self.target.ask("ping"), self.cgroup.oom_kills) == ("pong", 0)


@pytest.fixture
def large(enter, clrlens, default_runtime):
    return Container(enter, clrlens, default_runtime, "planted", f"count={COUNT}")


@pytest.fixture
def tmpfs(enter):
    return Path(enter(TemporaryDirectory(dir="/dev/shm")))


def test_a_graph_that_does_not_fit_goes_to_disk(clrlens, large, tmp_path):
    large.run(32, "heap", "collect", "-o", tmp_path / "heap.gcdump")
    assert_planted(clrlens, tmp_path / "heap.gcdump", COUNT)

    for heap in (["-p", large.target.pid], [tmp_path / "heap.gcdump"]):
        refusal = large.clrlens.run("heap", "dominators", *heap, code=1).stderr
        assert NUMBERS.search(refusal) and "outside that limit" in refusal
    large.assert_unharmed()


def test_a_dump_that_would_fill_tmpfs_is_refused(large, tmpfs):
    refusal = large.run(32, "heap", "collect", "-o", tmpfs / "heap.gcdump", code=1).stderr
    assert "tmpfs" in refusal and NUMBERS.search(refusal)
    assert not list(tmpfs.iterdir())


def test_a_walk_is_not_spooled_into_the_last_memory(large, tmpfs):
    only_tmpfs = f'mount --bind {tmpfs} /var/tmp && cd {tmpfs} && TMPDIR={tmpfs} exec "$@"'
    large.clrlens = large.clrlens.under("unshare", "--mount", "sh", "-c", only_tmpfs, "sh")
    for free in (32, 160):
        refusal = large.run(free, "heap", "collect", "--via=agent", "-o", "-", code=1).stderr
        assert "Set TMPDIR" in refusal


def test_leaks_keeps_its_trace_when_the_analysis_does_not_fit(clrlens, large, tmp_path):
    trace = tmp_path / "leaks.nettrace"
    result = large.run(32, "leaks", "--duration=200ms", "-o", trace, code=None)
    assert result.code in (1, 3) and NUMBERS.search(result.stderr)
    assert_planted(clrlens, trace, COUNT)


def test_leaks_walks_no_heap_that_has_come_near_its_limit(clrlens, enter, default_runtime,
                                                          tmp_path):
    container = Container(enter, clrlens, default_runtime, "idle")
    container.cgroup.leave_free(100 * MB)
    job = enter(clrlens.start("leaks", "--via=agent", "-p", container.target.pid, cwd=tmp_path))
    job.wait_for_output("Recording")
    container.cgroup.leave_free(11 * MB)
    stderr = job.stop(code=3).stderr
    assert NUMBERS.search(stderr) and "The heap was not walked" in stderr and "Saved" in stderr
    container.assert_unharmed()


def test_nothing_is_asked_of_a_process_at_its_limit(clrlens, enter, default_runtime, tmp_path):
    container = Container(enter, clrlens, default_runtime, "idle")
    container.clrlens = clrlens
    for command in ("heap collect", "heap types", "heap collect --via=eventpipe", "leaks", "alloc",
                    "record", "events --event=GCStart", "top"):
        refusal = container.run(5, *command.split(), code=1, cwd=tmp_path).stderr
        assert NUMBERS.search(refusal) and "Nothing was started" in refusal, command
    assert container.target.ask("collections generation=2") == "0"


@pytest.fixture
def record_ticks(enter, clrlens, default_runtime):
    def start(trace, is_inside):
        container = Container(enter, clrlens, default_runtime, "ticks", "count=1000")
        container.cgroup.leave_free(32 * MB)
        job = enter((container.clrlens if is_inside else clrlens).start(
            "record", "--providers=Workloads-Ticks", "-p", container.target.pid, "-o", trace))
        job.wait_for_output("Recording")
        return container, job

    return start


def test_a_recording_on_tmpfs_ends_before_the_limit(clrlens, record_ticks, tmpfs):
    container, job = record_ticks(tmpfs / "trace", is_inside=True)
    while job.process.poll() is None:
        container.target.ask("tick count=30000")
    stderr = job.wait(3).stderr
    assert "tmpfs" in stderr and NUMBERS.search(stderr)
    assert clrlens.rows("stats", tmpfs / "trace")
    container.assert_unharmed()


def test_a_stalled_reader_fills_no_more_buffer_than_fits(record_ticks, tmp_path):
    container, job = record_ticks(tmp_path / "trace", is_inside=False)
    job.process.send_signal(signal.SIGSTOP)
    container.target.ask("tick count=1000000")
    job.process.send_signal(signal.SIGCONT)
    assert "no memory for a larger one" in job.stop(code=3).stderr
    container.assert_unharmed()


def test_an_oom_kill_is_named(clrlens, enter, default_runtime, tmp_path):
    container = Container(enter, clrlens, default_runtime, "planted")
    container.cgroup.leave_free(40 * MB)
    job = enter(clrlens.start("record", "-p", container.target.pid, "-o", tmp_path / "t"))
    job.wait_for_output("Recording")
    container.target.send(f"plant count={COUNT}")
    assert re.search("killed by the OOM killer, under its cgroup's limit of", job.wait(3).stderr)
