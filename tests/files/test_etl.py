"""Commands on small ETL files whose every byte is known: manifests, heap walks, pipes."""

import gzip
import io
import struct
import zipfile

import pytest
from harness.sketches import etl, etl_record, utf16

RUNTIME = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
SHOP = "11223344-5566-7788-99aa-bbccddeeff00"

MANIFEST = f"""<?xml version="1.0" encoding="utf-8"?>
<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
 <instrumentation><events>
  <provider name="Café" guid="{{{SHOP}}}">
   <events><event value="7" version="1" symbol="Ordered_V1" template="order"/></events>
   <maps><bitMap name="Extras">
    <map value="0x1" message="$(string.milk)"/><map value="0x2" message="Sugar"/>
   </bitMap></maps>
   <templates><template tid="order">
    <data name="Who" inType="win:UnicodeString"/>
    <data name="Extras" inType="win:UInt32" map="Extras"/>
    <data name="Count" inType="win:UInt16"/>
    <struct name="Cups" count="Count">
     <data name="Size" inType="win:AnsiString" length="2"/>
    </struct>
   </template></templates>
  </provider>
 </events></instrumentation>
 <localization><resources culture="en-US">
  <stringTable><string id="milk" value="Milk"/></stringTable>
 </resources></localization>
</instrumentationManifest>
"""
ORDER = {"Who": "Zoë", "Extras": "Milk|Sugar", "Count": 2, "Cups": [{"Size": "XL"}, {"Size": "XS"}]}


def heap_walk(pid, name, size, pointer):
    """A root, which holds an object, which holds another."""

    def event(event_id, payload):
        return etl_record(RUNTIME, event_id, payload, pid, pointer=pointer)

    return b"".join([
        event(15, struct.pack("<IHQQIIB", 1, 0, 0x70, 0, 0, 0, 0x12) + utf16(name) + bytes(4)),
        event(16, struct.pack(f"<IIH{pointer}BI{pointer}", 0, 1, 0, 0x1000, 0, 0, 0)),
        event(18, struct.pack("<IIH" + f"{pointer}3Q" * 2, 0, 2, 0,
                              0x1000, size, 0x70, 1, 0x2000, size, 0x70, 0)),
        event(19, struct.pack(f"<IIH{pointer}I", 0, 1, 0, 0x2000, 0)),
        event(2, struct.pack("<IH", 1, 2))])


@pytest.fixture
def orders(tmp_path):
    payload = utf16("Zoë") + struct.pack("<IH", 3, 2) + b"XLXS"
    (tmp_path / "orders.etl").write_bytes(etl(etl_record(SHOP, 7, payload, version=1)))
    return tmp_path / "orders.etl"


def test_an_undescribed_event_is_bytes(clrlens, orders):
    [row] = clrlens.rows("events", orders, "--provider", SHOP)
    assert (row["event"], row["time_ms"], list(row["fields"])) == ("EventID(7)", 5, ["RawBytes"])


@pytest.mark.parametrize("saved", [
    MANIFEST.encode(), MANIFEST.encode("utf-8-sig"), MANIFEST.encode("utf-16"),
    MANIFEST.encode("utf-16-le"), ("\ufeff" + MANIFEST).encode("utf-16-be"),
    MANIFEST.replace("utf-8", "utf-16").encode(), MANIFEST.replace("\n", "\r\n").encode(),
    MANIFEST.encode("cp1252"), MANIFEST.replace("utf-8", "iso-8859-1").encode("latin-1"),
    *(("\r\n" + MANIFEST + "\0").encode(name) for name in ["utf-8-sig", "utf-16", "cp1252"]),
], ids=range(12))
def test_a_manifest_works_however_it_was_saved(clrlens, orders, tmp_path, saved):
    (tmp_path / "shop.man").write_bytes(saved)
    [row] = clrlens.rows("events", orders, "--manifest", tmp_path / "shop.man",
                         "--event", "Ordered")
    assert (row["provider"], row["fields"]) == ("Café", ORDER)


def test_an_error_has_its_line_however_the_manifest_was_saved(clrlens, orders, tmp_path):
    (tmp_path / "shop.man").write_bytes(b'\n\n<?xml version="1.0"?>\n<caf\xe9>\n</tea>')
    result = clrlens.run("events", orders, "--manifest", tmp_path / "shop.man", code=1)
    assert "shop.man: line 5: it is not well-formed XML: mismatched tag" in result.stderr


def test_info_takes_the_manifest_too(clrlens, orders, tmp_path):
    (tmp_path / "shop.man").write_bytes(MANIFEST.encode())
    assert clrlens.rows("info", orders, "--manifest", tmp_path / "shop.man")[0]["complete"]


def test_a_merged_file_keeps_what_the_manifest_said(clrlens, orders, tmp_path):
    (tmp_path / "shop.man").write_bytes(MANIFEST.encode())
    clrlens.run("merge", orders, "--manifest", tmp_path / "shop.man", "-o", tmp_path / "merged")
    assert clrlens.rows("events", tmp_path / "merged", "--event", "Ordered")[0]["fields"] == ORDER


@pytest.mark.parametrize("old, new, message", [
    ("</maps>", "</map>", "line 8: it is not well-formed XML"),
    ("win:UInt16", "win:UInt17", "line 12: 'win:UInt17' is not a type"),
    ('template="order"', 'template="other"', "line 5: the template 'other' is not defined"),
    ('count="Count"', 'count="Cups"', "line 13: the count 'Cups' is not an earlier field"),
    ('value="7"', 'value="seven"', "line 5: value is 'seven'"),
    ("1122", "11", "line 4: '{113344"),
    ("?>", '?><!DOCTYPE a [<!ENTITY b "c">]>', "line 1: a DOCTYPE is not allowed"),
])
def test_an_error_is_refused_with_its_line(clrlens, orders, tmp_path, old, new, message):
    (tmp_path / "shop.man").write_bytes(MANIFEST.replace(old, new).encode())
    result = clrlens.run("stats", orders, "--manifest", tmp_path / "shop.man", code=1)
    assert f"shop.man: {message}" in result.stderr


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as writer:
        writer.writestr("LogFile.txt", "log")
        writer.writestr("trace.etl", content)
    return archive.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
def test_it_is_read_from_a_pipe(clrlens, orders, tmp_path, pack):
    (tmp_path / "packed").write_bytes(pack(orders.read_bytes()))
    piped = clrlens.under("sh", "-c", 'cat "$0" | "$@"', tmp_path / "packed")
    assert piped.rows("events", "-", "--stacks") == clrlens.rows("events", orders, "--stacks")


@pytest.mark.parametrize("is_merged", [False, True])
def test_pid_picks_a_heap_walk(clrlens, tmp_path, is_merged):
    trace = tmp_path / "walks.etl"
    trace.write_bytes(etl(heap_walk(100, "Wide", 24, "Q"), heap_walk(200, "Narrow", 12, "I")))
    if is_merged:
        clrlens.run("merge", trace, "-o", trace := tmp_path / "walks.nettrace")
    for pid, name, size in (100, "Wide", 24), (200, "Narrow", 12):
        top = clrlens.rows("heap", "dominators", trace, "--pid", pid)[0]
        assert (top["type"], top["bytes"], top["retained_bytes"]) == (name, size, 2 * size)
    assert "processes 100, 200; this is that of 100" in clrlens.run("heap", "types", trace).stderr
    assert "only of 100, 200" in clrlens.run("heap", "types", trace, "-p", 300, code=1).stderr
    growth = clrlens.rows("heap", "diff", trace, trace, "-p", 200)
    assert not any(row["count_delta"] for row in growth)
    folded = clrlens.run("export", trace, "--metric", "heap", "--pid", 200,
                         "--to", "folded", "-o", "-")
    assert "Narrow" in folded.stdout and "Wide" not in folded.stdout
