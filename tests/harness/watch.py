"""A pid namespace that stands for a machine, and `clrlens watch` on it."""

import os
import re
import shutil
import signal
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import psutil

from .commands import TIMEOUT, Argument, Job, Tool, need_program, wait_until
from .targets import Target
from .tools import CLRLENS

# Its arguments are the new /tmp, a folder that stays visible, and a command.
PRIVATE_TMP = 'mkdir -p "$1/${2#/tmp/}" && mount --bind "$2" "$1/${2#/tmp/}" && ' \
              'mount --rbind "$1" /tmp && shift 2 && exec "$@"'


def _only_child(pid: int) -> psutil.Process:
    parent = psutil.Process(pid)
    wait_until(lambda: bool(parent.children()), f"a child of {pid}")
    return parent.children()[0]


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: match[1].replace("n", "\n"), text)


@dataclass(frozen=True)
class Sample:
    name: str
    labels: Mapping[str, str]
    value: float


class Metrics:
    """One answer of /metrics."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.samples = [
            Sample(name, {key: _unescape(escaped) for key, escaped
                          in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)}, float(value))
            for name, labels, value in re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.M)]

    def select(self, name: str | None = None, **labels: object) -> list[Sample]:
        return [sample for sample in self.samples if name in (None, sample.name)
                and all(sample.labels.get(key) == str(value) for key, value in labels.items())]

    def sum(self, name: str, **labels: object) -> float:
        return sum(sample.value for sample in self.select(name, **labels))


class Daemon:
    """A daemon that listens. `job` has its output, and `process` is the daemon itself."""

    def __init__(self, job: Job) -> None:
        self.job = job
        job.wait_for_output("/metrics\n")
        self.process = _only_child(job.pid)
        self.port = int(re.findall(r"Listening on http://\S+:(\d+)/", job.stderr)[0])
        self.url = f"http://127.0.0.1:{self.port}"
        self.headers: dict[str, str] = {}

    @property
    def log(self) -> str:
        return self.job.stderr

    def check_log(self) -> None:
        """A worker that fails is replaced, so only the log tells."""
        assert not re.search("Sanitizer|runtime error|Assertion", self.log), self.log

    def request(self, path: str, method: str = "GET") -> tuple[int, bytes]:
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT)) as connection:
            connection.request(method, path, headers=self.headers)
            response = connection.getresponse()
            return response.status, response.read()

    def get(self, path: str) -> bytes:
        status, body = self.request(path)
        assert status == 200, f"{path}: {status} {body!r}\n{self.log}"
        return body

    def metrics(self) -> Metrics:
        return Metrics(self.get("/metrics").decode())

    def wait_for_metrics(self, condition: Callable[[Metrics], object], what: str) -> Metrics:
        try:
            return wait_until(lambda: now if condition(now := self.metrics()) else None, what)
        except TimeoutError as error:
            raise TimeoutError(f"{error}:\n{self.metrics().text}\n{self.log}") from None

    def wait_until_up(self, pid: int) -> Metrics:
        """Until the counters of the process come. `pid` is the node's."""
        return self.wait_for_metrics(lambda now: now.sum("clrlens_target_up", pid=pid),
                                     f"the counters of {pid}")

    def worker(self, name: str) -> psutil.Process:
        def find() -> psutil.Process | None:
            for child in self.process.children():
                with suppress(psutil.NoSuchProcess):
                    if child.name() == name:
                        return child
            return None

        return wait_until(find, name)

    def reload(self) -> None:
        self.process.send_signal(signal.SIGHUP)

    def kill(self) -> None:
        self.process.kill()
        self.job.wait(code=None)

    def stop(self) -> None:
        self.process.terminate()
        self.job.wait()


class Node:
    """A daemon on it sees only what was started under its `prefix`. It needs root.

    The daemon's /tmp is its own, but for the folder `shared`, such as a test's tmp_path.
    """

    def __init__(self, shared: Path) -> None:
        self._stack = ExitStack()
        self._shared = shared
        self.tmp = Path(tempfile.mkdtemp(prefix="clrlens-node-"))
        self._stack.callback(shutil.rmtree, self.tmp, ignore_errors=True)
        # A shell that waits also reaps the orphans.
        init = self._stack.enter_context(Tool([need_program("unshare")]).start(
            "--pid", "--kill-child", "sh", "-c", "sleep infinity & wait"))
        self.init = _only_child(init.pid)
        self.prefix: list[Argument] = ["nsenter", "--target", self.init.pid, "--pid",
                                       "unshare", "--mount-proc"]

    def __enter__(self) -> "Node":
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _inside(self, tool: Tool) -> Tool:
        return tool.under(*self.prefix, "sh", "-c", PRIVATE_TMP, "sh", self.tmp, self._shared)

    @property
    def clrlens(self) -> Tool:
        return self._inside(CLRLENS)

    def watch(self, *flags: Argument, under: Sequence[Argument] = ()) -> Daemon:
        """Starts a daemon on a free port. `under` wraps it on the node, and makes no process."""
        daemon = Daemon(self._stack.enter_context(self._inside(CLRLENS.under(*under)).start(
            "watch", "--listen", "127.0.0.1:0", *flags, env={"TMPDIR": "/tmp"})))
        self._stack.callback(daemon.check_log)
        return daemon

    def pid_of(self, target: Target) -> int:
        """As the node numbers it."""
        return int(re.findall(r"NSpid:\t\d+\t(\d+)",
                              Path(f"/proc/{target.pid}/status").read_text())[0])

    def processes(self) -> list[psutil.Process]:
        """All that run on it."""
        namespace = os.readlink(f"/proc/{self.init.pid}/ns/pid")
        found = []
        for process in psutil.process_iter():
            try:
                if os.readlink(f"/proc/{process.pid}/ns/pid") == namespace:
                    found.append(process)
            except OSError:
                pass
        return found
