"""Folders that are made once and shared by every checkout and test process of a user."""

import fcntl
import shutil
from collections.abc import Callable
from pathlib import Path

from .paths import CACHE


class Unavailable(Exception):
    """Something that a test needs cannot be had on this machine."""


def cached(name: str, make: Callable[[Path], None]) -> Path:
    """Returns the cache's folder `name`, which `make` fills the first time.

    The folder appears whole or not at all, and concurrent callers wait for the first.
    """
    folder = CACHE / name
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = Path(f"{folder}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(folder)
    return folder
