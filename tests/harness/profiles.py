"""Reads each export back into weights by stack, with the format's own tools where it has any."""

import functools
import json
import re
import shutil
import subprocess
import tarfile
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import jsonschema

from .cache import Unavailable, cached
from .commands import Tool

SPEEDSCOPE = "speedscope@1.25.0"

Stacks = Counter[tuple[str, ...]]  # each from its root


@functools.cache
def speedscope_schema() -> Any:
    def download(folder: Path) -> None:
        if not shutil.which("npm"):
            raise Unavailable("speedscope's schema is downloaded with npm, which is not installed")
        packed = subprocess.run(["npm", "pack", "--ignore-scripts", SPEEDSCOPE], cwd=folder,
                                stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if packed.returncode != 0:
            raise Unavailable(f"cannot download {SPEEDSCOPE}:\n{packed.stderr}")

    [package] = cached(f"packages/{SPEEDSCOPE}", download).glob("*.tgz")
    with tarfile.open(package) as archive:
        schema = archive.extractfile("package/dist/release/file-format-schema.json")
        assert schema
        return json.load(schema)


def unescape(name: str) -> str:
    """Undoes the escapes of the formats that have no quoting of their own."""
    return name.replace("\\x3b", ";").replace("\\n", "\n")


def read_folded(path: Path) -> Stacks:
    stacks: Stacks = Counter()
    for line in path.read_text().splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(map(unescape, stack.split(";")))] += int(weight)
    return stacks


def weigh_edges(edges: list[tuple[int, str | None]], stacks: Stacks) -> None:
    """Each edge is a time, and the frame that opens then, or None if the innermost closes."""
    stack: list[str] = []
    before = 0
    for time, name in edges:
        assert time >= before
        if stack and time > before:
            stacks[tuple(stack)] += time - before
        if name is None:
            stack.pop()
        else:
            stack.append(name)
        before = time
    assert not stack


def read_speedscope(path: Path) -> Stacks:
    file = json.loads(path.read_text())
    jsonschema.validate(file, speedscope_schema())
    names = [frame["name"] for frame in file["shared"]["frames"]]
    stacks: Stacks = Counter()
    for profile in file["profiles"]:
        if profile["type"] == "evented":
            weigh_edges([(event["at"], names[event["frame"]] if event["type"] == "O" else None)
                         for event in profile["events"]], stacks)
            continue
        assert sum(profile["weights"]) == profile["endValue"]
        for sample, weight in zip(profile["samples"], profile["weights"], strict=True):
            stacks[tuple(names[index] for index in sample)] += weight
    return stacks


def read_chromium(path: Path) -> Stacks:
    stacks: Stacks = Counter()
    threads = defaultdict(list)
    for event in json.loads(path.read_text())["traceEvents"]:
        if event["ph"] in "BE":
            edge = round(event["ts"] * 1000), event.get("name")
            threads[event["pid"], event["tid"]].append(edge)
        elif event["ph"] == "i" and "stack" in (details := event["args"]):
            stacks[tuple(reversed(details["stack"]))] += details.get("bytes") or details["count"]
    for edges in threads.values():
        weigh_edges(edges, stacks)
    return stacks


def get_pprof() -> Tool:
    if not shutil.which("go"):
        raise Unavailable("pprof comes with Go, which is not installed")
    return Tool(["go", "tool", "pprof"])


def read_pprof(path: Path) -> Stacks:
    result = get_pprof().run("-raw", path)
    assert result.stderr == ""
    samples, locations = result.stdout.split("\nLocations\n")
    names = dict(re.findall(r"^ *(\d+): 0x0 M=1 (.*) \S*:\d+(?::0)? s=0", locations, re.MULTILINE))
    stacks: Stacks = Counter()
    for weight, stack in re.findall(r"^[ \d]*?(\d+): ([\d ]+)$", samples, re.MULTILINE):
        stacks[tuple(unescape(names[each]) for each in reversed(stack.split()))] += int(weight)
    return stacks


READERS = {"folded": read_folded, "speedscope": read_speedscope, "chromium": read_chromium,
           "pprof": read_pprof}
