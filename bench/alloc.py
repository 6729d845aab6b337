"""What `alloc` costs a process, beside `dotnet-trace --profile gc-verbose`."""

import argparse
import contextlib
from collections.abc import Iterator
from pathlib import Path

from harness import (CLRLENS, Job, Target, Workload, get_peer, get_runtime, wait_until,
                     workload_tool)
from support import Report, measure, scratch
from support.overhead import Work, alloc, compare, twins
from support.shop import PRODUCTS, warm_twins

OBJECTS_IN_ROUND = 1600 + 25 + 1
EXACT_ROUNDS = 3000


@contextlib.contextmanager
def gc_verbose(target: Target, trace: Path) -> Iterator[Job]:
    with get_peer("dotnet-trace").start("collect", "-p", target.pid, "--profile", "gc-verbose",
                                        "--rundown", "false", "-o", trace,
                                        env=target.peer_env) as job:
        wait_until(lambda: trace.exists() and "Output File" in job.stdout, "dotnet-trace")
        yield job
        job.stop(code=None)


def allocate(loop: Workload, rounds: int) -> None:
    loop.ask(f"run rounds={rounds}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=330, help="to measure for")
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Sampling allocations on .NET {runtime.version}")
    watchers = {"clrlens alloc": alloc(), "clrlens alloc --native": alloc("--native"),
                "dotnet-trace --profile gc-verbose": gc_verbose}

    with warm_twins(runtime) as shops:
        cost = compare(report, PRODUCTS, shops, watchers, 0.8 * options.seconds)
        report.at_most("CPU added to a request (%)", cost, 3)

    with twins(lambda prefix: Workload(runtime, "allocators", prefix=prefix)) as loops:
        for loop in loops:
            allocate(loop, 6000)
        cost = compare(report, Work("300 KB from a loop that only allocates", allocate, 300), loops,
                       watchers, 0.2 * options.seconds)
        report.at_most("CPU added to that loop (%)", cost, 15)

    with scratch() as folder:
        words = "allocators", f"rounds={EXACT_ROUNDS}"
        plain = measure(workload_tool(runtime), *words).wall
        exact = measure(CLRLENS, "alloc", "--exact", "-o", folder / "trace.nettrace", "--",
                        *workload_tool(runtime).argv(*words)).wall
    report.table(["The loop as a program", "Wall (s)", "Added for an object (ns)"],
                 [["nothing", plain, 0],
                  ["clrlens alloc --exact", exact,
                   1e9 * (exact - plain) / (EXACT_ROUNDS * OBJECTS_IN_ROUND)]])
    report.finish()


if __name__ == "__main__":
    main()
