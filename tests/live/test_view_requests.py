"""The investigation of a slow request in Chromium, and the changes between two traces."""

from collections import Counter

import pytest
from harness import Load, Orders, Shop, orders_place
from harness.browser import page_tables
from harness.targets import revisions_tool

SUM = 'FROM "Items" AS'
ITEMS = orders_place("SalesController.cs", "SumAsync")


def record(clrlens, service, trace, profile, load):
    with clrlens.start("record", "-p", service.pid, "--profile", profile, "-o", trace) as job:
        job.wait_for_output("Recording")
        load()
        job.stop()
    clrlens.run("view", trace, "--no-open")
    return page_tables(trace.with_suffix(".html"))


@pytest.fixture(scope="module")
def trace(clrlens, default_runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "orders.nettrace"
    paths = ["/revenue", "/checkout/1", "/checkout/2", "/orders/1"]
    with Orders(default_runtime) as orders:
        Load(orders.port, paths, requests=len(paths)).wait()
        record(clrlens, orders, path, "requests",
               lambda: Load(orders.port, paths, requests=2 * len(paths)).wait())
    return path


def assert_spans_lie_within_their_requests(tables):
    for span in tables["request_spans"]:
        end = span["after_ms"] + span["duration_ms"]
        assert 0 <= end <= tables["single_requests"][span["request"]]["duration_ms"] + 1e-6


def test_the_tables_are_those_of_the_report(clrlens, trace):
    tables = page_tables(trace.with_suffix(".html"))
    for name, flags in [("requests", []), ("by_method_requests", ["--by=method"]),
                        ("by_call_requests", ["--by=call"]), ("single_requests", ["--by=request"])]:
        assert tables[name] == clrlens.rows("report", "requests", trace, "--names=source", *flags)

    calls = Counter(span["request"] for span in tables["request_spans"] if span["kind"] != "gc")
    assert [calls[row] for row, _ in enumerate(tables["single_requests"])] == [
        request["calls"] for request in tables["single_requests"]]
    assert_spans_lie_within_their_requests(tables)

    lines, stacks, tops = Counter(), Counter(), [None]
    for row in tables["by_method_requests"]:
        lines[row["endpoint"], row["state"]] += row["time_ms"]
    for node in tables["request_stacks"][1:]:
        above = tops[node["parent"]] or ()
        tops.append((*above, tables["request_stacks_frames"][node["frame"]]["name"])[:2])
        stacks[tops[-1]] += node["self"] / 1e6
    for key, time in lines.items():
        assert stacks[key] == pytest.approx(time) or key[1] == "awaiting" and stacks[key] < time


def test_an_unfinished_request_lasts_as_long_as_its_calls(clrlens, trace, tmp_path):
    """A recording may stop between a response and the events that end its request."""
    endless = tmp_path / "endless.nettrace"
    endless.write_bytes(trace.read_bytes().replace(b"RequestStop", b"RequestLost")
                        .replace(b"SetActivityId", b"OldActivityId"))
    clrlens.run("view", endless, "--no-open")
    tables = page_tables(endless.with_suffix(".html"))
    assert tables["request_spans"] and not any(row["finished"] for row in tables["single_requests"])
    assert_spans_lie_within_their_requests(tables)


def test_a_slow_request_is_followed_from_its_finding_to_its_line(browser, trace):
    browser.open(trace.with_suffix(".html"), width=1280, height=720)
    browser(".finding:has-text('GET /revenue repeats') >> role=link[name=Requests]").click()
    browser.wait_for("[aria-label=Endpoints] [aria-selected=true]:has-text('GET /revenue')")
    browser.wait_for(f"[aria-label=Calls] .row:has-text('{SUM}'):has-text('{ITEMS}')")

    browser("role=link[name='Single requests']").click()
    browser("[aria-label='Single requests'] .row >> nth=1").click()
    browser.page.reload()
    browser.wait_for("[aria-label='Single requests'] [aria-rowindex='3'][aria-selected=true]")
    assert browser(f".waterfall li:has-text('{SUM}'):has-text('200 ×') .sql").count() == 200

    browser("[aria-label=Endpoints] .row:has-text('GET /checkout')").click()
    browser.wait_for(".waterfall li:has-text('/tax')")
    assert browser(".request-lane span[title]").count() == 4
    tax, stock = (browser(f".waterfall li:has-text('{name}') .http").boundingBox()
                  for name in ("/tax", "/stock"))
    assert tax["width"] > stock["width"]
    browser("role=searchbox[name='Search requests']").fill("path == /checkout/2")
    browser.wait_for("text=2 of 4 requests")
    assert browser(".waterfall h2").innerText() == "/checkout/2"

    browser("text=See it on the timeline").click()
    browser.wait_for(".chip:has-text('selected')")
    browser.back()
    browser.wait_for(".waterfall h2:text-is('/checkout/2')")

    browser.tab("Where the time goes")
    browser.wait_for("[aria-label=Lines] [aria-selected=true]:has-text('awaiting')")
    browser("role=link[name='Its stacks']").click()
    browser.wait_for(".flame g.match[name*='SalesController.Checkout']")
    assert browser(".flame g[name*='Revenue']").count() == 0
    [endpoint] = [row for row in page_tables(trace.with_suffix(".html"))["requests"]
                  if "checkout" in row["endpoint"]]
    assert browser.flame_total() / 1e6 == pytest.approx(endpoint["total_ms"], rel=0.3)


@pytest.mark.wide
def test_of_many_requests_the_slowest_are_kept(clrlens, default_runtime, tmp_path):
    trace = tmp_path / "many.nettrace"
    with Shop(default_runtime) as shop:
        def load():
            Load(shop.port, ["/sessions"], requests=7000).wait()
            shop.get("/stock/pears")
        kept = record(clrlens, shop, trace, "requests-light", load)["single_requests"]
    printed = clrlens.rows("report", "requests", trace, "--names=source", "--by=request")
    assert len(kept) == 3000 < len(printed) and kept[:200] == printed[:200]
    assert any(row["path"] == "/stock/pears" for row in kept)
    middle = sorted(row["start_ms"] for row in printed)[len(printed) // 2]
    assert 1200 < sum(row["start_ms"] < middle for row in kept) < 1800


@pytest.fixture(scope="module")
def runs(clrlens, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in "old", "new":
        clrlens.run("record", "--profile", "alloc", "--clrevents", "exception", "-o", folder / name,
                    "--", *revisions_tool(default_runtime, name == "new").argv())
    clrlens.run("view", "new", "--baseline", "old", "-o", "page.html", "--no-open", cwd=folder)
    return folder


@pytest.mark.parametrize("metric", ["alloc", "exceptions"])
def test_the_changes_are_those_of_diff(clrlens, runs, metric):
    tables, both = page_tables(runs / "page.html"), ["old", "new", f"--metric={metric}"]

    def amounts(rows):
        return [(row["method"], row["old"], row["new"], row["verdict"]) for row in rows]
    assert amounts(tables[f"changes_{metric}_diff"]) == amounts(
        clrlens.rows("diff", *both, "--all", cwd=runs)) != []

    stacks = [""]
    for node in tables[f"changes_{metric}_tree"][1:]:
        name = tables[f"changes_{metric}_tree_frames"][node["frame"]]["name"]
        stacks.append(f"{stacks[node['parent']]};{name}")
    assert {f"{stack[1:]} {row['old']} {row['new']}"
            for stack, row in zip(stacks, tables[f"changes_{metric}_weights"])
            if row["old"] or row["new"]} == set(
        clrlens.run("diff", *both, "-o", "-", cwd=runs).stdout.splitlines())


@pytest.mark.wide
def test_a_regression_is_red_in_the_flame_graph(browser, clrlens, runs):
    [change] = clrlens.rows("diff", "old", "new", "--metric=alloc", cwd=runs)
    browser.open(runs / "page.html", width=1280, height=720)
    browser(".finding:has-text('Allocation went') >> role=link[name=Changes]").click()
    assert [row[0] for row in browser.rows()] == [change["method"]]
    name = change["method"].rpartition(".")[2]
    box = browser(f".flame g[name*='{name}'] rect >> nth=0")
    assert "--grew" in box.getAttribute("fill")

    new = browser.flame_total()
    browser("text=Old widths").click()
    browser.page.reload()
    browser.wait_for(".flame g[name*='The old trace']")
    assert browser.flame_total() < new and "--grew" in box.getAttribute("fill")
    browser(".row").click()
    browser.wait_for(f".flame g.match[name*='{name}']")


def test_a_baseline_needs_one_trace_in_a_file(clrlens, runs):
    def refusal(*arguments, **options):
        return clrlens.run("view", *arguments, "--baseline=old", "--no-open", code=2, cwd=runs,
                           **options).stderr
    assert "one trace" in refusal("new", "old", "-o", "refused")
    assert "read twice" in refusal("-", "-o", "refused", stdin=(runs / "new").read_bytes())
    assert "old" in refusal("new", "-o", "old")
