"""Traces laid out as dotnet-trace's collect-linux writes them, for what it cannot record here."""

import json
import struct

from harness.sketches import Nettrace, varuint

NUMBER, TEXT = b"\25", b"\27"
SECOND = 10**9


def text(content):
    return struct.pack("<H", len(content)) + content.encode()


def universal(number, name, *fields):
    provider = "Universal.Events" if name.islower() else "Universal.System"
    return Nettrace.type(number, provider, name, number, fields)


def test_a_wait_is_stamped_when_it_begins(clrlens, tmp_path):
    (trace := tmp_path / "waits.nettrace").write_bytes(Nettrace.file(
        universal(1, "cswitch", ("Value", NUMBER)), Nettrace.processes(1),
        Nettrace.stacks([0x1234]),
        Nettrace.events([Nettrace.row(varuint(9 * SECOND), stack=1, delay=SECOND)])))

    def waited(*flags):
        return [row["self_ms"] for row in clrlens.rows("report", "cpu", trace, "--waiting", *flags)]

    assert (waited(), waited("--to", "3s")) == ([9000], [2000])
    timeline = json.loads(clrlens.run("export", trace, "--to", "chromium", "-o", "-").stdout)
    edges = {(event["ph"], event["ts"]) for event in timeline["traceEvents"] if event["ph"] in "BE"}
    assert edges == {("B", 1e6), ("E", 10e6)}


def test_the_metadata_of_a_mapping_holds_for_other_processes(clrlens, tmp_path):
    metadata = varuint(1) + text('{"type": "ELF","p_vaddr": "0x5000","p_offset": "0x0"}') + text("")
    mapping = (b"".join(map(varuint, (1, 0x10000, 0x20000, 0))) + text("/no/libshop.so") +
               varuint(1) + text("") + text(""))
    (trace := tmp_path / "two.nettrace").write_bytes(Nettrace.file(
        universal(1, "ProcessMappingMetadata", ("Id", NUMBER), ("SymbolMetadata", TEXT),
                  ("VersionMetadata", TEXT)),
        universal(2, "ProcessMapping", ("Id", NUMBER), ("StartAddress", NUMBER),
                  ("EndAddress", NUMBER), ("FileOffset", NUMBER), ("FileName", TEXT),
                  ("MetadataId", NUMBER)),
        universal(3, "cpu", ("Value", NUMBER)), Nettrace.processes(2), Nettrace.stacks([0x10010]),
        Nettrace.events([Nettrace.row(metadata), Nettrace.row(mapping, 2, thread=2),
                         Nettrace.row(b"\1", 3, thread=2, stack=1)])))
    [sample] = clrlens.rows("events", trace, "--event", "cpu", "--stacks")
    assert (sample["pid"], sample["stack"]) == (2, ["libshop.so+0x5010"])
