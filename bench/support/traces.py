"""Large real traces, recorded once and kept in the cache."""

import hashlib
from pathlib import Path

from harness import ROOT, Workload, cached, get_runtime

BUSY_PROVIDERS = ",".join([
    "Workloads-Busy:0xffffffffffffffff:5",
    "Microsoft-Windows-DotNETRuntime:0x1c019:5",  # GC, loader, JIT, contention, exceptions, threads
    "Microsoft-DotNETCore-SampleProfiler:0:5",
])


def busy_trace(events: int = 5_000_000) -> Path:
    """A trace of the scenario `busy` on .NET 10, with stacks and a rundown.

    It holds that many application events, and besides them CPU samples, collections, allocation
    ticks, exceptions and contention.
    """
    recipe = (ROOT / "samples/Workloads/Busy.cs").read_text() + BUSY_PROVIDERS

    def record(folder: Path) -> None:
        env = {
            "DOTNET_EnableEventPipe": "1",
            "DOTNET_EventPipeConfig": BUSY_PROVIDERS,
            "DOTNET_EventPipeOutputPath": str(folder / "busy.nettrace"),
            "DOTNET_EventPipeOutputStreaming": "1",
            "DOTNET_EventPipeCircularMB": "0x800",
        }
        with Workload(get_runtime(), "busy", f"events={events}", env=env, timeout=900) as target:
            assert target.finish() == 0, target.stderr

    name = f"traces/busy-{events}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    return cached(name, record) / "busy.nettrace"


def write_repeated(trace: Path, times: int, path: Path) -> None:
    """Writes a trace of format 4 with its blocks repeated, which is far quicker than recording."""
    whole = trace.read_bytes()
    # Only the first block's padding depends on what precedes it; it aligns all the others.
    first = whole.index(b"\x05\x05\x01\x02\0\0\0\x02\0\0\0")
    padding = whole.index(b"Block\x06", first) + len(b"Block\x06") + 4
    content = padding + -padding % 4
    with open(path, "wb") as file:
        file.write(whole[:first])
        for _ in range(times):
            file.write(whole[first:padding])
            file.write(bytes(-file.tell() % 4))
            file.write(memoryview(whole)[content:-1])
        file.write(whole[-1:])
