"""Investigations of a leak in Shop, in Chromium, from screen to screen."""

import re
from types import SimpleNamespace

import pytest
from harness import Load, Shop
from harness.browser import page_tables
from harness.heap_page import as_printed, assert_heap_agrees
from harness.sampling import sample, start_sampling

CHOSEN = "[aria-label='Chosen type'] h2"


def write_page(clrlens, *files):
    clrlens.run("view", *files, "--no-open")
    return files[-1].with_suffix(".html")


@pytest.fixture(scope="module")
def shop(clrlens, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("view")
    files = SimpleNamespace(before=folder / "before.gcdump", after=folder / "after.gcdump",
                            leaks=[folder / "first.nettrace", folder / "second.nettrace"])
    with Shop(default_runtime, "--visitors=1000") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "-o", files.before)
        for trace, logins in zip(files.leaks, (1000, 200)):
            with start_sampling(clrlens, "leaks", target, trace) as job:
                Load(target.port, ["/login"], requests=logins).wait()
                job.stop()
        clrlens.run("heap", "collect", "-p", target.pid, "-o", files.after)
    files.page = write_page(clrlens, files.before, files.after)
    return files


def follow(browser, text, sign):
    browser(f"role=link[name='{text}'] >> nth=0").click()
    browser.wait_for(sign)


def test_the_page_agrees_with_the_commands(clrlens, shop):
    tables = page_tables(shop.page)
    assert_heap_agrees(clrlens, tables, shop.after, types=6)
    assert as_printed(tables["growth"]) == clrlens.rows("heap", "diff", shop.before, shop.after)


def test_a_leak_is_followed_from_its_suspect_to_its_dominators(browser, clrlens, shop):
    browser.open(shop.page, width=1280, height=720)
    follow(browser, "Suspects", ".suspect[aria-current=true]")
    [suspect, *_] = clrlens.rows("heap", "suspects", shop.after)
    assert browser(".suspect .summary >> nth=0").innerText() == suspect["summary"]

    follow(browser, "All paths to Session", f"{CHOSEN}:has-text('Shop.Session')")
    [path, *_] = clrlens.rows("heap", "paths", shop.after, "--type", "Shop.Session")
    assert browser(".route >> nth=0 >> li").allInnerTexts() == path["owner_path"]
    browser("text=Every step").click()
    browser.wait_for(".route li:has-text('.Entry[]')")

    browser("role=tab[name=/Refers to/]").click()
    browser.wait_for(".neighbours li:has-text('2,200'):has-text('System.Byte[]'):has-text('State')")
    follow(browser, "System.Byte[]", f"{CHOSEN}:has-text('Byte[]')")
    browser("role=tab[name=/Referred to by/]").click()
    browser.page.reload()
    browser.wait_for(".row[aria-selected=true]:has-text('Byte[]')")
    assert re.match(r"2,200\s+Shop.Session", browser(".neighbours li >> nth=0").innerText())
    assert browser(".neighbours li").count() > 5

    browser.back()
    browser.back()
    browser.wait_for(f"{CHOSEN}:has-text('Shop.Session')")
    follow(browser, "Growth", ".details:has-text('From 1,000 objects to 2,200')")
    follow(browser, "Dominators", "footer:has-text('2,200 objects, retaining')")
    assert browser.rows()[0][:3] == ["System.Byte[]", "2,200", "2,200"]

    browser(".grid").press("Backspace")
    browser.wait_for(".row:has-text('Shop.Session')")
    [name, objects, retained, _] = browser.rows()[0]
    assert (name, objects) == ("Shop.Session", "2,200") and retained != objects
    browser(".grid").press("Escape")
    browser.wait_for("role=columnheader[name='Root']")

    browser.tab("Suspects")
    follow(browser, "static Shop.Cache.sessions", "role=columnheader[name='Under static sessions']")


@pytest.mark.wide
def test_a_search_goes_to_a_match_too_small_to_be_drawn(browser, shop):
    browser.open(shop.page, theme="dark")
    browser.tab("Dominators")
    browser("role=searchbox").fill("name == Microsoft.AspNetCore.Builder.WebApplication")
    browser.wait_for("[aria-label=Matches] .row")
    assert browser(".flame g.match").count() == 0
    browser(".row >> nth=0").click()
    browser.wait_for(".flame g.match")
    browser.page.reload()
    browser.wait_for("footer span:text-is('Microsoft.AspNetCore.Builder.WebApplication')")
    follow(browser, "Types", f"{CHOSEN}:has-text('Builder.WebApplication')")


@pytest.mark.parametrize("title", ["Types", "Growth"])
def test_details_are_always_of_a_listed_row(browser, shop, title):
    browser.open(shop.page)
    browser.tab(title)
    browser(".row:has-text('System.Byte[]') >> nth=0").click()
    browser("role=searchbox").fill("type == Shop.Session")
    browser.wait_for(f"{CHOSEN}:has-text('Shop.Session')")
    browser("role=searchbox").fill("List<Product>")  # as a narrow cell spells it
    browser.wait_for(f"{CHOSEN}:has-text('Generic.List<Shop.Product>')")
    browser("role=searchbox").fill("nothing-like-it")
    browser.wait_for("text=Nothing matches")
    assert browser(CHOSEN).count() == 0
    browser("role=searchbox").fill("")
    browser.wait_for(f"{CHOSEN}:has-text('System.Byte[]')")


@pytest.mark.wide
def test_leaks_show_stack_beside_path_and_lead_to_the_heap(browser, clrlens, shop):
    page, rows = write_page(clrlens, shop.leaks[0]), clrlens.rows("leaks", shop.leaks[0])
    browser.open(page)
    browser.tab("Leaks")
    stack, path = browser("[aria-label='Allocating stack']"), browser("[aria-label='Holding path']")
    assert re.search(r"Shop.Accounts.LogIn Accounts.cs:\d+", stack.innerText())
    assert browser(".pair .path li").allInnerTexts() == rows[0]["owner_path"]
    assert stack.boundingBox()["y"] == path.boundingBox()["y"]

    follow(browser, "Types", f"{CHOSEN}:has-text('{rows[0]['type']}')")
    follow(browser, "Leaks", "[aria-label='Holding path']")
    browser("role=searchbox").fill("nothing-like-it")
    browser.wait_for("text=Nothing matches")
    assert stack.count() == 0


@pytest.mark.wide
def test_two_recordings_of_leaks_are_not_mixed(clrlens, shop):
    def essentials(rows):
        return [(row["type"], row["live_bytes"], row["samples"]) for row in rows]

    def leaks_in(*traces):
        [summary] = [row["summary"] for row in clrlens.rows("report", *traces)
                     if row["report"] == "leaks"]
        return summary, page_tables(write_page(clrlens, *traces))["leaks"]

    (alone, rows), (merged, merged_rows) = leaks_in(shop.leaks[0]), leaks_in(*shop.leaks)
    assert [row["owner_path"] for row in merged_rows] == [row["owner_path"] for row in rows]
    assert essentials(merged_rows) == essentials(rows) == essentials(
        clrlens.rows("leaks", shop.leaks[0]))
    assert merged.startswith("Of 2 recordings of leaks, this is only the first")
    assert merged.endswith(alone)


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_native_leaks_name_their_line(browser, clrlens, start_workload, tmp_path):
    trace, target = tmp_path / "native.nettrace", start_workload("native-blocks")
    target.ask("compress")  # loads zlib
    sample(clrlens, "leaks", target, trace, "leak blocks=40000", "compress", flags=["--malloc"])
    page, printed = write_page(clrlens, trace), clrlens.rows("leaks", trace)
    assert [(row["type"], row["live_bytes"]) for row in page_tables(page)["leaks"]] == [
        (row["type"], row["live_bytes"]) for row in printed]

    browser.open(page)
    browser.tab("Leaks")
    browser.wait_for("role=columnheader[name=/Not freed/]")
    first = [row["type"] for row in printed].index("malloc")
    [function, place, *_, blocks, _] = browser.rows()[first]
    assert (function, blocks) == ("malloc", f"{printed[first]['count']:,}")
    assert place.startswith("NativeBlocks.LeakOne in NativeBlocks.cs:")
    assert browser("[aria-label='Holding path']").count() == 0

    for method in "NativeBlocks.Compress", "NativeBlocks.LeakOne":
        browser.tab("Findings")
        browser(f".finding .summary a:has-text('{method}')").click()
        browser.wait_for(f".row[aria-selected=true]:has-text('{method}')")
