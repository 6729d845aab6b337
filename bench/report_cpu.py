"""`report cpu` beside `dotnet-trace report topN`, and its memory as a trace grows."""

import argparse
import shutil
import tempfile
from pathlib import Path

from harness import CLRLENS, get_peer
from support import Report, interleave, measure, median_cost
from support.traces import busy_trace, write_repeated

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--events", type=int, default=1_000_000)
parser.add_argument("--growth", type=int, default=10, help="how many times the longer trace is")
options = parser.parse_args()

report = Report("Reporting CPU time")
peer = get_peer("dotnet-trace")
with tempfile.TemporaryDirectory() as scratch:
    # The peer writes an index beside its input.
    trace = Path(shutil.copy(busy_trace(options.events), scratch))
    longer = Path(scratch, "longer", "busy.nettrace")
    longer.parent.mkdir()
    write_repeated(trace, options.growth, longer)
    alone = Path(scratch, "longer")

    runs = interleave({
        "clrlens report cpu": lambda: measure(CLRLENS, "report", "cpu", trace),
        "dotnet-trace report topN": lambda: measure(peer, "report", trace, "topN"),
        "clrlens report (all reports)": lambda: measure(CLRLENS, "report", trace),
    }, 3)
    costs = {name: median_cost(each) for name, each in runs.items()}
    grown = measure(CLRLENS, "report", "cpu", longer, env={"TMPDIR": str(alone)})
    left_behind = len(list(alone.iterdir())) - 1

ours = costs["clrlens report cpu"]
report.costs(f"{options.events:,} events with stacks, beside CPU samples", costs)
report.costs(f"The same {options.growth} times over", {"clrlens report cpu": grown})
report.at_most("CPU beside dotnet-trace's", ours.cpu / costs["dotnet-trace report topN"].cpu, 1 / 15)
report.at_most(f"Memory for {options.growth} times the events", grown.peak / ours.peak, 1.5)
report.exactly("Files left behind", left_behind, 0)
report.finish()
