"""What the scenario `planted` puts on the heap of a 64-bit process."""

from pathlib import Path

from .commands import Tool

NODE = "Workloads.PlantedNode"
LEAF = "Workloads.PlantedLeaf"
CHAINS = "Workloads.PlantedNode[]"

_NODES_IN_A_CHAIN = 1000


def planted_types(count: int) -> dict[str, tuple[int, int]]:
    """The objects and bytes of each type, after `planted count=COUNT`."""
    pairs = count // 2
    chains = -(-pairs // _NODES_IN_A_CHAIN)
    return {NODE: (pairs, 40 * pairs), LEAF: (pairs, 24 * pairs), CHAINS: (1, 24 + 8 * chains)}


def types_in(clrlens: Tool, dump: Path) -> dict[str, tuple[int, int]]:
    """The objects and bytes of each type in a dump."""
    rows = clrlens.rows("heap", "types", dump)
    return {row["type"]: (row["count"], row["bytes"]) for row in rows}


def has_planted(clrlens: Tool, dump: Path, count: int) -> bool:
    return planted_types(count).items() <= types_in(clrlens, dump).items()
