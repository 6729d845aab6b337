"""What the hooks of `alloc --malloc` cost a process, beside nothing."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from harness import CLRLENS, Shop, Target, Workload, get_runtime
from harness.agent import wait_for_detach
from harness.sampling import start_sampling
from support import Report, Usage, interleave, scratch
from support.shop import NO_SPINNING, serve

NOTHING, HOOKED = "nothing", "clrlens alloc --malloc"

Work = Callable[[int], object]


def cpu_for(target: Target, work: Work, amount: int) -> float:
    work(amount // 4)
    usage = Usage(target.pid)
    work(amount)
    return usage.cost().cpu


def hooked_cpu_for(trace: Path, target: Target, work: Work, amount: int) -> float:
    """Starting and stopping are left out: they cost the same however long a recording is."""
    trace.unlink(missing_ok=True)
    with start_sampling(CLRLENS, "alloc", target, trace, ["--malloc"]) as job:
        cpu = cpu_for(target, work, amount)
        job.stop()
    wait_for_detach(target.pid)
    return cpu


def compare(report: Report, caption: str, trace: Path, target: Target, work: Work, amount: int,
            repeats: int) -> float:
    """Prints the table, and gives the hooks' cost in percent."""
    runs = interleave({NOTHING: partial(cpu_for, target, work, amount),
                       HOOKED: partial(hooked_cpu_for, trace, target, work, amount)}, repeats)
    added = {name: median(100 * (each / plain - 1)
                          for each, plain in zip(runs[name], runs[NOTHING])) for name in runs}
    report.table([caption, "Process's CPU (µs)", "Added (%)"],
                 [[name, 1e6 * median(runs[name]) / amount, added[name]] for name in runs])
    return added[HOOKED]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--requests", type=int, default=12000)
    parser.add_argument("--rounds", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Sampling malloc on .NET {runtime.version}")

    with scratch() as folder:
        trace = folder / "trace.nettrace"
        with Shop(runtime, env=NO_SPINNING) as shop:
            request = partial(serve, shop)
            request(3 * options.requests)  # until the JIT has finished
            cost = compare(report, "A request to /products", trace, shop, request,
                           options.requests, options.repeats)
            report.at_most("CPU added to a request (%)", cost, 3)

        with Workload(runtime, "native-blocks") as loop:
            compare(report, "Ten blocks of 1,000 bytes, allocated and freed", trace, loop,
                    lambda rounds: loop.ask(f"churn rounds={rounds}"), options.rounds,
                    options.repeats)
    report.finish()


main()
