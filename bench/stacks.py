"""The stacks of a process, beside a snapshot of its heap and beside dotnet-dump."""

import argparse
from functools import partial
from statistics import median

from harness import CLRLENS, Workload, get_peer, get_runtime
from harness.agent import wait_for_detach
from support import Report, interleave, measure, median_cost, scratch
from support.effect import observe

PING_INTERVAL = 0.001
NOISE = 1.25  # between two forks of one process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()

    report = Report(f"The stacks of a process with {options.objects:,} objects")
    runtime, peer = get_runtime(), get_peer("dotnet-dump")
    with scratch() as folder, Workload(runtime, "planted", f"count={options.objects}") as target:
        core = folder / "core"

        def run(*command: str) -> None:
            CLRLENS.run(*command, "-p", target.pid, "--via", "snapshot")
            wait_for_detach(target.pid)

        target.ask("collect")
        effects = interleave({
            name: partial(observe, target, partial(run, *name.split()), PING_INTERVAL)
            for name in ("stacks", "heap types")}, options.repeats)
        runs = interleave({
            "stacks": lambda: measure(CLRLENS, "stacks", "-p", target.pid),
            "dotnet-dump collect": lambda: measure(peer, "collect", "-p", target.pid, "-o", core,
                                                   "--type", "Heap", env=target.peer_env),
            "clrstack -all": lambda: measure(peer, "analyze", core, "-c", "clrstack -all",
                                             "-c", "exit"),
        }, options.repeats)

    stalls = {name: median(effect.pause for effect in each) for name, each in effects.items()}
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.table(["Command", "Longest stall (s)"], [[*row] for row in stalls.items()])
    report.costs("Showing the stacks", costs)
    report.at_most("Stall beside a snapshot's", stalls["stacks"] / stalls["heap types"], NOISE)
    report.at_most("Time beside dotnet-dump's", costs["stacks"].wall / (
        costs["dotnet-dump collect"].wall + costs["clrstack -all"].wall), 1 / 5)
    report.finish()


main()
