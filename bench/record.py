"""What recording a busy process costs, beside dotnet-trace."""

import argparse
import functools
import signal
from pathlib import Path

import psutil
from harness import CLRLENS, Tool, Workload, get_peer, get_runtime, wait_until
from support import Cost, Measurement, Report, interleave, median_cost, scratch

PROVIDERS = "Workloads-Ticks:0xffffffffffffffff:5,Microsoft-Windows-DotNETRuntime:0x1c019:4"


def record(tool: Tool, flags: list[str], events: int, trace: Path) -> Cost:
    """Attaches, lets the process log its events, and ends the recording with Ctrl-C."""
    trace.unlink(missing_ok=True)
    with Workload(get_runtime(), "ticks", timeout=600) as target, Measurement(
            tool, *flags, "-p", target.pid, "--providers", PROVIDERS, "--buffersize", 2048,
            "-o", trace, env=target.peer_env) as recorder:
        wait_until(lambda: trace.exists() and target.ask("enabled") == "True", "the session")
        target.ask(f"tick count={events}")
        psutil.Process(recorder.pid).send_signal(signal.SIGINT)
        cost = recorder.finish()

    [info] = CLRLENS.rows("info", trace)
    if not info["complete"] or ("--ring" not in flags and info["events"] < events):
        raise RuntimeError(f"the trace is not whole: {info}")
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    recorders = {
        "dotnet-trace collect": (get_peer("dotnet-trace"), ["collect"]),
        "clrlens record": (CLRLENS, ["record"]),
        "clrlens record --event": (CLRLENS, ["record", "--event", "Exception*"]),
        "clrlens record --ring": (CLRLENS, ["record", "--ring", "16MB"]),
    }
    report = Report("Recording")
    with scratch() as folder:
        runs = interleave(
            {name: functools.partial(record, tool, flags, options.events, folder / "trace.nettrace")
             for name, (tool, flags) in recorders.items()}, options.repeats)
    costs = {name: median_cost(each) for name, each in runs.items()}
    report.costs(f"{options.events:,} events with stacks", costs)

    ours, theirs = costs["clrlens record"], costs["dotnet-trace collect"]
    report.at_most("CPU beside dotnet-trace's", ours.cpu / theirs.cpu, 0.2)
    report.at_most("Memory beside dotnet-trace's", ours.peak / theirs.peak, 0.2)
    for name in "clrlens record --event", "clrlens record --ring":
        report.at_most(f"{name}: CPU beside dotnet-trace's", costs[name].cpu / theirs.cpu, 0.3)
    report.finish()


if __name__ == "__main__":
    main()
