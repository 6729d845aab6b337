"""The CPU that a tool adds to a process's work, measured finely enough to tell 1% from 3%.

A machine's speed drifts by far more than that within seconds, and a tool takes a second to attach.
So two copies of the process share one core and take turns of some 20 ms, while the tool watches one
of them. Then it watches the other, which cancels whatever else differs between the two. Each such
pair of sessions is one observation, and their spread gives the interval.
"""

import contextlib
import math
import os
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Generic, TypeVar

from harness import CLRLENS, Job, Target
from harness.agent import wait_for_detach
from harness.sampling import start_sampling

from .measure import cpu_time, family_cpu_time, scratch
from .report import Report

T = TypeVar("T", bound=Target)
Watcher = Callable[[Target, Path], contextlib.AbstractContextManager[Job | None]]

SESSION_SECONDS = 2.5
FEWEST_PAIRS = 3
CORES = sorted(os.sched_getaffinity(0))
# Student's t for 95%, from two degrees of freedom on.
T_QUANTILES = (4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26, 2.23)


@dataclass(frozen=True)
class Work(Generic[T]):
    """A turn does `amount` of what the caption names."""

    caption: str
    run: Callable[[T, int], object]
    amount: int


@dataclass
class Session:
    """Seconds of CPU."""

    watched: float = 0
    plain: float = 0
    between_turns: float = 0  # what the watched process took beyond the other one
    tool: float = 0
    turns: int = 0


@contextlib.contextmanager
def nothing(_target: Target, _trace: Path) -> Iterator[None]:
    yield


def alloc(*flags: str) -> Watcher:
    @contextlib.contextmanager
    def watch(target: Target, trace: Path) -> Iterator[Job]:
        with start_sampling(CLRLENS, "alloc", target, trace, flags) as job:
            yield job
            job.stop()
        wait_for_detach(target.pid)
    return watch


@contextlib.contextmanager
def twins(start: Callable[[Sequence[str]], T]) -> Iterator[tuple[T, T]]:
    """Starts two targets behind a prefix that gives them the last core, and leaves that to them."""
    prefix = ["taskset", "-c", str(CORES[-1])]
    os.sched_setaffinity(0, CORES[:-1] or CORES)
    try:
        with start(prefix) as first, start(prefix) as second:
            yield first, second
    finally:
        os.sched_setaffinity(0, CORES)


def _turn(work: Work[T], target: T) -> float:
    before = cpu_time(target.pid)
    work.run(target, work.amount)
    time.sleep(0.001)  # a thread's time is added up only when it stops running
    return cpu_time(target.pid) - before


def _session(watcher: Watcher, work: Work[T], watched: T, plain: T) -> Session:
    """Starting and stopping are left out: they cost the same however long a recording is."""
    session = Session()
    with scratch() as folder, watcher(watched, folder / "trace.nettrace") as job:
        for target in (watched, plain) * 3:
            _turn(work, target)

        def totals() -> tuple[float, float]:
            lead = cpu_time(watched.pid) - cpu_time(plain.pid)
            return lead, family_cpu_time(job.pid) if job else 0

        lead_before, tool_before = totals()
        deadline = time.monotonic() + SESSION_SECONDS
        while time.monotonic() < deadline:
            session.watched += _turn(work, watched)
            session.plain += _turn(work, plain)
            session.turns += 1
        lead, tool = totals()
    session.between_turns = lead - lead_before - (session.watched - session.plain)
    session.tool = tool - tool_before
    return session


def _pair(watcher: Watcher, work: Work[T], targets: tuple[T, T]) -> list[Session]:
    return [_session(watcher, work, *order) for order in (targets, targets[::-1])]


def _percent_added(pairs: Sequence[Sequence[Session]]) -> tuple[float, float, float]:
    """The estimate, and the ends of its 95% interval."""
    logs = [fmean(math.log(each.watched / each.plain) for each in pair) for pair in pairs]
    quantile = T_QUANTILES[min(len(logs) - FEWEST_PAIRS, len(T_QUANTILES) - 1)]
    mean, margin = fmean(logs), quantile * stdev(logs) / math.sqrt(len(logs))
    return 100 * math.expm1(mean), 100 * math.expm1(mean - margin), 100 * math.expm1(mean + margin)


def compare(report: Report, work: Work[T], targets: tuple[T, T], watchers: Mapping[str, Watcher],
            seconds: float) -> float:
    """Prints a table, and gives the cost of the first watcher in percent.

    That one gets two thirds of the time. A last row has no tool, and shows the method's noise.
    """
    rows: list[list[object]] = []
    costs = []
    control: tuple[str, Watcher] = "nothing", nothing
    for name, watcher in [*watchers.items(), control]:
        print(f"{work.caption}: {name}", file=sys.stderr)
        if watcher is not nothing:
            _pair(watcher, work, targets)  # after a first attach, the JIT is busy for seconds
        deadline = time.monotonic() + seconds / 3 * (1 / len(watchers) if rows else 2)
        pairs: list[list[Session]] = []
        while len(pairs) < FEWEST_PAIRS or time.monotonic() < deadline:
            pairs.append(_pair(watcher, work, targets))
        sessions = [session for pair in pairs for session in pair]
        plain = sum(each.plain for each in sessions)
        amount = work.amount * sum(each.turns for each in sessions)
        cost, low, high = _percent_added(pairs)
        costs.append(cost)
        rows.append([name, len(pairs), 1e6 * plain / amount, f"{cost:.1f}",
                     f"{low:.1f} to {high:.1f}",
                     f"{100 * sum(each.between_turns for each in sessions) / plain:.1f}",
                     1e6 * sum(each.tool for each in sessions) / amount])
    report.table([work.caption, "Pairs", "Unwatched CPU (µs)", "Added (%)", "95% interval",
                  "Added between turns (%)", "Tool's own CPU (µs)"], rows)
    return costs[0]
