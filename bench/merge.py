"""Merging two traces, and the same at several times the size, beside TraceEvent reading them."""

import argparse
import json
import struct
from functools import partial
from pathlib import Path

from harness import CLRLENS, get_oracle
from support import MB, Cost, Report, interleave, measure, median_cost, scratch
from support.traces import busy_trace

MERGING = "clrlens merge"
PEER = "TraceEvent, bare parse of one input"
LARGER = 5
PID_AT = 89  # in the header of format 4


def write_other_process(trace: Path, path: Path) -> Path:
    """The same events under another pid, so that the two inputs alternate at every event."""
    whole = bytearray(trace.read_bytes())
    struct.pack_into("<I", whole, PID_AT, struct.unpack_from("<I", whole, PID_AT)[0] + 1)
    path.write_bytes(whole)
    return path


def count_events(trace: Path) -> int:
    return int(CLRLENS.rows("info", trace)[0]["events"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report("Merging traces")
    peaks: list[float] = []
    for trace in busy_trace(options.events), busy_trace(LARGER * options.events):
        with scratch() as folder:
            other = write_other_process(trace, folder / "other.nettrace")
            merged = folder / "merged.nettrace"
            runs = interleave({
                MERGING: partial(measure, CLRLENS, "merge", trace, other, "-o", merged),
                PEER: partial(measure, get_oracle(), "parse", trace),
            }, options.repeats)
            costs: dict[str, Cost] = {name: median_cost(each) for name, each in runs.items()}
            events = json.loads(costs[PEER].stdout)["events"]
            report.costs(f"Twice {events:,} events, {trace.stat().st_size / MB:.0f} MB", costs)
            report.exactly("Events in the merged trace", count_events(merged), 2 * events)
        peaks.append(costs[MERGING].peak)
        print(f"Merging takes {costs[MERGING].cpu / (2 * costs[PEER].cpu):.2f} of the CPU and "
              f"{costs[MERGING].wall / (2 * costs[PEER].wall):.2f} of the wall time that "
              "TraceEvent needs to read both inputs.\n")
    report.at_most("Peak (MB)", peaks[1] / MB, 64)
    report.at_most(f"Growth of the peak at {LARGER} times the size (MB)",
                   (peaks[1] - peaks[0]) / MB, 8)
    report.finish()


if __name__ == "__main__":
    main()
