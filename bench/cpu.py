"""What sampling costs the target: `record --cpu` beside dotnet-trace's sampler and perf.

The measure is the target's CPU time for a fixed amount of work, taken in many short turns, each
under one of the tools or under none. Our turn is compared with the untraced one of its round.
`perf record -p` at the same rate, without stacks, is the floor: what the kernel's timers cost.
"""

import argparse
import contextlib
import shutil
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from harness import CLRLENS, Shop, Target, Tool, Workload, get_peer, get_runtime, wait_until
from harness.kernel import why_no_perf_events
from support import Report, Usage, interleave, scratch
from support.shop import NO_SPINNING, serve

UNTRACED, PEER = "untraced", "dotnet-trace's sampler"
OURS, WITH_OS = "record --cpu", "record --cpu --os"
FLOOR = "perf record -e cpu-clock -F 99"


@contextlib.contextmanager
def traced(tool: str, target: Target, trace: Path) -> Iterator[None]:
    trace.unlink(missing_ok=True)
    if tool == UNTRACED:
        yield
        return
    if tool == PEER:
        job = get_peer("dotnet-trace").start("collect", "-p", target.pid, "-o", trace,
                                             "--providers", "Microsoft-DotNETCore-SampleProfiler",
                                             env=target.peer_env)
    elif tool == FLOOR:
        job = Tool(FLOOR.split()).start("-p", target.pid, "-o", trace, "--no-buildid",
                                        "--no-buildid-cache", "--no-bpf-event")
    else:
        job = CLRLENS.start(*tool.split(), "-p", target.pid, "-o", trace)
    with job:
        wait_until(lambda: trace.exists() and trace.stat().st_size > 1024, "the trace to start")
        yield
        job.stop(code=None)


def cost_of_work(tool: str, target: Target, work: Callable[[], object], trace: Path) -> float:
    with traced(tool, target, trace):
        work()  # The start of a session, with its list of methods, is no part of the steady cost.
        usage = Usage(target.pid)
        work()
        return usage.cost().cpu


def compare(report: Report, title: str, target: Target, work: Callable[[], object],
            rounds: int, with_floor: bool = False) -> float:
    """Prints a table, and gives the cost of `record --cpu` in percent."""
    paired = [OURS, FLOOR] if with_floor and shutil.which("perf") else [OURS]
    with scratch() as folder:
        turn = partial(cost_of_work, target=target, work=work, trace=folder / "trace.nettrace")
        runs = interleave({tool: partial(turn, tool) for tool in (UNTRACED, *paired)}, rounds)
        runs |= interleave({tool: partial(turn, tool) for tool in (WITH_OS, PEER)}, 2)
    extra = {tool: [100 * (cost / median(runs[UNTRACED]) - 1) for cost in costs]
             for tool, costs in runs.items()}
    for tool in paired:
        extra[tool] = [100 * (cost / base - 1) for cost, base in zip(runs[tool], runs[UNTRACED])]
    report.table([title, "CPU of a turn (s)", "More than untraced (%)", "Quartiles (%)"],
                 [[tool, median(runs[tool]), round(median(extra[tool]), 1) or 0,
                   "{0:.1f} to {2:.1f}".format(*quantiles(extra[tool]))] for tool in runs])
    return median(extra[OURS])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12)
    rounds = parser.parse_args().rounds
    if reason := why_no_perf_events():
        sys.exit(reason)

    report = Report("The cost of CPU sampling")
    with Workload(get_runtime(10), "split") as split:
        cost = compare(report, "Arithmetic", split, lambda: split.ask("work turns=6"), rounds)
        report.at_most("Arithmetic: cost of record --cpu (%)", cost, 2)
    with Shop(get_runtime(10), env=NO_SPINNING) as shop:
        request = partial(serve, shop, connections=1)
        mix = ["/recommendations", *["/products"] * 9]
        request(10_000)
        request(600, mix)
        cost = compare(report, "ASP.NET Core, where a tenth of the requests compute", shop,
                       lambda: request(80, mix), rounds)
        report.at_most("ASP.NET Core: cost of record --cpu (%)", cost, 2)
        cost = compare(report, "ASP.NET Core with tiny requests, which mostly switch threads", shop,
                       lambda: request(1000), rounds, with_floor=True)
        report.at_most("Tiny requests: cost of record --cpu (%)", cost, 2)
    report.finish()


if __name__ == "__main__":
    main()
