"""The page of a heap has the tables and the paths that the commands print."""

import pytest
from harness.browser import page_tables
from harness.heap_page import as_printed, assert_heap_agrees
from harness.released import releases, unpack_files

FOREIGN = ["gcdump/maui-test1.gcdump", "gcdump/sample-monovm.gcdump", "gcdump/test1.gcdump"]
BREADTHS = [6, pytest.param(100, marks=pytest.mark.wide)]


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return unpack_files(releases()[-1], tmp_path_factory.mktemp("released"))


@pytest.fixture
def view(clrlens, tmp_path):
    def tables_of(*files):
        clrlens.run("view", *files, "-o", tmp_path / "page.html", "--no-open")
        return page_tables(tmp_path / "page.html")
    return tables_of


@pytest.mark.parametrize("types", BREADTHS)
@pytest.mark.parametrize("name", ["agent.gcdump", "leaks.nettrace"])
def test_our_own_heaps_agree(clrlens, view, released, name, types):
    assert_heap_agrees(clrlens, view(released / name), released / name, types)


@pytest.mark.parametrize("types", BREADTHS)
@pytest.mark.parametrize("name", FOREIGN)
def test_the_heaps_of_others_agree(clrlens, view, corpus, name, types):
    assert_heap_agrees(clrlens, view(corpus / name), corpus / name, types)


def test_growth_agrees(clrlens, view, released):
    dumps = released / "eventpipe.gcdump", released / "agent.gcdump"
    tables = view(*dumps)
    assert as_printed(tables["growth"]) == clrlens.rows("heap", "diff", *dumps) != []
    assert not any("different programs" in note["text"] for note in tables["notes"])


@pytest.mark.parametrize("name", FOREIGN)
def test_growth_between_two_programs_gets_a_warning(clrlens, view, corpus, released, name):
    dumps = corpus / name, released / "agent.gcdump"
    assert "different programs" in clrlens.run("heap", "diff", *dumps).stderr
    assert any(note["is_warning"] and "different programs" in note["text"]
               for note in view(*dumps)["notes"])


@pytest.mark.parametrize("name, module", zip(FOREIGN, ["MauiApp3.dll", "MemoryLeaksOniOS.dll"]))
def test_only_the_application_has_its_colour(view, corpus, name, module):
    assert {row["module"] for row in view(corpus / name)["types"]
            if row["owner"] == "user"} == {module}


def test_names_that_are_cut_still_differ(browser, clrlens, corpus, tmp_path):
    clrlens.run("view", corpus / FOREIGN[0], "-o", tmp_path / "page.html", "--no-open")
    browser.open(tmp_path / "page.html", width=1280, height=720)
    browser.tab("Types")
    browser("role=searchbox").fill("Dictionary Microsoft.Maui")
    browser.wait_for(".row .fitted:has-text('…')")
    names = [row[0] for row in browser.rows()]
    assert len(set(names)) == len(names) > 5


def test_what_needs_a_process_says_so(clrlens, released):
    dump = released / "agent.gcdump"
    assert "needs a FILE" in clrlens.run("view", code=2).stderr
    assert "--heap is for a process" in clrlens.run("view", dump, "--heap", code=2).stderr
    assert "only a core or a process" in clrlens.run("view", dump, "--values", code=2).stderr
