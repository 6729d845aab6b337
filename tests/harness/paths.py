"""Where the checkout, the binary under test and the download cache are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("CLRLENS") or ROOT / "build/clrlens").absolute()
CORPUS = Path(os.environ.get("CLRLENS_CORPUS") or ROOT.parent / "shared/corpus").absolute()

_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("CLRLENS_CACHE") or _USER_CACHE / "clrlens").absolute()
