"""Writes inputs to the current directory. Each function gives the arguments that name its input."""

import os
import struct
from pathlib import Path

from harness.sketches import Nettrace, etl, etl_record, utf16

RUNTIME = "Microsoft-Windows-DotNETRuntime"
SHOP = "11223344-5566-7788-99aa-bbccddeeff00"
CTF_START = """trace { byte_order = le; };
typealias integer { size = 8; } := u8; typealias integer { size = 1; } := bit;
"""


def file(content, name="input", size=None):
    """With a size, zeroes follow that take no room."""
    Path(name).write_bytes(content)
    os.truncate(name, size or len(content))
    return name


def trace(*blocks):
    return file(Nettrace.file(*blocks))


def ctf(metadata, stream=b"\0", metadata_size=None, stream_size=None):
    Path("trace").mkdir(exist_ok=True)
    file((CTF_START + metadata).encode(), "trace/metadata", metadata_size)
    file(stream, "trace/stream", stream_size)
    return "trace"


def ctf_event(fields, number=0):
    return f"event {{ name = e; id = {number}; fields := struct {{ {fields} }}; }};"


def ctf_events(fields_of_each):
    return "".join(ctf_event(fields, number) for number, fields in enumerate(fields_of_each))


def names(prefix, count):
    return ", ".join(f"{prefix}{number}" for number in range(count))


def manifest_text(provider="", strings=""):
    return (f'<m><instrumentation><events><provider name="Shop" guid="{SHOP}">{provider}</provider>'
            "</events></instrumentation><localization><resources>"
            f"<stringTable>{strings}</stringTable></resources></localization></m>").encode()


def with_manifest(text, size=None):
    return file(etl(etl_record(SHOP, 7, b"\1"))), "--manifest", file(text, "shop.xml", size)


def method_load(start, size=16, name="Run"):
    """The payload of the event 143."""
    return struct.pack("<3Q3I", 1, 1, start, size, 0x06000001, 0) + utf16(f"\0{name}\0")


def sampled(*definitions, rows, address=0x1001):
    """A trace of these types and rows, and then of one event with a stack."""
    return trace(Nettrace.type(9), *definitions, Nettrace.stacks([address]),
                 Nettrace.events([*rows, Nettrace.row(type=9, stack=1)]))


def system_type(number, name, numbers, text):
    """An event that says where native code lies, with texts of any length."""
    fields = [(field, Nettrace.U64) for field in numbers] + [(text, Nettrace.UTF16)]
    return Nettrace.type(number, "Universal.System", name, number, fields)


MAPPING = system_type(1, "ProcessMapping", ["Id", "StartAddress", "EndAddress", "MetadataId"],
                      "FileName")


def mapping(path):
    return Nettrace.row(struct.pack("<4Q", 1, 0x1000, 0x1000000, 1) + utf16(path))
