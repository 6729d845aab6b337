"""What `watch` costs: itself for many processes, a web service, and its memory under churn."""

import argparse
import contextlib
import signal
import time
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from harness import Job, Runtime, Target, Workload, get_peer, get_runtime, wait_until
from harness.agent import wait_for_detach
from harness.commands import Argument
from harness.watch import Daemon, Node
from support import Report, Usage, scratch
from support.measure import MB, family_cpu_time
from support.overhead import Watcher, compare
from support.shop import PRODUCTS, serve, warm_twins

PARTS = ("targets", "service", "churn")
SCRAPE_INTERVAL = 5.0


def memory_of(daemon: Daemon) -> float:
    """In MB, with its workers. Pages that they share count once."""
    total = 0
    for process in daemon.process, *daemon.process.children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / MB


def many_targets(report: Report, runtime: Runtime, folder: Path, count: int, seconds: int) -> None:
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(Node(folder))
        targets = [stack.enter_context(Workload(runtime, "idle", prefix=node.prefix))
                   for _ in range(count)]
        daemon = node.watch()
        daemon.wait_for_metrics(lambda now: now.sum("clrlens_target_up") == count, "all targets")
        peer = stack.enter_context(get_peer("dotnet-counters").start(
            "collect", "--diagnostic-port", f"{targets[0].socket},connect",
            "-o", folder / "counters.csv"))
        wait_until(lambda: (folder / "counters.csv").exists(), "dotnet-counters")
        time.sleep(2)  # until the probes have been reaped, and their time is counted

        started, cpu = time.monotonic(), family_cpu_time(daemon.process.pid)
        peer_usage = Usage(peer.pid)
        while time.monotonic() - started < seconds:
            time.sleep(SCRAPE_INTERVAL)
            daemon.get("/metrics")
        share = 100 * (family_cpu_time(daemon.process.pid) - cpu) / (time.monotonic() - started)
        ours, theirs = memory_of(daemon), peer_usage.cost()
        peer.stop(signal.SIGKILL, code=None)

    report.table(["Tool", "Processes", "Memory (MB)", "CPU (% of a core)"],
                 [["clrlens watch", count, ours, share],
                  ["dotnet-counters", 1, theirs.peak / MB, 100 * theirs.cpu / theirs.wall]])
    report.at_most(f"Memory for {count} processes (MB)", ours, 40)
    report.at_most("That beside dotnet-counters' for one", ours * MB / theirs.peak, 1)
    report.at_most(f"CPU for {count} processes (% of a core)", share, 2)


def watching(node: Node, *flags: Argument) -> Watcher:
    @contextlib.contextmanager
    def watch(target: Target, _trace: Path) -> Iterator[Job]:
        pid = node.pid_of(target)
        daemon = node.watch("-p", pid, *flags)
        daemon.wait_until_up(pid)
        if "--profiles" in flags:
            daemon.get(f"/debug/pprof/{pid}/allocs")
        yield daemon.job
        daemon.stop()
        wait_for_detach(target.pid)
    return watch


def web_service(report: Report, runtime: Runtime, folder: Path, seconds: float) -> None:
    with Node(folder) as node, warm_twins(runtime, node.prefix) as shops:
        everything = watching(node, "--profiles", "allocs", "--dir", folder / "incidents")
        for shop in shops:
            with everything(shop, folder):
                serve(shop, 30_000)  # until the JIT has finished with the code for metrics too
        watchers = {"metrics, flight recorder and allocation profiles": everything,
                    "metrics": watching(node)}
        cost = compare(report, PRODUCTS, shops, watchers, seconds)
    report.at_most("CPU added to a request (%)", cost, 3)


def churn(report: Report, runtime: Runtime, folder: Path, minutes: float) -> None:
    """One process stays and emits methods, and every few seconds another replaces the oldest."""
    with Node(folder) as node, Workload(runtime, "emitter", "rate=1000",
                                        prefix=node.prefix) as staying:
        daemon = node.watch("--profiles", "allocs,exceptions", "--dir", folder / "incidents")
        pid = node.pid_of(staying)
        daemon.wait_until_up(pid)
        passing: deque[Workload] = deque()
        sizes = []
        end = time.monotonic() + 60 * minutes
        while time.monotonic() < end:
            passing.append(Workload(runtime, "emitter", "rate=100", prefix=node.prefix))
            if len(passing) > 2:
                with passing.popleft() as oldest:
                    oldest.finish()
            daemon.get(f"/debug/pprof/{pid}/heap?seconds=2")
            daemon.get("/metrics")
            sizes.append(memory_of(daemon))
        for target in passing:
            target.close()

    # The first third fills the windows and the totals.
    thirds = [sizes[i * len(sizes) // 3:(i + 1) * len(sizes) // 3] for i in range(3)]
    report.table([f"{minutes:g} minutes, {len(sizes)} processes", "Median (MB)", "Peak (MB)"],
                 [[name, median(third), max(third)]
                  for name, third in zip(("first third", "second", "last"), thirds)])
    report.at_most("Peak memory of the last third, beside the second's",
                   max(thirds[2]) / max(thirds[1]), 1.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runtime", type=int, default=10)
    parser.add_argument("--part", choices=PARTS, action="append", help="only this one")
    parser.add_argument("--targets", type=int, default=50)
    parser.add_argument("--seconds", type=int, default=20, help="for which those are watched")
    parser.add_argument("--service-seconds", type=float, default=150, help="to measure that for")
    parser.add_argument("--minutes", type=float, default=30, help="of churn")
    options = parser.parse_args()
    runtime = get_runtime(options.runtime)
    report = Report(f"Watching processes on .NET {runtime.version}")
    parts = options.part or PARTS

    with scratch() as folder:
        if "targets" in parts:
            many_targets(report, runtime, folder, options.targets, options.seconds)
        if "service" in parts:
            web_service(report, runtime, folder, options.service_seconds)
        if "churn" in parts:
            churn(report, runtime, folder, options.minutes)
    report.finish()


main()
