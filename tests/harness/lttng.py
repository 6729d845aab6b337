"""lttng-ust 2.12, the only version that the runtime can use. Debian 11 is the last to have it."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from .cache import Unavailable, cached
from .commands import Environment, need_program

_SUITE = "bullseye"
_PACKAGES = ("liblttng-ust0", "liblttng-ust-ctl4", "liburcu6")


def _run(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    if done.returncode != 0:
        raise Unavailable(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _debian_mirror() -> str:
    """Where this machine's apt gets Debian's own packages."""
    for line in _run("apt-get", "update", "--print-uris").splitlines():
        if found := re.match(r"'(.*/debian)/dists/[a-z]+/InRelease'", line):
            return found[1]
    raise Unavailable("lttng-ust 2.12 comes from Debian 11, and apt has no Debian source here")


def _download(folder: Path) -> None:
    state = folder / "apt"
    (state / "lists/partial").mkdir(parents=True)
    (state / "sources.list").write_text(f"deb {_debian_mirror()} {_SUITE} main\n")
    private = [f"-o{option}" for option in (
        f"Dir::Etc::SourceList={state}/sources.list", "Dir::Etc::SourceParts=/dev/null",
        f"Dir::State::Lists={state}/lists", f"Dir::Cache={state}", "Acquire::Languages=none")]
    _run("apt-get", *private, "update", "--error-on=any")
    _run("apt-get", *private, "download", *_PACKAGES, cwd=state)
    for package in state.glob("*.deb"):
        _run("dpkg", "-x", package, state / "root")
    for library in state.glob("root/usr/lib/*/*.so*"):
        shutil.copy(library, folder, follow_symlinks=False)
    shutil.rmtree(state)


def lttng_libraries() -> Environment:
    """What lets a runtime find lttng-ust 2.12."""
    for program in ("lttng", "apt-get"):
        need_program(program)
    paths = [str(cached("lttng-ust-2.12", _download)), os.environ.get("LD_LIBRARY_PATH")]
    return {"LD_LIBRARY_PATH": ":".join(filter(None, paths))}
