"""Compares `report gc` with TraceEvent's analysis of the same trace."""

from pathlib import Path

from pytest import approx

from .commands import Row, Tool

KINDS = {"NonConcurrentGC": "blocking", "BackgroundGC": "background", "ForegroundGC": "foreground"}


def _shares_its_pause(row: Row, following: Row | None) -> bool:
    return row["kind"] == "background" and following is not None and (
        following["kind"] == "blocking" and following["generation"] < 2
        and following["time_ms"] < row["time_ms"] + row["duration_ms"])


def assert_collections_agree(clrlens: Tool, oracle: Tool, trace: Path) -> list[Row]:
    """Gives the rows that were compared: those of the collections that the trace holds whole."""
    rows = {row["number"]: row for row in clrlens.rows("report", "gc", trace)
            if row["pause_ms"] is not None and row["after_bytes"] is not None}
    expected = {row["number"]: row for row in oracle.run("collections", trace).rows}
    # A recording may end within a pause, or between the two of a background collection.
    assert rows.keys() - {max(rows)} <= expected.keys() <= rows.keys()

    for number, theirs in expected.items():
        ours = rows[number]
        # TraceEvent believes the announcement of a background collection that then blocks.
        fell_back = theirs["type"] == "BackgroundGC" and theirs["was_concurrent"] is False
        assert (ours["generation"], ours["reason"], ours["kind"]) == (
            theirs["generation"], theirs["reason"],
            "blocking" if fell_back else KINDS[theirs["type"]])
        # It estimates the size before where the histories follow a collection's end.
        for column in ["after_bytes", "promoted_bytes"] + ["before_bytes"] * theirs["has_history"]:
            assert ours[column] == approx(theirs[column], abs=1), (ours, theirs)
        assert ours["duration_ms"] == approx(theirs["duration_ms"], abs=0.001), (ours, theirs)
        if fell_back or _shares_its_pause(ours, rows.get(number + 1)):
            # There it counts only the time that it took to stop the threads.
            assert ours["pause_ms"] >= theirs["pause_ms"] - 0.001, (ours, theirs)
        else:
            assert ours["pause_ms"] == approx(theirs["pause_ms"], abs=0.001), (ours, theirs)
    return [rows[number] for number in expected]
