"""The installed .NET SDK, which serves only to download packages and to compile C#."""

import functools
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .cache import Unavailable, cached
from .paths import CACHE

# A download needs no target framework, but a project must name one that the SDK has.
_DOWNLOAD_PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <TargetFramework>net$(BundledNETCoreAppTargetFrameworkVersion)</TargetFramework>
    <DisableImplicitFrameworkReferences>true</DisableImplicitFrameworkReferences>
    <UseAppHost>false</UseAppHost>
    <NuGetAudit>false</NuGetAudit>
  </PropertyGroup>
  <ItemGroup><PackageDownload Include="{name}" Version="[{version}]" /></ItemGroup>
</Project>
"""


@functools.cache
def _newest_sdk() -> Path:
    """The folder ROOT/sdk/VERSION."""
    for command in ("dotnet", f"{CACHE}/sdk/lib/dotnet/dotnet"):
        if not shutil.which(command):
            continue
        listing = subprocess.check_output([command, "--list-sdks"], text=True)
        if sdks := re.findall(r"^(\S+) \[(.+)\]$", listing, re.MULTILINE):
            version, folder = sdks[-1]
            return Path(folder, version)
    raise Unavailable("no .NET SDK was found; scripts/test installs one")


def host() -> Path:
    """The `dotnet` executable itself, with no link or wrapper before it."""
    return _newest_sdk().parents[1] / "dotnet"


def compiler() -> list[Path]:
    """The command of the C# compiler, which is several times faster than `dotnet build`."""
    return [host(), _newest_sdk() / "Roslyn/bincore/csc.dll"]


def package(name: str, version: str) -> Path:
    """The unpacked NuGet package, downloaded from the sources that NuGet is set up with."""

    def download(folder: Path) -> None:
        print(f"Downloading {name} {version}", file=sys.stderr)
        project = folder / "download.csproj"
        project.write_text(_DOWNLOAD_PROJECT.format(name=name, version=version))
        restore = subprocess.run(
            [host(), "restore", project, "--packages", folder, "--disable-build-servers"],
            stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if restore.returncode != 0:
            raise Unavailable(f"cannot download {name} {version}:\n"
                              f"{restore.stdout}{restore.stderr}")

    return cached(f"packages/{name}-{version}", download) / name.lower() / version
