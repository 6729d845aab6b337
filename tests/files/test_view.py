"""Pages of files that others recorded."""

import json
import subprocess

import pytest
from harness.browser import WEB, page_tables

ETL = "etl/net.4.5.2.x64.etl.zip"


@pytest.mark.parametrize("name", [
    "gcdump/test1.gcdump",
    "nettrace/eventpipe-dotnetcore2.1-linux-x64-objver3.netperf.zip",
    "ctf/netcoreapp31.trace.zip",
    "etl/SelfDescribingSingleEvent.etl",
])
def test_every_view_opens(browser, clrlens, corpus, tmp_path, name):
    page = tmp_path / "page.html"
    clrlens.run("view", corpus / name, "-o", page, "--no-open")
    [info], tables = clrlens.rows("info", corpus / name), page_tables(page)
    if "heaps" in tables:
        assert sum(row["bytes"] for row in tables["types"]) == info["bytes"]
        assert sum(node["self"] for node in tables["retention"]) == info["bytes"]
    else:
        assert sum(kind["count"] for kind in tables["kinds"]) == info["events"]

    browser.open(page)
    browser.wait_for("role=tab")
    for title in reversed(browser("header >> role=tab").allInnerTexts()):
        browser.tab(title)
        browser.wait_for(":is(.row, .flame g, .card, .empty, .lane, h2)")


def test_a_trace_of_a_whole_windows_machine(browser, clrlens, corpus, tmp_path):
    page = tmp_path / "page.html"
    clrlens.run("view", corpus / ETL, "-o", page, "--no-open")
    browser.open(page, "#timeline")
    browser.wait_for(".flame g[name='Test.Program.Main']")
    assert {"Application", "Native", "Kernel"} <= set(browser(".legend li").allInnerTexts())

    browser(".label.process >> text=Test.x64").click()
    browser.tab("Events")
    browser("[aria-label='Group by']").selectOption({"label": "By Process"})
    browser.wait_for("[aria-label=Groups]")
    events = sum(row["count"] for row in clrlens.rows("stats", corpus / ETL, "--pid=3676"))
    assert [(row[1], row[-1]) for row in browser.rows()] == [(f"{events:,}", "Test.x64 (3676)")]


def test_a_failure_leaves_the_old_page(clrlens, tmp_path):
    page, notes = tmp_path / "notes.html", tmp_path / "notes.txt"
    page.write_text("old")
    notes.write_text("no trace")
    assert "notes.txt" in clrlens.run("view", notes, code=1).stderr
    assert page.read_text() == "old"


def test_halves_are_rounded_as_printf_does(chromium):
    """The fixture stands for Node and the packages of web/."""
    script = subprocess.check_output([WEB / "node_modules/.bin/esbuild", WEB / "src/data/format.ts",
                                      "--bundle", "--global-name=format"], text=True)
    sizes = list(range(1024, 8192, 64))
    times = [1 + sixteenths / 16 for sixteenths in range(64)] + [1.15, 2.35, 999.94]
    script += (f"console.log(JSON.stringify([{sizes}.map(format.bytes),"
               f" {times}.map(format.duration), {times}.map(format.time)]))")
    assert json.loads(subprocess.check_output(["node", "-"], input=script, text=True)) == [
        [f"{size / 1024:.1f} KB" for size in sizes], [f"{time:.1f} ms" for time in times],
        [f"{time:.3f}" for time in times]]
