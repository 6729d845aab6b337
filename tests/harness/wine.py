"""clrlens.exe, and Microsoft's runtimes for Windows, under Wine."""

import hashlib
import os
import platform
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import sdk
from .cache import Unavailable, cached
from .commands import Argument, Environment, Tool, need_program
from .paths import ROOT
from .programs import launcher_for, workloads_dll
from .runtimes import VERSIONS
from .targets import Target

EXE = Path(os.environ.get("CLRLENS_EXE") or ROOT / "build/windows/clrlens.exe").absolute()

# Under Wine, .NET 10 crashes in its second or third heap walk, whoever asks for it.
WINDOWS_MAJORS = (8, 9)

_PLATFORM = "win-x64"

# Programs see each other only through one server, whose socket Debian keeps in TMPDIR.
_SETTINGS = {"TMPDIR": tempfile.gettempdir(),
             "WINEDEBUG": "-all", "LC_ALL": "C.UTF-8", "DISPLAY": "", "WAYLAND_DISPLAY": "",
             "WINEDLLOVERRIDES": "mshtml=;winemenubuilder.exe=;winedbg.exe=;winebrowser.exe="}


def _boot(prefix: Path) -> None:
    """Without mscoree, Wine does not ask for Mono. A runtime needs it later, to load assemblies."""
    env = {**_SETTINGS, "WINEPREFIX": str(prefix)}
    env["WINEDLLOVERRIDES"] += ";mscoree="
    Tool(["wine"], env).run("wineboot", "--init", timeout=600)
    Tool(["wine"], env).run("winecfg", "-v", "win10")
    Tool(["wineserver"], env).run("--wait")


def wine_env() -> Environment:
    version = Tool([need_program("wine")], _SETTINGS).run("--version").output
    prefix = cached(f"wine/{hashlib.sha256(version).hexdigest()[:16]}", _boot)
    return {**_SETTINGS, "WINEPREFIX": str(prefix)}


@contextmanager
def running_wine() -> Iterator[Tool]:
    """Gives `wine`, and keeps its server and services up. They end by themselves soon after."""
    wine = Tool(["wine"], wine_env())
    with subprocess.Popen(wine.argv("cmd"), env={**os.environ, **wine.env}, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as keeper:
        assert keeper.stdout and keeper.stdin
        assert keeper.stdout.readline(), "Wine does not start"
        yield wine
        keeper.stdin.close()
        keeper.wait()


def under_wine(wine: Tool, *command: Argument) -> Tool:
    return Tool([*wine.command, *command], wine.env)


def need_exe() -> Path:
    if not EXE.exists():
        raise Unavailable(f"{EXE} is missing; scripts/test builds it")
    return EXE


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def _files(package: str, major: int) -> Path:
    return sdk.package(f"{package}.{_PLATFORM}", VERSIONS[major]) / "runtimes" / _PLATFORM


def windows_workloads(major: int) -> Path:
    """Workloads.exe, in a folder that is also the DOTNET_ROOT of its runtime."""
    dll = workloads_dll()

    def install(root: Path) -> None:
        files = _files("Microsoft.NETCore.App.Runtime", major)
        resolver = root / "host/fxr" / VERSIONS[major]
        libraries = root / "shared/Microsoft.NETCore.App" / VERSIONS[major]
        for folder in (resolver, libraries):
            folder.mkdir(parents=True)
        for file in [*files.glob("lib/*/*"), *files.glob("native/*")]:
            os.link(file, (resolver if file.name == "hostfxr.dll" else libraries) / file.name)
        for file in dll.parent.iterdir():
            os.link(file, root / file.name)
        template = _files("Microsoft.NETCore.App.Host", major) / "native/apphost.exe"
        (root / "Workloads.exe").write_bytes(launcher_for(dll, template))

    return cached(f"windows/{dll.parent.name}-{VERSIONS[major]}", install) / "Workloads.exe"


def dotnet_env(major: int) -> Environment:
    """What Workloads.exe needs to find its runtime."""
    return {"DOTNET_ROOT": windows_path(windows_workloads(major).parent)}


def prepare_wine() -> None:
    if platform.machine() == "x86_64" and shutil.which("wine"):
        wine_env()
        for major in WINDOWS_MAJORS:
            windows_workloads(major)


class WindowsWorkload(Target):
    """A scenario of samples/Workloads. Its `pid` is the one that Windows programs know it by."""

    def __init__(self, wine: Tool, major: int, *arguments: Argument, **options: Any) -> None:
        tool = Tool([*wine.command, windows_workloads(major)], {**wine.env, **dotnet_env(major)})
        super().__init__(tool, *arguments, **options)

    def read_line(self) -> str:
        return super().read_line().rstrip("\r")

    def wait_until_ready(self) -> None:
        super().wait_until_ready()
        self.pid = int(self.ask("pid"))
