"""A real PostgreSQL of the test's own, on a free loopback port."""

import os
import shutil
import socket
import tempfile
from pathlib import Path

from .cache import Unavailable
from .commands import Tool
from .users import NOBODY


def _program(name: str) -> Tool:
    """Debian keeps the server's programs off the PATH. They refuse to run as root."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default="")
    if not found:
        raise Unavailable("PostgreSQL is not installed; scripts/test installs it")
    tool = Tool([found])
    if os.geteuid() != 0:
        return tool
    return tool.under("setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups")


class Postgres:
    """It runs until its `with` block is left, and lets in only those who know the password."""

    def __init__(self, password: str) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="clrlens-postgres-"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.connection_string = (
            f"Host=127.0.0.1;Port={port};Database=orders;Username=orders;Password={password};"
            "Persist Security Info=true")
        (self._folder / "password").write_text(password)
        if os.geteuid() == 0:
            os.chown(self._folder, NOBODY, NOBODY)
        _program("initdb").run("-D", "data", "-U", "orders", "--pwfile=password", "--auth=md5",
                               "--no-sync", "--no-locale", cwd=self._folder)
        self._server = _program("postgres").start(
            "-D", "data", "-h", "127.0.0.1", "-p", port, "-k", "", "-F", cwd=self._folder)
        self._server.wait_for_output("ready to accept connections")

    def __enter__(self) -> "Postgres":
        return self

    def __exit__(self, *_: object) -> None:
        with self._server:
            self._server.stop()
        shutil.rmtree(self._folder)
