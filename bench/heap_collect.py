"""`heap collect --via eventpipe` beside dotnet-gcdump, and beside a reader that only drains."""

import argparse
import subprocess
from pathlib import Path

from harness import BINARY, CLRLENS, Tool, Workload, get_peer, get_runtime, planted_types
from support import Cost, Report, interleave, measure, median_cost, scratch

SMALL = 1_000_000
LARGE = 9_900_000  # dotnet-gcdump stops at 10 million


def build_drain() -> Tool:
    subprocess.run(["cmake", "--build", BINARY.parent, "--target", "drain"], check=True,
                   stdout=subprocess.DEVNULL)
    return Tool([BINARY.parent / "drain"])


def collect(tool: Tool, dump: Path, target: Workload, *command: str) -> Cost:
    dump.unlink(missing_ok=True)  # replacing a file would make some file systems flush the new one
    return measure(tool, *command, "-p", target.pid, "-o", dump, env=target.peer_env)


def planted_count(dump: Path, count: int) -> int:
    rows = CLRLENS.rows("heap", "types", dump)
    return sum(row["count"] for row in rows if row["type"] in planted_types(count))


def compare(report: Report, count: int, options: argparse.Namespace) -> dict[str, Cost]:
    drain = build_drain()
    with (Workload(get_runtime(options.runtime), "planted", f"count={count}") as target,
          scratch() as folder):
        ours, theirs = folder / "ours.gcdump", folder / "theirs.gcdump"
        target.ask("collect")  # so that the first walk's GC has no more to do than the others
        runs = interleave({
            "dotnet-gcdump": lambda: collect(get_peer("dotnet-gcdump"), theirs, target, "collect"),
            "drain only": lambda: measure(drain, target.pid),
            "clrlens": lambda: collect(CLRLENS, ours, target, "heap", "collect", "--via=eventpipe"),
        }, options.repeats)
        for name, dump in ("clrlens", ours), ("dotnet-gcdump", theirs):
            report.exactly(f"Planted objects that {name} found", planted_count(dump, count),
                           count + 1)
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.costs(f"{count:,} objects", costs)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report("Collecting a heap over EventPipe")
    small, large = compare(report, SMALL, options), compare(report, LARGE, options)
    for label, costs in ("1 million", small), ("9.9 million", large):
        ours, peer = costs["clrlens"], costs["dotnet-gcdump"]
        report.at_most(f"CPU beside dotnet-gcdump's, {label}", ours.cpu / peer.cpu, 1 / 10)
        report.at_most(f"Memory beside dotnet-gcdump's, {label}", ours.peak / peer.peak, 1 / 8)
        report.at_most(f"Wall time beside draining, {label}", ours.wall / costs["drain only"].wall,
                       1.5)
    first, second = small["clrlens"], large["clrlens"]
    for what, growth in ("CPU", second.cpu / first.cpu), ("Memory", second.peak / first.peak):
        report.at_most(f"{what} an object, 9.9 million beside 1", growth * SMALL / LARGE, 1.25)
    report.finish()


if __name__ == "__main__":
    main()
