"""Takes a heap dump and checks it against what a sample planted."""

from pathlib import Path
from typing import Any

from .commands import Argument, Result, Tool
from .planted import planted_types


def heap_types(clrlens: Tool, *heap: Argument) -> dict[str, tuple[int, int]]:
    """The objects and bytes of each type."""
    return {row["type"]: (row["count"], row["bytes"])
            for row in clrlens.rows("heap", "types", *heap)}


def assert_planted(clrlens: Tool, dump: Path, count: int) -> None:
    types, planted = heap_types(clrlens, dump), planted_types(count)
    assert {name: types.get(name) for name in planted} == planted


def collect(clrlens: Tool, dump: Path, *arguments: Argument, **options: Any) -> Result:
    """Runs `heap collect` over EventPipe."""
    return clrlens.run("heap", "collect", "--via", "eventpipe", "-o", dump, *arguments, **options)
