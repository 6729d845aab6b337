"""The size of the page for a large heap and a large trace, and how soon Chromium can use it."""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from harness import CLRLENS, Workload, get_runtime
from harness.browser import Browser, exported_total, page_tables
from support import Report, measure, scratch
from support.measure import MB
from support.traces import busy_trace

PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"

Steps = dict[str, Callable[[], object]]


def time_steps(report: Report, subject: str, steps: Steps, repeats: int) -> None:
    """Each step ends when its result has been painted."""
    seconds: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(repeats):
        for name, step in steps.items():
            started = time.monotonic()
            step()
            seconds[name].append(time.monotonic() - started)
    for name, each in seconds.items():
        report.at_most(f"{subject}: seconds to {name}", statistics.median(each), 2)


def step(browser: Browser, action: Callable[[], object], sign: str) -> Callable[[], object]:
    def run() -> None:
        action()
        browser.wait_for(sign)
        browser.page.evaluate(PAINTED)
    return run


def write_page(report: Report, subject: str, file: Path, page: Path) -> None:
    cost = measure(CLRLENS, "view", file, "-o", page, "--no-open")
    report.costs(subject, {"clrlens view": cost})
    report.at_most(f"{subject}: MB of the page", page.stat().st_size / MB, 10)


def try_heap(report: Report, browser: Browser, folder: Path, count: int, repeats: int) -> None:
    subject, dump, page = f"{count:,} objects", folder / "heap.gcdump", folder / "heap.html"
    with Workload(get_runtime(), "planted", f"count={count}", timeout=600) as target:
        CLRLENS.run("heap", "collect", "-p", target.pid, "-o", dump, timeout=600)
    write_page(report, subject, dump, page)
    time_steps(report, subject, {
        "open": step(browser, lambda: browser.open(page), ".finding"),
        "show the suspects": step(browser, lambda: browser.tab("Suspects"), ".suspect"),
        "show the types": step(browser, lambda: browser.tab("Types"), ".route"),
        "show the dominators": step(browser, lambda: browser.tab("Dominators"), ".flame g"),
    }, repeats)


def try_trace(report: Report, browser: Browser, folder: Path, events: int, repeats: int) -> None:
    subject, trace, page = f"{events:,} events", busy_trace(events), folder / "trace.html"
    write_page(report, subject, trace, page)
    time_steps(report, subject, {
        "open": step(browser, lambda: browser.open(page), ".findings"),
        "open at the timeline": step(browser, lambda: browser.open(page, "#timeline"), ".flame g"),
        "select a range": step(browser, lambda: browser.drag_across_timeline(0.2, 0.8), ".chip"),
        "list the events": step(browser, lambda: browser.tab("Events"), ".row"),
        "filter them": step(browser, lambda: browser("role=searchbox").fill("warehouse"),
                            ".row:has-text('TimeoutException')"),
    }, repeats)

    tables = page_tables(page)
    seconds = tables["trace"][0]["recorded_until_ms"] / 1000
    browser.tab("Allocations")
    start, end = browser.select_seconds(seconds / 3, seconds / 2)
    report.exactly("Bytes allocated in a range, as export has them", browser.flame_total(),
                   exported_total(trace, "alloc", "--from", start, "--to", end))
    [throws] = [kind for kind in tables["kinds"] if kind["event"] == "ExceptionThrown"]
    report.exactly("Exceptions that the page lists", throws["kept"], throws["count"])
    report.exactly("Console messages and requests", len(browser.faults()), 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=10_000_000, help="objects to plant")
    parser.add_argument("--events", type=int, default=5_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    report = Report("The viewer")
    with scratch() as folder, Browser() as browser:
        try_heap(report, browser, folder, options.count, options.repeats)
        try_trace(report, browser, folder, options.events, options.repeats)
    report.finish()


if __name__ == "__main__":
    main()
