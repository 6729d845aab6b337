"""Starts the samples as processes to be examined."""

import os
import select
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar

import psutil

from .commands import TIMEOUT, Argument, Environment, Tool, kill_family, read_all
from .programs import revisions_dll, shop_dll, workloads_dll
from .runtimes import Runtime
from .users import as_user

Self = TypeVar("Self", bound="Target")

# .NET 3.1 knows only the COMPlus_ prefix; later versions take both.
SERVER_GC = {"COMPlus_gcServer": "1"}
WORKSTATION_GC = {"COMPlus_gcServer": "0"}


def workload_tool(runtime: Runtime) -> Tool:
    """Workloads.dll. Its `argv(SCENARIO, ...)` is what follows `--` when clrlens launches it."""
    return Tool([runtime.dotnet, workloads_dll()])


def revisions_tool(runtime: Runtime, is_revised: bool) -> Tool:
    return Tool([runtime.dotnet, revisions_dll(is_revised)])


def shop_tool(runtime: Runtime) -> Tool:
    return Tool([runtime.dotnet, shop_dll()])


class Target:
    """A .NET process with a TMPDIR of its own. Leaving its `with` block ends it.

    `prefix` is a wrapper such as `unshare`, and `user` a uid. Unless `wait` is false, the
    constructor returns when the program has said "ready".
    """

    def __init__(self, tool: Tool, *arguments: Argument, env: Environment | None = None,
                 prefix: Sequence[Argument] = (), user: int | None = None, wait: bool = True,
                 timeout: float = TIMEOUT) -> None:
        self.timeout = timeout
        # Not under pytest's tmp_path, since the path of a socket is limited to 107 bytes.
        self.tmpdir = Path(tempfile.mkdtemp(prefix="clrlens-"))
        if user is not None:
            os.chown(self.tmpdir, user, user)
            tool = as_user(tool, user)
        self._stderr = tempfile.TemporaryFile()
        self.process = subprocess.Popen(
            tool.under(*prefix).argv(*arguments), cwd=self.tmpdir, bufsize=0,
            env={**os.environ, "TMPDIR": str(self.tmpdir), **tool.env, **(env or {})},
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=self._stderr)
        self.pid = self.process.pid
        self.greeting = ""
        if wait:
            try:
                self.wait_until_ready()
            except BaseException:
                self.close()
                raise

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait_until_ready(self) -> None:
        """Sets `greeting` to what follows "ready", and `pid` to the runtime's, not a wrapper's."""
        word, _, self.greeting = self.read_line().partition(" ")
        assert word == "ready", f"the target said {word} {self.greeting}"
        first = psutil.Process(self.process.pid)
        family = [first, *first.children(recursive=True)]
        self.pid = next((each for each in family if each.name() == "dotnet"), first).pid

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def stderr(self) -> str:
        return read_all(self._stderr).decode(errors="replace")

    @property
    def socket(self) -> Path:
        [path] = self.tmpdir.glob("dotnet-diagnostic-*-socket")
        return path

    @property
    def peer_env(self) -> Environment:
        """What Microsoft's tools need to find this process."""
        return {"TMPDIR": str(self.tmpdir)}

    def read_line(self) -> str:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], self.timeout)[0]:
            raise TimeoutError(f"the target said nothing for {self.timeout:g} s")
        line = self.process.stdout.readline()
        assert line, f"the target ended with {self.process.wait()}:\n{self.stderr}"
        return line.decode().rstrip("\n")

    def send(self, command: str) -> None:
        """Sends a command, whose answer `read_line` gives later."""
        assert self.process.stdin
        self.process.stdin.write(f"{command}\n".encode())

    def ask(self, command: str) -> str:
        self.send(command)
        return self.read_line()

    def finish(self) -> int:
        """Has the program return from Main, and gives its exit code."""
        assert self.process.stdin
        self.process.stdin.close()
        return self.process.wait(self.timeout)

    def kill(self) -> None:
        kill_family(self.process)

    def close(self) -> None:
        with self.process, self._stderr:
            self.kill()
        shutil.rmtree(self.tmpdir, ignore_errors=True)


class Workload(Target):
    """A scenario of samples/Workloads: `Workload(runtime, "planted", "count=1000")`."""

    def __init__(self, runtime: Runtime, *arguments: Argument, **options: Any) -> None:
        super().__init__(workload_tool(runtime), *arguments, **options)


class Service(Target):
    """A sample that serves HTTP, and greets with its URL."""

    def __init__(self, tool: Tool, *arguments: Argument, **options: Any) -> None:
        super().__init__(tool, "--until-eof=true", *arguments, **options)

    @property
    def port(self) -> int:
        return int(self.greeting.rpartition(":")[2])

    def get(self, path: str) -> tuple[int, str]:
        """The status and body of one request."""
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=self.timeout)) as connection:
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()


class Shop(Service):
    """samples/Shop, which needs .NET 8 or later."""

    def __init__(self, runtime: Runtime, *arguments: Argument, **options: Any) -> None:
        super().__init__(shop_tool(runtime), *arguments, **options)
