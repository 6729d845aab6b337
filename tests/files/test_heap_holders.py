"""Who holds the memory, in dumps that others took."""

from collections import Counter

import pytest

from harness import corpus_names

MAUI = "gcdump/maui-test1.gcdump"


def test_the_leaky_page_is_held_by_an_event_of_the_window(clrlens, corpus):
    [row] = clrlens.rows("heap", "paths", corpus / MAUI, "--type", "*LeakyPage")
    assert row["count"] == 4
    assert row["path"][0] == "static defaultImplementation"
    assert row["path"][-5:] == [
        "Microsoft.Maui.Controls.Window",
        "System.ComponentModel.PropertyChangedEventHandler",
        "System.Object[]",
        "System.ComponentModel.PropertyChangedEventHandler",
        "MauiApp3.LeakyPage",
    ]


@pytest.mark.parametrize("name", corpus_names("gcdump/*"))
def test_every_answer_accounts_for_the_whole_heap(clrlens, corpus, name):
    def rows(question, *options):
        return clrlens.rows("heap", question, corpus / name, *options)

    types = rows("types", "--retained")
    total = sum(row["bytes"] for row in types)
    assert all(row["bytes"] <= row["retained_bytes"] <= total for row in types)
    assert sum(row["bytes"] for row in rows("paths", "--type", "*")) == total
    assert sum(row["bytes"] for row in rows("generations")) == total
    assert sum(row["retained_bytes"] for row in rows("dominators", "--depth", 1)) == total
    assert sum(row["retained_bytes"] for row in rows("suspects")) <= total
    assert rows("diff", corpus / name) == []
    assert clrlens.run("heap", "dominators", corpus / name).stdout.startswith("retained_bytes")


def test_an_object_retains_itself_and_its_children(clrlens, corpus):
    rows = clrlens.rows("heap", "dominators", corpus / MAUI)
    below = Counter()
    for row in rows:
        below[row["dominator"]] += row["retained_bytes"]
    assert all(row["retained_bytes"] == row["bytes"] + below[row["address"]] for row in rows)
    tops = [row["retained_bytes"] for row in rows if row["depth"] == 0]
    assert tops == sorted(tops, reverse=True)


@pytest.mark.parametrize("options, code, words", [
    (["--type", "LeakyPgae"], 1, "Did you mean MauiApp3.LeakyPage"),
    (["--type", "Zzzzzzzz"], 1, "no type matches 'Zzzzzzzz'"),
    (["--address", "1234"], 1, "no object starts at 0x1234"),
    (["--address", "page"], 2, "'page' is not an address"),
    ([], 2, "--type GLOB or --address ADDRESS"),
])
def test_a_wrong_request_is_explained(clrlens, corpus, options, code, words):
    result = clrlens.run("heap", "paths", corpus / MAUI, *options, code=code)
    assert words in result.stderr
    assert result.stdout == ""


def test_a_diff_asks_for_its_second_heap(clrlens):
    assert "takes two heaps" in clrlens.run("heap", "diff", "old.gcdump", code=2).stderr
