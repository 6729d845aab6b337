"""A FILE as users really hand it over: packed, piped, cut, or of another kind."""

import gzip
import io
import struct
import tarfile
import zipfile
from unittest import mock

import pytest

EVENTS = 20_000


def block(kind, content):
    return struct.pack("<I", kind << 24 | len(content)) + content


def make_trace():
    """Format 6, with events "Tick" of eight bytes, which fill more than one read."""
    header = struct.pack("<8HQQII", 2024, 2, 4, 29, 12, 0, 0, 0, 0, 10**9, 8, 0)
    tick = b"\x01\x03App\x01\x04Tick\0\0\0\0"
    rows = b"".join(b"\xc1\x01\x01\x08" + struct.pack("<Q", number) for number in range(EVENTS))
    return b"".join([
        b"Nettrace", struct.pack("<3I", 0, 6, 0),
        block(1, header),
        block(3, struct.pack("<HH", 0, len(tick)) + tick),
        block(2, struct.pack("<HHQQ", 20, 1, 0, 0) + rows),
        block(0, b""),
    ])


def zipped(members, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as file:
        for name, content in members.items():
            file.writestr(name, content)
    return archive.getvalue()


def zipped_with_64_bits(members):
    """Python takes to Zip64 only for what is past these limits."""
    with mock.patch.multiple(zipfile, ZIP64_LIMIT=0, ZIP_FILECOUNT_LIMIT=0):
        return zipped(members)


def marked_encrypted(archive):
    directory = archive.rindex(b"PK\1\2")
    return archive[:directory + 8] + b"\1" + archive[directory + 9:]


def flipped(content, offset):
    return content[:offset] + bytes([content[offset] ^ 1]) + content[offset + 1:]


def tarred():
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as file:
        file.addfile(tarfile.TarInfo("app.nettrace"))
    return archive.getvalue()


TRACE = make_trace()

PACKINGS = {
    "plain": (TRACE, None),
    "gzip": (gzip.compress(TRACE), "gzip"),
    "gzip in pieces": (gzip.compress(TRACE[:5]) + gzip.compress(TRACE[5:]), "gzip"),
    "zip": (zipped({"any name": TRACE}), "zip"),
    "zip64": (zipped_with_64_bits({"notes.txt": b"slow", "a": TRACE}), "zip"),
    "zip with other files": (zipped({
        "folder/": b"", "folder/notes.txt": b"slow", "folder/app.nettrace": TRACE, "empty": b"",
        "__MACOSX/folder/._app.nettrace": TRACE}, zipfile.ZIP_STORED), "zip"),
}

REFUSALS = {
    "it is empty": b"",
    "cut short, after only 4 bytes": b"Nett",
    "header is damaged": b"Nettrace" + b"\xff" * 100,
    "nettrace format 9 is not supported": b"Nettrace" + struct.pack("<3I", 0, 9, 0),
    "a Windows memory dump": b"MDMP" + bytes(50),
    "a perf.data file": b"PERFILE2" + bytes(50),
    "PowerShell": TRACE.decode("cp437").encode("utf-16"),
    "other output precedes": b"Defaulted container\n" + TRACE,
    "a tar archive": tarred(),
    "it is not a trace or heap dump": bytes(range(256)),
    "zip archive is cut short": zipped({"a": TRACE})[:-30],
    "zip archive is encrypted": marked_encrypted(zipped({"a": TRACE})),
    "zip archive is damaged": flipped(zipped({"a": TRACE}, zipfile.ZIP_STORED), 5000),
    "the zip archive is damaged": flipped(zipped({"a": TRACE}), 100),
    "compression method 12": zipped({"a": TRACE}, zipfile.ZIP_BZIP2),
    "an empty zip archive": zipped({}),
    "no trace or heap dump, only notes.txt": zipped({"notes.txt": b"slow", ".DS_Store": b"x"}),
    "2 traces or heap dumps: a, b": zipped({"a": TRACE, "b": TRACE}),
    "gzip data is damaged": flipped(gzip.compress(TRACE, 0), 5000),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "no telling extension"


@pytest.mark.parametrize("packing", PACKINGS)
def test_packing_and_piping_change_nothing(clrlens, path, packing):
    content, archive = PACKINGS[packing]
    path.write_bytes(content)
    [info] = clrlens.rows("info", path)
    assert (info["archive"], info["complete"], info["events"]) == (archive, True, EVENTS)
    assert clrlens.rows("info", "-", stdin=content) == [info]

    # With stacks it is read twice.
    last = ["--stacks", "--from", f"{(EVENTS - 0.5) / 1e6:.7f}ms"]
    [event] = clrlens.rows("events", path, *last)
    assert clrlens.rows("events", "-", *last, stdin=content) == [event]


@pytest.mark.parametrize("words", REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(clrlens, path, words):
    path.write_bytes(REFUSALS[words])
    result = clrlens.run("stats", path, code=1)
    assert f"{path}: " in result.stderr and words in result.stderr
    assert not result.output


def test_a_missing_file_and_a_directory_are_told_apart(clrlens, path):
    assert "No such file" in clrlens.run("info", path, code=1).stderr
    path.mkdir()
    (path / "notes.txt").write_text("no trace")
    assert "it is a directory" in clrlens.run("info", path, code=1).stderr


@pytest.mark.parametrize("content", [TRACE[:-5], gzip.compress(TRACE, 0)[:-13]],
                         ids=["plain", "gzip"])
def test_a_cut_trace_is_read_with_a_warning(clrlens, content):
    result = clrlens.run("stats", "-", "--format", "jsonl", stdin=content)
    assert [row["count"] for row in result.rows] == [EVENTS - 1]
    assert "standard input is incomplete: it is cut short" in result.stderr
    [info] = clrlens.rows("info", "-", stdin=content)
    assert (info["complete"], info["cut_short"]) == (False, True)
