"""Compares what a page holds of a heap with what each command says of it."""

import random
from collections import Counter
from pathlib import Path
from typing import Any

from .commands import Row, Tool

Tables = dict[str, list[Row]]

REFERENCES = """
    SELECT a.type AS source, b.type AS target, count(*) AS count FROM refs
    JOIN objects a ON a.id = refs.source JOIN objects b ON b.id = refs.target GROUP BY 1, 2"""


def as_printed(rows: list[Row]) -> list[Row]:
    """In a page, a step of a path may be a pair of its text and its type."""
    def cell(name: str, value: Any) -> Any:
        if not name.endswith("owner_path") or value is None:
            return value
        return [step if isinstance(step, str) else step[0] for step in value]
    return [{name: cell(name, value) for name, value in row.items()} for row in rows]


def paths_in_page(tables: Tables, place: int, column: str = "step") -> list[Row]:
    def texts(step: int | None) -> list[str]:
        if step is None:
            return []
        row = tables["steps"][step]
        return [*texts(row["parent"]), tables["step_texts"][row["text"]]["text"]]
    return [{"count": row["count"], "bytes": row["bytes"], "owner_path": texts(row[column])}
            for row in tables["paths"] if row["type"] == place]


def _assert_paths_agree(clrlens: Tool, tables: Tables, heap: Path, most: int) -> None:
    """Half of the types are the heaviest. --type is a glob, so it cannot name every type alone."""
    names = [row["type"] for row in tables["types"]]
    spellings = Counter(name.lower() for name in names)
    places = [place for place, name in enumerate(names)
              if spellings[name.lower()] == 1 and not set(name) & set("*?")]
    light = places[most // 2:]
    for place in places[:most // 2] + random.Random(1).sample(light, min(most // 2, len(light))):
        for column in "step", "full_step":
            flags = ["--full"] if column == "full_step" else []
            rows = clrlens.rows("heap", "paths", heap, f"--type={names[place]}", *flags)[:10]
            expected = [{name: row[name] for name in ("count", "bytes", "owner_path")}
                        for row in rows]
            assert paths_in_page(tables, place, column) == expected, names[place]


def _assert_dominators_agree(clrlens: Tool, tables: Tables, heap: Path) -> None:
    folded = clrlens.run("export", heap, "--to=folded", "--metric=heap", "-o", "-").stdout
    stacks, weights = [""], Counter[str]()
    for node in tables["retention"][1:]:
        name = tables["retention_frames"][node["frame"]]["name"].replace(";", ":")
        stacks.append(f"{stacks[node['parent']]};{name}")
        weights[stacks[-1][1:]] += node["self"]
    assert {f"{stack} {weight}" for stack, weight in weights.items() if weight} == set(
        folded.splitlines())


def assert_heap_agrees(clrlens: Tool, tables: Tables, heap: Path, types: int) -> None:
    """Every table, and the paths of so many types."""
    assert as_printed(tables["suspects"]) == clrlens.rows("heap", "suspects", heap)
    assert tables["generations"] == clrlens.rows("heap", "generations", heap)

    def totals(rows: list[Row]) -> dict[str, tuple[int, ...]]:
        return {row["type"]: (row["count"], row["bytes"], row["retained_bytes"])
                for row in rows if row["type"] != "[roots]"}
    rows = clrlens.rows("heap", "types", heap, "--retained")
    assert totals(tables["types"]) == totals(rows)
    assert tables["heaps"][-1]["objects"] == sum(row["count"] for row in rows)

    names = [row["type"] for row in tables["types"]]
    assert {(names[row["source"]], names[row["target"]]): row["count"]
            for row in tables["references"] if row["root"] is None} == {
        (row["source"], row["target"]): row["count"]
        for row in clrlens.rows("sql", heap, REFERENCES)}
    _assert_dominators_agree(clrlens, tables, heap)
    _assert_paths_agree(clrlens, tables, heap, types)
