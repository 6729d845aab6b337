"""What a command, or a stretch of a running process's life, costs."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

import psutil

from harness import Tool, wait_until
from harness.commands import Argument, Environment, kill_family, read_all

MB = 1 << 20
T = TypeVar("T")


@dataclass(frozen=True)
class Cost:
    wall: float  # seconds
    cpu: float  # seconds, user and system
    peak: float  # resident bytes
    stdout: str = ""
    stderr: str = ""


class Measurement:
    """A command that is being measured. Leaving its `with` block kills it if it still runs.

    A child's peak memory starts from its parent's, which for Python is larger than some of our
    commands. So the small GNU time stands between, and reports the peak; CPU time comes from
    wait4, which has the finer resolution.
    """

    def __init__(self, tool: Tool, *arguments: Argument, env: Environment | None = None,
                 keep_output: bool = True) -> None:
        self._peak = tempfile.NamedTemporaryFile()
        self._stdout = tempfile.TemporaryFile()
        self._stderr = tempfile.TemporaryFile()
        timed = tool.under("/usr/bin/time", "--quiet", "--format=%M", f"--output={self._peak.name}")
        self._started = time.perf_counter()
        self._process = subprocess.Popen(
            timed.argv(*arguments), env={**os.environ, **tool.env, **(env or {})},
            stdin=subprocess.DEVNULL, stderr=self._stderr,
            stdout=self._stdout if keep_output else subprocess.DEVNULL)

    def __enter__(self) -> "Measurement":
        return self

    def __exit__(self, *_: object) -> None:
        with self._peak, self._stdout, self._stderr:
            kill_family(self._process)

    @property
    def pid(self) -> int:
        """The command's own, to send a signal to."""
        timer = psutil.Process(self._process.pid)
        wait_until(timer.children, "the command to start")
        return int(timer.children()[0].pid)

    def finish(self, code: int | None = 0) -> Cost:
        """Waits for the end. A run with the wrong exit code is no measurement, and raises."""
        _, status, usage = os.wait4(self._process.pid, 0)
        wall = time.perf_counter() - self._started
        self._process.returncode = os.waitstatus_to_exitcode(status)
        stdout, stderr = (read_all(file).decode(errors="replace")
                          for file in (self._stdout, self._stderr))
        if code not in (None, self._process.returncode):
            raise RuntimeError(f"{self._process.args!r} exited with {self._process.returncode}:\n"
                               f"{stdout[-2000:]}{stderr}")
        peak = int(self._peak.read()) * 1024
        return Cost(wall, usage.ru_utime + usage.ru_stime, peak, stdout, stderr)


def measure(tool: Tool, *arguments: Argument, env: Environment | None = None,
            code: int | None = 0, keep_output: bool = True) -> Cost:
    with Measurement(tool, *arguments, env=env, keep_output=keep_output) as measurement:
        return measurement.finish(code)


def cpu_time(pid: int) -> float:
    # The clock of clock_getcpuclockid(3), which counts nanoseconds where /proc counts ticks.
    return time.clock_gettime(~pid << 3 | 2)


def family_cpu_time(pid: int) -> float:
    """With that of its descendants, those that run and those that have ended."""
    parent, total = psutil.Process(pid), 0.0
    for process in parent, *parent.children(recursive=True):
        with contextlib.suppress(OSError, psutil.NoSuchProcess):
            ended = process.cpu_times()
            total += cpu_time(process.pid) + ended.children_user + ended.children_system
    return total


class Usage:
    """What a running process uses from now on. This resets the kernel's record of its peak."""

    def __init__(self, pid: int) -> None:
        self._pid = pid
        Path(f"/proc/{pid}/clear_refs").write_text("5")
        self._resident_at_start = self.resident()
        self._cpu_at_start = cpu_time(pid)
        self._started = time.perf_counter()

    def _memory(self, name: str) -> int:
        status = Path(f"/proc/{self._pid}/status").read_text()
        return int(status.partition(f"\n{name}:")[2].split()[0]) * 1024

    def resident(self) -> int:
        return self._memory("VmRSS")

    def growth(self) -> int:
        """By how many bytes its peak has exceeded its size at the start."""
        return self._memory("VmHWM") - self._resident_at_start

    def cost(self) -> Cost:
        return Cost(time.perf_counter() - self._started, cpu_time(self._pid) - self._cpu_at_start,
                    self._memory("VmHWM"))


def interleave(runs: Mapping[str, Callable[[], T]], repeats: int = 3) -> dict[str, list[T]]:
    """Repeats the runs in turn, each round starting with another, so that drift hits all alike."""
    names = list(runs)
    results: dict[str, list[T]] = {name: [] for name in names}
    for repeat in range(repeats):
        first = repeat % len(names)
        for name in names[first:] + names[:first]:
            print(f"{repeat + 1}/{repeats} {name}", file=sys.stderr)
            results[name].append(runs[name]())
    return results


def median_cost(costs: Sequence[Cost]) -> Cost:
    """The median of each figure, with the output of the last run."""
    return Cost(median(cost.wall for cost in costs), median(cost.cpu for cost in costs),
                median(cost.peak for cost in costs), costs[-1].stdout, costs[-1].stderr)


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    """A folder for large files, which is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="clrlens-bench-") as folder:
        yield Path(folder)
