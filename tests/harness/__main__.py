"""Fills the cache ahead of the tests, or prints the command that runs one of its programs."""

import argparse
import shlex
import sys
from collections.abc import Callable

from .cache import Unavailable
from .commands import Tool
from .orders import orders_tool, publish_orders
from .programs import aot_program, oracle_dll, revisions_dll, shop_dll, workloads_dll
from .runtimes import DEFAULT_MAJOR, USUAL_MAJORS, VERSIONS, Runtime, get_runtime
from .targets import shop_tool, workload_tool
from .tools import PEERS, get_oracle, get_peer
from .wine import prepare_wine

SAMPLES: dict[str, Callable[[Runtime], Tool]] = {
    "workloads": workload_tool, "shop": shop_tool, "orders": orders_tool}


def compile_all() -> None:
    revisions_dll(is_revised=True)
    for build in (workloads_dll, shop_dll, oracle_dll, publish_orders, aot_program):
        build()


def prepare() -> None:
    for major in USUAL_MAJORS:
        get_runtime(major)
    for name in PEERS:
        get_peer(name)
    compile_all()
    prepare_wine()


def find_tool(name: str, major: int) -> Tool:
    if name in PEERS:
        return get_peer(name)
    if name == "oracle":
        return get_oracle()
    return SAMPLES[name](get_runtime(major))


def main() -> None:
    actions: dict[str, Callable[[], None]] = {"prepare": prepare, "compile": compile_all}
    parser = argparse.ArgumentParser("python3 -m tests.harness", description=__doc__)
    parser.add_argument("what", choices=[*actions, *SAMPLES, "oracle", *PEERS])
    parser.add_argument("major", type=int, nargs="?", choices=VERSIONS, default=DEFAULT_MAJOR)
    arguments = parser.parse_args()
    try:
        if arguments.what in actions:
            actions[arguments.what]()
        else:
            print(shlex.join(find_tool(arguments.what, arguments.major).argv()))
    except (Unavailable, RuntimeError) as error:
        sys.exit(str(error))


main()
