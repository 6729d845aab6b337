"""A program that passes for a .NET runtime, and answers sessions in the manner that it is given."""

import contextlib
import itertools
import os
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from .sketches import Nettrace

EVENTPIPE_COMMANDS, STOP = 2, 1
HEADER = Nettrace.file()[:-4]


def stream(manner: str) -> Iterator[bytes]:
    yield HEADER
    for turn in itertools.count():
        if manner == "garbage":
            yield bytes(range(256)) * 256
        elif manner == "types":
            yield Nettrace.type(turn + 1, name=f"Type{turn}")
        elif manner == "names":
            yield Nettrace.type(turn + 1, name=f"Type{turn}".ljust(60000, "x"))
        else:
            yield Nettrace.threads(range(20000 * turn + 1, 20000 * (turn + 1) + 1))


def reply(status: int, payload: bytes) -> bytes:
    return b"DOTNET_IPC_V1\0" + struct.pack("<HBBH", 20 + len(payload), 255, status, 0) + payload


def serve(connection: socket.socket, manner: str) -> None:
    with connection, contextlib.suppress(OSError):
        request = connection.recv(1 << 16)
        if manner == "silence":
            connection.recv(1)
        elif request[16:17] != bytes([EVENTPIPE_COMMANDS]):
            connection.sendall(reply(255, struct.pack("<I", 0x80131385)))  # an unknown command
        else:
            connection.sendall(reply(0, struct.pack("<Q", 4096)))
            for part in stream(manner) if request[17] != STOP else ():
                connection.sendall(part)


def main(manner: str) -> None:
    started = Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19]
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(f"{os.environ['TMPDIR']}/dotnet-diagnostic-{os.getpid()}-{started}-socket")
    listener.listen()
    for _ in range(2):  # as a runtime has
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    print("ready", flush=True)
    while True:
        threading.Thread(target=serve, args=(listener.accept()[0], manner), daemon=True).start()


if __name__ == "__main__":
    main(sys.argv[1])
