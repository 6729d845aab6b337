"""What following requests costs a service, beside dotnet-trace's default profile."""

import argparse
import contextlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

from harness import CLRLENS, Shop, get_peer, get_runtime, wait_until
from support import Report, Usage, interleave, scratch
from support.shop import NO_SPINNING, serve

NOTHING, LIGHT, FULL, PEER = "nothing", "requests-light", "requests", "dotnet-trace collect"


@contextlib.contextmanager
def recorded(name: str, shop: Shop, trace: Path) -> Iterator[None]:
    trace.unlink(missing_ok=True)
    if name == NOTHING:
        yield
        return
    tool, words = ((get_peer("dotnet-trace"), ["collect"]) if name == PEER
                   else (CLRLENS, ["record", "--profile", name]))
    with tool.start(*words, "-p", shop.pid, "-o", trace, env=shop.peer_env) as job:
        wait_until(trace.exists if name == PEER else lambda: "Recording" in job.stderr, name)
        yield
        job.stop()


def run(name: str, shop: Shop, trace: Path, count: int) -> float:
    """The process's CPU for a request, in µs. Starting and stopping are left out."""
    with recorded(name, shop, trace):
        serve(shop, count // 2)
        usage = Usage(shop.pid)
        serve(shop, count)
        cpu = usage.cost().cpu
    if name in (LIGHT, FULL):
        [row] = CLRLENS.rows("report", "requests", trace)
        assert row["count"] == count + count // 2, row
    return 1e6 * cpu / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--requests", type=int, default=6000)
    parser.add_argument("--repeats", type=int, default=11)
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Following requests on .NET {runtime.version}")

    with scratch() as folder, Shop(runtime, env=NO_SPINNING) as shop:
        serve(shop, 4 * options.requests)  # until the JIT has finished
        runs = interleave({name: partial(run, name, shop, folder / "trace.nettrace",
                                         options.requests)
                           for name in (NOTHING, LIGHT, FULL, PEER)}, options.repeats)
    added = {name: median(cpu - plain for cpu, plain in zip(each, runs[NOTHING]))
             for name, each in runs.items()}
    report.table(["A request to /products", "Process's CPU (µs)", "Added (µs)"],
                 [[name, median(each), added[name]] for name, each in runs.items()])
    if runtime.major >= 9:  # earlier ones take a stack for every event
        report.at_most("Microseconds that the light profile adds", added[LIGHT], 15)
    report.finish()


main()
