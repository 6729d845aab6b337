"""Small files of each format, built byte by byte, for tests that no real recording can serve."""

import struct
import uuid
from collections.abc import Iterable, Sequence


def utf16(text: str) -> bytes:
    return (text + "\0").encode("utf-16-le")


def varuint(number: int) -> bytes:
    rest = number >> 7
    return bytes([number & 0x7f | 0x80]) + varuint(rest) if rest else bytes([number])


def _text(text: str) -> bytes:
    return varuint(len(text)) + text.encode()


def _sized(content: bytes) -> bytes:
    return struct.pack("<H", len(content)) + content


def _block(kind: int, content: bytes) -> bytes:
    return struct.pack("<I", kind << 24 | len(content)) + content


class Nettrace:
    """The blocks of format 6, whose ticks are nanoseconds. Ids count from 1."""

    U8, U64, UTF16, EMPTY_STRUCT = b"\6", b"\14", b"\22", b"\1\0\0"

    @staticmethod
    def file(*blocks: bytes) -> bytes:
        trace = _block(1, struct.pack("<24xqII", 10**9, 8, 0))
        return b"Nettrace" + struct.pack("<3I", 0, 6, 0) + trace + b"".join(blocks) + _block(0, b"")

    @staticmethod
    def type(number: int = 1, provider: str = "Shop", name: str = "Sold", event_id: int = 1,
             fields: Sequence[tuple[str, bytes]] = (), note: str = "", version: int = 0) -> bytes:
        declared = b"".join(_sized(_text(field) + code) for field, code in fields)
        tags = b"\6" + _text("clrlens.Layout") + _text(note) if note else b""
        return _block(3, _sized(b"") + _sized(
            varuint(number) + _text(provider) + varuint(event_id) + _text(name) +
            struct.pack("<H", len(fields)) + declared + _sized(bytes([9, version]) + tags)))

    @staticmethod
    def stacks(*stacks: Sequence[int]) -> bytes:
        return _block(5, struct.pack("<II", 1, len(stacks)) + b"".join(
            struct.pack(f"<I{len(stack)}Q", 8 * len(stack), *stack) for stack in stacks))

    @staticmethod
    def processes(count: int, pointer_size: int = 8) -> bytes:
        """A thread for each, whose id is the pid."""
        size = b"\4" + _text("clrlens.PointerSize") + _text("4") if pointer_size == 4 else b""
        return _block(6, b"".join(_sized(varuint(pid) + b"\2" + varuint(pid) + size)
                                  for pid in range(1, count + 1)))

    @staticmethod
    def threads(numbers: Iterable[int]) -> bytes:
        """Threads of which nothing more is said."""
        return _block(6, b"".join(_sized(varuint(number)) for number in numbers))

    @staticmethod
    def keyword_labels(count: int) -> bytes:
        """Lists of labels, each of which gives a type other keywords."""
        return _block(8, struct.pack("<II", 1, count) +
                      b"".join(struct.pack("<BQ", 0x88, number) for number in range(count)))

    @staticmethod
    def row(payload: bytes = b"", type: int = 1, thread: int = 1, stack: int = 0, labels: int = 0,
            delay: int = 1) -> bytes:
        numbers = type, thread, stack, delay, labels, len(payload)
        return b"\xdd" + b"".join(map(varuint, numbers)) + payload

    REPEATED_ROW = b"\x40\1"  # all as in the row before, whose payload must follow

    @staticmethod
    def events(rows: Iterable[bytes]) -> bytes:
        return _block(2, struct.pack("<HH16x", 20, 1) + b"".join(rows))


def etl_record(provider: str, event_id: int, payload: bytes, pid: int = 1, version: int = 0,
               pointer: str = "Q", opcode: int = 0) -> bytes:
    header = struct.pack("<HBBIIIq16sHB2xB34x", 80 + len(payload), 0x13 if pointer == "Q" else 0x12,
                         0xc0, 0, pid + 1, pid, 5, uuid.UUID(provider).bytes_le, event_id, version,
                         opcode)
    return header + payload + bytes(-len(payload) % 8)


def etl_buffer(content: bytes, unpacked_size: int | None = None) -> bytes:
    """With an unpacked size, the content is XPRESS."""
    used, flags = (len(content), 0) if unpacked_size is None else (unpacked_size, 0x40)
    return struct.pack("<I44xIH18x", 72 + len(content), 72 + used, flags) + content


def etl(*records: bytes) -> bytes:
    session = struct.pack("<16xq232xqqII", 1, 1000, 133 * 10**15, 1, 0)
    first = struct.pack("<IHH24x", 0xc0020002, 32 + len(session), 0) + session
    return etl_buffer(first) + etl_buffer(b"".join(records))


def _string(text: str) -> bytes:
    return struct.pack("<I", len(text)) + text.encode()


def _number(number: int) -> bytes:
    """In all five groups of seven bits, which any number may take."""
    return bytes(number >> shift & 0x7f | (0x80 if shift else 0) for shift in (28, 21, 14, 7, 0))


def _begin(name: str, version: int) -> bytes:
    return b"\4\4\1" + struct.pack("<II", version, 0) + _string(name) + b"\6"


GCDUMP_START = (_string("!FastSerialization.1") + _begin("GCHeapDump", 10) +
                _begin("Graphs.MemoryGraph", 1) + bytes(12))


def gcdump(label: str = "[roots]", type_name: str = "Thing", module: str = "",
           roots: int = 1) -> bytes:
    """One object, which the label holds that many times."""
    types = _string(label) + bytes(8) + _string(type_name) + struct.pack("<I", 24) + _string(module)
    top = b"\0" + _number(roots) + b"\1" * roots
    graph = (struct.pack("<I", 2) + types + struct.pack("<4I", 2, 0, len(top), len(top) + 2) +
             top + b"\2\0" + struct.pack("<IQQ", 2, 0, 0x1000) + b"\6")
    return GCDUMP_START + graph + struct.pack("<Bff2s44x2s12x", 1, 1, 1, b"\1\1", b"\6\6")


def zip_of_one_member(names: Sequence[str], deflated: bytes = b"\3\0", size: int = 0,
                      checksum: int = 0) -> bytes:
    """A zip whose names, which must be equally long, all stand for the same bytes."""
    facts = struct.pack("<HHH4xIIIHH", 20, 0, 8, checksum, len(deflated), size, len(names[0]), 0)
    member = b"PK\3\4" + facts + names[0].encode() + deflated
    entry = b"PK\1\2\0\0" + facts + bytes(14)
    listing = b"".join(entry + name.encode() for name in names)
    return (member + listing +
            struct.pack("<4sQ12x4Q", b"PK\6\6", 44, len(names), len(names), len(listing),
                        len(member)) +
            struct.pack("<4sIQI", b"PK\6\7", 0, len(member) + len(listing), 1) +
            b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2))
