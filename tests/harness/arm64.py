"""Microsoft's runtime for arm64, run by qemu-user, which emulates no perf events or ptrace."""

import shutil
from pathlib import Path

from . import sdk
from .commands import Tool, need_program
from .programs import launcher_for, workloads_dll
from .runtimes import DEFAULT_MAJOR, VERSIONS

_PLATFORM = "linux-arm64"
_VERSION = VERSIONS[DEFAULT_MAJOR]

# The C and C++ libraries that come with Debian's cross-compiler.
_LIBRARIES = "/usr/aarch64-linux-gnu"


def emulator() -> str:
    return need_program("qemu-aarch64")


def _files(package: str) -> Path:
    return sdk.package(f"{package}.{_PLATFORM}", _VERSION) / "runtimes" / _PLATFORM


def runtime_folder(root: Path) -> Path:
    return root / "shared/Microsoft.NETCore.App" / _VERSION


def install_workloads(root: Path) -> Tool:
    """Fills a folder with the runtime and samples/Workloads, and gives the command for those."""
    files = _files("Microsoft.NETCore.App.Runtime")
    resolver = root / "host/fxr" / _VERSION
    for folder in (runtime_folder(root), resolver):
        folder.mkdir(parents=True)
    for file in [*files.glob("lib/*/*"), *files.glob("native/*")]:
        shutil.copy(file, resolver if file.name == "libhostfxr.so" else runtime_folder(root))

    shutil.copytree(workloads_dll().parent, root / "app")
    launcher = root / "app/Workloads"
    template = _files("Microsoft.NETCore.App.Host") / "native/apphost"
    launcher.write_bytes(launcher_for(workloads_dll(), template))
    launcher.chmod(0o755)
    # With W^X, a long loop crashes the runtime under qemu, whether or not it is traced.
    return Tool([emulator(), "-L", _LIBRARIES, "-E", f"DOTNET_ROOT={root}", launcher],
                {"DOTNET_EnableWriteXorExecute": "0"})
