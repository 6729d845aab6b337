"""clrlens, and the programs that it is compared with."""

import os
import shlex

from . import sdk
from .commands import Tool
from .paths import BINARY
from .programs import oracle_dll
from .runtimes import get_runtime

PEERS = ("dotnet-gcdump", "dotnet-trace", "dotnet-counters", "dotnet-dump")
PEER_VERSION = "10.0.750501"

# A sanitiser's own exit code is 1, which a test of a failure would take for the right answer.
CLRLENS = Tool([*shlex.split(os.getenv("CLRLENS_EMULATOR", "")), BINARY],
               {"ASAN_OPTIONS": "exitcode=99", "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1"})


def get_peer(name: str) -> Tool:
    """One of PEERS. It finds a target only if it is given the target's `peer_env`."""
    [program] = sdk.package(name, PEER_VERSION).glob(f"tools/*/any/{name}.dll")
    return Tool([get_runtime().dotnet, program], {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"})


def get_oracle() -> Tool:
    """The program in tests/oracle, which reads a trace with TraceEvent."""
    return Tool([get_runtime().dotnet, oracle_dll()])
