"""heap show, heap strings, heap suspects --values and fields(), on a core and on a process."""

import json

import pytest
from harness import Workload
from harness.cores import createdump, with_runtime

pytestmark = pytest.mark.runtimes(since=8)

PAIRS = [{"key": 2, "value": "#2"}, {"key": 3, "value": "#3"}]
STOCKED = {"Name": "hidden", "Serial": -2**63}


@pytest.fixture(scope="module")
def target(runtime):
    with Workload(runtime, "contents") as started:
        yield started


@pytest.fixture(scope="module")
def core(runtime, target, tmp_path_factory):
    path = createdump(runtime, target.pid, tmp_path_factory.mktemp("contents") / "core")
    yield path
    path.unlink()


@pytest.fixture
def tool(clrlens, runtime):
    return with_runtime(clrlens, runtime)


@pytest.fixture(params=["core", "process"])
def heap(request, core, target):
    return [core] if request.param == "core" else ["-p", target.pid]


def static(tool, core, name, *flags):
    [row] = tool.rows("heap", "show", core, "--static", name, *flags)
    return row


def test_every_kind_of_value_reads_as_it_was_written(tool, heap):
    [row] = tool.rows("heap", "show", *heap, "--type", "Specimen")
    neighbour = row["fields"].pop("Neighbour")
    assert row["type"] == "Workloads.Specimen"
    assert row["fields"] == {
        "Workloads.Stocked.Name": "hidden", "Serial": -2**63, "Name": "größe 😀\n", "IsOpen": True,
        "Initial": "é", "Small": -5, "Large": 2**64 - 1, "Ratio": 0.1, "Weight": 2.5,
        "Price": -19.99, "Debt": "1234567890123456789.0123", "Shade": "Dark", "Unnamed": 7,
        "Toppings": "Cheese, Olives", "Made": "2024-02-29T13:05:09.25Z",
        "Sold": "2024-03-01T00:30:00-03:30", "Shelf": "2.03:04:05",
        "Id": "00112233-4455-6677-8899-aabbccddeeff", "Some": 3, "None": None,
        "Corner": {"X": 1, "Label": "top"}, "Boxed": "Light", "Nothing": None,
        "Self": f"Workloads.Specimen {row['address']}"}
    assert neighbour.items() > {"@type": "Workloads.Stocked", **STOCKED}.items()


def test_collections_show_their_entries_and_not_those_removed(tool, core):
    fields = static(tool, core, "Contents.containers")["fields"]
    fields["Hashtable"].sort(key=lambda pair: pair["key"])
    dictionaries = "Dictionary SortedList SortedDictionary ConcurrentDictionary Hashtable".split()
    assert len(fields) == 14
    assert fields == {name: PAIRS if name in dictionaries else [2, 3] for name in fields}


def test_depth_and_items_bound_what_is_opened(tool, core):
    kind, address = static(tool, core, "Contents.specimen", "--depth", 1)["fields"][
        "Neighbour"].split()
    [row] = tool.rows("heap", "show", core, "--address", address)
    assert (row["type"], row["fields"]) == (kind, STOCKED)

    visits = static(tool, core, "visits", "--items", 2, "--depth", 3)["fields"]
    assert (visits["count"], visits["items"][2:]) == (20_000, ["… 19,998 more"])
    assert visits["items"][0]["value"]["Page"] == [0, 0, "… 198 more"]
    everything = static(tool, core, "visits", "--items", 0, "--depth", 1)["fields"]["items"]
    assert {pair["key"] for pair in everything} == {f"/visit/{i}" for i in range(20_000)}


def test_statics_of_every_kind_are_found(tool, core, target):
    assert static(tool, core, "Contents.corner")["fields"] == {"X": 7, "Label": "static"}
    assert static(tool, core, "Contents.Rate")["fields"] == {"value": 0.25}
    [own] = [row for row in tool.rows("heap", "show", core, "--static", "Contents.perThread")
             if row["tid"] == target.pid]
    assert own["fields"] == {"value": "ttt"}
    assert {row["static"]: row["fields"]["value"]
            for row in tool.rows("heap", "show", core, "--static", "PerType<*")} == {
        "Workloads.PerType<System.Int32>.Name": "of int",
        "Workloads.PerType<System.Int32>.Uses": 1,
        "Workloads.PerType<Workloads.Visit>.Name": "of Visit",
        "Workloads.PerType<Workloads.Visit>.Uses": 2}


def test_people_get_an_outline_in_which_text_stays_text(tool, core):
    lines = tool.run("heap", "show", core, "--static", "Contents.specimen").stdout.splitlines()
    assert lines[0].startswith("static Workloads.Contents.specimen: Workloads.Specimen 0x")
    assert {'  Name = "größe 😀\\n"', "  Shade = Dark", '  Corner = {X = 1, Label = "top"}',
            '    Name = "hidden"'} <= set(lines)
    assert "and 19,995 more" in tool.run("heap", "show", core, "--type", "Visit").stdout


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("flags, code, words", [
    (["--address", "0x1000"], 1, "no object starts at 0x1000"),
    (["--static", "Workloads.Contents.vists"], 1, "Workloads.Contents.visits"),
    (["--type", "Nonesuch"], 1, "no type matches"),
    ([], 2, "needs one of"),
    (["--type", "Visit", "--static", "visits"], 2, "needs one of")])
def test_a_wrong_choice_is_explained(tool, core, flags, code, words):
    assert words in tool.run("heap", "show", core, *flags, code=code).stderr


def test_duplicate_strings_come_by_waste_with_their_holder(tool, heap):
    rows = tool.rows("heap", "strings", *heap)
    assert [(row["value"], row["count"], row["bytes"], row["wasted_bytes"], row["holder"])
            for row in rows[:2]] == [("a" * 21, 15_000, 15_000 * 64, 14_999 * 64, "Visit.Country"),
                                     ("b" * 21, 5_000, 5_000 * 64, 4_999 * 64, "Visit.Country")]
    assert min(row["count"] for row in rows) == 2


def test_suspects_show_keys_only_when_asked(tool, heap):
    [suspect] = tool.rows("heap", "suspects", *heap, "--values")
    assert len(set(suspect["values"])) == 5
    assert all(json.loads(key).startswith("/visit/") for key in suspect["values"])
    assert "/visit/" in tool.run("heap", "suspects", *heap, "--values").stdout
    assert "/visit/" not in tool.run("heap", "suspects", *heap, "--format", "jsonl").stdout


@pytest.mark.runtimes(10)
def test_the_entry_that_retains_the_most_is_the_first_sample(clrlens, start_workload):
    target = start_workload("contents")
    target.ask("swell")
    samples = [row["values"][0] for row in clrlens.rows("heap", "suspects", "-p", target.pid,
                                                        "--values") if row["values"]]
    assert '"/visit/77" (4.0 MB)' in samples


def test_sql_reads_fields(tool, core):
    assert tool.rows("sql", core, """
        SELECT fields(address)->>'Country' AS country, count(*) AS visits FROM objects
        WHERE type = 'Workloads.Visit' GROUP BY 1""") == [
        {"country": "a" * 21, "visits": 15_000}, {"country": "b" * 21, "visits": 5_000}]
    assert tool.rows("sql", core, core, """
        SELECT fields(address, 2, heap)->>'$.Neighbour.Name' AS name FROM objects
        WHERE type = 'Workloads.Specimen'""") == [{"name": "hidden"}] * 2


@pytest.mark.runtimes(10)
def test_no_other_output_holds_contents(tool, core, target, tmp_path):
    dump, page, database = tmp_path / "dump", tmp_path / "page", tmp_path / "database"
    tool.run("heap", "collect", "-p", target.pid, "--via", "snapshot", "-o", dump)
    tool.run("view", core, "-o", page)
    tool.run("sql", core, "-o", database)
    for file in dump, page, database:
        assert not any("/visit/".encode(code) in file.read_bytes() for code in ("utf8", "utf-16le"))
    assert "only a core does" in tool.run("heap", "strings", dump, code=1).stderr
    assert "needs a core" in tool.run("sql", dump, "SELECT fields(address) FROM objects",
                                      code=1).stderr
