"""samples/Shop, as the benchmarks of a tool's cost run it."""

from collections.abc import Sequence

from harness import Load, Shop

# A thread pool that spins while it waits would hide the cost in its idle time.
NO_SPINNING = {"DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0"}


def serve(shop: Shop, requests: int, paths: Sequence[str] = ("/products",),
          connections: int = 2) -> None:
    """Sends that many requests, of which none may fail."""
    load = Load(shop.port, paths, requests=requests, connections=connections).wait()
    if load.failures:
        raise RuntimeError(load.failures[0])
