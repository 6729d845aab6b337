"""On a service with real libraries, each kind of leak is named in the words of its source."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import CLRLENS, Load, Orders, orders_place
from harness.sampling import start_sampling

pytestmark = pytest.mark.runtimes(since=8, usually=10)

CALLS = 2000
ORDINARY = ["/orders/1", "/export", "/health"]

# The request, its mechanism, the held type, words of the sentence, and the path without fields.
LEAKS = [
    ("cache", "cache", "Offer", "as entries of a cache", ["singleton MemoryCache"]),
    ("event", "event", "Basket", "as subscribers of an event",
     ["singleton Orders.ExchangeRates", "Action (event)"]),
    ("timer", "timer", "Reminder", "by timers that are still running",
     ["running timers", "TimerCallback"]),
    ("token", "cancellation", "Download", "by registrations with a CancellationToken",
     ["singleton Microsoft.Extensions.Hosting.Internal.ApplicationLifetime",
      "CancellationTokenSource (registrations)", "Action"]),
    ("generic", "collection", "Customer", "the static field 'Orders.Known<Orders.Customer>.all'",
     ["static Orders.Known<Orders.Customer>.all", "List<Customer>"]),
    ("channel", "channel", "Letter", "as unread items of a channel",
     ["singleton Orders.Outbox", "UnboundedChannel<Letter>"]),
]


@dataclass
class Incident:
    healthy: str  # what `heap collect` printed under load, before any leak
    summary: str  # and after all six
    dump: Path
    trace: Path  # of `leaks`


def call(service, paths, requests):
    assert not Load(service.port, paths, requests=requests).wait().failures


def collect(service, dump):
    return CLRLENS.run("heap", "collect", "-p", service.pid, "-o", dump).stdout


def verdicts(text):
    """Each finding on one line, without its evidence."""
    return re.findall(r"^  ((?:warning|note): .*)", text, re.MULTILINE)


@pytest.fixture(scope="module")
def incident(runtime, orders_build, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suspects")
    with Orders(runtime, build=orders_build) as service:
        call(service, ORDINARY, 150)
        with Load(service.port, ORDINARY):
            healthy = collect(service, folder / "healthy.gcdump")
        with start_sampling(CLRLENS, "leaks", service, folder / "trace") as job:
            call(service, [f"/leaks/{leak[0]}" for leak in LEAKS], CALLS * len(LEAKS))
            job.stop()
        summary = collect(service, folder / "leaks.gcdump")
    return Incident(healthy, summary, folder / "leaks.gcdump", folder / "trace")


def test_a_healthy_service_gets_no_warning(incident):
    assert "warning" not in incident.healthy
    assert not re.search(r"System\.|Microsoft\.|Serilog", incident.healthy)


def test_six_leaks_are_six_suspects_and_lead(clrlens, incident):
    rows = clrlens.rows("heap", "suspects", incident.dump)
    held = [row["held_type"] for row in rows if row["severity"] == "warning"]
    assert sorted(held) == sorted(f"Orders.{leak[2]}" for leak in LEAKS)
    assert [line.split(":")[0] for line in verdicts(incident.summary)[:6]] == ["warning"] * 6
    assert "Offer objects" in verdicts(incident.summary)[0]
    assert "TimerQueue" not in incident.summary


@pytest.mark.parametrize("name, mechanism, held, words, path", LEAKS,
                         ids=[leak[0] for leak in LEAKS])
def test_a_leak_is_named_by_its_kind_and_owner(clrlens, incident, name, mechanism, held, words,
                                               path):
    [row] = [row for row in clrlens.rows("heap", "suspects", incident.dump)
             if row["held_type"] == f"Orders.{held}"]
    assert (row["mechanism"], row["severity"], row["other_path"]) == (mechanism, "warning", [])
    assert CALLS - 5 <= row["held_count"] <= CALLS  # the channel's reader takes a few
    assert words in row["summary"] and row["summary"] in incident.summary
    assert row["culprit"].startswith("Orders.")
    assert len(row["owner_path"]) == len(path) + 1 and row["owner_path"][-1] == held
    assert all(step.startswith(start) for step, start in zip(row["owner_path"], path))

    [found, *_] = clrlens.rows("heap", "paths", incident.dump, "--type", f"Orders.{held}")
    assert found["owner_path"] == row["owner_path"]


def test_fields_are_named_where_they_are_known(clrlens, incident):
    culprits = {row["culprit"] for row in clrlens.rows("heap", "suspects", incident.trace)
                if row["severity"] == "warning"}
    assert culprits == {"Orders.Offer", "Orders.ExchangeRates.Updated", "Orders.Reminder",
                        "Orders.Download", "Orders.Known<Orders.Customer>.all",
                        "Orders.Outbox.letters"}


def test_leaks_gives_the_line_of_each(clrlens, incident):
    warnings = [line for line in verdicts(clrlens.run("leaks", incident.trace).stdout)
                if line.startswith("warning")]
    assert len(warnings) == len(LEAKS)
    for name, _, held, words, _ in LEAKS:
        [line] = [line for line in warnings if f" {held} objects " in line]
        place = orders_place("LeaksController.cs", f"new {held}()")
        assert words in line
        # An action of several lines has none once the JIT has inlined it into its stub.
        assert (f"Orders.LeaksController.{name.title()} in {place}. " in line
                or name == "token" and "Orders.LeaksController.Token. " in line)


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("path, calls, words", [
    ("/memory/native", 2000, r"resident\. [\d.]+ MB is native memory.*Marshal"),
    ("/memory/archive", 800, r"resident\. [\d.]+ MB is native memory.* 800 ZLibStreamHandle"),
    ("/memory/spike", 1, r"resident\. [\d.]+ MB is committed by the GC but free.*no leak"),
], ids=["native", "archive", "spike"])
def test_memory_outside_the_heap_comes_first(clrlens, start_orders, tmp_path, path, calls, words):
    service, dump = start_orders(), tmp_path / "heap.gcdump"
    call(service, [path], calls)
    [first, *others] = verdicts(collect(service, dump))
    assert first.startswith("warning: Most of the process's memory is outside the live heap")
    assert re.search(words, first)
    assert "clrlens memory" in " ".join(clrlens.run("heap", "suspects", dump).stdout.split())
    assert all("MemoryController.archives" in line for line in others if "warning" in line)
    assert first in clrlens.run("heap", "suspects", dump, "--format", "jsonl").stderr
