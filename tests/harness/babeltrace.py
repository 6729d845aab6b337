"""Compares what clrlens reads in a CTF trace with what babeltrace2 does."""

import json
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .commands import Row, Tool, need_program

_LINE = re.compile(r"\[(\d+)\.(\d{9})\] (?:\S+ )?(\S+): (\{.*\})")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|\[\d+\] = |(\w+) = |0x([0-9A-F]+)')
_ESCAPES = {"\\'": "'", "\\?": "?", "\\e": "\\u001b", "\\a": "\\u0007", "\\v": "\\u000b"}


def get_babeltrace() -> Tool:
    need_program("babeltrace2")
    return Tool(["babeltrace2"])


def _as_json(token: re.Match[str]) -> str:
    if token[0].startswith('"'):
        return re.sub(r"\\.", lambda escape: _ESCAPES.get(escape[0], escape[0]), token[0])
    return f'"{token[1]}": ' if token[1] else str(int(token[2], 16)) if token[2] else ""


def _events(folder: Path) -> Iterator[tuple[int, str, Row, Row]]:
    """Each as its time in nanoseconds, name, context and fields."""
    text = get_babeltrace().run("--clock-seconds", "--no-delta", folder).stdout
    for line in text.split("\n")[:-1]:
        found = _LINE.fullmatch(line)
        assert found, line
        _, context, fields = json.loads(f"[{_TOKEN.sub(_as_json, found[4])}]", strict=False)
        yield int(found[1] + found[2]), found[3], context, fields


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, (dict, list)):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _leaves(part)
    else:
        yield value


def _is_same(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, str) and not isinstance(theirs, str):
        return ours != ""  # the name of a constant; those are compared with EventPipe's
    if isinstance(ours, float) or isinstance(theirs, float):
        return bool(float(f"{ours:.6g}") == theirs)
    return bool(ours == theirs or isinstance(ours, int) and ours < 0 and ours % 2**32 == theirs)


def _is_in_order(fields: Row, data: bytes) -> bool:
    """Whether the bytes hold each number in turn. Only the layout could tell their sizes."""
    at = 0
    for value in _leaves(fields):
        if isinstance(value, str):
            at = max(at, data.find(value.encode("utf-16-le") + b"\0\0", at) if value else at)
            continue
        if isinstance(value, int) and value > 0 and struct.pack("<d", value) in data[at:]:
            continue  # a real that JSON shows as a whole number
        spelt = (struct.pack("<d", value) if isinstance(value, float)
                 else (value % 2**32 if value < 0 else value).to_bytes(8, "little").rstrip(b"\0"))
        at = data.find(spelt, at) + len(spelt)
        if at < len(spelt):
            return False
    return "RawBytes" not in fields


def _as_event_source_text(fields: Row) -> str:
    """What the runtime makes of these fields."""
    def spell(value: Any) -> str:
        if not isinstance(value, str):
            return str(value)
        for plain, escape in zip('\\"\b\f\n\r\t', ("\\\\", '\\"', *"bfnrt")):
            value = value.replace(plain, "\0\0" + escape.replace("\\", "\0"))
        return str(value.replace("\0", "\\"))

    return ", ".join(f"{name}:{spell(value)}" for name, value in fields.items())


def _assert_same_event(ours: Row, name: str, fields: Row) -> None:
    provider, _, event = name.rpartition(":")
    if name == "DotNETRuntime:EventSource":
        assert (ours["provider"], ours["event"], ours["id"]) == (
            fields["EventSourceName"], fields["EventName"], fields["EventID"])
        text = re.sub(r'^\\"EventSource_Message\\":\\"(\\\\\\"|.)*?\\"(, |$)', "",
                      fields["Payload"][1:-1])
        unquoted = re.sub(r'(\\\\(?:\\"|\\\\|.))|\\"', lambda found: found[1] or "", text)
        assert _as_event_source_text(ours["fields"]) == unquoted
        return
    if provider.startswith("DotNETRuntime"):
        provider, event = f"Microsoft-Windows-{provider}", re.sub(r"_V\d$", "", event)
    assert (ours["provider"], ours["event"]) == (provider or "kernel", event)
    if "__data__" in fields and "__data__" not in ours["fields"]:
        assert _is_in_order(ours["fields"], bytes(byte % 256 for byte in fields["__data__"]))
    else:
        assert list(ours["fields"]) == list(fields)
        assert all(map(_is_same, ours["fields"].values(), fields.values())), (ours, fields)


def assert_agreement(clrlens: Tool, folder: Path, given: Path | None = None) -> int:
    """On order, times, ids and fields. `given` is a zip of the folder. Returns the count."""
    ours = clrlens.rows("events", given or folder)
    theirs = list(_events(folder))
    assert len(ours) == len(theirs) > 0
    assert all(a["time_ms"] <= b["time_ms"] for a, b in zip(ours, ours[1:]))

    ours.sort(key=lambda row: (row["time_ms"], row["pid"], row["tid"] or 0))
    theirs.sort(key=lambda event: (event[0], event[2].get("vpid", event[2].get("pid")),
                                   event[2].get("vtid", 0)))
    start = theirs[0][0] - round(ours[0]["time_ms"] * 1e6)
    earlier: set[tuple[str, str, Any]] = set()
    for row, (time, name, context, fields) in zip(ours, theirs):
        # For an empty string, babeltrace2 2.0.4 may repeat what an earlier event had there.
        texts = {(name, key, text) for key, text in fields.items() if isinstance(text, str)}
        fields.update({key: "" for _, key, _ in texts & earlier if row["fields"].get(key) == ""})
        earlier |= texts
        assert round(row["time_ms"] * 1e6) == time - start
        assert row["pid"] == context.get("vpid", context.get("pid"))
        assert (row["tid"] or 0) == context.get("vtid", 0)
        _assert_same_event(row, name, fields)
    return len(ours)
