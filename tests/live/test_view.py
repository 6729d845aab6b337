"""Each view of the page, in Chromium, on captures of Shop. Its figures are the terminal's."""

from types import SimpleNamespace

import pytest
from harness import Load, Shop, Workload, wait_until, workload_tool
from harness.browser import exported_total, page_tables

PROVIDERS = ("Microsoft-Windows-DotNETRuntime:0x8019:5,Microsoft-DotNETCore-SampleProfiler,"
             "Microsoft.AspNetCore.Hosting")
MARKUP = "<img src=x onerror=alert(1)>"


def write_page(clrlens, *files):
    page = files[-1].with_suffix(".html")
    clrlens.run("view", *files, "--no-open")
    return page


def record(clrlens, target, command, trace, work, *flags):
    with clrlens.start(command, "-p", target.pid, "-o", trace, *flags) as job:
        job.wait_for_output("Ctrl-C")
        work()
        job.stop()


@pytest.fixture(scope="module")
def shop(clrlens, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    files = SimpleNamespace(before=folder / "before.gcdump", after=folder / "after.gcdump",
                            trace=folder / "shop.nettrace")
    with Shop(default_runtime, "--visitors=1000") as target:
        def visit():
            paths = ["/products", "/checkout", "/products", "/login"]
            Load(target.port, paths, requests=800).wait()
            target.get("/recommendations")
            # This route makes a GC.
            clrlens.run("heap", "collect", "-p", target.pid, "--via=agent", "-o", files.after)

        clrlens.run("heap", "collect", "-p", target.pid, "-o", files.before)
        record(clrlens, target, "record", files.trace, visit, "--providers", PROVIDERS)
    files.heap_page = write_page(clrlens, files.before, files.after)
    files.trace_page = write_page(clrlens, files.trace)
    return files


def test_a_range_has_exact_totals(browser, clrlens, shop):
    browser.open(shop.trace_page, "#timeline")
    for lane in "GC pauses", "Heap size", "Allocation", "CPU", "Exceptions", "App events":
        browser.wait_for(f".label.chart:has-text('{lane}')")
    assert browser("output[aria-label=Exceptions]").innerText() == "200"

    throws = clrlens.rows("events", shop.trace, "--event=ExceptionThrown")
    start, end = browser.select_seconds(throws[50]["time_ms"] / 1000, throws[150]["time_ms"] / 1000)
    within = ["--from", start, "--to", end]
    for title, metric in ("Allocations", "alloc"), ("Exceptions", "exceptions"):
        browser.tab(title)
        browser.wait_for(f"[aria-label='Flame graph: {title}']")
        assert browser.flame_total() == exported_total(shop.trace, metric, *within)
    assert 0 < browser.flame_total() < 200

    browser.tab("Events")
    events = sum(row["count"] for row in clrlens.rows("stats", shop.trace, *within))
    browser.wait_for(f".total:has-text('{events:,} events')")


def test_the_timeline_by_mouse_and_keyboard(browser, shop):
    browser.open(shop.trace_page, "#timeline")
    browser.tab("Wall clock")
    browser.wait_for("[aria-label='Flame graph: Wall clock']")
    whole = browser.flame_total()
    browser.drag_across_timeline(0.3, 0.6)
    browser("text=Zoom to selection").click()
    browser.wait_for("text=Reset zoom")
    dragged = browser.flame_total()
    assert 0 < dragged < whole

    browser(".label.thread button >> nth=0").click()
    browser.wait_for(".chip:has-text('Thread')")
    assert browser.flame_total() < dragged
    browser(".chip:has-text('Thread')").click()

    for key, sign in ("Escape", "text=Drag across"), ("ArrowRight", ".veil.after"):
        browser(".timeline").press(key)
        browser.wait_for(sign)
    assert browser.flame_total() < dragged

    browser.keyboard.press("t")
    browser.wait_for("html[data-theme=dark]")
    browser.keyboard.press("?")
    browser.wait_for("dialog")


def test_flame_graphs_are_searched_and_inverted(browser, shop):
    browser.open(shop.trace_page, "#timeline")
    browser.tab("Exceptions")
    browser("role=searchbox").fill("shop.checkout")
    browser.wait_for("text=Matches have 200 · 100.0%")
    assert browser(".flame g.match rect >> nth=0").getAttribute("fill") == "var(--managed)"
    assert browser(".legend li").allInnerTexts() == ["Application", ".NET", "Type or state"]

    browser("text=Invert").click()
    browser.wait_for(".flame g[transform='translate(0,20)'][name='Shop.PaymentDeclinedException']")
    assert browser.flame_total() == 200


def test_events_are_filtered_grouped_and_opened(browser, shop):
    browser.open(shop.trace_page, "#timeline")
    browser.tab("Events")
    browser("role=searchbox").fill("Event=RequestStart -path=/login")
    browser("[aria-label='Group by']").selectOption({"label": "By path"})
    browser.wait_for("[aria-label=Groups]")
    assert [(row[1], row[-1]) for row in browser.rows()] == [
        ("400", "/products"), ("200", "/checkout"), ("1", "/recommendations")]

    browser(".row:has-text('/checkout')").click()
    browser.wait_for(".total:has-text('200 events')")
    browser(".chip").click()
    browser("role=searchbox").fill("declined exceptionthrown")
    browser(".row:has-text('Declined') >> nth=0").click()
    assert "Shop.PaymentDeclinedException" in browser(".details dl").innerText()
    assert "Shop.Checkout" in browser(".details .stack").innerText()


def test_markup_is_shown_and_never_run(browser, clrlens, default_runtime, tmp_path):
    trace, dump = tmp_path / "markup.nettrace", tmp_path / f"{MARKUP}.gcdump"
    with Workload(default_runtime, "markup") as target:
        record(clrlens, target, "record", trace, lambda: target.ask("throw"),
               "--clrevents", "exception")
        clrlens.run("heap", "collect", "-p", target.pid, "--via=agent", "-o", dump)
    browser.open(write_page(clrlens, trace, dump))

    def assert_shown(selector):
        browser.wait_for(f"{selector}:has-text('onerror=alert(1)')")
        assert browser.page.evaluate("document.images.length") == 0

    assert_shown("h1")
    for tab, selector in [("Suspects", ".suspect"), ("Types", ".row"), ("Reports", ".row"),
                          ("Dominators", ".d3-flame-graph-label"),
                          ("Timeline", ".d3-flame-graph-label")]:
        browser.tab(tab)
        assert_shown(selector)
    browser(".flame g[name*=onerror] rect").hover()
    assert_shown("footer")
    browser.tab("Events")
    browser("role=searchbox").fill("onerror event=ExceptionThrown")
    browser(".row:has-text('InvalidOperationException')").click()
    assert_shown("dd")
    assert_shown(".stack")


def test_the_policy_forbids_any_request(browser, shop):
    browser.open(shop.heap_page)
    assert browser.page.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')") == (
        "refused")
    assert any("Content Security Policy" in fault for fault in browser.faults())


def test_a_large_trace_keeps_its_totals_and_its_rare_events(clrlens, default_runtime, tmp_path):
    trace = tmp_path / "busy.nettrace"
    clrlens.run("record", "-o", trace, "--providers", "Workloads-Busy", "--clrevents", "exception",
                "--buffersize", "512", "--", *workload_tool(default_runtime).argv(
                    "busy", "events=400000"), stdin=b"")
    tables = page_tables(write_page(clrlens, trace))
    kinds = {kind["event"]: kind for kind in tables["kinds"]}
    assert kinds["RequestReceived"]["kept"] < kinds["RequestReceived"]["count"] == 200_000
    assert kinds["ExceptionThrown"]["kept"] == kinds["ExceptionThrown"]["count"] == 204
    assert sum(event["weight"] for event in tables["events"]) == pytest.approx(
        tables["trace"][0]["events"])
    assert any("sampled at random" in note["text"] for note in tables["notes"])


def test_a_cut_trace_and_a_cut_page_say_so(browser, clrlens, shop, tmp_path):
    cut = tmp_path / "cut.nettrace"
    cut.write_bytes(shop.trace.read_bytes()[:-1_000_000])
    page = write_page(clrlens, cut)
    browser.open(page)
    browser.wait_for(".notes .warning:has-text('cut.nettrace')")

    page.write_bytes(page.read_bytes()[:-1000])
    browser.open(page)
    browser.wait_for("text=The end of the file is missing")


def test_the_page_is_private_and_may_be_piped(clrlens, shop):
    assert shop.heap_page.stat().st_mode & 0o777 == 0o600
    piped = clrlens.run("view", "-", "-o", "-", stdin=shop.after.read_bytes()).stdout
    assert 'data-table="suspects"' in piped and piped.endswith("</html>\n")
    assert "heap is shown whole" in clrlens.run("view", shop.after, "--pid=1", code=2).stderr
    assert "3 heap dumps" in clrlens.run("view", *[shop.after] * 3, code=2).stderr


def test_a_browser_is_opened_only_where_there_is_one(clrlens, shop, tmp_path):
    opener, opened = tmp_path / "xdg-open", tmp_path / "opened"
    opener.write_text(f'#!/bin/sh\necho "$1" >> {opened}\n')
    opener.chmod(0o755)

    def view(name, *flags, **env):
        env = {"PATH": str(tmp_path), "DISPLAY": "", "WAYLAND_DISPLAY": "", "BROWSER": "", **env}
        told = clrlens.run("view", shop.after, "-o", tmp_path / name, *flags, env=env).stderr
        return "Opening" in told

    assert not view("headless.html")
    assert not view("declined.html", "--no-open", DISPLAY=":99")
    assert view("desktop.html", DISPLAY=":99")
    assert view("named.html", BROWSER=f"missing:{opener}")
    wanted = {str(tmp_path / "desktop.html"), str(tmp_path / "named.html")}
    wait_until(lambda: opened.exists() and set(opened.read_text().split()) == wanted,
               "both pages to be opened")


def test_a_page_without_events_counts_no_processes(browser, clrlens, shop, tmp_path):
    clrlens.run("view", shop.trace, "--tid", "1", "--no-open", "-o", tmp_path / "empty.html")
    browser.open(tmp_path / "empty.html")
    facts = browser(".subject p").innerText()
    assert "0 events" in facts and "processes" not in facts
