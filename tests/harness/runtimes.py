"""Microsoft's builds of the runtime and ASP.NET Core, each in a root of its own."""

import json
import os
import platform
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import sdk
from .cache import cached

VERSIONS = {3: "3.1.32", 6: "6.0.36", 8: "8.0.34", 9: "9.0.23", 10: "10.0.15", 11: "11.0.0"}
USUAL_MAJORS = (8, 10)
DEFAULT_MAJOR = 10

PLATFORM = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"


@dataclass(frozen=True)
class Runtime:
    major: int
    version: str
    root: Path

    @property
    def dotnet(self) -> Path:
        return self.root / "dotnet"

    @property
    def libraries(self) -> Path:
        """The folder of libcoreclr.so and System.Private.CoreLib.dll."""
        return self.root / "shared/Microsoft.NETCore.App" / self.version


def _write_manifest(manifest: Path, library: str) -> None:
    """Lists a framework's files for the host. The package of .NET 3.1 comes without that list."""
    assemblies = {file.name for file in manifest.parent.glob("*.dll")}
    native = {file.name for file in manifest.parent.glob("*.so")} | {"System.Private.CoreLib.dll"}
    manifest.write_text(json.dumps({
        "runtimeTarget": {"name": PLATFORM},
        "targets": {PLATFORM: {library: {"runtime": {name: {} for name in assemblies - native},
                                         "native": {name: {} for name in native}}}},
        "libraries": {library: {"type": "package", "serviceable": False, "sha512": ""}},
    }))


def _install_framework(root: Path, name: str, version: str) -> Path:
    files = sdk.package(f"{name}.Runtime.{PLATFORM}", version) / "runtimes" / PLATFORM
    folder = root / "shared" / name / version
    folder.mkdir(parents=True)
    for file in [*files.glob("lib/*/*"), *files.glob("native/*")]:
        file.chmod(0o755)
        os.link(file, folder / file.name)
    if not (manifest := folder / f"{name}.deps.json").exists():
        _write_manifest(manifest, f"{name}/{version}")
    return folder


def get_runtime(major: int = DEFAULT_MAJOR) -> Runtime:
    version = VERSIONS[major]

    def install(root: Path) -> None:
        libraries = _install_framework(root, "Microsoft.NETCore.App", version)
        _install_framework(root, "Microsoft.AspNetCore.App", version)
        resolver = root / "host/fxr" / version
        resolver.mkdir(parents=True)
        os.link(libraries / "libhostfxr.so", resolver / "libhostfxr.so")
        # The packages lack the launcher. Any version of it runs the runtime that lies beside it.
        shutil.copy(sdk.host(), root / "dotnet")

    return Runtime(major, version, cached(f"runtimes/{version}", install))
