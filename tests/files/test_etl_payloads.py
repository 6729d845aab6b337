"""ETW payloads that differ from their manifest, and the output types of their fields."""

import socket
import struct

import pytest
from harness.sketches import etl, etl_record, utf16

SHOP = "11223344-5566-7788-99aa-bbccddeeff00"
IPV6 = socket.inet_pton(socket.AF_INET6, "fe80::1")


def manifest(*fields):
    data = "".join(f'<data name="{name}" {rest}/>' for name, rest in fields)
    return f"""<instrumentationManifest><instrumentation><events>
      <provider name="Shop" guid="{{{SHOP}}}">
       <events><event value="1" symbol="Sold" template="t"/></events>
       <templates><template tid="t">{data}</template></templates>
      </provider></events></instrumentation></instrumentationManifest>""".encode()


def typed(in_type, out_type=None, more=""):
    return f'inType="win:{in_type}" {more}' + (f' outType="{out_type}"' if out_type else "")


@pytest.fixture
def sales(tmp_path):
    """Gives the arguments that read these payloads, with the manifest beside or in the trace."""

    def write(fields, payloads, embedded=False, pointer="Q"):
        records = [etl_record(SHOP, 1, payload, pointer=pointer) for payload in payloads]
        if embedded:
            chunk = struct.pack("<4BHH", 1, 1, 0, 0x5b, 1, 0) + manifest(*fields)
            records.insert(0, etl_record(SHOP, 65534, chunk, opcode=254))
        (tmp_path / "shop.etl").write_bytes(etl(*records))
        (tmp_path / "shop.man").write_bytes(manifest(*fields))
        return [tmp_path / "shop.etl", *([] if embedded else ["--manifest", tmp_path / "shop.man"])]

    return write


def fields_of(clrlens, *arguments):
    return [row["fields"] for row in clrlens.rows("events", *arguments, "--event", "Sold")]


def test_what_is_surely_right_is_decoded(clrlens, sales, tmp_path):
    count = struct.pack("<I", 5)
    trace = sales([("Count", typed("UInt32")), ("Item", typed("UnicodeString"))],
                  [count + utf16("tea")[:-2], count + utf16("tea") + b"\1\2"])
    expected = [{"Count": 5, "Item": "tea"}, {"Count": 5, "Item": "tea", "RawBytes": "0102"}]
    assert fields_of(clrlens, *trace) == expected
    assert fields_of(clrlens, *trace, "--where", "Item == tea") == expected
    assert clrlens.run("events", *trace).stderr == ""
    clrlens.run("merge", *trace, "-o", tmp_path / "merged")
    assert fields_of(clrlens, tmp_path / "merged") == expected


def test_a_type_that_stays_raw_is_named_once(clrlens, sales):
    trace = sales([("Count", typed("UInt32")), ("Price", typed("UInt32"))], [bytes(4), bytes(6)])
    assert fields_of(clrlens, *trace) == [{"RawBytes": "00" * 4}, {"RawBytes": "00" * 6}]
    for command in ["events"], ["stats", "--where", "Count == 0"]:
        assert clrlens.run(*command, *trace).stderr.count("Shop/Sold do not fit") == 1


@pytest.mark.parametrize("first, expected", [
    ("Int64", {"Order": 1, "Count": 2, "RawBytes": "00000000"}),
    ("Int32", {"RawBytes": struct.pack("<qq", 1, 2).hex()}),
])
def test_an_event_source_may_have_widened_its_numbers(clrlens, sales, first, expected):
    trace = sales([("Order", typed(first)), ("Count", typed("Int32"))],
                  [struct.pack("<qq", 1, 2)], embedded=True)
    assert fields_of(clrlens, *trace) == [expected]


# The declaration, the bytes, and what text shows.
OUTPUT_TYPES = [
    (typed("UInt32", "win:IPv4"), bytes([10, 0, 0, 1]), "10.0.0.1"),
    (typed("UInt16", "win:Port"), struct.pack(">H", 443), "443"),
    (typed("Binary", "win:IPv6"), IPV6, "fe80::1"),
    (typed("Binary", "win:IPv6", 'length="2"'), b"\1\2", "0102"),
    (typed("Binary", "win:SocketAddress", 'length="16"'),
     b"\2\0\0\x50\x7f\0\0\1" + bytes(8), "127.0.0.1:80"),
    (typed("Binary", "win:SocketAddress", 'length="28"'),
     b"\x17\0\0\x50" + bytes(4) + IPV6 + b"\3\0\0\0", "[fe80::1%3]:80"),
    (typed("Binary", "win:SocketAddress", 'length="4"'), b"\x21\0\1\2", "21000102"),
    (typed("UInt8", "xs:string"), b"A", "A"),
    (typed("Int8", "xs:string", 'count="2"'), b"AB", "AB"),
    (typed("UInt16", "xs:string"), b"\xe9\0", "é"),
    (typed("UInt8", "xs:boolean"), b"\1", "true"),
    (typed("UInt8", "xs:byte"), b"\xff", "-1"),
    (typed("Int16", "xs:unsignedShort"), b"\xff\xff", "65535"),
    (typed("UInt32", "xs:int"), b"\xfe\xff\xff\xff", "-2"),
    (typed("Int8", "win:HexInt8"), b"\xff", "0xff"),
    (typed("Int32", "win:HResult"), struct.pack("<I", 0x80070005), "0x80070005"),
    (typed("UInt32", "win:NTSTATUS"), struct.pack("<I", 0xc0000022), "0xc0000022"),
    (typed("UInt32", "win:ErrorCode"), struct.pack("<I", 16), "0x10"),
    (typed("HexInt32", "win:Win32Error"), struct.pack("<I", 32), "32"),
    (typed("UInt32", "win:PID"), struct.pack("<I", 77), "77"),
    (typed("UInt64", "win:CodePointer"), struct.pack("<Q", 4096), "0x1000"),
    (typed("UInt64", "win:ETWTIME"), struct.pack("<Q", 4096), "4096"),
    (typed("FILETIME", "win:DateTimeUtc"), struct.pack("<Q", 116444736 * 10**9),
     "1970-01-01T00:00:00.0000000Z"),
    (typed("SID", "xs:string"), b"\1\2\0\0\0\0\0\5" + struct.pack("<II", 32, 544), "S-1-5-32-544"),
    (typed("AnsiString", "win:Utf8"), "é\0".encode(), "é"),
    (typed("UInt32", "win:Port"), struct.pack("<I", 443), "443"),  # which does not suit it
    (typed("Pointer", "xs:unsignedLong"), struct.pack("<I", 4096), "4096"),
]


@pytest.mark.parametrize("is_merged", [False, True])
def test_output_types(clrlens, sales, tmp_path, is_merged):
    trace = sales([(f"F{i}", row[0]) for i, row in enumerate(OUTPUT_TYPES)],
                  [b"".join(row[1] for row in OUTPUT_TYPES)], pointer="I")
    if is_merged:
        clrlens.run("merge", *trace, "-o", tmp_path / "merged")
        trace = [tmp_path / "merged"]
    shown = clrlens.run("events", *trace, "--where", "F0 == 10.0.0.1 && F1 > 442").stdout
    assert shown.split()[-len(OUTPUT_TYPES):] == [
        f"F{i}={row[2]}" for i, row in enumerate(OUTPUT_TYPES)]


def test_windows_own_addresses(clrlens, corpus):
    rows = clrlens.rows("events", corpus / "etl/net.4.5.2.x64.etl.zip",
                        "--event", "UdpReceive*", "--event", "DnsServerForInterface")
    discovery = {row["fields"]["DestinationAddress"] for row in rows
                 if row["fields"].get("DestinationPort") == 1900}
    assert discovery == {"239.255.255.250", "ff02::c"}  # the groups of SSDP
    assert "[2001:4898::1050:1050]:0" in {row["fields"].get("Address") for row in rows}
