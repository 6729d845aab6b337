"""A heap dump from a forked snapshot, beside the agent's walk."""

import argparse
import functools
from dataclasses import replace
from pathlib import Path
from statistics import median

import psutil

from harness import CLRLENS, Target, Workload, get_runtime, planted_types
from harness.agent import wait_for_detach
from harness.planted import LEAF, NODE, types_in
from support import Cost, Report, interleave, measure, median_cost, scratch
from support.effect import observe

ROUTES = ("agent", "snapshot")
PING_INTERVAL = 0.001


def collect(target: Target, route: str, dump: Path) -> Cost:
    """Its CPU time includes that of the target, which is idle otherwise, and of the copy."""
    process = psutil.Process(target.pid)
    before = sum(process.cpu_times()[:4])
    cost = measure(CLRLENS, "heap", "collect", "-p", target.pid, "-o", dump, "--via", route)
    wait_for_detach(target.pid)
    return replace(cost, cpu=cost.cpu + sum(process.cpu_times()[:4]) - before)


def stall(target: Target, route: str, dump: Path) -> float:
    return observe(target, lambda: collect(target, route, dump), PING_INTERVAL).pause


def compare(report: Report, objects: int, repeats: int) -> None:
    with scratch() as folder, Workload(get_runtime(), "planted", f"count={objects}") as target:
        # The first collections after planting still move objects and grow the GC's own tables.
        target.ask("collect")
        target.ask("collect")
        # In runs of their own, since asking costs the target CPU time.
        runs = interleave({route: functools.partial(collect, target, route, folder / route)
                           for route in ROUTES}, repeats)
        stalls = interleave({route: functools.partial(stall, target, route, folder / route)
                             for route in ROUTES}, repeats)
        types = types_in(CLRLENS, folder / "snapshot")

    size = f"{objects:,} objects"
    walk, snapshot = (median_cost(runs[route]) for route in ROUTES)
    report.costs(size, {"agent": walk, "snapshot": snapshot})
    report.table([size, "Longest stall (s)"], [[route, median(stalls[route])] for route in ROUTES])
    for name in NODE, LEAF:
        report.exactly(f"{size}: {name}", types[name][0], planted_types(objects)[name][0])
    report.at_most(f"{size}: stall beside the walk's",
                   median(stalls["snapshot"]) / median(stalls["agent"]), 1 / 50)
    report.at_most(f"{size}: wall time beside the walk's", snapshot.wall / walk.wall, 0.5)
    report.at_most(f"{size}: CPU beside the walk's", snapshot.cpu / walk.cpu, 0.5)
    report.at_most(f"{size}: clrlens's peak, in bytes an object", snapshot.peak / objects, 28)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, nargs="+", default=[40_000_000, 100_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report("Dumping a heap from a snapshot")
    for objects in options.objects:
        compare(report, objects, options.repeats)
    report.finish()


main()
