"""Writing a core and counting its heap, beside dotnet-dump."""

import argparse
from statistics import median

from harness import CLRLENS, Workload, get_peer, get_runtime
from harness.agent import wait_for_detach
from harness.cores import with_runtime
from support import MB, Report, interleave, measure, median_cost, scratch
from support.effect import observe

PING_INTERVAL = 0.001


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=40_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report(f"A core with {options.objects:,} objects")
    runtime, peer = get_runtime(), get_peer("dotnet-dump")
    with scratch() as folder, Workload(runtime, "planted", f"count={options.objects}") as target:
        cores = {name: folder / name for name in ("clrlens", "dotnet-dump")}

        def dump() -> None:
            CLRLENS.run("dump", "-p", target.pid, "-o", cores["clrlens"])
            wait_for_detach(target.pid)

        def collect() -> None:
            peer.run("collect", "-p", target.pid, "-o", cores["dotnet-dump"], "--type", "Heap",
                     env=target.peer_env, timeout=600)

        target.ask("collect")
        effects = interleave({"clrlens": lambda: observe(target, dump, PING_INTERVAL),
                              "dotnet-dump": lambda: observe(target, collect, PING_INTERVAL)},
                             options.repeats)
        sizes = {name: core.stat().st_blocks * 512 / MB for name, core in cores.items()}
        counts = interleave({
            "clrlens": lambda: measure(with_runtime(CLRLENS, runtime), "heap", "types",
                                       cores["clrlens"]),
            "dotnet-dump": lambda: measure(peer, "analyze", cores["clrlens"], "-c",
                                           "dumpheap -stat", "-c", "exit"),
        }, options.repeats)

    stalls = {name: median(effect.pause for effect in each) for name, each in effects.items()}
    costs = {name: median_cost(each) for name, each in counts.items()}
    report.table(["Writing", "Longest stall (s)", "On disk (MB)"],
                 [[name, stalls[name], sizes[name]] for name in cores])
    report.costs("Counting by type", costs)
    report.at_most("Stall beside dotnet-dump's", stalls["clrlens"] / stalls["dotnet-dump"], 1 / 20)
    report.at_least("Times faster than dumpheap -stat",
                    costs["dotnet-dump"].wall / costs["clrlens"].wall, 10)
    report.finish()


main()
