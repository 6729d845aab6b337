"""A shell in a terminal of its own: tmux, on a private socket."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import psutil

from .cache import Unavailable
from .commands import wait_until


class Terminal:
    """Leaving its `with` block ends the shell and all that runs in it."""

    def __init__(self, width: int = 80, height: int = 24) -> None:
        if not shutil.which("tmux"):
            raise Unavailable("tmux is not installed")
        self._folder = Path(tempfile.mkdtemp(prefix="clrlens-"))
        # Unlike bash, it edits no lines, and so does not mend the terminal's modes by itself.
        self._tmux("new-session", "-d", "-x", str(width), "-y", str(height),
                   "env", "-u", "NO_COLOR", "-u", "ENV", "PS1=$ ", "sh", "-i")
        self._shell = psutil.Process(int(self.ask("pane_pid")))
        self.wait_for("$")
        self._modes = self._read_modes()

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        family = self._shell.children(recursive=True) if self._shell.is_running() else []
        for process in family:
            try:
                process.kill()
            except psutil.NoSuchProcess:
                pass
        self._tmux("kill-server", check=False)
        shutil.rmtree(self._folder)

    def _tmux(self, *arguments: str, check: bool = True) -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", str(self._folder / "socket"), *arguments]
        return subprocess.run(command, check=check, capture_output=True, encoding="utf-8").stdout

    def _read_modes(self) -> bytes:
        return subprocess.check_output(["stty", "-g", "-F", self.ask("pane_tty")])

    def ask(self, variable: str) -> str:
        return self._tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def enter(self, line: str) -> None:
        self._tmux("send-keys", "-l", line + "\n")

    def start(self, command: Sequence[str]) -> psutil.Process:
        """Runs a command that takes the whole screen, and gives its process once it has."""
        self.enter(shlex.join(command))
        wait_until(lambda: self.ask("alternate_on") == "1", "the screen to be taken")
        [process] = self._shell.children()
        return process

    def press(self, *keys: str) -> None:
        self._tmux("send-keys", *keys)

    def resize(self, width: int, height: int) -> None:
        self._tmux("resize-window", "-x", str(width), "-y", str(height))

    def hang_up(self) -> None:
        self._tmux("kill-server")

    def text(self, with_colors: bool = False) -> str:
        return self._tmux("capture-pane", "-p", *(["-e"] if with_colors else []))

    def wait_for(self, wanted: str | Callable[[str], object]) -> str:
        """Gives the screen once it has the text, or satisfies the condition."""

        def look() -> str | None:
            text = self.text()
            return text if (wanted in text if isinstance(wanted, str) else wanted(text)) else None

        try:
            return wait_until(look, repr(wanted), timeout=60)
        except TimeoutError as error:
            raise TimeoutError(f"{error}; the screen is:\n{self.text()}") from None

    def wait_until_restored(self) -> None:
        wait_until(lambda: (self.ask("alternate_on"), self.ask("cursor_flag"),
                            self.ask("wrap_flag"), self._read_modes())
                   == ("0", "1", "1", self._modes), "the terminal to be restored")

    def exit_code(self) -> int:
        """Of the last command, which must have given the terminal back."""
        self.wait_until_restored()
        self.enter("echo code=$?=")
        answer = re.compile(r"code=(\d+)=")
        return int(answer.findall(self.wait_for(answer.search))[-1])
