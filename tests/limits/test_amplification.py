"""Short files that ask for much memory, time or output, and must not get it."""

import gzip
import io
import struct
import zipfile
import zlib
from pathlib import Path

import pytest
from harness.sketches import (GCDUMP_START, Nettrace, etl, etl_buffer, etl_record, gcdump, utf16,
                              zip_of_one_member)

from .inputs import (CTF_START, MAPPING, RUNTIME, SHOP, ctf, ctf_event, file, manifest_text,
                     mapping, names, trace, with_manifest)

GROWTH = "past the limit of 300 bytes that one stored byte may unpack or expand to"
MB = 1 << 20


def zipped(members):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        for name, content in members.items():
            writer.writestr(name, content)
    return archive.getvalue()


def xpress_buffer(size):
    """A record of 8 bytes, and a match that repeats it."""
    record = struct.pack("<HBBI", 8, 0, 0x90, 0)
    match = struct.pack("<HBBHI", 7 << 3 | 7, 15, 255, 0, size - 8 - 3)
    return etl_buffer(struct.pack("<I", 1 << 23) + record + match, size)


def doubling_aliases(levels):
    return "struct s0 { u8 f; };" + "".join(
        f"struct s{level + 1} {{ struct s{level} a, b, c, d; }};" for level in range(levels)
    ) + f"event {{ fields := struct s{levels}; }};"


def zip_of_zeroes():
    return file(zipped({"a.nettrace": Nettrace.file() + bytes(32 * MB)}))


def zipped_ctf_of_zeroes():
    return file(zipped({"metadata": CTF_START, **{f"stream{n}": bytes(8 * MB) for n in range(4)}}))


def xpress():
    return file(etl() + xpress_buffer(15 * MB) * 1000)


def xpress_within_gzip():
    """Neither layer is past the limit by itself."""
    return file(gzip.compress(etl() + xpress_buffer(16384) * 100000))


def overlapping_etl_buffers():
    start = struct.pack("<I44xI20xHBBI", 2 * MB, 2 * MB, 8, 0, 0x90, 0)
    return file(etl() + start * 50000)


def ctf_aliases():
    return ctf(doubling_aliases(14))


def ctf_aliases_in_many_folders():
    metadata = CTF_START + doubling_aliases(7)
    return file(zipped({f"{number}/{name}": content for number in range(500)
                        for name, content in [("metadata", metadata), ("stream", b"\0")]}))


def ctf_declarations():
    return file(zipped({"metadata": CTF_START + f"struct {{ u8 {'a,' * 1000}a; }};" * 7000,
                        "stream": b"\0"}))


def ctf_labels_of_many_fields():
    labels = ", ".join(f"{'v' * 4000}{number}" for number in range(50))
    return ctf(f"enum long : u8 {{ {labels} }}; struct many {{ enum long {names('e', 1000)}; }};" +
               ctf_event(f"struct many {names('m', 16)};"))


def ctf_slots_of_many_streams():
    pairs = " ".join(f"u8 n{number}, s{number}[n{number}];" for number in range(500))
    event = ctf_event(f"struct many {names('m', 60)};")
    metadata = f"{CTF_START} struct many {{ {pairs} }}; {event}"
    return file(zipped({"metadata": metadata, **{f"s{number}": b"\0" for number in range(4000)}}))


def roots_of_one_long_name():
    return file(gcdump(label=f"[{'n' * 200000}]", roots=800000))


@pytest.mark.parametrize("make", [
    zip_of_zeroes, zipped_ctf_of_zeroes, xpress, xpress_within_gzip, overlapping_etl_buffers,
    ctf_aliases, ctf_aliases_in_many_folders, ctf_declarations, ctf_labels_of_many_fields,
    ctf_slots_of_many_streams, roots_of_one_long_name])
def test_growth_is_refused(capped, make):
    assert GROWTH in capped.run("info", make(), code=1).stderr


def test_an_archive_that_is_refused_is_read_once_unpacked(capped):
    content = Nettrace.file(Nettrace.type(), *[Nettrace.events([Nettrace.row(bytes(MB))])] * 32)
    assert "unpack it" in capped.run("info", file(gzip.compress(content, 6)), code=1).stderr
    assert capped.rows("info", file(content))[0]["events"] == 32


def test_a_small_file_may_have_any_ratio(capped):
    content = Nettrace.file(Nettrace.type(), Nettrace.events([Nettrace.row(bytes(15 * MB))]))
    assert capped.rows("info", file(gzip.compress(content, 6)))[0]["events"] == 1


def test_members_of_a_zip_may_not_share_their_bytes(capped):
    endless = b"\0\0\0\xff\xff" * 200000 + b"\1\1\0\xfe\xffx"
    archive = zip_of_one_member([f"{n:05}" for n in range(50000)], endless, 1, zlib.crc32(b"x"))
    assert "more bytes than it has" in capped.run("info", file(archive), code=1).stderr


@pytest.mark.parametrize("outer", [gzip.compress, lambda content: zipped({"inner": content})])
@pytest.mark.parametrize("inner", [gzip.compress, lambda content: zipped({"inner": content})])
def test_an_archive_in_an_archive_is_not_unpacked(capped, outer, inner):
    result = capped.run("info", file(outer(inner(Nettrace.file()))), code=1)
    assert "trace or heap dump" in result.stderr


def test_entities_are_not_expanded(capped):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    text = f'<!DOCTYPE m [<!ENTITY e0 "ha">{entities}]><m a="&e12;"/>'.encode()
    assert "DOCTYPE is not allowed" in capped.run("stats", *with_manifest(text), code=1).stderr


@pytest.mark.parametrize("counts", [
    struct.pack("<I", 2**31 - 1),
    struct.pack("<II", 1, 2**31 - 1),
    struct.pack("<II", 0, 2**31 - 1),
    struct.pack("<IIiQ", 0, 0, -1, 2**62),
], ids=["types", "name", "nodes", "data"])
def test_a_count_in_a_heap_dump_reserves_nothing(capped, counts):
    assert "not whole" in capped.run("info", file(GCDUMP_START + counts), code=1).stderr


@pytest.mark.parametrize("fields", [
    [("f" * 50, Nettrace.EMPTY_STRUCT)] * 1000,
    [("f", b"\26" + Nettrace.EMPTY_STRUCT + struct.pack("<H", 4000))],
], ids=["fields", "elements"])
def test_an_event_of_no_bytes_has_few_values(capped, fields):
    path = trace(Nettrace.type(fields=fields), Nettrace.processes(1, pointer_size=4),
                 Nettrace.events([Nettrace.row(), Nettrace.REPEATED_ROW * 50000]))
    assert len(capped.run("events", path, "--format", "jsonl").output) < 10 * MB
    capped.run("merge", path, "-o", "merged")


def test_packets_that_overlap_are_not_read_again_and_again(capped):
    metadata = """typealias integer { size = 32; } := u32;
        trace { packet.header := struct { u32 magic; }; };
        stream { packet.context := struct { u32 packet_size; }; };
    """
    stream = struct.pack("<II", 0xc1fc1fc1, 2**32 - 8) * 500000
    assert "64 steps" in capped.run("info", ctf(metadata, stream), code=1).stderr


def test_chunks_that_never_come_take_no_room(capped):
    first = struct.pack("<4BHH", 1, 1, 0, 0x5b, 1024, 0) + b"<m"
    path = file(etl(*(etl_record(SHOP, 0xfffe, first, pid) for pid in range(40000))))
    assert capped.rows("info", path)[0]["events"] == 1 + 40000


def test_strings_of_a_manifest_are_not_searched_in_turn(capped):
    values = '<map value="1" message="$(string.missing)"/>' * 8000
    maps = "".join(f'<valueMap name="{number}">{values}</valueMap>' for number in range(10))
    capped.run("stats", *with_manifest(
        manifest_text(f"<maps>{maps}</maps>", '<string id="s"/>' * 200000)))


def test_a_long_enumeration_is_not_written_for_each_field(capped):
    values = f'<map value="1" message="{"m" * 1000}"/>' * 1000
    data = '<data name="f" inType="win:UInt8" map="m"/>' * 1000
    capped.run("merge", "-o", "merged", *with_manifest(manifest_text(
        f'<maps><valueMap name="m">{values}</valueMap></maps>'
        f'<templates><template tid="t">{data}</template></templates>'
        '<events><event value="7" template="t"/></events>')))


def test_frames_do_not_each_copy_a_long_path(capped):
    stacks = [range(start, start + 8000) for start in range(0x2000, 0x2000 + 64000, 8000)]
    throws = (Nettrace.row(utf16("E"), type=2, stack=1 + n) for n in range(len(stacks)))
    capped.run("report", "exceptions", trace(
        MAPPING, Nettrace.type(2, RUNTIME, "", 80), Nettrace.stacks(*stacks),
        Nettrace.events([mapping("p" * 16000), *throws])))


def test_many_processes_are_merged_in_one_pass(capped):
    count = 150000
    path = trace(Nettrace.type(), Nettrace.processes(count),
                 Nettrace.events(Nettrace.row(thread=1 + pid) for pid in range(count)))
    assert capped.rows("info", path, file(Path(path).read_bytes(), "copy"))[0]["processes"] >= count


def test_types_are_not_searched_for_each_module(capped):
    count = 100000
    types = b"".join(struct.pack("<QQI5x2s6x", 8 * n, n, 0x02000001, b"T") for n in range(count))
    modules = (Nettrace.row(struct.pack("<Q16x2s6x", 4096 * n, b"m")) for n in range(count))
    one_object = struct.pack("<IIH4Q", 0, 1, 0, 0x1000, 24, 8, 0)
    path = trace(*(Nettrace.type(n, RUNTIME, "", id) for n, id in enumerate([152, 15, 18], 1)),
                 Nettrace.events([*modules, Nettrace.row(struct.pack("<IH", count, 0) + types, 2),
                                  Nettrace.row(one_object, 3)]))
    assert capped.rows("heap", "types", path)[0]["bytes"] == 24


COMMANDS = [
    "info", "stats", "events --stacks", "merge -o merged", "view -o page.html",
    "sql -o saved.db", "report", "report gc", "report alloc", "report cpu", "report exceptions",
    "report contention", "report threads", "report jit", "report loader", "report files",
    "stats --interval 1ms",
    *(f"export --to {form} --metric wall -o exported"
      for form in ("folded", "speedscope", "chromium", "pprof")),
]


@pytest.mark.parametrize("command", COMMANDS)
def test_nothing_is_sized_by_a_time_or_a_number_in_an_event(capped, command):
    """Each of the runtime's events, full of the largest numbers, and again a century later."""
    types = [Nettrace.type(number, RUNTIME, "", number, version=9) for number in range(1, 304)]
    types.append(Nettrace.type(304, "Microsoft-DotNETCore-SampleProfiler", "", 0))
    rows = [Nettrace.row(payload, number, stack=1, delay=delay if number == 1 else 1)
            for delay, payload in [(1, b"\2\0\0\0" * 64), (10**18, b"\xff\xff\xff\x7f" * 64),
                                   (3 * 10**18, b"\xff" * 256)]
            for number in range(1, 305)]
    path = trace(*types, Nettrace.stacks([2**64 - 1, 2**63, 8]), Nettrace.events(rows))
    assert len(capped.run(*command.split(), path).output) < 10 * MB
