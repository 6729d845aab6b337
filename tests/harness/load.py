"""Sends a bounded stream of requests to a server on the loopback address."""

import itertools
import threading
import time
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException

from .commands import TIMEOUT


class Load:
    """Requests `paths` in turn from the moment it is made.

    It ends after `requests`, after `seconds`, or on leaving its `with` block, whichever is first.
    Each connection rests for `pause` seconds between requests. An answer other than 200 is a
    failure, as is a broken connection.
    """

    def __init__(self, port: int, paths: Sequence[str] = ("/products",), *,
                 requests: int = 1_000_000, seconds: float = TIMEOUT, connections: int = 2,
                 pause: float = 0) -> None:
        self.completed = 0
        self.failures: list[str] = []
        self.slowest_seconds = 0.0
        self._paths = itertools.islice(itertools.cycle(paths), requests)
        self._deadline = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._drive, args=(port, pause), daemon=True)
                         for _ in range(connections)]
        for thread in self._threads:
            thread.start()

    def __enter__(self) -> "Load":
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.wait()

    def wait(self) -> "Load":
        for thread in self._threads:
            thread.join()
        return self

    def _next_path(self) -> str | None:
        with self._lock:
            return next(self._paths, None) if time.monotonic() < self._deadline else None

    def _drive(self, port: int, pause: float) -> None:
        with closing(HTTPConnection("127.0.0.1", port, timeout=TIMEOUT)) as connection:
            while not self._stopping.wait(pause) and (path := self._next_path()):
                try:
                    self._request(connection, path)
                except ConnectionRefusedError as error:
                    self.failures.append(f"{path}: {error!r}")
                    return
                except (OSError, HTTPException) as error:
                    self.failures.append(f"{path}: {error!r}")
                    connection.close()

    def _request(self, connection: HTTPConnection, path: str) -> None:
        started = time.monotonic()
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
        with self._lock:
            self.slowest_seconds = max(self.slowest_seconds, time.monotonic() - started)
            if response.status == 200:
                self.completed += 1
            else:
                self.failures.append(f"{path}: status {response.status}")
