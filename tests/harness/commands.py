"""Runs a program to its end or in the background, and checks how it exited."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any, TypeVar

import psutil

from .cache import Unavailable

Argument = str | int | Path
Environment = Mapping[str, str]
Row = dict[str, Any]
T = TypeVar("T")

TIMEOUT = 120.0


def need_program(name: str) -> str:
    if not (path := shutil.which(name)):
        raise Unavailable(f"{name} is not installed")
    return path


def wait_until(condition: Callable[[], T | None], what: str, timeout: float = TIMEOUT) -> T:
    """Polls `condition`, and returns its first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.02)
    return value


def kill_family(process: "subprocess.Popen[Any]") -> None:
    """Kills a process that has not been waited for, and its descendants."""
    if process.poll() is None:
        for descendant in psutil.Process(process.pid).children(recursive=True):
            try:
                descendant.kill()
            except psutil.NoSuchProcess:
                pass
        process.kill()
        process.wait()


def read_all(file: IO[bytes]) -> bytes:
    """What a child has written so far, read without moving the offset that it shares."""
    return os.pread(file.fileno(), os.fstat(file.fileno()).st_size, 0)


@dataclass(frozen=True)
class Result:
    code: int
    output: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.output.decode()

    @property
    def rows(self) -> list[Row]:
        """Standard output as JSON Lines."""
        return [json.loads(line) for line in self.output.splitlines()]


class Job:
    """A program in the background. Leaving its `with` block kills it if it still runs."""

    def __init__(self, command: Sequence[str], env: Environment, stdin: bytes | None,
                 cwd: Path | None) -> None:
        self._description = shlex.join(command)
        self._stdout = tempfile.TemporaryFile()
        self._stderr = tempfile.TemporaryFile()
        self._stdin = stdin
        self.process = subprocess.Popen(
            command, env={**os.environ, **env}, cwd=cwd, stdout=self._stdout, stderr=self._stderr,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE)
        self.pid = self.process.pid

    def __enter__(self) -> "Job":
        return self

    def __exit__(self, *_: object) -> None:
        kill_family(self.process)
        self._stdout.close()
        self._stderr.close()

    @property
    def stdout(self) -> str:
        return read_all(self._stdout).decode(errors="replace")

    @property
    def stderr(self) -> str:
        return read_all(self._stderr).decode(errors="replace")

    def wait_for_output(self, text: str) -> None:
        """Waits until `text` has appeared on either stream."""

        def has_appeared() -> bool:
            ended = self.process.poll() is not None
            appeared = text in self.stdout or text in self.stderr
            assert appeared or not ended, f"{self._description} ended early:\n{self.stderr}"
            return appeared

        wait_until(has_appeared, f"{text!r} from {self._description}")

    def wait(self, code: int | None = 0, timeout: float = TIMEOUT) -> Result:
        """Waits for the end, and asserts the exit code unless `code` is None."""
        self.process.communicate(self._stdin, timeout)
        result = Result(self.process.returncode, read_all(self._stdout), self.stderr)
        assert "Sanitizer" not in result.stderr, f"{self._description}:\n{result.stderr}"
        assert code in (None, result.code), (
            f"{self._description} exited with {result.code}, not {code}:\n"
            f"{self.stdout[-2000:]}{result.stderr}")
        return result

    def stop(self, how: signal.Signals = signal.SIGINT, code: int | None = 0) -> Result:
        self.process.send_signal(how)
        return self.wait(code)


@dataclass(frozen=True)
class Tool:
    """A program with its leading arguments and the variables that it needs."""

    command: Sequence[Argument]
    env: Environment = field(default_factory=dict)

    def under(self, *prefix: Argument) -> "Tool":
        """The same tool, run by a wrapper such as `prlimit` or `unshare`."""
        return replace(self, command=[*prefix, *self.command])

    def argv(self, *arguments: Argument) -> list[str]:
        return [str(word) for word in [*self.command, *arguments]]

    def start(self, *arguments: Argument, env: Environment | None = None,
              stdin: bytes | None = None, cwd: Path | None = None) -> Job:
        """Starts it in the background. `stdin` is sent when the job is waited for."""
        return Job(self.argv(*arguments), {**self.env, **(env or {})}, stdin, cwd)

    def run(self, *arguments: Argument, code: int | None = 0, env: Environment | None = None,
            stdin: bytes | None = None, cwd: Path | None = None,
            timeout: float = TIMEOUT) -> Result:
        with self.start(*arguments, env=env, stdin=stdin, cwd=cwd) as job:
            return job.wait(code, timeout)

    def rows(self, *arguments: Argument, **options: Any) -> list[Row]:
        """The table that a clrlens command prints with `--format jsonl`."""
        words = list(arguments)
        end = words.index("--") if "--" in words else len(words)
        return self.run(*words[:end], "--format", "jsonl", *words[end:], **options).rows
