"""What the kernel allows of perf events here, and ways to confine one program."""

import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from .commands import Tool

_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[platform.machine()]
_CLONE = {"x86_64": 56, "aarch64": 220}[platform.machine()]

# A counter of CPU time for the caller: with the kernel's side if argv[1] is 1.
_PROBE = f"""
import ctypes, struct, sys
attributes = struct.pack("II32xQ", 1, 64, 0 if sys.argv[1] == "1" else 1 << 5).ljust(64, b"\\0")
sys.exit(ctypes.CDLL(None).syscall({_PERF_EVENT_OPEN}, attributes, 0, -1, -1, ctypes.c_long(0)) < 0)
"""

# Installs the steps of a classic BPF program that argv[1] lists, and runs the rest.
_FILTER = """
import ast, ctypes, os, struct, sys
steps = ast.literal_eval(sys.argv[1])
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
prctl, NO_NEW_PRIVS, SET_SECCOMP, zero = ctypes.CDLL(None).prctl, 38, 22, ctypes.c_long(0)
assert prctl(NO_NEW_PRIVS, ctypes.c_long(1), zero, zero, zero) == 0
program = struct.pack("HP", len(steps), ctypes.addressof(code))
assert prctl(SET_SECCOMP, ctypes.c_long(2), program) == 0
os.execvp(sys.argv[2], sys.argv[2:])
"""
_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 6
_ALLOW, _KILL, _EPERM, _EACCES = 0x7fff0000, 0x80000000, 0x50001, 0x5000d


def _seccomp(call: int, answer: int, argument: tuple[int, int] | None = None) -> list[str]:
    """A wrapper whose filter answers the call so, or only if an argument (index, value) fits."""
    rest = [(_RETURN, 0, 0, answer)]
    if argument:
        rest = [(_LOAD, 0, 0, 16 + 8 * argument[0]), (_IF_EQUAL, 0, 1, argument[1]), *rest]
    steps = [(_LOAD, 0, 0, 0), (_IF_EQUAL, 0, len(rest), call), *rest, (_RETURN, 0, 0, _ALLOW)]
    return [sys.executable, "-c", _FILTER, repr(steps)]


def paranoia() -> int:
    setting = Path("/proc/sys/kernel/perf_event_paranoid")
    return int(setting.read_text()) if setting.exists() else 3


def why_no_perf_events(with_kernel: bool = False) -> str | None:
    """None if this user may open them. The answer does not depend on clrlens."""
    if subprocess.run([sys.executable, "-c", _PROBE, str(int(with_kernel))]).returncode == 0:
        return None
    return (f"perf events{' of the kernel' if with_kernel else ''} are forbidden to user "
            f"{os.getuid()}, by seccomp or by perf_event_paranoid, which is {paranoia()}")


def need_perf_events(with_kernel: bool = False) -> None:
    """Skips the test where they are forbidden. Anywhere else, a recording without them fails it."""
    if reason := why_no_perf_events(with_kernel):
        pytest.skip(reason)


def need_file_opens() -> None:
    """The same for the tracepoints of system calls."""
    need_perf_events(with_kernel=True)
    look = "test -r /sys/kernel/tracing/events/syscalls/sys_enter_openat/id"
    script = f"{look} || unshare -m sh -c 'mount -t tracefs none /sys/kernel/tracing && {look}'"
    if subprocess.run(["sh", "-c", script], capture_output=True).returncode != 0:
        pytest.skip(f"the kernel shows user {os.getuid()} no tracepoints of system calls")


def without_perf_events(tool: Tool, as_the_kernel: bool = False) -> Tool:
    """EPERM, as in Docker; or EACCES, once the kernel has had its chance to reject odd flags."""
    flags, close_on_exec = 4, 8
    return tool.under(*(_seccomp(_PERF_EVENT_OPEN, _EACCES, (flags, close_on_exec))
                        if as_the_kernel else _seccomp(_PERF_EVENT_OPEN, _EPERM)))


def under_seccomp(kills_fork: bool = False) -> list[str]:
    """A wrapper with a filter like Docker's, or else one that kills for a clone with no flags."""
    return _seccomp(_CLONE, _KILL, (0, 0)) if kills_fork else _seccomp(_PERF_EVENT_OPEN, _EPERM)


def in_own_root(script: str = ":") -> list[str]:
    """A wrapper for a root like a container's, with our folders. The script sees it as /mnt."""
    build = ("mount -t tmpfs none /mnt; for d in /*; do [ $d = /mnt ] || ! [ -d $d ] || "
             "{ mkdir /mnt$d; mount --rbind $d /mnt$d; }; done")
    return ["unshare", "--mount", "sh", "-ec", f'{build}; {script}; exec chroot /mnt "$@"', "sh"]
