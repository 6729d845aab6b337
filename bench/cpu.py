"""What sampling costs the target: `record --cpu` beside dotnet-trace's sampler and perf.

`perf record -p` at the same rate, without stacks, is the floor: what the kernel's timers cost.
"""

import argparse
import contextlib
import shutil
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import CLRLENS, Job, Target, Tool, Workload, get_peer, get_runtime, wait_until
from harness.commands import Argument
from harness.kernel import why_no_perf_events
from support import Report
from support.overhead import Watcher, Work, compare, twins
from support.shop import serve, warm_twins

MIX = ["/recommendations", *["/products"] * 9]


def tracer(tool: Tool, *words: Argument) -> Watcher:
    @contextlib.contextmanager
    def watch(target: Target, trace: Path) -> Iterator[Job]:
        with tool.start(*words, "-p", target.pid, "-o", trace, env=target.peer_env) as job:
            wait_until(lambda: trace.exists() and trace.stat().st_size > 1024, "the trace to start")
            yield job
            job.stop(code=None)
    return watch


def compute(split: Workload, turns: int) -> None:
    split.ask(f"work turns={turns}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=330, help="to measure for")
    parser.add_argument("--peers", action="store_true",
                        help="also --os and dotnet-trace's sampler, which doubles the time")
    options = parser.parse_args()
    if reason := why_no_perf_events():
        sys.exit(reason)

    watchers = {"record --cpu": tracer(CLRLENS, "record", "--cpu")}
    if options.peers:
        watchers["record --cpu --os"] = tracer(CLRLENS, "record", "--cpu", "--os")
        watchers["dotnet-trace's sampler"] = tracer(
            get_peer("dotnet-trace"), "collect", "--providers",
            "Microsoft-DotNETCore-SampleProfiler")
    floor = {"perf record -e cpu-clock -F 99": tracer(
        Tool(["perf"]), "record", "-e", "cpu-clock", "-F", 99, "--no-buildid", "--no-buildid-cache",
        "--no-bpf-event")} if shutil.which("perf") else {}

    runtime = get_runtime(10)
    report = Report("The cost of CPU sampling")
    with twins(lambda prefix: Workload(runtime, "split", prefix=prefix)) as splits:
        for split in splits:
            compute(split, 30)  # until the JIT has finished
        cost = compare(report, Work("Arithmetic", compute, 1), splits, watchers,
                       0.2 * options.seconds)
        report.at_most("Arithmetic: cost of record --cpu (%)", cost, 2)
    with warm_twins(runtime) as shops:
        for shop in shops:
            serve(shop, 600, MIX)
        mixed = Work("ASP.NET Core, where a tenth of the requests compute",
                     partial(serve, paths=MIX, connections=1), len(MIX))
        cost = compare(report, mixed, shops, watchers, 0.55 * options.seconds)
        report.at_most("ASP.NET Core: cost of record --cpu (%)", cost, 2)
        tiny = Work("ASP.NET Core with tiny requests, which mostly switch threads",
                    partial(serve, connections=1), 100)
        cost = compare(report, tiny, shops, watchers | floor, 0.25 * options.seconds)
        report.at_most("Tiny requests: cost of record --cpu (%)", cost, 2)
    report.finish()


if __name__ == "__main__":
    main()
