"""Runs unmodified Windows programs with the stand-in for ETW that lies in the folder etw."""

import hashlib
from contextlib import suppress
from pathlib import Path

import psutil

from .cache import cached
from .commands import Tool, need_program
from .wine import windows_path

_SOURCES = Path(__file__).with_name("etw")


def _build(folder: Path) -> None:
    compiler = Tool([need_program("x86_64-w64-mingw32-gcc"), "-Wall", "-Werror", "-static",
                     "-D__USE_MINGW_ANSI_STDIO"])
    launcher = _SOURCES / "launcher.c"
    compiler.run(launcher, _SOURCES / "loading.c", "-o", folder / "launcher.exe", "-lshlwapi")
    compiler.run("-shared", *sorted(set(_SOURCES.glob("*.c")) - {launcher}),
                 "-o", folder / "stand_in.dll", "-lntdll", "-lshlwapi")


class StandIn:
    """One machine's ETW. `wine` is Wine for the programs that are to share it."""

    def __init__(self, wine: Tool, folder: Path) -> None:
        sources = b"".join(file.read_bytes() for file in sorted(_SOURCES.iterdir()))
        built = cached(f"etw/{hashlib.sha256(sources).hexdigest()[:16]}", _build)
        self.wine = Tool([*wine.command, built / "launcher.exe"],
                         {**wine.env, "ETW_STAND_IN": windows_path(folder)})
        self._log = folder / "calls.log"
        self._lines_taken = 0

    def process(self, name: str) -> psutil.Process:
        """The one program of this name that runs with it. Wine makes none a child of another."""
        ours = self.wine.env["ETW_STAND_IN"]
        for each in psutil.process_iter():
            with suppress(psutil.Error):
                if each.name() == name and each.environ().get("ETW_STAND_IN") == ours:
                    return each
        raise ProcessLookupError(name)

    def take_calls(self) -> list[list[str]]:
        """The words of each call since the last time. None may have broken a rule."""
        lines = self._log.read_text().splitlines()[self._lines_taken:]
        self._lines_taken += len(lines)
        assert not [line for line in lines if line.startswith("violation")]
        return [line.split() for line in lines]
