"""`events` in each format, beside a program that prints the same with TraceEvent."""

import argparse
from functools import partial

from harness import CLRLENS, get_oracle
from support import Report, interleave, measure, median_cost
from support.traces import busy_trace

VARIANTS = [
    "--format jsonl", "--format jsonl --stacks", "--format text", "--format csv", "--format xml",
    "--where ObjectSize>1KB --stacks",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    trace = busy_trace(options.events)
    commands = {variant: partial(measure, CLRLENS, "events", trace, *variant.split(),
                                 keep_output=False)
                for variant in VARIANTS}
    commands["TraceEvent, as JSON Lines"] = partial(measure, get_oracle(), "events", trace,
                                                    keep_output=False)
    costs = {name: median_cost(runs)
             for name, runs in interleave(commands, options.repeats).items()}

    report = Report("Listing events")
    report.costs(f"{options.events:,} application events", costs)
    report.at_most("CPU for JSON Lines beside TraceEvent's",
                   costs["--format jsonl"].cpu / costs["TraceEvent, as JSON Lines"].cpu, 0.5)
    report.finish()


main()
