"""What scripts/freeze-release has kept of each release."""

import json
import tarfile
from pathlib import Path
from typing import Any

from .commands import Row, Tool
from .paths import ROOT

RELEASES = ROOT / "tests/released"


def releases() -> list[Path]:
    return sorted(RELEASES.iterdir())


def interface_of(release: Path) -> Any:
    return json.loads((release / "interface.json").read_text())


def unpack_files(release: Path, folder: Path) -> Path:
    """Fills the folder with the traces and dumps that the release wrote, and returns it."""
    with tarfile.open(release / "files.tar.xz") as archive:
        for member in archive:
            if content := archive.extractfile(member):
                (folder / member.name).write_bytes(content.read())
    return folder


def live_rows(clrlens: Tool, command: str, pid: int) -> list[Row]:
    """The first rows of a command. One that names PID runs until it is stopped."""
    with clrlens.start(*command.replace("PID", str(pid)).split(), "--format", "jsonl") as job:
        job.wait_for_output("}\n")
        return (job.stop() if "PID" in command else job.wait()).rows
