"""Counting the events of a CTF trace, beside babeltrace2 with its counter sink."""

import argparse
import json
import re
from functools import partial
from pathlib import Path

from harness import CLRLENS, cached, get_runtime, workload_tool
from harness.babeltrace import get_babeltrace
from harness.lttng import lttng_libraries
from support import MB, Report, interleave, measure, median_cost

OURS = "clrlens stats"
PEER = "babeltrace2, counter sink"


def recorded(name: str, flags: list[str], scenario: list[str], commands: str = "") -> Path:
    """A real trace of .NET 10, kept in the cache."""

    def record(folder: Path) -> None:
        CLRLENS.run("record", "--via", "lttng", *flags, "--keep-ctf", folder / "ctf", "-o",
                    folder / "unused.nettrace", "--",
                    *workload_tool(get_runtime()).argv(*scenario), env=lttng_libraries(),
                    stdin=commands.encode(), code=None, timeout=600)
        (folder / "unused.nettrace").unlink()

    return cached(f"traces/{name}", record) / "ctf"


def compare(report: Report, what: str, trace: Path, repeats: int) -> None:
    runs = interleave({
        OURS: partial(measure, CLRLENS, "stats", trace, "--format", "jsonl"),
        PEER: partial(measure, get_babeltrace(), trace, "--component=sink.utils.counter",
                      "--params=step=+0"),
    }, repeats)
    costs = {name: median_cost(each) for name, each in runs.items()}
    events = sum(json.loads(line)["count"] for line in costs[OURS].stdout.splitlines())
    size = sum(file.stat().st_size for file in trace.iterdir())

    report.costs(f"{what}: {events:,} events, {size / MB:.0f} MB", costs)
    report.exactly(f"{what}, as babeltrace2 counts them", events,
                   int(re.findall(r"(\d+) Event messages", costs[PEER].stdout)[-1]))
    report.at_least(f"{what}: times as fast", costs[PEER].wall / costs[OURS].wall, 10)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    report = Report("Counting a CTF trace")
    compare(report, "The runtime's events",
            recorded(f"ctf-runtime-{options.events}", ["--event", "Exception*"], ["troubles"],
                     f"throw count={options.events // 4}\n"), options.repeats)
    compare(report, "An application's events",
            recorded(f"ctf-busy-{options.events}", ["--providers", "Workloads-Busy"],
                     ["busy", f"events={options.events}", "threads=1"]), options.repeats)
    report.finish()


if __name__ == "__main__":
    main()
