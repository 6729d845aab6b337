"""`report cpu` beside `dotnet-trace report topN`, and its memory as a trace grows."""

import argparse
import shutil
from pathlib import Path

from harness import CLRLENS, get_peer
from support import Report, interleave, measure, median_cost, scratch
from support.traces import busy_trace, write_repeated

OURS = "clrlens report cpu"
PEER = "dotnet-trace report topN"
LARGER = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    report = Report("Reporting CPU time")
    peer = get_peer("dotnet-trace")

    with scratch() as folder:
        # The peer writes an index beside its input.
        trace = Path(shutil.copy(busy_trace(options.events), folder))
        runs = interleave({
            OURS: lambda: measure(CLRLENS, "report", "cpu", trace),
            "clrlens report, all of them": lambda: measure(CLRLENS, "report", trace),
            PEER: lambda: measure(peer, "report", trace, "topN"),
        }, options.repeats)
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.costs(f"{options.events:,} events with stacks, beside CPU samples", costs)

    with scratch() as folder:
        write_repeated(busy_trace(options.events), LARGER, folder / "larger.nettrace")
        larger = measure(CLRLENS, "report", "cpu", folder / "larger.nettrace",
                         env={"TMPDIR": str(folder)})
        left_behind = len(list(folder.iterdir())) - 1
    report.costs(f"The same blocks {LARGER} times over", {OURS: larger})

    report.at_most("CPU beside dotnet-trace's", costs[OURS].cpu / costs[PEER].cpu, 1 / 15)
    report.at_most(f"Memory for {LARGER} times the events", larger.peak / costs[OURS].peak, 1.5)
    report.exactly("Files left behind", left_behind, 0)
    report.finish()


if __name__ == "__main__":
    main()
