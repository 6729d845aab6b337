"""Runs scripts/package, and opens what it has made."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from .commands import Tool, need_program
from .paths import ROOT

VERSION = re.findall(r"project\(clrlens VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
BUILD_TIMEOUT = 1800
EPOCH = 1_700_000_000


@dataclass(frozen=True)
class Packages:
    folder: Path
    arch: str

    @property
    def tarball(self) -> Path:
        return self.folder / f"clrlens-{VERSION}-linux-{self.arch}.tar.gz"

    @property
    def image(self) -> Path:
        return self.folder / f"clrlens-{VERSION}-linux-{self.arch}.oci.tar"

    def deb(self, name: str) -> Path:
        return self.folder / f"{name}_{VERSION}_{self.arch}.deb"

    def unpack(self, prefix: Path) -> Path:
        """Installs the tarball as docs/install.md says, and gives the binary."""
        Tool(["tar"]).run("-xf", self.tarball, "-C", prefix, "--strip-components=1")
        return prefix / "bin/clrlens"


def make_packages(folder: Path, checkout: Path = ROOT, arch: str | None = None) -> Packages:
    native = subprocess.check_output([need_program("dpkg"), "--print-architecture"], text=True)
    packages = Packages(folder, arch or native.strip())
    Tool([checkout / "scripts/package"], {"SOURCE_DATE_EPOCH": str(EPOCH)}).run(
        "--arch", packages.arch, "--output", folder, timeout=BUILD_TIMEOUT)
    return packages
