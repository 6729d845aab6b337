"""Converting a trace for speedscope, beside `dotnet-trace convert`."""

import argparse
from functools import partial

from harness import CLRLENS, get_peer
from support import MB, Report, interleave, measure, median_cost, scratch
from support.traces import busy_trace, write_repeated

PEER = "dotnet-trace convert"
OURS = {
    "clrlens export": ["--to", "speedscope"],
    "clrlens export --by-thread": ["--to", "speedscope", "--by-thread"],
}
LARGER = 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report("Exporting to speedscope")
    with scratch() as folder:
        # The peer writes its intermediate file beside the trace.
        trace = folder / "busy.nettrace"
        trace.symlink_to(busy_trace(options.events))
        runs = {name: partial(measure, CLRLENS, "export", trace, *flags)
                for name, flags in OURS.items()}
        runs[PEER] = partial(measure, get_peer("dotnet-trace"), "convert", trace,
                             "--format", "speedscope", "-o", folder / "peer")
        costs = {name: median_cost(each)
                 for name, each in interleave(runs, options.repeats).items()}
        report.costs(f"{options.events:,} events, {trace.stat().st_size / MB:.0f} MB", costs)

        write_repeated(trace, LARGER, folder / "larger.nettrace")
        larger = {name: measure(CLRLENS, "export", folder / "larger.nettrace", *flags)
                  for name, flags in OURS.items()}
        report.costs(f"The same blocks {LARGER} times over", larger)

    for name in OURS:
        report.at_most(f"{name}: CPU beside the peer's", costs[name].cpu / costs[PEER].cpu, 1 / 15)
        report.at_most(f"{name}: growth of the peak at {LARGER} times the size (MB)",
                       (larger[name].peak - costs[name].peak) / MB, 4)
    report.finish()


if __name__ == "__main__":
    main()
