"""Loads and dominates real dumps, beside the flat list of `dotnet-gcdump report`."""

import argparse
from pathlib import Path

from harness import CLRLENS, Workload, get_peer, get_runtime
from support import Cost, Report, interleave, measure, median_cost, scratch

SHAPES = ["list", "ring", "array", "indexed-ring", "handles"]
QUESTIONS = [["dominators"], ["types", "--retained"], ["paths", "--type", "*"], ["suspects"]]


def dump(path: Path, count: int, *scenario: str) -> int:
    """Gives the number of objects in the dump, which has the runtime's own too."""
    with Workload(get_runtime(), *scenario, f"count={count}", timeout=600) as target:
        CLRLENS.run("heap", "collect", "-p", target.pid, "-o", path, timeout=600)
    objects = sum(int(row["count"]) for row in CLRLENS.rows("heap", "types", path, timeout=600))
    assert objects >= count, f"the dump has only {objects} objects"
    return objects


def dominate(path: Path) -> Cost:
    return measure(CLRLENS, "heap", "dominators", path)


def compare_with_peer(report: Report, path: Path, objects: int, repeats: int) -> None:
    peer = get_peer("dotnet-gcdump")
    runs = interleave({"clrlens heap dominators": lambda: dominate(path),
                       "dotnet-gcdump report": lambda: measure(peer, "report", path)}, repeats)
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.costs(f"{objects:,} objects", costs)
    ours, theirs = costs.values()
    report.at_most("Bytes an object at the peak", ours.peak / objects, 28)
    report.at_most("CPU beside dotnet-gcdump report's", ours.cpu / theirs.cpu, 2)


def try_shapes(report: Report, path: Path, count: int) -> None:
    """No question may have a shape that makes it slow or large."""
    rows: list[list[object]] = []
    peaks: list[float] = []
    for shape in SHAPES:
        objects = dump(path, count, "hard-shapes", f"shape={shape}")
        costs = [measure(CLRLENS, "heap", *question, path) for question in QUESTIONS]
        rows.append([shape, *(f"{cost.cpu:.2f} s, {cost.peak / objects:.0f} B" for cost in costs)])
        peaks += [cost.peak / objects for cost in costs]
    report.table(["CPU, and peak an object", *(" ".join(words[:2]) for words in QUESTIONS)], rows)
    report.at_most("Bytes an object, worst of all shapes and questions", max(peaks), 64)


def scale_tenfold(report: Report, small: Path, objects: int, large: Path, count: int) -> None:
    large_objects = dump(large, 10 * count, "planted")
    runs = interleave({f"{objects:,}": lambda: dominate(small),
                       f"{large_objects:,}": lambda: dominate(large)})
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.costs("Objects", costs)
    before, after = costs.values()
    for clock, growth in ("Wall", after.wall / before.wall), ("CPU", after.cpu / before.cpu):
        report.at_most(f"{clock} time an object at ten times the size",
                       growth * objects / large_objects, 1.5)
    report.at_most("Bytes an object at ten times the size", after.peak / large_objects, 64)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000_000, help="objects to plant")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--tenfold", action="store_true",
                        help="measure ten times as many objects too, which needs 8 GB of memory")
    options = parser.parse_args()

    report = Report("Dominators")
    with scratch() as folder:
        planted, other = folder / "planted.gcdump", folder / "other.gcdump"
        objects = dump(planted, options.count, "planted")
        compare_with_peer(report, planted, objects, options.repeats)
        try_shapes(report, other, options.count)
        if options.tenfold:
            scale_tenfold(report, planted, objects, other, options.count)
    report.finish()


if __name__ == "__main__":
    main()
