"""What the hooks of `alloc --malloc` cost a process."""

import argparse

from harness import Workload, get_runtime
from support import Report
from support.overhead import Work, alloc, compare, twins
from support.shop import PRODUCTS, warm_twins


def churn(loop: Workload, rounds: int) -> None:
    loop.ask(f"churn rounds={rounds}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=180, help="to measure for")
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Sampling malloc on .NET {runtime.version}")
    watchers = {"clrlens alloc --malloc": alloc("--malloc")}

    with warm_twins(runtime) as shops:
        cost = compare(report, PRODUCTS, shops, watchers, 0.9 * options.seconds)
        report.at_most("CPU added to a request (%)", cost, 3)

    with twins(lambda prefix: Workload(runtime, "native-blocks", prefix=prefix)) as loops:
        compare(report, Work("Ten blocks of 1,000 bytes, allocated and freed", churn, 50_000),
                loops, watchers, 0.1 * options.seconds)
    report.finish()


main()
