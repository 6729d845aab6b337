"""What an action does to a running target."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from harness import Target

from .measure import Usage


@dataclass(frozen=True)
class Effect:
    """What an action did to the target."""

    pause: float
    growth: int


def observe(target: Target, action: Callable[[], object], interval: float = 0.01) -> Effect:
    """The pause is the longest that the target took to answer meanwhile."""
    done = threading.Event()
    delays = []

    def keep_asking() -> None:
        while not done.wait(interval):
            asked = time.perf_counter()
            target.ask("ping")
            delays.append(time.perf_counter() - asked)

    usage = Usage(target.pid)
    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        action()
    finally:
        done.set()
        asker.join()
    return Effect(max(delays), usage.growth())
