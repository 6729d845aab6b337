"""`alloc --malloc` and `leaks --malloc`."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import wait_until
from harness.agent import descriptors, wait_for_detach
from harness.paths import ROOT
from harness.sampling import sample, start_sampling

MALLOC = ["--malloc"]
FAMILY = "malloc calloc realloc reallocarray valloc pvalloc posix_memalign mmap mremap".split()


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("native") / "libblocks.so"
    subprocess.run([os.getenv("CC", "cc"), "-shared", "-fPIC", "-fno-builtin", "-D_GNU_SOURCE",
                    "-Wl,-z,now,-z,relro", ROOT / "tests/harness/native_blocks.c", "-o", path],
                   check=True)
    return path


@pytest.fixture
def target(start_workload):
    return start_workload("native-blocks")


@pytest.fixture
def call(target, library):
    return lambda name: int(target.ask(f"call path={library} name={name}"))


def place_of(text):
    lines = (ROOT / "samples/Workloads/NativeBlocks.cs").read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if text in line]
    return f"NativeBlocks.cs:{number}"


def rows_with(rows, text):
    return [row for row in rows if any(text in frame for frame in row["stack"])]


def left_by(rows, text):
    return sum(row["live_bytes"] for row in rows_with(rows, text))


@pytest.mark.runtimes(8, 10)
def test_a_leak_among_ten_times_as_much_is_estimated_with_its_line(clrlens, target, tmp_path):
    """3,000 samples make 10% more than five standard deviations."""
    trace = tmp_path / "trace"
    target.ask("compress")  # loads zlib
    result, _ = sample(clrlens, "leaks", target, trace, "leak blocks=400000", "compress",
                       flags=MALLOC)
    assert re.search(f"native memory was allocated in .*LeakOne in {place_of('never freed')}",
                     " ".join(result.stdout.split()))

    rows = clrlens.rows("leaks", trace)
    assert all(row["stack"] for row in rows)  # the first calls come from precompiled code
    assert left_by(rows, place_of("never freed")) == pytest.approx(400e6, rel=0.1)
    assert left_by(rows, place_of("FreeHGlobal")) == 0
    assert left_by(rows_with(rows, "Compression.Native"), place_of("new GZipStream")) > 200 * 200e3

    stacks = rows_with(clrlens.rows("report", "alloc", trace, "--by", "stack"), "LeakOne")
    assert sum(row["bytes"] for row in stacks) == pytest.approx(11 * 400e6, rel=0.1)
    assert left_by(stacks, "LeakOne") == left_by(rows, "LeakOne")


@pytest.mark.runtimes(10)
def test_the_family_in_a_later_library(clrlens, target, call, tmp_path):
    trace = tmp_path / "trace"
    with start_sampling(clrlens, "leaks", target, trace, MALLOC) as job:
        wait_until(lambda: call("is_hooked"), "the library to be hooked")
        call("use_family")
        job.stop()
    rows = rows_with(clrlens.rows("leaks", trace), "use_family")
    left = {row["type"]: row["live_bytes"] for row in rows}
    assert left.pop("aligned_alloc") + left.pop("memalign", 0) == 2 << 20  # may be one function
    assert left == dict.fromkeys(FAMILY, 1 << 20)


@pytest.mark.runtimes(10)
def test_what_a_killed_process_had_not_freed(clrlens, target, tmp_path):
    """As when it runs out of memory. The agent sends what it has several times a second."""
    trace = tmp_path / "trace"
    with start_sampling(clrlens, "leaks", target, trace, MALLOC) as job:
        target.ask("leak blocks=100000")
        time.sleep(1)
        target.process.kill()
        job.wait(code=3)
    assert left_by(clrlens.rows("leaks", trace), place_of("never freed")) > 0


@pytest.mark.runtimes(8, 10)
def test_hazards_go_on_and_the_hooks_are_undone_and_used_again(clrlens, target, call, tmp_path):
    def protections():
        lines = Path(f"/proc/{target.pid}/maps").read_text().splitlines()
        return [line for line in lines if re.search(r"lib(blocks|coreclr|c)\.so", line)]

    call("start_hazards")
    before = protections()
    for ending in (signal.SIGKILL, signal.SIGINT):
        with start_sampling(clrlens, "alloc", target, tmp_path / "trace", MALLOC) as job:
            assert call("is_hooked")
            call("await_hazards")
            job.stop(ending, code=None)
        wait_for_detach(target.pid)
        call("await_hazards")
        assert not call("is_hooked")
    assert protections() == before
    assert sum("clrlens-malloc" in name for name in descriptors(target.pid)) == 1


def test_it_needs_the_agent(clrlens):
    result = clrlens.run("alloc", "-p", os.getpid(), "--malloc", "--via", "eventpipe", code=2)
    assert "needs the agent" in result.stderr
