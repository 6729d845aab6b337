"""What sampling costs the target: `record --cpu` beside dotnet-trace's sampler.

The measure is the target's CPU time for a fixed amount of work, taken in many short turns, each
under one of the tools or under none. Our turn is compared with the untraced one of its round.
"""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median, quantiles

from harness import CLRLENS, Load, Shop, Target, Workload, get_peer, get_runtime, wait_until
from harness.kernel import why_no_perf_events
from support import Report, Usage, interleave, scratch

UNTRACED, PEER = "untraced", "dotnet-trace's sampler"
OURS, WITH_OS = "record --cpu", "record --cpu --os"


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
            rounds: int) -> None:
    with scratch() as folder:
        turn = partial(cost_of_work, target=target, work=work, trace=folder / "trace.nettrace")
        runs = interleave({tool: partial(turn, tool) for tool in (UNTRACED, OURS)}, rounds)
        # These cost so much more that a few turns show it.
        runs |= interleave({tool: partial(turn, tool) for tool in (WITH_OS, PEER)}, 3)
    extra = {tool: [100 * (cost / median(runs[UNTRACED]) - 1) for cost in costs]
             for tool, costs in runs.items()}
    extra[OURS] = [100 * (cost / base - 1) for cost, base in zip(runs[OURS], runs[UNTRACED])]
    report.table([title, "CPU of a turn (s)", "More than untraced (%)", "Quartiles (%)"],
                 [[tool, median(runs[tool]), median(extra[tool]),
                   "{0:.1f} to {2:.1f}".format(*quantiles(extra[tool]))] for tool in runs])
    report.at_most(f"{title}: cost of {OURS} (%)", median(extra[OURS]), 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=20)
    rounds = parser.parse_args().rounds
    if reason := why_no_perf_events():
        sys.exit(reason)

    report = Report("The cost of CPU sampling")
    with Workload(get_runtime(10), "split") as split:
        compare(report, "Arithmetic", split, lambda: split.ask("work turns=6"), rounds)
    with Shop(get_runtime(10)) as shop:
        def serve(requests: int) -> None:
            load = Load(shop.port, ["/products"], requests=requests).wait()
            assert not load.failures, load.failures[0]

        serve(30_000)
        compare(report, "ASP.NET Core", shop, lambda: serve(2000), rounds)
    report.finish()


if __name__ == "__main__":
    main()
