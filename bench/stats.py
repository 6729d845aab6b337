"""Reading a trace: counting its events, and putting them in time order, beside TraceEvent."""

import argparse
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import CLRLENS, get_oracle
from support import MB, Cost, Report, interleave, measure, median_cost, scratch
from support.traces import busy_trace, write_repeated

COUNTING = "clrlens stats"
PICKING = "clrlens, a rare event in time order"
ORDERING = "clrlens, every event in time order"
PEER = "TraceEvent, bare parse"
LARGER = 10
TIMES_THE_PEER = 20


def our_runs(trace: Path) -> dict[str, Callable[[], Cost]]:
    return {
        COUNTING: partial(measure, CLRLENS, "stats", trace, "--format", "jsonl"),
        # The reader decodes the headers of the other events, but neither gives nor sorts them.
        PICKING: partial(measure, CLRLENS, "events", trace, "--event", "GCStart",
                         keep_output=False),
        # No thread has this id, which leaves the cost of reading, ordering and testing them all.
        ORDERING: partial(measure, CLRLENS, "events", trace, "--tid", "1", keep_output=False),
    }


def medians(runs: dict[str, Callable[[], Cost]], repeats: int) -> dict[str, Cost]:
    return {name: median_cost(costs) for name, costs in interleave(runs, repeats).items()}


def counted(cost: Cost) -> int:
    return sum(int(json.loads(line)["count"]) for line in cost.stdout.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    trace = busy_trace(options.events)
    peer = partial(measure, get_oracle(), "parse", trace)
    report = Report("Reading a trace")
    costs = medians({PEER: peer, **our_runs(trace)}, options.repeats)
    events = counted(costs[COUNTING])
    report.costs(f"{events:,} events, {trace.stat().st_size / MB:.0f} MB", costs)

    with scratch() as folder:
        write_repeated(trace, LARGER, folder / "larger.nettrace")
        larger = medians(our_runs(folder / "larger.nettrace"), 1)
    report.costs(f"The same blocks {LARGER} times over", larger)

    report.exactly("Events, as TraceEvent counts them", events,
                   json.loads(costs[PEER].stdout)["events"])
    report.exactly("Events in the larger trace", counted(larger[COUNTING]), LARGER * events)
    for name in COUNTING, PICKING, ORDERING:
        report.at_least(f"{name}: times TraceEvent's rate, by CPU",
                        costs[PEER].cpu / costs[name].cpu, TIMES_THE_PEER)
        report.at_least(f"{name}: times TraceEvent's rate, by wall time",
                        costs[PEER].wall / costs[name].wall, TIMES_THE_PEER)
        report.at_most(f"{name}: peak (MB)", costs[name].peak / MB, 64)
        report.at_most(f"{name}: growth of the peak at {LARGER} times the size (MB)",
                       (larger[name].peak - costs[name].peak) / MB, 2)
    report.finish()


if __name__ == "__main__":
    main()
