"""The packaged binary where there is nothing else: no library, /dev, /proc or /tmp."""

import gzip
import shutil
import zipfile

import pytest

from harness import Tool, Workload
from harness.packages import BUILD_TIMEOUT
from harness.planted import has_planted
from harness.programs import workloads_dll

pytestmark = [pytest.mark.root, pytest.mark.timeout(BUILD_TIMEOUT)]

COUNT = 50000  # enough to be a suspect


@pytest.fixture(scope="module")
def captures(prefix, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("captures")
    clrlens = Tool([prefix / "bin/clrlens"])
    # A trace that the runtime writes by itself does not carry its source lines.
    tracing = {"DOTNET_EnableEventPipe": "1", "DOTNET_EventPipeOutputPath": str(folder / "foreign")}
    with Workload(default_runtime, "idle", env=tracing) as target:
        assert target.finish() == 0
    with Workload(default_runtime, "planted", f"count={COUNT}") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "-o", folder / "heap")
        clrlens.run("record", "-p", target.pid, "--duration", "200ms", "-o", folder / "trace")
    return folder


@pytest.fixture
def root(prefix, captures, tmp_path):
    for file in (prefix / "bin/clrlens", *captures.iterdir()):
        shutil.copy(file, tmp_path)
    return tmp_path


@pytest.fixture
def confined(root):
    return Tool(["env", "-i", shutil.which("chroot"), root, "/clrlens"])


@pytest.mark.parametrize("command", [
    ["info", "heap"],
    ["heap", "suspects", "heap"],
    ["stats", "trace"],
    ["events", "trace", "--stacks"],
    ["report", "cpu", "trace", "--waiting"],
    ["sql", "heap", "SELECT count(*) FROM objects"],
], ids=lambda command: command[0])
def test_it_reads_files_as_it_does_outside(confined, root, command):
    outside = Tool([root / "clrlens"]).rows(*command, cwd=root)
    assert outside and confined.rows(*command) == outside


def test_it_writes_files(confined, root):
    assert has_planted(confined, "heap", COUNT)
    confined.run("view", "trace", "heap", "-o", "page.html")
    confined.run("merge", "trace", "-o", "merged")
    confined.run("export", "heap", "--to", "pprof", "-o", "profile")
    assert "<title>clrlens</title>" in (root / "page.html").read_text()
    assert confined.rows("info", "merged")[0]["complete"]
    assert b"PlantedNode" in gzip.decompress((root / "profile").read_bytes())
    assert {file.name for file in root.iterdir()} == {
        "clrlens", "heap", "trace", "foreign", "page.html", "merged", "profile"}


def test_it_reads_source_lines_from_a_pdb(confined, root):
    shutil.copy(workloads_dll().with_suffix(".pdb"), root)
    assert ".cs:" not in confined.run("events", "foreign", "--stacks").stdout
    assert "Program.cs:" in confined.run("events", "foreign", "--stacks", "--symbols", "/").stdout


def test_without_tmp_it_says_what_to_set(confined, root):
    with zipfile.ZipFile(root / "heap.zip", "w") as archive:
        archive.write(root / "heap", "heap.gcdump")
    piped = (root / "heap.zip").read_bytes()
    refusal = confined.run("info", "-", stdin=piped, code=1).stderr
    assert "in /tmp: No such file" in refusal and "Set TMPDIR" in refusal
    advised = Tool(["env", "TMPDIR=/", "chroot", root, "/clrlens"])
    assert advised.rows("info", "-", stdin=piped)[0]["format"] == "gcdump"


@pytest.mark.parametrize("has_mount_point", [False, True])
@pytest.mark.parametrize("command", [
    "ps", "heap collect -p 1", "top -n Shop", "record --diagnostic-port /port,connect",
    "record -- /clrlens ps",
])
def test_without_proc_it_says_so(confined, root, command, has_mount_point):
    if has_mount_point:
        (root / "proc").mkdir()
    assert "/proc is not mounted" in confined.run(*command.split(), code=1).stderr
