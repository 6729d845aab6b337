"""Whatever happens to clrlens, the target goes on and the agent leaves."""

import random
import signal
import socket
import time

import psutil
import pytest

from harness import SERVER_GC, Load, Workload
from harness.agent import descriptors, wait_for_detach
from harness.planted import has_planted

pytestmark = pytest.mark.runtimes(since=6)

# Its walk takes about 90 MB, far more than the agent and the socket can hold between them.
COUNT = 2_000_000
MB = 1 << 20


@pytest.fixture(scope="module")
def target(runtime):
    with Workload(runtime, "planted", f"count={COUNT}") as shared:
        yield shared


def command(target, dump):
    return "heap", "collect", "--via=agent", "-p", target.pid, "-o", dump


def stop_in_the_walk(clrlens, target, dump, enter):
    """Gives a clrlens that has been stopped with most of the walk still to come."""
    for _ in range(20):
        job = enter(clrlens.start(*command(target, dump)))
        process = psutil.Process(job.pid)
        while job.process.poll() is None and process.io_counters().write_chars < 2 * MB:
            time.sleep(0.001)
        job.process.send_signal(signal.SIGSTOP)
        if job.process.poll() is None and process.io_counters().write_chars < 40 * MB:
            return job
        job.stop(signal.SIGCONT)
        dump.unlink()
    pytest.fail("the walk was never caught")


def assert_unharmed(target):
    assert target.ask("ping") == "pong"
    wait_for_detach(target.pid)


def test_clrlens_is_killed(clrlens, target, tmp_path, enter):
    stop_in_the_walk(clrlens, target, tmp_path / "dump", enter).stop(signal.SIGKILL, code=None)
    assert_unharmed(target)
    assert not list(tmp_path.iterdir())

    clrlens.run(*command(target, tmp_path / "dump"))
    assert has_planted(clrlens, tmp_path / "dump", COUNT)


@pytest.mark.runtimes(10, 11)
def test_clrlens_is_stopped_and_a_second_is_refused_meanwhile(clrlens, target, tmp_path, enter):
    first = stop_in_the_walk(clrlens, target, tmp_path / "first", enter)
    second = clrlens.run(*command(target, tmp_path / "second"), code=None)
    if second.code != 0:  # it is 0 if this machine took longer to get there than the agent waits
        assert (second.code, "another clrlens is examining" in second.stderr) == (1, True)

    assert_unharmed(target)
    assert "the agent gave up" in first.stop(signal.SIGCONT, code=1).stderr
    assert not (tmp_path / "first").exists()


@pytest.mark.runtimes(10)
def test_clrlens_is_interrupted(clrlens, target, tmp_path, enter):
    job = stop_in_the_walk(clrlens, target, tmp_path / "dump", enter)
    job.process.send_signal(signal.SIGINT)
    assert "No dump was saved" in job.stop(signal.SIGCONT, code=None).stderr
    assert_unharmed(target)


def with_disk_of(clrlens, megabytes, folder):
    """clrlens, with one small file system for everywhere that it might spool."""
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs /var/tmp; mount --bind /var/tmp {folder}'
    return clrlens.under("unshare", "--mount", "--propagation=private", "env", "TMPDIR=/var/tmp",
                         "sh", "-ec", f'{script}; exec "$@"', "sh")


@pytest.mark.root
@pytest.mark.runtimes(10)
def test_too_little_disk_is_found_before_the_pause(clrlens, target, tmp_path):
    collections = target.ask("collections")
    result = with_disk_of(clrlens, 10, tmp_path).run(*command(target, tmp_path / "dump"),
                                                     "--via", "agent", code=1)
    assert "has only 9.5 MB to spare" in result.stderr and "TMPDIR" in result.stderr
    assert target.ask("collections") == collections
    assert_unharmed(target)


@pytest.mark.root
@pytest.mark.runtimes(10)
def test_the_disk_fills_up(clrlens, target, tmp_path):
    result = with_disk_of(clrlens, 70, tmp_path).run(*command(target, tmp_path / "dump"), code=1)
    assert "No space left" in result.stderr and "TMPDIR" in result.stderr
    assert_unharmed(target)


def test_the_target_exits_during_a_dump(clrlens, start_workload, tmp_path, enter):
    target = start_workload("planted", f"count={COUNT}")
    job = stop_in_the_walk(clrlens, target, tmp_path / "dump", enter)
    target.send("exit code=7")
    job.stop(signal.SIGCONT, code=None)
    assert (target.finish(), target.stderr) == (7, "")


def await_pending_requests(target):
    """The runtime serves one connection at a time, and hangs up on one that says nothing."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(target.socket))
        connection.shutdown(socket.SHUT_WR)
        while connection.recv(64):
            pass


def footprint(pid):
    """It leaves out the assemblies, which a service goes on loading as it needs them."""
    process = psutil.Process(pid)
    mappings = [mapping.path for mapping in process.memory_maps(grouped=False)]
    return {"megabytes": process.memory_info().rss / MB, "threads": process.num_threads(),
            "descriptors": sum(not name.endswith(".dll") for name in descriptors(pid)),
            "mappings": sum(not name.endswith(".dll") for name in mappings)}


# What a busy service varies by, however many cycles there are: its thread pool comes and goes.
SLACK = {"megabytes": 12, "descriptors": 4, "mappings": 64, "threads": 12}
LONG_SOAK = pytest.param(200, marks=[pytest.mark.wide, pytest.mark.timeout(900)])


@pytest.mark.parametrize("cycles", [6, LONG_SOAK])
@pytest.mark.runtimes(8, 10)
def test_soak(clrlens, start_shop, tmp_path, cycles):
    """Every second clrlens is killed at a random moment, while the service is under load."""
    shop = start_shop(env={**SERVER_GC, "DOTNET_GCgen0size": "400000",
                           "DOTNET_TieredCompilation": "0"})
    chance = random.Random(cycles)

    def cycle(kill_after=None):
        started = time.monotonic()
        with clrlens.start(*command(shop, tmp_path / "dump"), "--via", "agent") as job:
            if kill_after is None:
                job.wait()
            else:
                time.sleep(kill_after)
                job.stop(signal.SIGKILL, code=None)
        elapsed = time.monotonic() - started
        await_pending_requests(shop)
        wait_for_detach(shop.pid)
        return elapsed

    assert shop.get("/products")[0] == 200
    with Load(shop.port, seconds=900, requests=10**9, pause=0.002) as load:
        duration = min(cycle(), cycle())
        before = footprint(shop.pid)
        for number in range(cycles):
            cycle(chance.uniform(0, duration) if number % 2 == 0 else None)
        after = footprint(shop.pid)

    print(f"{before} -> {after}; {load.completed} requests")
    assert load.completed > 0 and load.failures == []
    assert all(after[name] <= before[name] + SLACK[name] for name in SLACK)
    assert not list(shop.tmpdir.glob(".clrlens*"))
    assert shop.finish() == 0
