"""CTF traces that LTTng and perfcollect wrote."""

import re
import shutil
import zipfile
from collections import Counter

import pytest
from harness import corpus_names
from harness.babeltrace import assert_agreement

RUNTIME = "Microsoft-Windows-"


def unpacked(archive, folder):
    with zipfile.ZipFile(archive) as contents:
        contents.extractall(folder)
    return folder


@pytest.mark.parametrize("name", corpus_names("ctf/*.zip"))
def test_the_corpus_agrees_with_babeltrace(clrlens, corpus, name, tmp_path):
    count = assert_agreement(clrlens, unpacked(corpus / name, tmp_path), corpus / name)

    expected = Counter()
    for what, number in corpus.expected(name, "babeltrace2").items():
        expected[re.sub(r"_V\d$", "", what)] += number
    found = Counter({"(all events)": count})
    for row in clrlens.rows("stats", corpus / name):
        what = f"{row['provider'].removeprefix(RUNTIME)}:{row['event']}".removeprefix("kernel:")
        is_own = what.startswith("DotNETRuntime") or what in expected
        found[what if is_own else "DotNETRuntime:EventSource"] += row["count"]
    assert found == expected


def test_reports_work_and_a_zip_leaves_no_files(clrlens, corpus, tmp_path):
    archive = corpus / "ctf/clr-only.trace.zip"
    rows = clrlens.rows("report", "gc", "-", stdin=archive.read_bytes(),
                        env={"TMPDIR": str(tmp_path)})

    assert len(rows) == corpus.expected("ctf/clr-only.trace.zip")["GC/Start"]
    assert not list(tmp_path.iterdir())


def test_a_damaged_packet_costs_only_itself(clrlens, corpus, tmp_path):
    [stream] = unpacked(corpus / "ctf/clr-only.trace.zip", tmp_path).glob("**/64-bit/channel0_1")
    stream.write_bytes(b"oops" + stream.read_bytes()[4:])

    result = clrlens.run("info", tmp_path, "--format", "jsonl")
    [info] = result.rows
    assert (info["complete"], info["damaged_parts"]) == (False, 1)
    assert 29000 < info["events"] < 32762
    assert "1 damaged part was skipped" in result.stderr


def test_a_damaged_list_of_files_is_not_taken_for_a_short_one(clrlens, corpus):
    archive = (corpus / "ctf/netcoreapp31.trace.zip").read_bytes()
    before, _, after = archive.rpartition(b"PK\1\2")

    result = clrlens.run("info", "-", stdin=before + b"oops" + after, code=1)
    assert "the zip archive is damaged" in result.stderr


def test_a_zip_may_have_the_separators_of_windows(clrlens, corpus, tmp_path):
    original, repacked = corpus / "ctf/validation_001.zip", tmp_path / "repacked.zip"
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(repacked, "w") as target:
        for name in source.namelist():
            target.writestr(name.replace("/", "\\"), source.read(name))

    assert clrlens.rows("stats", repacked) == clrlens.rows("stats", original)


def test_a_stray_file_is_named(clrlens, corpus, tmp_path):
    [metadata] = unpacked(corpus / "ctf/validation_001.zip", tmp_path).glob("**/kernel/metadata")
    (metadata.parent / "notes.txt").write_text("from the outage")

    result = clrlens.run("info", tmp_path, "--format", "jsonl")
    assert result.rows[0]["events"] == 118
    assert result.stderr.count("holds no CTF packet") == result.stderr.count("notes.txt") == 1


def test_a_folder_of_links_is_not_taken_for_an_empty_trace(clrlens, tmp_path):
    (tmp_path / "latest").symlink_to(tmp_path)
    assert "not followed" in clrlens.run("info", tmp_path, code=1).stderr


def test_wrong_metadata_costs_only_its_trace(clrlens, corpus, tmp_path):
    [kernel] = unpacked(corpus / "ctf/validation_001.zip", tmp_path).glob("**/kernel/metadata")
    kernel.write_text("/* CTF 1.8 */\ntrace {\n  byte_order = sideways;\n};")

    result = clrlens.run("info", tmp_path, "--format", "jsonl")
    assert (result.rows[0]["events"], result.rows[0]["complete"]) == (5, False)
    assert "kernel/metadata: line 3: the byte order" in result.stderr
    assert "metadata: line 3" in clrlens.run("info", kernel.parent, code=1).stderr
    assert "Name the folder" in clrlens.run("info", kernel, code=1).stderr


def test_an_empty_folder_has_no_events_and_likely_causes(clrlens, tmp_path):
    (tmp_path / "session/ust").mkdir(parents=True)
    (tmp_path / "collected/lttngTrace").mkdir(parents=True)
    (tmp_path / "collected/perfcollect.log").touch()
    archive = shutil.make_archive(tmp_path / "empty.trace", "zip", tmp_path / "collected")

    for path in (tmp_path / "session", archive):
        result = clrlens.run("info", path, "--format", "jsonl")
        assert (result.rows[0]["format"], result.rows[0]["events"]) == ("ctf", 0)
        assert "DOTNET_EnableEventLog=1" in result.stderr and "2.12" in result.stderr
