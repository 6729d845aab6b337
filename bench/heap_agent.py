"""A heap dump through the agent, beside a walk whose events are thrown away."""

import argparse
import socket
import struct
from pathlib import Path
from statistics import median

from harness import CLRLENS, Target, Workload, get_runtime, planted_types
from harness.agent import build_profiler, wait_for_detach
from harness.planted import LEAF, NODE, types_in
from support import MB, Cost, Report, interleave, measure, median_cost, scratch
from support.effect import observe

PROFILER_DECLINED = 0x80131375


def walk_and_discard(target: Target, profiler: Path) -> None:
    path = f"{profiler}\0".encode("utf-16-le")
    request = struct.pack(f"<I16xI{len(path)}sI", 60_000, len(path) // 2, path, 0)
    header = struct.pack("<14sHBBH", b"DOTNET_IPC_V1", 20 + len(request), 3, 1, 0)
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(target.socket))
        connection.sendall(header + request)
        [result] = struct.unpack("<20xI", connection.recv(24, socket.MSG_WAITALL))
    if result != PROFILER_DECLINED:
        raise RuntimeError(f"the profiler that discards the walk failed with {result:#x}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--objects", type=int, default=100_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report(f"Dumping {options.objects:,} objects through the agent")
    scenario = "planted", f"count={options.objects}"
    with scratch() as folder, Workload(get_runtime(), *scenario) as target:
        dump = folder / "heap.gcdump"
        profiler = build_profiler(folder)
        costs: list[Cost] = []

        def collect() -> None:
            costs.append(measure(CLRLENS, "heap", "collect", "-p", target.pid, "-o", dump,
                                 "--via", "agent"))
            wait_for_detach(target.pid)

        # The first collections after planting still move objects and grow the GC's own tables.
        target.ask("collect")
        target.ask("collect")
        runs = interleave({
            "agent": lambda: observe(target, collect),
            "discarded": lambda: observe(target, lambda: walk_and_discard(target, profiler)),
        }, options.repeats)
        types = types_in(CLRLENS, dump)

    pauses = {name: median(each.pause for each in effects) for name, effects in runs.items()}
    growths = {name: max(each.growth for each in effects) / MB for name, effects in runs.items()}
    cost = median_cost(costs)
    report.table(["Walk", "Pause (s)", "Target's growth (MB)"],
                 [[name, pauses[name], growths[name]] for name in runs])
    report.table(["clrlens", "Wall (s)", "CPU (s)", "Peak (MB)"],
                 [["heap collect", cost.wall, cost.cpu, cost.peak / MB]])

    for name in NODE, LEAF:
        report.exactly(name, types[name][0], planted_types(options.objects)[name][0])
    report.at_most("Target's growth (MB)", growths["agent"], 32)
    report.at_most("Pause beside a discarded walk's", pauses["agent"] / pauses["discarded"], 1.3)
    report.at_most("clrlens's peak, in bytes an object", cost.peak / options.objects, 24)
    report.finish()


main()
