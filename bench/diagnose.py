"""Whether `diagnose` names the culprit first in each incident of samples/Orders.

A run mostly waits, so several go at once. They then compete for the machine, as real services do.
"""

import argparse
import contextlib
import re
import socket
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from harness import CLRLENS, Load, Orders, Row, Runtime, get_runtime, wait_until
from harness.cores import with_runtime
from harness.orders import Partners, orders_tool
from support import Report, scratch

HEAP_LIMIT = {"DOTNET_GCHeapHardLimit": "0x8000000"}


@dataclass(frozen=True)
class Incident:
    kind: str = ""  # of the first finding; "" if there is to be no warning
    culprit: str = ""  # a pattern for its culprit
    before: tuple[str, int] | None = None  # a path, and how often it is requested beforehand
    hanging: tuple[str, ...] = ()  # paths that are requested once, and never answer
    load: tuple[str, ...] = ()  # paths that are requested meanwhile
    pause: float = 0.02
    connections: int = 1
    launch: tuple[str, ...] | None = None  # arguments, if `diagnose` is to start the service
    env: dict[str, str] = field(default_factory=dict)
    from_core: bool = False


def leak(path: str, culprit: str) -> Incident:
    return Incident("managed-leak", culprit, before=(f"/leaks/{path}", 2000))


def growth(kind: str, culprit: str, path: str, calls: int, pause: float) -> Incident:
    return Incident(kind, culprit, before=(path, calls), load=(path,), pause=pause)


INCIDENTS = {
    "cache": leak("cache", "Offer"),
    "event": leak("event", r"ExchangeRates\.Updated"),
    "timer": leak("timer", "Reminder"),
    "token": leak("token", "Download"),
    "generic": leak("generic", "Known<.*Customer>"),
    "channel": leak("channel", "Outbox"),
    "slow-leak": growth("managed-leak", "Known<.*Customer>", "/leaks/generic", 300, 0.02),
    "native": growth("native-leak", r"MemoryController\.Native", "/memory/native", 3000, 0.02),
    "archive": Incident("native-leak", r"MemoryController\.archives",
                        before=("/memory/archive", 600)),
    "thread": Incident("thread-leak", r"MemoryController\.Watch", before=("/memory/thread", 100)),
    "assemblies": growth("assembly-leak", "WriteInvoice", "/memory/invoice", 150, 0.15),
    "spike": Incident("gc-committed", before=("/memory/spike", 1)),
    "deadlock": Incident("deadlock", r"HangsController\.(Ship|Return)",
                         hanging=("/hangs/ship", "/hangs/return")),
    "starvation": Incident("starvation", "CheckCredit", load=("/hangs/credit",), connections=80),
    "await": Incident("stuck-await", "ReceiveReceiptAsync", hanging=("/hangs/pay",)),
    "gate": Incident("stuck-await", r"HangsController\.Approve", hanging=("/hangs/approve",)),
    "n-plus-one": growth("n-plus-one", r"SalesController\.Revenue", "/revenue", 3, 0.5),
    "minimal-n-plus-one": growth("n-plus-one", r"Program\.Main", "/counts", 3, 0.5),
    "dependency": growth("slow-dependency", r"Checkout|Partners\.GetAsync", "/checkout/1", 2, 0),
    "outliers": growth("outliers", r"RenewTokenAsync|Partners\.GetAsync", "/products/1", 20, 0),
    "cpu": growth("cpu", "CheckAddress", "/address", 2, 0),
    "out-of-memory": Incident("out-of-memory", r"CrashesController\.statements", launch=(),
                              hanging=("/crashes/memory",), env=HEAP_LIMIT),
    "out-of-memory-core": Incident("out-of-memory", r"CrashesController\.statements",
                                   hanging=("/crashes/memory",), env=HEAP_LIMIT, from_core=True),
    "unhandled": Incident("crash", "CloseBooks", launch=(), hanging=("/crashes/unhandled",)),
    "unhandled-core": Incident("crash", "CloseBooks", hanging=("/crashes/unhandled",),
                               from_core=True),
    "slow-start": Incident("slow-start", r"WarmUp\.|Partners\.GetAsync",
                           launch=("--slow-start=true",)),
}
HEALTHY = {
    "idle": Incident(),
    "loaded": Incident(before=("/orders/1", 200), load=("/orders/1", "/health", "/orders/2"),
                       connections=2),
}


Outcome = tuple[list[Row], float]  # the findings, and the seconds that they took


def diagnose_process(incident: Incident, runtime: Runtime, folders: list[Path]) -> list[Outcome]:
    """Diagnoses one service once for each folder."""
    core = folders[0].with_suffix(".core")
    dumping = {"DOTNET_DbgEnableMiniDump": "1", "DOTNET_DbgMiniDumpName": str(core)}
    env = incident.env | (dumping if incident.from_core else {})
    outcomes = []
    with Orders(runtime, env=env, timeout=300) as orders, contextlib.ExitStack() as stack:
        if incident.before:
            Load(orders.port, incident.before[:1], requests=incident.before[1], seconds=600).wait()
        for path in incident.hanging:
            orders.begin(path)
        if incident.load:
            stack.enter_context(Load(orders.port, incident.load, pause=incident.pause, seconds=3600,
                                     connections=incident.connections))
            stack.callback(orders.kill)
        if incident.from_core:
            orders.process.wait(300)
        for folder in folders:
            start = time.monotonic()
            findings = (with_runtime(CLRLENS, runtime).rows("diagnose", core) if incident.from_core
                        else CLRLENS.rows("diagnose", "-p", orders.pid, "-o", folder))
            outcomes.append((findings, time.monotonic() - start))
    return outcomes


def diagnose_command(incident: Incident, runtime: Runtime, folder: Path) -> Outcome:
    start = time.monotonic()
    with Partners() as partners, scratch() as home, socket.socket() as connection:
        command = orders_tool(runtime).argv(partners.argument, *incident.launch or ())
        with CLRLENS.start("diagnose", "-o", folder, "--format", "jsonl", "--", *command, cwd=home,
                           env=incident.env) as job:
            for path in incident.hanging:
                port = wait_until(lambda: re.search(r"ready \S+:(\d+)", job.stderr), "the service")
                connection.connect(("127.0.0.1", int(port[1])))
                connection.sendall(f"GET {path} HTTP/1.1\r\nHost: orders\r\n\r\n".encode())
            return job.wait(code=None).rows, time.monotonic() - start


def is_right(incident: Incident, findings: list[Row]) -> bool:
    warnings = [finding for finding in findings if finding["severity"] != "note"]
    if not incident.kind:
        return not warnings
    return bool(warnings and warnings[0]["kind"] == incident.kind
                and re.search(incident.culprit, warnings[0]["culprit"] or ""))


def run(name: str, repeats: int, major: int, parent: Path) -> list[list[object]]:
    incident, runtime = (INCIDENTS | HEALTHY)[name], get_runtime(major)
    folders = [parent / f"{name}-{major}-{number}" for number in range(repeats)]
    outcomes = (diagnose_process(incident, runtime, folders) if incident.launch is None
                else [diagnose_command(incident, runtime, folder) for folder in folders])
    rows = []
    for folder, (findings, seconds) in zip(folders, outcomes):
        if folder.exists():
            assert CLRLENS.rows("diagnose", folder) == findings, f"{folder} says something else"
        first: Row = next((each for each in findings if each["severity"] != "note"), {})
        rows.append([name, major, "right" if is_right(incident, findings) else "wrong",
                     first.get("kind", "no warning"), first.get("culprit") or "", seconds])
        print(*rows[-1], sep="\t", flush=True, file=sys.stderr)
    return rows


@contextlib.contextmanager
def place_for_folders(kept: Path | None) -> Iterator[Path]:
    with scratch() as folder:
        yield kept.resolve() if kept else folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"of {', '.join(INCIDENTS | HEALTHY)}; by default all")
    parser.add_argument("--runtimes", type=int, nargs="+", default=[10])
    parser.add_argument("--healthy-runs", type=int, default=1, help="of each healthy case")
    parser.add_argument("--jobs", type=int, default=6, help="how many run at once")
    parser.add_argument("--keep", type=Path, help="an empty folder for the diagnoses")
    options = parser.parse_args()

    report = Report("Diagnosing the incidents of samples/Orders")
    for major in options.runtimes:
        orders_tool(get_runtime(major))
    with place_for_folders(options.keep) as folders, ThreadPoolExecutor(options.jobs) as pool:
        runs = [pool.submit(run, name, options.healthy_runs if name in HEALTHY else 1, major,
                            folders)
                for major in options.runtimes for name in options.names or HEALTHY | INCIDENTS]
        rows = [row for each in runs for row in each.result()]
    report.table(["Case", ".NET", "Verdict", "First warning", "Its culprit", "Seconds"], rows)
    report.exactly("Wrong answers", sum(row[2] == "wrong" for row in rows), 0)
    report.at_most("The longest run (s)", max(float(str(row[-1])) for row in rows), 30)
    report.finish()


if __name__ == "__main__":
    main()
