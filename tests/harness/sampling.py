"""Runs `alloc` or `leaks` around some commands to a workload."""

from collections.abc import Sequence
from pathlib import Path

from .commands import Argument, Job, Result, Tool
from .targets import Target


def start_sampling(clrlens: Tool, command: str, target: Target, trace: Path,
                   flags: Sequence[Argument] = ()) -> Job:
    """Returns once allocations are being sampled."""
    job = clrlens.start(command, "-p", target.pid, "-o", trace, *flags)
    try:
        job.wait_for_output("Recording")
    except BaseException:
        job.__exit__()
        raise
    return job


def sample(clrlens: Tool, command: str, target: Target, trace: Path, *orders: str,
           flags: Sequence[Argument] = ()) -> tuple[Result, list[str]]:
    """What clrlens printed, and the workload's answers."""
    with start_sampling(clrlens, command, target, trace, flags) as job:
        answers = [target.ask(order) for order in orders]
        return job.stop(), answers
