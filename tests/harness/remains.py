"""What a capture may have left behind, in its target or on the machine."""

import contextlib
from pathlib import Path

import psutil

from .agent import agent_remains, descriptors, thread_names
from .commands import wait_until
from .targets import Target


def connections(pid: int) -> int:
    """A runtime has one socket to listen on, and one for each session and each agent."""
    return sum(name.startswith("socket:") for name in descriptors(pid))


def collects_meters(target: Target) -> bool:
    """The runtime starts this thread for the first tool that asks."""
    return any(name.startswith("MetricsEvent") for name in thread_names(target.pid))


def remains_in(target: Target, idle_connections: int) -> list[str]:
    return [*agent_remains(target.pid),
            *["a connection"] * (connections(target.pid) - idle_connections),
            *(str(path) for path in target.tmpdir.glob(".clrlens*")),
            *(f"its child {child.pid}" for child in psutil.Process(target.pid).children())]


def helpers_of(tmpdir: Path) -> list[psutil.Process]:
    """The processes that a clrlens with this TMPDIR has started, and that still run."""
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if "clr" in process.name() or "helper" in process.name():
                if process.environ().get("TMPDIR") == str(tmpdir):
                    found.append(process)
    return found


def wait_until_clean(target: Target, idle_connections: int, tmpdir: Path) -> None:
    """`tmpdir` is that of clrlens."""
    def left() -> list[object]:
        return [*(remains_in(target, idle_connections) if target.alive else []),
                *helpers_of(tmpdir), *tmpdir.iterdir()]

    try:
        wait_until(lambda: not left(), "everything to be cleaned up", timeout=60)
    except TimeoutError:
        raise AssertionError(f"left behind: {left()}") from None
