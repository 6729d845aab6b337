"""What can be seen of the agent from outside, and another profiler to put beside it."""

import contextlib
import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from .commands import wait_until
from .paths import BINARY, ROOT

AGENT_LIBRARY = BINARY.parent / "agent/libclrlens-agent.so"


def _read_each(folder: Path, read: Callable[[Path], str]) -> list[str]:
    found = []
    for entry in folder.iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found.append(read(entry))
    return found


def thread_names(pid: int) -> list[str]:
    return _read_each(Path(f"/proc/{pid}/task"), lambda task: (task / "comm").read_text().strip())


def descriptors(pid: int) -> list[str]:
    return _read_each(Path(f"/proc/{pid}/fd"), os.readlink)


def agent_remains(pid: int) -> list[str]:
    """The agent's threads and mappings in a process."""
    mappings = Path(f"/proc/{pid}/maps").read_text().splitlines()
    return [*(name for name in thread_names(pid) if name.startswith("clrlens")),
            *(line for line in mappings if "clrlens-agent" in line)]


def wait_for_detach(pid: int) -> None:
    wait_until(lambda: not agent_remains(pid), "the agent to detach")


def build_profiler(folder: Path) -> Path:
    """Compiles profiler.c, which says what it does."""
    library = folder / "libprofiler.so"
    subprocess.run([os.getenv("CC", "cc"), "-shared", "-fPIC", "-O1", "-D_GNU_SOURCE",
                    f"-I{ROOT}/src", f"-I{ROOT}/agent", ROOT / "tests/harness/profiler.c",
                    ROOT / "agent/runtime.c", "-o", library], check=True)
    return library


def as_main_profiler(library: Path) -> dict[str, str]:
    """The environment in which a runtime loads that profiler at its start."""
    return {"CORECLR_ENABLE_PROFILING": "1", "CORECLR_PROFILER_PATH": str(library),
            "CORECLR_PROFILER": "{11111111-2222-3333-4444-555555555555}"}
