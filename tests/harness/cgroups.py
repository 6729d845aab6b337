"""Real memory cgroups, of version 1 or 2, made beneath the one that we are in."""

import tempfile
from pathlib import Path

from .cache import Unavailable
from .commands import Argument, wait_until

MB = 1 << 20


def _own_cgroup() -> Path:
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in groups:
        return Path("/sys/fs/cgroup/memory" + groups["memory"])
    return Path("/sys/fs/cgroup" + groups[""])


class MemoryCgroup:
    """Leaving its `with` block waits until it is empty, and removes it."""

    def __init__(self) -> None:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="clrlens-test-", dir=_own_cgroup()))
        except OSError as error:
            raise Unavailable(f"cannot make a cgroup: {error}") from error
        self.folder.chmod(0o755)
        self.is_unified = (self.folder / "memory.max").exists()
        if not self.is_unified and not (self.folder / "memory.limit_in_bytes").exists():
            self.folder.rmdir()
            raise Unavailable("our cgroup does not delegate the memory controller")

    def __enter__(self) -> "MemoryCgroup":
        return self

    def __exit__(self, *_: object) -> None:
        wait_until(lambda: not self.pids, "the cgroup to empty")
        self.folder.rmdir()

    def _numbers(self, name: str) -> dict[str, int]:
        return {key: int(number) for key, number in
                map(str.split, (self.folder / name).read_text().splitlines())}

    @property
    def prefix(self) -> list[Argument]:
        """A wrapper that runs a command inside it."""
        return ["sh", "-c", 'echo $$ >"$0" && exec "$@"', self.folder / "cgroup.procs"]

    @property
    def pids(self) -> list[int]:
        return list(map(int, (self.folder / "cgroup.procs").read_text().split()))

    @property
    def used(self) -> int:
        """The bytes that are not cache."""
        usage = self.folder / ("memory.current" if self.is_unified else "memory.usage_in_bytes")
        statistics = self._numbers("memory.stat")
        return int(usage.read_text()) - statistics["active_file"] - statistics["inactive_file"]

    @property
    def oom_kills(self) -> int:
        events = "memory.events" if self.is_unified else "memory.oom_control"
        return self._numbers(events)["oom_kill"]

    def limit(self, size: int) -> None:
        """With no swap to fall back on, and in version 2 with one fate for all, as in a pod."""
        settings = ({"memory.swap.max": 0, "memory.oom.group": 1, "memory.max": size}
                    if self.is_unified else {"memory.swappiness": 0, "memory.limit_in_bytes": size})
        for name, value in settings.items():
            if (self.folder / name).exists():
                (self.folder / name).write_text(str(value))

    def leave_free(self, size: int) -> None:
        self.limit(self.used + size)
