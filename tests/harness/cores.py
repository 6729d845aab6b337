"""ELF cores: those that tools write of a target, and sketches."""

import platform
import struct
import subprocess
from dataclasses import replace
from pathlib import Path

from .commands import Tool
from .paths import CACHE
from .runtimes import Runtime

_PT_LOAD, _PT_NOTE, _PN_XNUM = 1, 4, 0xffff
_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SEGMENT = struct.Struct("<IIQQQQQQ")
_SECTION_SIZE = 64


def with_runtime(clrlens: Tool, runtime: Runtime) -> Tool:
    """clrlens on a machine that has that runtime, and those that the SDK put into single files."""
    return replace(clrlens, env={**clrlens.env, "DOTNET_ROOT": str(runtime.root),
                                 "NUGET_PACKAGES": str(CACHE / "nuget")})


def createdump(runtime: Runtime, pid: int, core: Path, kind: str = "--withheap") -> Path:
    subprocess.run([runtime.libraries / "createdump", kind, "-f", core, str(pid)], check=True,
                   capture_output=True)
    return core


def file_offset(core: Path, address: int) -> int:
    """Where the core keeps the byte of that address."""
    with core.open("rb") as file:
        header = _HEADER.unpack(file.read(_HEADER.size))
        file.seek(header[5])
        for kind, _, offset, start, _, size, *_ in _SEGMENT.iter_unpack(
                file.read(header[10] * _SEGMENT.size)):
            if kind == _PT_LOAD and start <= address < start + size:
                return int(offset + address - start)
    raise KeyError(hex(address))


def core_start(segments: int, notes_size: int = 0) -> bytes:
    """The headers of a core, up to its first segment, which has the notes. Zeroes may follow."""
    machine = 183 if platform.machine() == "aarch64" else 62
    first = _HEADER.size + _SECTION_SIZE
    return (_HEADER.pack(b"\x7fELF\2\1\1", 4, machine, 1, 0, first, _HEADER.size, 0, _HEADER.size,
                         _SEGMENT.size, _PN_XNUM, _SECTION_SIZE, 1, 0)
            + struct.pack("<44xI16x", segments)
            + _SEGMENT.pack(_PT_NOTE, 0, first + segments * _SEGMENT.size, 0, 0, notes_size, 0, 4))
