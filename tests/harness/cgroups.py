"""Real cgroups, of version 1 or 2, made beneath the one that we are in."""

import tempfile
from pathlib import Path
from typing import TypeVar

from .cache import Unavailable
from .commands import Argument, wait_until

MB = 1 << 20
Self = TypeVar("Self", bound="_Cgroup")


def _own_cgroup(controller: str) -> Path:
    lines = Path("/proc/self/cgroup").read_text().split()
    groups = {name: line.split(":", 2)[2] for line in lines
              for name in line.split(":")[1].split(",")}
    if controller in groups:
        return Path(f"/sys/fs/cgroup/{controller}{groups[controller]}")
    return Path("/sys/fs/cgroup" + groups[""])


class _Cgroup:
    """Leaving its `with` block waits until it is empty, and removes it."""

    def __init__(self, controller: str, limit_of_version_1: str) -> None:
        try:
            self.folder = Path(tempfile.mkdtemp(prefix="clrlens-test-",
                                                dir=_own_cgroup(controller)))
        except OSError as error:
            raise Unavailable(f"cannot make a cgroup: {error}") from error
        self.folder.chmod(0o755)
        self.is_unified = (self.folder / f"{controller}.max").exists()
        if not self.is_unified and not (self.folder / limit_of_version_1).exists():
            self.folder.rmdir()
            raise Unavailable(f"our cgroup does not delegate the {controller} controller")

    def __enter__(self: Self) -> Self:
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


class CpuCgroup(_Cgroup):
    def __init__(self) -> None:
        super().__init__("cpu", "cpu.cfs_quota_us")

    def limit(self, cores: float) -> None:
        """The kernel's period is 100 ms."""
        name = "cpu.max" if self.is_unified else "cpu.cfs_quota_us"
        (self.folder / name).write_text(str(round(cores * 100_000)))


class MemoryCgroup(_Cgroup):
    def __init__(self) -> None:
        super().__init__("memory", "memory.limit_in_bytes")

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
