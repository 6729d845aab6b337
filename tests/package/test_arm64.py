"""The cross-built packages, under qemu-user."""

import re
import sys
from collections import Counter

import pytest

from harness import ROOT, Target, Tool, arm64
from harness.agent import wait_for_detach
from harness.packages import BUILD_TIMEOUT, make_packages
from harness.planted import has_planted
from harness.sampling import sample

pytestmark = [pytest.mark.wide, pytest.mark.timeout(2 * BUILD_TIMEOUT)]

COUNT = 20_000
METHODS = [f"Workloads.Allocators.{name}" for name in ("Small", "Medium", "Large")]


@pytest.fixture(scope="module")
def binary(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm64")
    return make_packages(folder, arch="arm64").unpack(folder)


@pytest.fixture(scope="module")
def emulated(binary):
    return Tool([arm64.emulator(), binary])


@pytest.fixture(scope="module")
def dotnet_root(tmp_path_factory):
    return tmp_path_factory.mktemp("dotnet")


@pytest.fixture(scope="module")
def workloads(binary, dotnet_root):
    return arm64.install_workloads(dotnet_root)


def test_the_tests_on_files_pass(binary):
    """All but those of the agent's own file, which lies beside an amd64 build only."""
    tests = Tool([sys.executable, "-m", "pytest", "-q", "--numprocesses", "auto", "--dist",
                  "loadfile", "--ignore", "tests/files/test_agent_library.py", "tests/files"])
    tests.run(env={"CLRLENS": str(binary), "CLRLENS_EMULATOR": arm64.emulator()}, cwd=ROOT,
              timeout=BUILD_TIMEOUT)


@pytest.mark.parametrize("route", ["agent", "eventpipe"])
def test_a_live_heap_is_exact(emulated, workloads, tmp_path, route):
    with Target(workloads, "planted", f"count={COUNT}") as target:
        emulated.run("heap", "collect", "-p", target.pid, "--via", route, "-o", tmp_path / "heap")
        wait_for_detach(target.pid)
        assert target.finish() == 0
    assert has_planted(emulated, tmp_path / "heap", COUNT)


@pytest.mark.parametrize("flags", [[], ["--native"]], ids=["managed", "native"])
def test_the_agent_takes_the_stacks_of_allocations(emulated, workloads, tmp_path, flags):
    with Target(workloads, "allocators") as target:
        sample(emulated, "alloc", target, tmp_path / "trace", "run rounds=100",
               flags=["--via", "agent", *flags])
        wait_for_detach(target.pid)
        assert target.finish() == 0
    rows = emulated.rows("report", "alloc", tmp_path / "trace", "--by", "stack")
    for method in METHODS:
        stack = max((row for row in rows if method in row["stack"]), key=lambda row: row["bytes"])
        frames = stack["stack"]
        leaf = frames.index(method)
        assert frames[leaf:leaf + 3] == [method, "Workloads.Allocators.Obey",
                                         "Workloads.Program.Main"]
        # Native frames have no names here, since qemu does not map their code as executable.
        assert bool(frames[:leaf]) == bool(frames[leaf + 3:]) == bool(flags)


def test_leaks_names_the_line_and_the_field(emulated, workloads, tmp_path):
    with Target(workloads, "leaky") as target:
        result, _ = sample(emulated, "leaks", target, tmp_path / "trace", "leak count=5000",
                           flags=["--format", "jsonl"])
    assert result.rows[0]["stack"][0].startswith("Workloads.Leaky.Keep in ")
    assert result.rows[0]["path"][0] == "static Workloads.Leaky.Post.kept"


def test_precompiled_methods_are_where_the_rundown_says(emulated, workloads, dotnet_root, packages,
                                                        tmp_path):
    with Target(workloads, "idle") as target:
        emulated.run("record", "-p", target.pid, "--duration", "1s", "-o", tmp_path / "trace")
    methods = [row["fields"] for row in emulated.rows("events", tmp_path / "trace", "--event",
                                                      "MethodDCEndVerbose")]
    Tool(["cc", "-D_GNU_SOURCE", "-Isrc", "tests/harness/precompiled.c", "build/libcore.a"]).run(
        "-lz", "-lxxhash", "-lutf8proc", "-o", tmp_path / "list", cwd=ROOT)
    listing = Tool([tmp_path / "list"]).run(
        arm64.runtime_folder(dotnet_root) / "System.Private.CoreLib.dll").stdout
    found = re.findall(r"^(\d+) (\d+) (System\.(?:String|AppContext)\.\w+)$", listing, re.MULTILINE)
    overloads = Counter(name for _, _, name in found)
    places = {name: (int(start), int(size)) for start, size, name in found if overloads[name] == 1}

    pairs = [(places[name], method) for method in methods
             if (name := f"{method['MethodNamespace']}.{method['MethodName']}") in places
             and "Jitted" not in str(method["MethodFlags"])]
    assert len(pairs) >= 3
    assert len({method["MethodStartAddress"] - start for (start, _), method in pairs}) == 1
    assert all(0 < size < method["MethodSize"] + 32 for (_, size), method in pairs)


def test_uprobes_are_refused(emulated):
    refusal = emulated.run("record", "--via", "lttng", "--native", "--", "true", code=1)
    assert "not available with LTTng on arm64" in refusal.stderr
