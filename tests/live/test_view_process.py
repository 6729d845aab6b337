"""The page of a core or a live process: its threads, its memory, and on request its contents."""

import json

import pytest
from harness import Tool, wait_until
from harness.browser import page_tables
from harness.cores import createdump, with_runtime
from harness.heap_page import assert_heap_agrees
from harness.programs import hangs_dll
from harness.targets import Target


@pytest.fixture(scope="module")
def tool(clrlens, default_runtime):
    return with_runtime(clrlens, default_runtime)


@pytest.fixture(scope="module")
def target(default_runtime):
    with Target(Tool([default_runtime.dotnet, hangs_dll(True)])) as started:
        yield started


@pytest.fixture(scope="module")
def core(tool, target, tmp_path_factory):
    path = tmp_path_factory.mktemp("view") / "hangs.core"
    tool.run("dump", "-p", target.pid, "-o", path)
    tool.run("view", path, "--no-open")
    yield path
    path.unlink()


@pytest.fixture
def view(tool, tmp_path):
    def write_page(*arguments):
        tool.run("view", *arguments, "-o", tmp_path / "page.html", "--no-open")
        return tmp_path / "page.html"
    return write_page


def without_names(rows):
    """Programs get the runtime's names of methods, and a page those of the source."""
    return [(row["kind"], row["severity"], len(row["evidence"] or [])) for row in rows]


def test_a_cores_page_agrees_with_the_commands(tool, core):
    tables, text = page_tables(core.with_suffix(".html")), tool.run("stacks", core).stdout
    assert {int(member.split()[0]): (group["waits_for_tid"], group["state"] == "deadlocked",
                                     [line for line in group["lines"] if line])
            for group in tables["threads_stacks"] for member in group["members"]} == {
        row["tid"]: (row["waits_for_tid"], row["deadlocked"],
                     [line for line in row["lines"] if line]) for row in tool.rows("stacks", core)}
    assert [(row["count"], row["waits_for"], row["lines"]) for row in tables["threads_awaits"]] == [
        (row["count"], row["waits_for"], row["lines"])
        for row in tool.rows("stacks", core, "--async")]
    assert without_names(tables["threads_findings"]) == without_names(
        tool.rows("stacks", core, "--async", "--findings"))
    assert tables["threads_remarks"][0]["text"] in text

    assert {row["category"].split(":")[0]: row["bytes"]
            for row in tables["memory_memory"] if row["depth"] == 0} == {
        row["category"]: row["bytes"] for row in tool.rows("memory", core)}
    assert tables["memory_memory_parts"] == tool.rows("memory", core, "--parts")
    assert_heap_agrees(tool, tables, core, types=2)


def test_a_deadlock_is_followed_round_its_cycle(browser, core):
    browser.open(core.with_suffix(".html"), width=1280, height=720)
    browser(".finding:has-text('3 threads are in a deadlock') >> role=link[name=Threads]").click()
    browser.wait_for("[aria-label=Stack]:has-text('Hangs.Threads.One')")
    browser("role=searchbox").fill("place ~ *Threads.Left*")
    browser.wait_for("[aria-label=Stack]:has-text('Hangs.Threads.Left')")
    browser(".details a:has-text('(right)') >> nth=0").click()
    browser.page.reload()
    browser.wait_for("[aria-label=Stack]:has-text('Hangs.Threads.Right')")
    browser.wait_for(".row[aria-selected=true]:has-text('deadlocked'):has-text('(right)')")
    browser.back()
    browser.wait_for("[aria-label=Stack]:has-text('Hangs.Threads.Left')")

    browser("role=tab[name=/Async methods/]").click()
    browser.wait_for(".stack:has-text('Hangs.Awaits.Order')")
    assert browser.rows()[0][0] == "5"

    browser.tab("Memory")
    browser("role=link[name='gc-used']").click()
    browser.wait_for(".owners [aria-current=true]")
    assert {row[0] for row in browser.rows()} == {"gc-used"}
    browser("role=link[name='By type']").click()
    browser.wait_for("role=grid[name=Types]")


@pytest.mark.wide
def test_a_live_process_is_shown_beside_an_earlier_heap(browser, tool, target, view, tmp_path):
    page = view("-p", target.pid)
    tables = page_tables(page)
    assert "heaps" not in tables and tables["threads_findings"][0]["kind"] == "deadlock"
    assert sum(row["bytes"] for row in tables["memory_memory_parts"]) > 10_000_000
    browser.open(page)
    browser.tab("Memory")
    assert browser("h1").innerText() == f"process {target.pid}"

    tool.run("heap", "collect", "-p", target.pid, "--via=snapshot", "-o", tmp_path / "earlier")
    tables = page_tables(view(tmp_path / "earlier", "-p", target.pid, "--heap"))
    assert {"growth", "types", "threads_stacks", "memory_memory"} <= set(tables)
    assert not any(finding["next"] for finding in tables["heap_findings"])


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_contents_are_in_a_page_only_on_request(browser, tool, start_shop, view):
    shop = start_shop("--visitors=2000")
    shop.get("/login")
    [session, *_] = tool.rows("heap", "show", "-p", shop.pid, "--type=Shop.Session")
    [secret, *_] = [value for value in session["fields"].values()
                    if isinstance(value, str) and len(value) > 8]
    assert secret not in json.dumps(page_tables(view("-p", shop.pid, "--heap")))

    page = view("-p", shop.pid, "--values")
    browser.open(page)
    browser.wait_for(".notes .warning:has-text('may be secret')")
    browser.tab("Suspects")
    browser.wait_for(".suspect .values")
    browser("text=All paths to Session").click()
    browser.tab("Contents")
    browser.wait_for(f".fields:has-text('{secret}')")
    browser.tab("Strings")
    assert browser.rows()[0][2] == f"{page_tables(page)['strings'][0]['count']:,}"


@pytest.mark.wide
def test_a_core_without_a_heap_still_shows_its_threads(browser, default_runtime, target, view,
                                                       tmp_path):
    page = view(createdump(default_runtime, target.pid, tmp_path / "small.core", "--normal"))
    browser.open(page)
    browser.wait_for(".notes .warning")
    browser.tab("Threads")
    browser.wait_for(".row:has-text('Hangs.Threads.Left')")


def test_strings_and_objects_are_there_on_request_and_agree(tool, core, view):
    usual = page_tables(core.with_suffix(".html"))
    assert not {"strings", "objects"} & set(usual)
    tables = page_tables(view(core, "--values"))
    assert tables["strings"] == tool.rows("heap", "strings", core)[:300]
    [shown] = [row for row in tables["objects"] if row["type"] == "Hangs.Ledger"]
    [printed] = tool.rows("heap", "show", core, "--address", shown["address"])
    assert shown["fields"] == printed["fields"] != {}


@pytest.mark.wide
@pytest.mark.runtimes(10)
def test_a_request_in_flight_leads_to_its_await(browser, tool, start_orders, view):
    orders = start_orders()
    orders.begin("/hangs/approve?token=secret")
    wait_until(lambda: any("approve" in row["endpoint"] and row["waits_for"]
                           for row in tool.rows("stacks", "-p", orders.pid, "--requests")),
               "the request to wait")
    page = view("-p", orders.pid)
    [request] = page_tables(page)["threads_requests"]
    assert request["path"] is None
    browser.open(page)
    browser.tab("Threads")
    browser("role=tab[name=/Requests in flight/]").click()
    browser.wait_for(".stack:has-text('Orders.HangsController.Approve')")
    browser("role=link[name='The async methods']").click()
    browser.wait_for(f".row[aria-selected=true]:has-text('{request['place']}')")
