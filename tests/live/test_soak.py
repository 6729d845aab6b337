"""Every capturing command, with signals to either side at random moments."""

import collections
import contextlib
import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from harness import Workload, wait_until
from harness.remains import connections, wait_until_clean

BRIEFLY = "--duration 200ms"
COMMANDS = [
    f"record {BRIEFLY} -o out", f"record {BRIEFLY} -o out --event ExceptionThrown",
    f"record {BRIEFLY} -o out --profile alloc --ring 1MB", f"record {BRIEFLY} -o out --cpu --os",
    f"events {BRIEFLY} --event ExceptionThrown --stacks", f"events {BRIEFLY} --event GCStart",
    f"top {BRIEFLY} --refresh-interval 100ms", f"alloc {BRIEFLY} -o out",
    f"alloc {BRIEFLY} -o out --via eventpipe", f"leaks {BRIEFLY} -o out",
    "heap collect -o out", "heap collect -o out --via agent", "heap collect -o out --via eventpipe",
    "memory", f"memory {BRIEFLY}",
    "heap suspects", "heap collect -o out --via snapshot", "dump -o out",
    f"alloc {BRIEFLY} -o out --malloc", f"leaks {BRIEFLY} -o out --malloc",
    "stacks", "stacks --async", "stacks --via stop",
]
LANES = 4


def pause(pid, chance):
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, signal.SIGSTOP)
        time.sleep(chance.uniform(0, 0.3))
        os.kill(pid, signal.SIGCONT)


def exit_while_stopped(job, target):
    job.process.send_signal(signal.SIGSTOP)
    target.finish()
    job.process.send_signal(signal.SIGCONT)


def kill_child(job, parent):
    """Of the target, that is its forked copy. Of clrlens, it is the process that runs the DAC."""
    while job.process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(parent).children():
                if "cleanup" not in child.name():
                    return child.kill()
        time.sleep(0.002)


# What is done, and the codes with which the target may then end; none if it must go on.
DISTURBANCES = {
    "nothing": (lambda job, target, chance: None, ()),
    "clrlens interrupted": (lambda job, target, chance: job.process.send_signal(
        chance.choice([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])), ()),
    "clrlens killed": (lambda job, target, chance: job.process.kill(), ()),
    "clrlens paused": (lambda job, target, chance: pause(job.pid, chance), ()),
    "copy killed": (lambda job, target, chance: kill_child(job, target.pid), ()),
    "DAC killed": (lambda job, target, chance: kill_child(job, job.pid), ()),
    "target paused": (lambda job, target, chance: pause(target.pid, chance), ()),
    "target returns": (lambda job, target, chance: target.finish(), (0,)),
    "target returns, clrlens stopped": (
        lambda job, target, chance: exit_while_stopped(job, target), (0,)),
    "target terminated": (lambda job, target, chance: target.process.terminate(),
                          (-signal.SIGTERM, 128 + signal.SIGTERM)),
    "target killed": (lambda job, target, chance: target.process.kill(), (-signal.SIGKILL,)),
}
WEIGHTS = [1, 3, 6, 1, 2, 2, 1, 2, 1, 1, 0.5]


def assert_goes_on(target):
    before = target.ask("laps").split()
    wait_until(lambda: all(map(str.__ne__, before, target.ask("laps").split())),
               "every thread of the target to go on", timeout=60)


# How long each command takes, which follows the machine's load.
durations = collections.defaultdict(lambda: 0.8)


def await_moment(job, command, chance):
    try:
        job.process.wait(chance.uniform(0, durations[command]))
        durations[command] *= 0.7
    except subprocess.TimeoutExpired:
        durations[command] *= 1.05


def run_cycle(clrlens, target, idle_connections, folder, command, disturbance, chance):
    disturb, end_codes = DISTURBANCES[disturbance]
    scratch = folder / "tmp"
    with clrlens.start(*command.split(), "-p", target.pid, cwd=folder,
                       env={"TMPDIR": str(scratch)}) as job:
        await_moment(job, command, chance)
        disturb(job, target, chance)
        result = job.wait(code=None, timeout=60)
    # Before it has set up its handlers, a signal ends clrlens as it ends any program.
    assert result.code in (0, 1, 3) or "clrlens " in disturbance and result.code in (
        -signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP, -signal.SIGKILL), result.stderr
    if disturbance == "nothing":
        assert result.code == 0 or "keeps unloading" in result.stderr, result.stderr
    if end_codes:
        assert target.process.wait(60) in end_codes, target.stderr
    else:
        assert_goes_on(target)
    wait_until_clean(target, idle_connections, scratch)
    return result.code


def run_lane(clrlens, runtime, folder, seed, cycles):
    chance, counts = random.Random(seed), collections.Counter()
    (folder / "tmp").mkdir(parents=True)
    while cycles > 0:
        with Workload(runtime, "restless", timeout=60) as target:
            idle_connections = connections(target.pid)
            while cycles > 0 and target.alive:
                cycles -= 1
                command = COMMANDS[(seed * 4 + cycles) % len(COMMANDS)]
                [disturbance] = chance.choices(list(DISTURBANCES), WEIGHTS)
                try:
                    code = run_cycle(clrlens, target, idle_connections, folder, command,
                                     disturbance, chance)
                except Exception as error:
                    raise AssertionError(f"{command}, {disturbance}: {error}; the target's exit "
                                         f"code is {target.process.poll()}") from error
                counts.update([disturbance, f"exit code {code}"])
    return counts


@pytest.mark.runtimes(8, 10)
@pytest.mark.parametrize("cycles", [
    16, pytest.param(1000, marks=[pytest.mark.wide, pytest.mark.timeout(3600)])])
def test_no_crash_no_hang_and_nothing_left(clrlens, runtime, tmp_path, cycles):
    with ThreadPoolExecutor(LANES) as pool:
        lanes = [pool.submit(run_lane, clrlens, runtime, tmp_path / str(seed), seed,
                             cycles // LANES) for seed in range(LANES)]
    print(dict(sorted(sum((lane.result() for lane in lanes), collections.Counter()).items())))


@pytest.mark.wide
@pytest.mark.root
def test_a_stopped_clrlens_keeps_no_process_stopped(clrlens, default_runtime):
    with Workload(default_runtime, "planted", "count=3000000") as target, clrlens.start(
            "stacks", "-p", target.pid, "--via", "stop", "--async") as job:
        while psutil.Process(target.pid).status() != psutil.STATUS_TRACING_STOP:
            assert job.process.poll() is None
        job.process.send_signal(signal.SIGSTOP)
        target.ask("ping")
        job.wait(code=None)
