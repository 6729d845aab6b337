"""Each limit of src/base/limits.def: in the manual, refused by name, and no lower than it says."""

import gzip
import re
import struct
from pathlib import Path

import pytest
from harness import ROOT
from harness.cores import core_start
from harness.sketches import (GCDUMP_START, Nettrace, etl, etl_record, gcdump, utf16,
                              zip_of_one_member)

from .inputs import (MAPPING, RUNTIME, ctf, ctf_event, ctf_events, file, manifest_text, mapping,
                     method_load, names, sampled, system_type, trace, with_manifest)


def read_limits():
    """By constant: its value, that as a refusal shows it, and the words that follow."""
    limits = {}
    for kind, name, number, shift, words in re.findall(
            r'^(COUNT|SIZE)_LIMIT\((\w+), (\d+)(?: << (\d+))?,\s+"(.+)"\)$',
            (ROOT / "src/base/limits.def").read_text(), re.MULTILINE):
        value = int(number) << int(shift or 0)
        shown = f"{value:,}" if kind == "COUNT" else f"{number}.0 {'MB' if shift == '20' else 'KB'}"
        limits[name] = value, shown, words
    return limits


LIMITS = read_limits()
CASES = []
IN_UNIT_TESTS = {"MAX_HEAP_OBJECTS", "MAX_ENVIRONMENT_SIZE", "MAX_DEPS_SIZE"}


def case(limit, code=1, is_exact=True):
    """Marks a function that makes a command with that amount of what the limit counts.

    The exit code is the refusal's. Without `is_exact`, the amount at the limit is not tried."""

    def add(make):
        CASES.append(pytest.param(limit, make, code, is_exact, id=make.__name__))
        return make

    return add


@case("MAX_GROWTH", is_exact=False)
def gzip_of_zeroes(_):
    nodes = GCDUMP_START + struct.pack("<II", 0, 2**31 - 1)
    return "info", file(gzip.compress(nodes) + gzip.compress(bytes(1 << 20)) * 1024)


@case("MAX_FOLDER_FILES", is_exact=False)
def files_in_a_zip(count):
    return "info", file(zip_of_one_member([f"{number:06}" for number in range(count)]))


@case("MAX_EVENT_TYPES", is_exact=False)
def types_by_labels(count):
    types = b"".join(Nettrace.type(number, event_id=number) for number in range(1, 65))
    of_each_type = [b"\x41%c\1" % number for number in range(2, 65)]
    whole, rest = divmod(count - 64, 64)
    rows = [Nettrace.row(labels=1 + labels) + b"".join(of_each_type) for labels in range(whole)]
    rows += [Nettrace.row(labels=1 + whole)] * rest
    return "info", trace(types, Nettrace.keyword_labels(whole + 1), Nettrace.events(rows))


@case("MAX_MEMBERS")
def nettrace_fields(count):
    return "events", trace(Nettrace.type(fields=[("f", Nettrace.U8)] * count),
                           Nettrace.events([Nettrace.row(bytes(count))]))


@case("MAX_MEMBERS")
def noted_fields(count):
    return "events", trace(Nettrace.type(note=f"0 0 {count} " + "1 f4 0 0 0 0 0 0 0 " * count))


@case("MAX_MEMBERS")
def ctf_members(count):
    return "events", ctf(ctf_event(f"u8 {names('f', count)};"), bytes(count))


@case("MAX_MEMBERS")
def manifest_fields(count):
    data = '<data name="f" inType="win:UInt8"/>' * count
    return "events", *with_manifest(
        manifest_text(f'<templates><template tid="t">{data}</template></templates>'))


@case("MAX_ENUMERATORS")
def ctf_labels(count):
    return "events", ctf(ctf_event(f"enum : u8 {{ {names('v', count)} }} e;"))


@case("MAX_ENUMERATORS")
def manifest_values(count):
    values = '<map value="1" message="m"/>' * count
    return "events", *with_manifest(
        manifest_text(f'<maps><valueMap name="m">{values}</valueMap></maps>'))


@case("MAX_NAME_SIZE")
def nettrace_event_name(size):
    return "events", trace(Nettrace.type(name="n" * size), Nettrace.events([Nettrace.row()]))


@case("MAX_NAME_SIZE")
def ctf_field_name(size):
    return "events", ctf(ctf_event(f"u8 {'n' * size};"))


@case("MAX_NAME_SIZE")
def manifest_event_name(size):
    return "events", *with_manifest(
        manifest_text(f'<events><event value="7" symbol="{"n" * size}"/></events>'))


@case("MAX_CODE_NAME_SIZE")
def gcdump_type_name(size):
    return "heap", "types", file(gcdump(type_name="n" * size))


@case("MAX_CODE_NAME_SIZE")
def method_name(size):
    return "events", "--stacks", sampled(Nettrace.type(1, RUNTIME, "", 143),
                                         rows=[Nettrace.row(method_load(0x1000, name="n" * size))])


@case("MAX_PATH_SIZE")
def gcdump_module_path(size):
    return "heap", "types", file(gcdump(module="p" * size))


@case("MAX_PATH_SIZE")
def mapping_path(size):
    return "events", "--stacks", sampled(MAPPING, rows=[mapping("p" * size)])


@case("MAX_STACK_FRAMES")
def nettrace_stack(depth):
    return "events", "--stacks", trace(Nettrace.type(), Nettrace.stacks([8] * depth),
                                       Nettrace.events([Nettrace.row(stack=1)]))


@case("MAX_REPEATED_FRAMES", is_exact=False)
def one_stack_in_many_processes(_):
    count = 50000
    return "report", "exceptions", trace(
        Nettrace.type(1, RUNTIME, "", 80), Nettrace.processes(count), Nettrace.stacks([8] * 8000),
        Nettrace.events(Nettrace.row(utf16("E"), thread=1 + pid, stack=1) for pid in range(count)))


@case("MAX_OVERLAPS")
def methods_in_one_place(count):
    loads = (method_load(0x10000 + number % 512, 1 + number // 512) for number in range(count))
    return "report", "cpu", sampled(Nettrace.type(1, RUNTIME, "", 143),
                                    rows=map(Nettrace.row, loads))


@case("MAX_CORE_SEGMENTS", is_exact=False)
def segments_of_a_core(count):
    return "info", file(core_start(count))


@case("MAX_CORE_NOTES_SIZE", is_exact=False)
def notes_of_a_core(size):
    return "info", file(core_start(1, size))


@case("MAX_CTF_METADATA_SIZE", is_exact=False)
def ctf_metadata(size):
    return "info", ctf(ctf_event("u8 f;"), metadata_size=size)


@case("MAX_CTF_DEPTH")
def ctf_nesting(depth):
    return "events", ctf(ctf_event("struct { " * (depth - 1) + "u8 f;" + " } s;" * (depth - 1)))


@case("MAX_CTF_FIELDS")
def ctf_fields_by_aliases(count):
    whole, rest = divmod(count, 1024)
    events = ctf_events(["struct wide w;"] * whole + ["u8 f;"] * rest)
    return "info", ctf(f"struct wide {{ u8 {names('f', 1023)}; }}; {events}", stream_size=1 << 20)


@case("MAX_CTF_SEQUENCES")
def ctf_sequences(count):
    return "info", ctf(ctf_events(["u8 n, s[n];"] * count))


@case("MAX_CTF_STEPS", is_exact=False)
def ctf_fields_of_no_bits(_):
    return "info", ctf(f"struct none {{}}; struct many {{ struct none {names('n', 1000)}; }};" +
                       ctf_event(f"bit b; struct many {names('m', 16)};"), stream_size=1 << 19)


@case("MAX_CTF_EVENT_SIZE")
def ctf_event_of_bytes(size):
    return "info", ctf(ctf_event(f"u8 bytes[{size}];"), stream_size=size)


@case("MAX_ETL_FRAMES")
def etl_stack(depth):
    walk = struct.pack(f"<16x{depth}Q", *[8] * depth)
    return "events", "--stacks", file(
        etl(struct.pack("<IHBB8x", 0xc0110002, 16 + len(walk), 32, 24) + walk))


@case("MAX_MANIFEST_SIZE", is_exact=False)
def manifest_file(size):
    return "events", *with_manifest(manifest_text(), size)


@case("MAX_MANIFEST_SIZE", code=0, is_exact=False)
def manifest_in_a_trace(size):
    chunk = struct.pack("<4BHH", 1, 1, 0, 0x5b, -(-size >> 16), 0) + b"<m"
    return "info", file(etl(etl_record("0" * 32, 0xfffe, chunk)))


@case("MAX_XML_DEPTH")
def manifest_nesting(depth):
    return "events", *with_manifest(manifest_text("<e>" * (depth - 4) + "</e>" * (depth - 4)))


@case("MAX_ECMA_SIZE", code=0, is_exact=False)
def pdb(size):
    file(b"BSJB", "App.pdb", size)
    module = (struct.pack("<QQII", 1, 1, 0, 0) + utf16(str(Path("App.dll").absolute())) + bytes(4) +
              b"\1" * 20 + utf16("App.pdb"))
    return "events", "--stacks",  sampled(
        Nettrace.type(1, RUNTIME, "", 143), Nettrace.type(2, RUNTIME, "", 152, version=2),
        rows=[Nettrace.row(module, type=2), Nettrace.row(method_load(0x1000))])


@case("MAX_ELF_SECTION_SIZE", code=0, is_exact=False)
def elf_symbols(size):
    header = struct.pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 3, 62, 1, 0, 64, 144, 0,
                         64, 56, 1, 64, 2, 0)
    segment = struct.pack("<IIQ16xQQQ", 4, 0, 120, 24, 24, 4)
    note = struct.pack("<3I4s8s", 4, 8, 3, b"GNU", b"\xab" * 8)
    sections = bytes(64) + struct.pack("<II16xQQ24x", 0, 2, 272, size)
    library = Path(file(header + segment + note + sections, "libshop.so", 272 + size)).absolute()
    identity = struct.pack("<Q", 1) + utf16('{"build_id": "%s"}' % ("ab" * 8))
    return "events", "--stacks", sampled(
        MAPPING, system_type(2, "ProcessMappingMetadata", ["Id"], "SymbolMetadata"),
        rows=[Nettrace.row(identity, type=2), mapping(str(library))])


@case("MAX_EXPRESSION_DEPTH", code=2)
def condition(depth):
    return "events", ctf(ctf_event("u8 f;")), "--where", "(" * depth + "f == 0" + ")" * depth


@case("MAX_WORDS", code=2)
def arguments(count):
    return "events", ctf(ctf_event("u8 f;")), *["--event=e"] * count


@pytest.mark.parametrize("limit, make, code, is_exact", CASES)
def test_input_is_read_up_to_the_limit_and_refused_past_it(capped, limit, make, code, is_exact):
    value, shown, words = LIMITS[limit]
    assert f"past the limit of {shown} {words}" in capped.run(*make(value + 1), code=code).stderr
    if is_exact:
        assert "limit" not in capped.run(*make(value)).stderr


def test_code_that_was_unloaded_is_no_overlap(capped):
    offsets = struct.pack("<2QBH2IH", 1, 0, 0, 1, 0, 0, 0)
    rows = []
    for number in range(LIMITS["MAX_OVERLAPS"][0] + 1):
        method = method_load(0x10000 + number % 512, 1 + number // 512)
        rows += Nettrace.row(method, 1), Nettrace.row(offsets, 2), Nettrace.row(method, 3)
    load, offset_map, unload = (Nettrace.type(number, RUNTIME, "", event_id)
                                for number, event_id in enumerate([143, 190, 144], 1))
    path = sampled(load, offset_map, unload, address=0x10000,
                   rows=[*rows, Nettrace.row(method_load(0x10000, name="Last"))])
    [row] = capped.rows("events", path, "--event", "Sold", "--stacks")
    assert row["stack"] == ["Last"]


def test_every_limit_has_a_case():
    assert {each.values[0] for each in CASES} | IN_UNIT_TESTS == LIMITS.keys()
    assert len(LIMITS) == (ROOT / "src/base/limits.def").read_text().count("_LIMIT(")


def test_the_manual_lists_the_limits_of_the_code():
    table = (ROOT / "docs/limits.md").read_text().split("\n## ")[1]
    listed = re.findall(r"^\| (\d[^|]*) \| ([^|]+) \|", table, re.MULTILINE)
    assert listed == [(shown.replace(".0", ""), words) for _, shown, words in LIMITS.values()]
