"""Real runtimes, samples and peers for tests and benchmarks. See docs/internals/development.md."""

from .cache import Unavailable, cached
from .commands import Job, Result, Row, Tool, need_program, wait_until
from .corpus import Corpus, corpus_names
from .load import Load
from .orders import Orders, orders_place, orders_tool
from .paths import BINARY, ROOT
from .planted import planted_types
from .postgres import Postgres
from .programs import compile_program
from .runtimes import Runtime, get_runtime
from .targets import SERVER_GC, WORKSTATION_GC, Shop, Target, Workload, shop_tool, workload_tool
from .tools import CLRLENS, get_oracle, get_peer
from .users import NOBODY, as_user

__all__ = [
    "BINARY", "CLRLENS", "NOBODY", "ROOT", "SERVER_GC", "WORKSTATION_GC",
    "Corpus", "Job", "Load", "Orders", "Postgres", "Result", "Row", "Runtime", "Shop", "Target",
    "Tool", "Unavailable", "Workload",
    "as_user", "cached", "compile_program", "corpus_names", "get_oracle", "get_peer",
    "get_runtime", "need_program", "orders_place", "orders_tool", "planted_types", "shop_tool",
    "wait_until", "workload_tool",
]
