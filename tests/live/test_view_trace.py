"""Investigations of a trace in the page, and the page beside the commands."""

import re
from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from harness import Load, Shop, wait_until
from harness.browser import exported_total, page_tables
from harness.firefox import start_firefox

THROWER = "Shop.Checkout.Charge"


def view(clrlens, trace, folder):
    page = folder / "page.html"
    clrlens.run("view", trace, "-o", page, "--no-open")
    return SimpleNamespace(trace=trace, page=page)


@pytest.fixture(scope="module")
def shop(clrlens, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    trace = folder / "shop.nettrace"
    with Shop(default_runtime) as target, clrlens.start(
            "record", "-p", target.pid, "-o", trace, "--profile", "requests,alloc",
            "--clrevents", "gc+exception+contention+jit+loader", "--clreventlevel", "5") as job:
        job.wait_for_output("Ctrl-C")
        Load(target.port, ["/products", "/checkout"], requests=400).wait()
        target.get("/recommendations")
        # This route makes a GC.
        clrlens.run("heap", "collect", "-p", target.pid, "--via=agent", "-o", folder / "a.gcdump")
        job.stop()
    return view(clrlens, trace, folder)


def search(browser, text):
    browser("role=searchbox").fill(text)
    browser.settle()


def test_an_investigation_survives_reload_back_and_copying(browser, clrlens, shop):
    browser.open(shop.page)
    browser.wait_for(".finding")
    findings = clrlens.rows("report", "findings", shop.trace)
    assert browser(".finding .summary").allInnerTexts() == [row["summary"] for row in findings]

    browser(".finding .summary a:has-text('exceptions a second')").click()
    browser.wait_for("[aria-selected=true]:has-text('PaymentDeclinedException')")
    assert re.match(rf"{THROWER} Checkout.cs:\d+", browser(".stack >> nth=0").innerText())

    browser("text=Show in the flame graph").click()
    browser.wait_for("text=Matches have 200 · 100.0%")
    browser(f".matches .row:has-text('{THROWER}')").click()
    throws = clrlens.rows("events", shop.trace, "--event=ExceptionThrown")
    start, end = browser.select_seconds(throws[50]["time_ms"] / 1000, throws[150]["time_ms"] / 1000)
    browser("text=Zoom to selection").click()
    tid = throws[100]["tid"]
    for _ in page_tables(shop.page)["lanes"]:
        if f"Thread {tid}" not in browser(".chip").allInnerTexts():
            browser(".timeline").press("ArrowDown")
            browser.settle()
    wait_until(lambda: browser.address().endswith(f"/{tid}"), "the address to have the thread")
    browser.keyboard.press("t")

    def state():
        browser.wait_for("[data-total]")
        browser.settle()
        return browser.flame_total(), browser("main").innerText()

    narrowed = state()
    flags = ["--from", start, "--to", end, "--tid", tid]
    assert narrowed[0] == exported_total(shop.trace, "exceptions", *flags)
    browser.page.reload()
    assert state() == narrowed
    browser.wait_for("html[data-theme=dark]")

    browser.tab("Reports")
    warning = browser(".report .warning").innerText()
    assert f"--from {start} --to {end}" in warning and f"--tid {tid}" in warning
    browser.back()
    assert state() == narrowed
    address = browser.address()

    for _ in ("thread", "zoom", "to", "from"):
        browser.back()
    assert browser.flame_total() == 200
    browser.wait_for(f"footer span >> text='{THROWER}'")
    for _ in ("frame", "flame graph", "report"):
        browser.back()
    browser.wait_for(".finding")
    browser.page.evaluate("history.forward()")
    browser.wait_for(".report")

    browser.open(shop.page, address)
    assert state() == narrowed


def test_an_edited_address_is_followed_and_a_wrong_one_does_no_harm(browser, shop):
    browser.open(shop.page, "#timeline?show=alloc")
    browser.page.evaluate("location.hash = 'timeline?show=exceptions&from=0&to=00:10:00'")
    browser.wait_for("[aria-label='Flame graph: Exceptions']")
    assert browser.flame_total() == 200

    names = ("from to zoom.from zoom.to thread processes flame.zoom flame.filter flame.invert "
             "event event.kind event.by event.sort only.Event report report.table "
             "report.row").split()
    for value in "__proto__", "99999999999999999999", "-1", "(%":
        for screen in "timeline?", "timeline?show=events&", "reports?":
            address = screen + urlencode(dict.fromkeys(names, value))
            browser.page.evaluate(f"location.hash = '{address}'")
            browser.wait_for(":is(.grid, .flame, .empty)")
            browser.settle()


def test_a_search_keeps_the_zoom_and_the_chosen_event(browser, shop):
    browser.open(shop.page, "#timeline?show=exceptions")
    browser(".flame g[name='Shop.Checkout.Pay'] >> nth=0").click()
    for text in "Kestrel", "Microsoft.*", "":
        search(browser, text)
        browser.wait_for("footer span >> text='Shop.Checkout.Pay'")

    search(browser, "HttpProtocol")
    browser(".matches .row >> nth=0").click()
    browser.wait_for("footer span:has-text('HttpProtocol')")
    search(browser, "")
    browser.wait_for("footer span:has-text('HttpProtocol')")
    assert browser(".flame g[name='Shop.Checkout.Pay']").count() > 0

    browser.tab("Events")
    search(browser, "Event=ExceptionThrown")
    browser(".row >> nth=3").click()
    details = browser(".details").innerText()
    search(browser, "Event=GC*")
    assert browser(".details").count() == 0
    search(browser, "")
    assert browser(".details").innerText() == details
    browser.wait_for(".row[aria-selected=true]:has-text('ExceptionThrown')")


def test_typing_is_one_step_back(browser, shop):
    browser.open(shop.page, "#timeline")
    browser("role=searchbox").pressSequentially("checkout")
    wait_until(lambda: browser.address().endswith("=checkout"), "the address to follow")
    browser.back()
    assert (browser.address(), browser("role=searchbox").inputValue()) == ("#timeline", "")


CONDITIONS = [
    "TypeName ~ Sys*Byte*", "TypeName ~ system.string", "TypeName == System.String",
    "TypeName != System.*", "TypeName == 'System.*'", "typename !~ *[]", "TypeName > System.S",
    "event == GC*", "event = gcstart || event = GCEnd", "provider ~ *AspNet* and not id == 3",
    "ObjectSize > 1KB", "ObjectSize >= '0.5 KB' && ObjectSize < 0x1000", "fields.Count >= 1e0",
    "Reason == induced", "Reason == 1", "Reason > AllocSmall", "Reason ~ Ind*", "!(Depth == 2)",
    "Depth != 2", "MethodFlags & Dynamic|Generic", "MethodFlags & 8", "ExceptionMessage",
    "ClrInstanceID || Depth", "time_ms < 300ms", "time_ms > 0.2s && tid > 0 && pid != 1",
    "ExceptionHRESULT == 0x80131500", "ExceptionHRESULT ~ 0x8013*", "Arguments.Value == /checkout",
    "ExceptionMessage == 'no card was given'", "(path=/products or path=/checkout)&&method=GET",
    "MethodName < Get && (MethodSize > 100 || !MethodToken)",
]


def test_filters_pick_what_the_command_line_picks(browser, clrlens, shop):
    assert all(kind["kept"] == kind["count"] for kind in page_tables(shop.page)["kinds"])
    browser.open(shop.page, "#timeline?show=events")
    on_page, in_terminal = {}, {}
    for condition in CONDITIONS:
        search(browser, condition)
        on_page[condition] = int(browser(".total b").innerText().split()[0].replace(",", ""))
        counts = clrlens.rows("stats", shop.trace, "--where", condition)
        in_terminal[condition] = sum(row["count"] for row in counts)
    assert on_page == in_terminal
    assert sum(count > 0 for count in on_page.values()) >= len(CONDITIONS) - 4


def test_filters_take_words_and_explain_mistakes(browser, shop):
    browser.open(shop.page, "#timeline?show=events")
    for text, same in [("ObjectSize > 1 KB", "ObjectSize > 1024"), ("Event=GC*", "event ~ gc*"),
                       ("Shop.Pay*Exception thrown", "event == ExceptionThrown"),
                       ("'no card' || -e", "ExceptionMessage")]:
        search(browser, text)
        found = browser(".total b").innerText()
        search(browser, same)
        assert found == browser(".total b").innerText() != "0 events", text

    for text, explanation in [
        ("TypName ~ *Byte*", "No field is called 'TypName'. Did you mean TypeName"),
        ("ObjectSize > big", "Column 14: ObjectSize is a number, and 'big' is not"),
        ("ExceptionFlags & Nestd", "not a value of ExceptionFlags. Did you mean Nested"),
        ("ExceptionType ~ Declined", "Try ExceptionType ~ *Declined*"),
        ("Depth >", "A value must follow >"), ("(a || b", "A ) is missing"),
        ("a | b", "Write ||"), ("'a", "never closed"), ("(" * 100, "nested too deeply"),
    ]:
        search(browser, text)
        assert explanation in browser("role=alert").innerText()

    browser.open(shop.page, "#reports?report=requests")
    for text in "/products", "endpoint ~ *PRODUCTS && Count == 200 && max_ms < 1h":
        search(browser, text)
        assert [row[0] for row in browser.rows()] == ["GET /products"]
    search(browser, "Median < soon")
    assert "Median is a number" in browser("role=alert").innerText()


def test_a_process_has_its_programs_name(shop):
    assert [row["name"] for row in page_tables(shop.page)["processes"]] == ["Shop"]


def test_a_sample_is_drawn_over_the_time_that_it_stands_for(browser, shop):
    tables = page_tables(shop.page)
    cpu = [row["name"] for row in tables["metrics"]].index("cpu")
    cells, totals, lanes, drawn = iter(tables["cells"]), Counter(), set(), []
    for track in tables["tracks"]:
        weights = [next(cells)["weight"] for _ in range(track["cells"])]
        if track["member"] == cpu and track["family"] in ("metric", "busy"):
            totals[track["family"]] += sum(weights)
            lanes.add(track["lane"])
            drawn += weights if track["family"] == "busy" else []
    assert totals["busy"] == pytest.approx(totals["metric"], rel=0.1)
    assert max(drawn) <= 1.001 * len(lanes) * tables["trace"][0]["slice_ms"] * 1e6

    browser.open(shop.page, "#timeline")
    peak = re.search(r"peak ([\d.]+) threads", browser(".label.chart:has-text('CPU')").innerText())
    assert 0 < float(peak[1]) <= len(lanes)


def test_the_range_and_the_lanes_say_what_is_counted(browser, clrlens, shop):
    browser.open(shop.page, "#timeline?show=events")
    start, end = (browser(f".bound input >> nth={index}") for index in (0, 1))
    counts = clrlens.rows("stats", shop.trace, "--from", start.inputValue(),
                          "--to", end.inputValue())
    browser.wait_for(f".total b >> text='{sum(row['count'] for row in counts):,} events'")

    lane = browser(".label.chart:has-text('Exceptions')")
    assert "peak" in lane.innerText()
    last = clrlens.rows("events", shop.trace, "--event=ExceptionThrown")[-1]["time_ms"]
    start.fill(f"{last + 10:.0f}ms")
    start.press("Enter")
    browser.wait_for(".chip")
    assert float(start.inputValue()) == pytest.approx((last + 10) / 1000, abs=0.005)
    assert lane.innerText().split() == ["Exceptions", "0"]

    end.fill("soon")
    end.press("Enter")
    browser.wait_for("role=alert >> text=is not a time")


def test_the_keyboard_alone_is_enough(browser, shop):
    def press(*keys):
        for key in keys:
            browser.keyboard.press(key)
            browser.settle()
        return browser.page.evaluate("document.activeElement.ariaLabel")

    browser.open(shop.page)
    browser.wait_for(".finding")
    assert press(str(browser("header >> role=tab").allInnerTexts().index("Timeline") + 1)) == (
        "Timeline")
    thread = browser(".label.thread >> nth=0").boundingBox()
    timeline = browser(".timeline").boundingBox()
    assert thread["y"] + thread["height"] <= timeline["y"] + timeline["height"]

    press("Tab", "ArrowRight", "ArrowRight")
    browser.wait_for("[aria-label='Flame graph: Allocations']")
    assert press("/", "Enter", "ArrowDown", "Enter") == "Flame graph: Allocations"
    browser("text=Zoom out").press("Enter")
    assert press() == "Flame graph: Allocations"

    browser.page.evaluate("location.hash = 'timeline?show=events&event.by=Event'")
    browser.wait_for("[aria-label=Groups]")
    assert press("/", "Enter", "ArrowDown", "Enter") == "Events"
    browser.wait_for(".chip:has-text('Event =')")


def test_a_name_is_cut_only_if_it_must_be_and_then_shown_whole(browser, shop):
    longest = max((row["method"] for row in page_tables(shop.page)["jit"]), key=len)
    browser.open(shop.page, "#reports?report=jit")
    search(browser, f"method == '{longest}'")
    assert browser(".whole").innerText() == longest

    browser.page.evaluate("location.hash = 'reports?report=requests'")
    browser(".row:has-text('/recommendations')").click()
    browser.settle()
    assert browser(".whole").count() == 0
    browser("text=Show this endpoint in Requests").click()
    browser.wait_for("[aria-label=Requests] .row[aria-selected=true]:has-text('/recommendations')")


def words(text):
    return " ".join(text.replace("µs", "us").split())


def without_lists(row):
    return {name: value for name, value in row.items() if not isinstance(value, list)}


def assert_reports_agree(browser, clrlens, trace, page):
    """Every cell that the page holds, and every row and stack that it draws at first."""
    tables = page_tables(page)
    assert [row["summary"] for row in tables["findings"]] == [
        row["summary"] for row in clrlens.rows("report", "findings", trace)]
    names = [row["report"] for row in tables["reports"] if row["summary"] is not None]
    assert names == [row["report"] for row in clrlens.rows("report", trace)]

    browser.open(page, "#reports")
    for name in names:
        whole_stacks = ["--frames", "1000"] if name != "jit" else []
        text = clrlens.run("report", name, trace, "--top", "300", *whole_stacks).stdout
        lines = {words(line) for line in text.splitlines()}
        browser.page.evaluate(f"location.hash = 'reports?report={name}'")
        browser.wait_for(f"a[aria-current=true][href*='report={name}']")
        assert words(browser(".report > .summary").innerText()) in lines

        for tab in range(max(browser(".report >> role=tab").count(), 1)):
            browser.page.evaluate(f"location.hash = 'reports?report={name}&report.table={tab + 1}'")
            browser.settle()
            if browser(".row").count() == 0:
                continue
            has_stack = browser("role=columnheader[name=Stack]").count()
            rows = [words(" ".join(row[:len(row) - has_stack]))
                    for row in browser.page.evaluate(ROWS)]
            assert [row for row in rows if row not in lines] == [], f"{name}, table {tab + 1}"
            frames = browser.page.evaluate(FRAMES)
            assert [frame for frame in frames if frame not in lines] == [], name

        held = list(map(without_lists, tables[name]))
        printed = list(map(without_lists, clrlens.rows("report", name, trace, "--names=source")))
        if name == "gc" and len(printed) > 300:
            printed.sort(key=lambda row: -row["pause_ms"])
            browser.page.evaluate("location.hash = 'reports?report=gc'")
            browser.wait_for(f"text=the top 300 of {len(printed):,} collections, by pause time")
        assert held == printed[:300], name


ROWS = """[...document.querySelectorAll(".report .row")].map((row) => [...row.children].map(
              (cell) => cell.querySelector(".fitted")?.title ?? cell.textContent))"""
FRAMES = """[...document.querySelectorAll(".report .stack li:not(.run)")].map(
                ({ firstChild, lastElementChild: place }) =>
                    `at ${firstChild.data}${place ? ` in${place.textContent}` : ""}`)"""


def assert_graphs_and_counts_agree(browser, clrlens, trace, page):
    browser.open(page, "#timeline")
    tables = page_tables(page)
    for member in {track["member"] for track in tables["tracks"] if track["family"] == "metric"}:
        metric = tables["metrics"][member]["name"]
        browser.page.evaluate(f"location.hash = 'timeline?show={metric}'")
        browser.settle()
        assert browser.flame_total() == exported_total(trace, metric), metric

    counts = Counter()
    for row in clrlens.rows("stats", trace):
        counts[row["provider"], row["event"]] += row["count"]
    assert {(row["provider"], row["event"]): row["count"] for row in tables["kinds"]} == counts


def test_every_table_is_that_of_its_command(browser, clrlens, shop):
    assert_reports_agree(browser, clrlens, shop.trace, shop.page)
    assert_graphs_and_counts_agree(browser, clrlens, shop.trace, shop.page)


@pytest.mark.parametrize("name", [
    "etl/gcevents.etl.zip",
    pytest.param("ctf/netcoreapp31.trace.zip", marks=pytest.mark.wide),
    pytest.param("etl/net.4.5.2.x64.etl.zip", marks=pytest.mark.wide),
    pytest.param("nettrace/eventpipe-dotnetcore3.0-win-x64-objver4.nettrace.zip",
                 marks=pytest.mark.wide),
    pytest.param("nettrace/HeartRateMonitor.10068.nettrace.zip", marks=pytest.mark.wide),
])
def test_so_are_those_of_others_traces(browser, clrlens, corpus, tmp_path, name):
    page = view(clrlens, corpus / name, tmp_path).page
    assert_reports_agree(browser, clrlens, corpus / name, page)
    assert_graphs_and_counts_agree(browser, clrlens, corpus / name, page)


@pytest.mark.wide
def test_firefox_follows_a_finding_and_comes_back(shop, tmp_path):
    with start_firefox(tmp_path) as firefox:
        firefox.call("Navigate", url=shop.page.as_uri())
        firefox.click(".finding a[href*='show=exceptions']")
        firefox.click(".matches .row")
        firefox.call("Refresh")
        assert firefox.text("footer .pointed span") == THROWER
        firefox.find(".flame g.match")
        firefox.find(".lane canvas")

        firefox.click("[aria-label=Details] > :last-child")
        firefox.type("[aria-label='Filter events']", "Event=ExceptionThrown\n")
        firefox.click("[aria-label=Events][aria-rowcount='201'] .row")
        assert THROWER in firefox.text(".stack")
        for _ in ("event", "filter", "events", "frame", "flame graph"):
            firefox.call("Back")
        firefox.find(".finding")
