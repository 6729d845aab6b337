"""What `alloc` costs a process, beside `dotnet-trace --profile gc-verbose` and beside nothing."""

import argparse
import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median

from harness import (CLRLENS, Job, Shop, Target, Workload, get_peer, get_runtime, wait_until,
                     workload_tool)
from harness.agent import wait_for_detach
from harness.sampling import start_sampling
from support import Report, Usage, interleave, measure, scratch
from support.shop import NO_SPINNING, serve

NOTHING, ALLOC, NATIVE = "nothing", "clrlens alloc", "clrlens alloc --native"
PEER = "dotnet-trace --profile gc-verbose"
OBJECTS_IN_ROUND = 1600 + 25 + 1


@dataclass(frozen=True)
class Run:
    """Seconds of CPU."""

    target: float
    tool: float


@contextlib.contextmanager
def watched(name: str, target: Target, trace: Path) -> Iterator[Job | None]:
    trace.unlink(missing_ok=True)
    if name == NOTHING:
        yield None
    elif name == PEER:
        with get_peer("dotnet-trace").start("collect", "-p", target.pid, "--profile", "gc-verbose",
                                            "-o", trace, env=target.peer_env) as job:
            wait_until(lambda: trace.exists() and "Output File" in job.stdout, "dotnet-trace")
            yield job
            job.stop(signal.SIGKILL, code=None)
    else:
        with start_sampling(CLRLENS, "alloc", target, trace, name.split()[2:]) as job:
            yield job
            job.stop()
        wait_for_detach(target.pid)


def run(name: str, target: Target, trace: Path, work: Callable[[int], object], amount: int) -> Run:
    """Starting and stopping are left out: they cost the same however long a recording is."""
    with watched(name, target, trace) as job:
        work(amount // 4)
        own, tools = Usage(target.pid), Usage(job.pid) if job else None
        work(amount)
        result = Run(own.cost().cpu, tools.cost().cpu if tools else 0.0)
    if name == PEER:
        work(amount // 10)  # a runtime ends a dead client's session when it next has an event
        time.sleep(0.2)
    return result


def compare(report: Report, caption: str, target: Target, trace: Path,
            work: Callable[[int], object], amount: int, repeats: int) -> float:
    """Prints the table, and gives the cost of `alloc` in percent."""
    runs = interleave({name: partial(run, name, target, trace, work, amount)
                       for name in (NOTHING, ALLOC, NATIVE, PEER)}, repeats)
    added = {name: median(100 * (each.target / plain.target - 1)
                          for each, plain in zip(runs[name], runs[NOTHING])) for name in runs}
    report.table([caption, "Process's CPU (µs)", "Added (%)", "Tool's own CPU (µs)"],
                 [[name, 1e6 * median(each.target for each in runs[name]) / amount, added[name],
                   1e6 * median(each.tool for each in runs[name]) / amount] for name in runs])
    return added[ALLOC]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--requests", type=int, default=4000)
    parser.add_argument("--rounds", type=int, default=6000, help="of 300 KB each")
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Sampling allocations on .NET {runtime.version}")

    with scratch() as folder:
        trace = folder / "trace.nettrace"
        with Shop(runtime, env=NO_SPINNING) as shop:
            request = partial(serve, shop)
            request(8 * options.requests)  # until the JIT has finished
            cost = compare(report, "A request to /products", shop, trace, request, options.requests,
                           options.repeats)
            report.at_most("CPU added to a request (%)", cost, 3)

        with Workload(runtime, "allocators") as loop:
            def allocate(rounds: int) -> None:
                loop.ask(f"run rounds={rounds}")

            allocate(options.rounds)
            cost = compare(report, "300 KB from a loop that only allocates", loop, trace, allocate,
                           options.rounds, options.repeats)
            report.at_most("CPU added to that loop (%)", cost, 15)

        rounds = options.rounds // 2
        program = workload_tool(runtime).argv("allocators", f"rounds={rounds}")
        plain = measure(workload_tool(runtime), "allocators", f"rounds={rounds}").wall
        exact = measure(CLRLENS, "alloc", "--exact", "-o", trace, "--", *program).wall
        report.table(["The loop as a program", "Wall (s)", "Added for an object (ns)"],
                     [[NOTHING, plain, 0], ["clrlens alloc --exact", exact,
                                            1e9 * (exact - plain) / (rounds * OBJECTS_IN_ROUND)]])
    report.finish()


main()
