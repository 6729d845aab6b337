"""A finding's next command is one that can still tell something."""

from harness.sketches import Nettrace, utf16


def test_a_process_that_survives_a_full_heap_has_its_heap_looked_at(clrlens, tmp_path):
    payload = utf16("System.OutOfMemoryException") + utf16("") + bytes(16)
    (trace := tmp_path / "t.nettrace").write_bytes(Nettrace.file(
        Nettrace.type(1, "Microsoft-Windows-DotNETRuntime", "", 80, version=1),
        Nettrace.events([Nettrace.row(payload)])))

    [finding] = [row for row in clrlens.rows("report", "findings", trace)
                 if row["kind"] == "out-of-memory"]
    assert finding["next"] == "clrlens heap suspects TARGET"
    assert "may only be the last code to ask" in finding["summary"]
