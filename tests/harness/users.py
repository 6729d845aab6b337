"""Lets a test that runs as root start programs as an ordinary user."""

import atexit
import functools
import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from .commands import Tool

NOBODY = 65534


def _link_or_copy(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


@functools.cache
def _public_copy(file: Path) -> Path:
    """A copy of a program that anyone can reach, which is seldom so under root's home."""
    folder = Path(tempfile.mkdtemp(prefix="clrlens-public-"))
    atexit.register(shutil.rmtree, folder)
    if file.name == "dotnet" or file.suffix == ".dll":
        shutil.copytree(file.parent, folder, copy_function=_link_or_copy, dirs_exist_ok=True)
    else:
        shutil.copy(file, folder)
    folder.chmod(0o755)
    return folder / file.name


def as_user(tool: Tool, uid: int = NOBODY) -> Tool:
    """The same tool, run by `uid` with no groups and no capabilities."""
    command = [_public_copy(word) if isinstance(word, Path) else word for word in tool.command]
    return replace(tool, command=command).under(
        "setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups")
