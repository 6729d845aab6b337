"""samples/Orders: published in each way that users publish, and run beside its partners."""

import functools
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from .commands import Argument, Tool
from .paths import ROOT
from .programs import publish
from .runtimes import PLATFORM, Runtime
from .targets import Service

SOURCES = ROOT / "samples/Orders"

_PUBLISH_OPTIONS = {
    "normal": ["-p:UseAppHost=false"],
    "single-file": ["-r", PLATFORM, "--self-contained", "-p:PublishSingleFile=true"],
    "ready-to-run": ["-r", PLATFORM, "--no-self-contained", "-p:PublishReadyToRun=true"],
}
BUILDS = tuple(_PUBLISH_OPTIONS)


@functools.cache
def publish_orders(build: str = "normal", major: int = 8) -> Path:
    """The folder of a build. Its PDBs name sources as /_/PATH-IN-THE-CHECKOUT."""
    return publish(SOURCES, build, *_PUBLISH_OPTIONS[build], f"-p:OrdersFramework=net{major}.0")


def orders_tool(runtime: Runtime, build: str = "normal") -> Tool:
    """The normal build serves every runtime. The others hold a runtime, or code for just one."""
    folder = publish_orders() if build == "normal" else publish_orders(build, runtime.major)
    return Tool([folder / "Orders"] if build == "single-file"
                else [runtime.dotnet, folder / "Orders.dll"])


def orders_place(file: str, text: str) -> str:
    """FILE:LINE of the one line of the sample's file that has the text."""
    lines = (SOURCES / file).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return f"{Path(file).name}:{number}"


class _PartnerHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Partners"

    def do_GET(self) -> None:
        self.server.closing.wait(Partners.SECONDS[self.path.partition("?")[0]])
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: Any) -> None:
        pass


class Partners(ThreadingHTTPServer):
    """The services that Orders calls, on a free loopback port until its `with` block is left."""

    SECONDS = {"/stock": 0.01, "/fraud": 0.02, "/tax": 0.3, "/token": 0.9, "/settings": 2,
               "/credit": 2}
    request_queue_size = 256

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _PartnerHandler)
        self.closing = threading.Event()
        self.argument = f"--partners=http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """Orders is killed in the middle of its calls."""

    def server_close(self) -> None:
        self.closing.set()
        self.shutdown()
        super().server_close()


class Orders(Service):
    """One of the `BUILDS` of samples/Orders, which needs .NET 8 or later."""

    def __init__(self, runtime: Runtime, *arguments: Argument, build: str = "normal",
                 **options: Any) -> None:
        tool = orders_tool(runtime, build)
        self._partners = Partners()
        self._unanswered: list[socket.socket] = []
        super().__init__(tool, self._partners.argument, *arguments, **options)

    def begin(self, path: str) -> None:
        """Sends a request, and does not wait for the answer."""
        self._unanswered.append(socket.create_connection(("127.0.0.1", self.port)))
        self._unanswered[-1].sendall(f"GET {path} HTTP/1.1\r\nHost: orders\r\n\r\n".encode())

    def close(self) -> None:
        super().close()
        self._partners.server_close()
        for connection in self._unanswered:
            connection.close()
