"""Prints a benchmark's figures and targets as Markdown."""

import os
import platform
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NoReturn

from .measure import MB, Cost


def _machine() -> str:
    model = re.search(r"^model name\s*: (.+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return (f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
            f"Linux {platform.release()}")


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


class Report:
    """Tables are printed at once. Targets are gathered, and `finish` prints them."""

    def __init__(self, title: str) -> None:
        self._targets: list[tuple[str, float, str, bool]] = []
        print(f"## {title}\n\n{_machine()}\n", flush=True)

    def table(self, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
        print("".join(f"| {' | '.join(line)} |\n" for line in lines), flush=True)

    def costs(self, caption: str, costs: Mapping[str, Cost]) -> None:
        """A row for each run, with its figures also as multiples of the first run's."""
        first = next(iter(costs.values()))
        self.table(
            [caption, "Wall (s)", "CPU (s)", "Peak (MB)", "Wall ratio", "CPU ratio", "Peak ratio"],
            [[name, cost.wall, cost.cpu, cost.peak / MB,
              cost.wall / first.wall, cost.cpu / first.cpu, cost.peak / first.peak]
             for name, cost in costs.items()])

    def at_most(self, what: str, value: float, limit: float) -> None:
        self._targets.append((what, value, f"at most {_cell(limit)}", value <= limit))

    def at_least(self, what: str, value: float, limit: float) -> None:
        self._targets.append((what, value, f"at least {_cell(limit)}", value >= limit))

    def exactly(self, what: str, value: int, expected: int) -> None:
        self._targets.append((what, value, f"exactly {_cell(expected)}", value == expected))

    def finish(self) -> NoReturn:
        """Exits with 1 if a target was missed."""
        self.table(["Target", "Measured", "Wanted", "Result"],
                   [[what, value, wanted, "met" if met else "**missed**"]
                    for what, value, wanted, met in self._targets])
        sys.exit(0 if all(met for *_, met in self._targets) else 1)
