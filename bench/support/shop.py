"""samples/Shop, as the benchmarks of a tool's cost run it."""

import contextlib
from collections.abc import Iterator, Sequence

from harness import Load, Runtime, Shop
from harness.commands import Argument

from .overhead import Work, twins

# A thread pool that spins while it waits would hide the cost in its idle time.
NO_SPINNING = {"DOTNET_ThreadPool_UnfairSemaphoreSpinLimit": "0"}


def serve(shop: Shop, requests: int, paths: Sequence[str] = ("/products",),
          connections: int = 2) -> None:
    """Sends that many requests, of which none may fail."""
    load = Load(shop.port, paths, requests=requests, connections=connections).wait()
    if load.failures:
        raise RuntimeError(load.failures[0])


PRODUCTS: Work[Shop] = Work("A request to /products", serve, 100)


@contextlib.contextmanager
def warm_twins(runtime: Runtime, under: Sequence[Argument] = ()) -> Iterator[tuple[Shop, Shop]]:
    """Two services in which the JIT has finished."""
    with twins(lambda prefix: Shop(runtime, env=NO_SPINNING, prefix=[*under, *prefix])) as shops:
        for shop in shops * 4:
            serve(shop, 4000)
        yield shops
