"""Cores and snapshots: they give what a walk does, and say so when they or the DAC are faulty."""

import gzip
import os
import shutil
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from harness import (NOBODY, SERVER_GC, WORKSTATION_GC, Workload, get_peer, get_runtime,
                     need_program, planted_types, wait_until)
from harness.cores import createdump, file_offset, with_runtime
from harness.dumps import heap_types
from harness.paths import CACHE
from harness.planted import NODE

pytestmark = pytest.mark.runtimes(since=8)

COUNT = 200_000
SEGMENTS = {"DOTNET_GCName": "libclrgc.so"}
SMALL_HEAP = {"DOTNET_GCHeapHardLimit": "4000000"}  # some cores hold all that is reserved
COLLECTORS = {"workstation": {**WORKSTATION_GC, "DOTNET_gcConcurrent": "0"},
              "server": SERVER_GC, "background": WORKSTATION_GC, "segments": SEGMENTS}
WORKLOADS = ["root-kinds", "holders count=5000 links=100 large=1", "planted", "contents",
             "large-arrays", "blocked-finalizer", "hard-shapes shape=indexed-ring",
             "hard-shapes shape=handles"]
USUAL_PAIRS = {("root-kinds", "workstation"), (WORKLOADS[1], "server")}


@pytest.fixture
def tool(clrlens, runtime):
    return with_runtime(clrlens, runtime)


@pytest.fixture
def core(tmp_path):
    """A path that is emptied afterwards, since cores are large."""
    yield tmp_path / "core"
    (tmp_path / "core").unlink(missing_ok=True)


@pytest.fixture(scope="module")
def planted(runtime):
    with Workload(runtime, "planted", f"count={COUNT}") as target:
        yield target


@pytest.fixture(scope="module")
def planted_core(runtime, planted, tmp_path_factory):
    path = createdump(runtime, planted.pid, tmp_path_factory.mktemp("planted") / "core")
    yield path
    path.unlink()


def sizes(tool, *heap):
    """A walk does not name thread statics, so there the runtime's arrays retain what those hold."""
    result = {row["type"]: (row["count"], row["bytes"],
                            row["type"] == "System.Object[]" or row["retained_bytes"])
              for row in tool.rows("heap", "types", "--retained", *heap)}
    result.pop("[roots]", None)
    return result


def walk_once_settled(tool, target):
    """Each walk collects, and the finalizers that this starts take several rounds to finish."""
    walks = [None, sizes(tool, "-p", target.pid, "--via", "agent")]
    while walks[-1] != walks[-2] or len(walks) < 4:
        assert len(walks) < 12
        walks.append(sizes(tool, "-p", target.pid, "--via", "agent"))
    return walks[-1]


def has_planted(tool, *heap, count=COUNT):
    return planted_types(count).items() <= heap_types(tool, *heap).items()


@pytest.mark.parametrize("workload, gc", [
    pytest.param(workload, gc, marks=() if (workload, gc) in USUAL_PAIRS else pytest.mark.wide)
    for workload in WORKLOADS for gc in COLLECTORS])
def test_a_core_a_snapshot_and_a_walk_agree(tool, runtime, start_workload, core, workload, gc):
    target = start_workload(*workload.split(), env=COLLECTORS[gc])
    walked = walk_once_settled(tool, target)
    assert sizes(tool, "-p", target.pid, "--via", "snapshot") == walked
    assert sizes(tool, createdump(runtime, target.pid, core)) == walked
    assert tool.rows("info", core)[0]["complete"]


def test_an_object_keeps_its_collectible_type_loaded(tool, start_workload):
    target = start_workload("contents")
    target.ask("plug")
    walked = walk_once_settled(tool, target)
    assert walked["Plugin"][0] == walked["System.Reflection.LoaderAllocator"][0] == 1
    assert sizes(tool, "-p", target.pid, "--via", "snapshot") == walked


@pytest.mark.parametrize("gc", [WORKSTATION_GC, pytest.param(SERVER_GC, marks=pytest.mark.wide)])
def test_snapshots_amid_background_collections_are_exact(tool, start_workload, gc):
    target = start_workload("planted", f"count={COUNT}", "collecting", env=gc)
    for _ in range(3):
        assert has_planted(tool, "-p", target.pid, "--via", "snapshot")


@pytest.mark.wide
def test_handles_on_heaps_that_the_gc_has_retired_are_roots(tool, start_workload):
    target = start_workload("surge", env={**SERVER_GC, "DOTNET_GCDynamicAdaptationMode": "1"})
    types = heap_types(tool, "-p", target.pid, "--via", "snapshot")
    assert types["Workloads.HeldSinceSurge"][0] == 1000


@pytest.mark.wide
def test_assemblies_that_come_and_go_are_no_damage(tool, start_workload, core):
    target = start_workload("restless")
    for _ in range(40):
        tool.run("dump", "-p", target.pid, "-o", core)
        assert tool.rows("info", core)[0]["complete"]


def test_dead_objects_are_left_out(tool, start_workload):
    target = start_workload("planted", "count=2000", env={"DOTNET_GCgen0size": "4000000"})
    target.ask("plant count=10")
    assert has_planted(tool, "-p", target.pid, "--via", "snapshot", count=10)


def test_dotnet_dump_counts_the_same_live_objects(tool, planted, core):
    tool.run("dump", "-p", planted.pid, "-o", core)
    listing = get_peer("dotnet-dump").run("analyze", core, "-c", "dumpheap -stat -live", "-c",
                                          "exit").stdout
    listing = listing.replace(",", "").replace("+", ".")
    theirs = {words[3]: (int(words[1]), int(words[2]))
              for words in map(str.split, listing.splitlines())
              if len(words) == 4 and words[3].startswith("Workloads.")}
    ours = {name: size for name, size in heap_types(tool, core).items()
            if name.startswith("Workloads.")}
    assert theirs == ours and planted_types(COUNT).items() <= ours.items()


def test_a_kernels_core_is_read_with_its_mapped_files(tool, start_workload):
    with open("/proc/sys/kernel/core_pattern") as pattern:
        if not pattern.read().startswith("core"):
            pytest.skip("this kernel writes cores elsewhere than beside the process")
    target = start_workload("planted", f"count={COUNT}", env=SMALL_HEAP,
                            prefix=["prlimit", "--core=unlimited"])
    os.kill(target.pid, signal.SIGSYS)
    target.process.wait(target.timeout)
    [core] = target.tmpdir.glob("core*")
    assert has_planted(tool, core)
    [facts] = tool.rows("info", core)
    assert (facts["complete"], facts["signal"]) == (True, "Bad system call")
    assert facts["pid"] == target.pid


@pytest.mark.wide
def test_the_cores_of_gcore_and_dotnet_dump_are_read(tool, start_workload, core):
    target = start_workload("planted", f"count={COUNT}", env=SMALL_HEAP)
    get_peer("dotnet-dump").run("collect", "-p", target.pid, "-o", core, env=target.peer_env)
    assert has_planted(tool, core)
    need_program("gdb")
    subprocess.run(["gdb", "-batch", "-nx", "-p", str(target.pid), "-ex", f"gcore {core}"],
                   check=True, capture_output=True, stdin=subprocess.DEVNULL, timeout=300)
    assert has_planted(tool, core)


def test_orders_is_read_however_it_was_published(tool, start_orders, core):
    orders = start_orders()
    for _ in range(50):
        assert orders.get("/leaks/cache")[0] == 200
    tool.run("dump", "-p", orders.pid, "-o", core)
    packages = {"NUGET_PACKAGES": str(CACHE / "nuget")}  # has the runtime of a single file
    assert tool.rows("info", core, env=packages)[0]["complete"]
    assert tool.rows("sql", core, "SELECT 1 FROM roots WHERE name LIKE 'Orders.%'", env=packages)


def test_paths_have_fields_and_a_dump_keeps_them(tool, planted, planted_core, tmp_path):
    tool.run("heap", "collect", "-p", planted.pid, "--via", "snapshot", "-o", tmp_path / "dump")
    for heap in planted_core, tmp_path / "dump":
        row = tool.rows("heap", "paths", heap, "--type", "PlantedLeaf")[0]
        assert any("Leaf" in step for step in row["owner_path"][:-1])
        assert tool.rows("sql", heap, "SELECT count(*) AS n FROM refs WHERE field = 'Leaf'") == [
            {"n": COUNT // 2}]


@pytest.mark.runtimes(10)
@pytest.mark.parametrize("command", [
    "heap suspects", "heap dominators", "heap generations", "heap diff CORE", "view -o -",
    "export --to folded -o -"])
def test_every_heap_command_takes_a_core(clrlens, runtime, planted_core, command):
    words = [planted_core if word == "CORE" else word for word in command.split()]
    result = clrlens.run(*words, planted_core, "--dac", runtime.libraries)
    assert result.stdout and "warning" not in result.stderr


@pytest.mark.runtimes(10)
@pytest.mark.wide
def test_a_gzipped_core_is_read(tool, planted_core, core):
    core.write_bytes(gzip.compress(planted_core.read_bytes(), 1))
    assert has_planted(tool, core)


def test_a_core_without_the_heap_says_so(tool, runtime, planted, core):
    createdump(runtime, planted.pid, core, "--normal")
    assert "written without the managed heap" in tool.run("heap", "types", core, code=1).stderr
    [facts] = tool.rows("info", core)
    assert (facts["complete"], facts["runtime"]) == (False, runtime.version)


@pytest.mark.runtimes(10)
def test_a_cut_core_says_so_wherever_it_is_cut(tool, planted_core, core):
    shutil.copy(planted_core, core)
    size = core.stat().st_size
    for left in size - 1, size * 9 // 10, size // 2, size // 10, 5000, 30:
        os.truncate(core, left)
        result = tool.run("heap", "types", core, code=None)
        assert result.code in (0, 1) and "cut short" in result.stderr


@pytest.mark.parametrize("damage", [b"\xee" * 4096, bytes(4096)], ids=["junk", "zeroes"])
def test_a_damaged_heap_is_incomplete_and_keeps_the_rest(tool, planted_core, core, damage):
    [node] = tool.rows("sql", planted_core, f"SELECT address FROM objects WHERE type = '{NODE}' "
                                            f"LIMIT 1 OFFSET {COUNT // 4}")
    with open(shutil.copy(planted_core, core), "r+b") as file:
        file.seek(file_offset(core, int(node["address"], 16)))
        file.write(damage)
    assert "is incomplete" in tool.run("heap", "types", core).stderr
    assert COUNT // 2 - 110 < heap_types(tool, core)[NODE][0] < COUNT // 2


@pytest.mark.runtimes(10)
def test_a_dac_that_only_the_core_names_is_not_run(clrlens, runtime, planted_core, tmp_path):
    result = clrlens.run("heap", "types", planted_core, code=1,
                         env={"DOTNET_ROOT": "", "HOME": str(tmp_path), "NUGET_PACKAGES": ""})
    assert "is not installed here" in result.stderr and "--dac PATH" in result.stderr
    assert has_planted(clrlens, planted_core, "--dac", runtime.libraries / "libmscordaccore.so")


@pytest.mark.runtimes(10)
def test_a_wrong_dac_is_a_clear_error(clrlens, planted_core, tmp_path):
    def complaint(dac):
        return clrlens.run("heap", "types", planted_core, "--dac", dac, code=1).stderr

    other = get_runtime(8).libraries
    assert "is of another build of the runtime" in complaint(other)
    assert "libmscordaccore.so failed: " in complaint(
        shutil.copy(other / "libmscordaccore.so", tmp_path))
    assert "invalid ELF header" in complaint(__file__)


def faulty_dac(folder, body):
    """Stands in for a DAC that misbehaves, since no real one does so on demand."""
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "dac.so"], check=True,
                   text=True, input="#include <signal.h>\n#include <unistd.h>\n"
                   f"int DllMain(void) {{ {body}; }} void CLRDataCreateInstance(void) {{}}")
    return folder / "dac.so"


@pytest.mark.runtimes(10)
def test_a_dac_that_crashes_or_hangs_is_a_clear_error(clrlens, planted, planted_core, tmp_path):
    result = clrlens.run("heap", "types", planted_core, "--dac",
                         faulty_dac(tmp_path, "raise(SIGSEGV)"), code=1)
    assert "dac.so failed: it ended with the signal 'Segmentation fault'" in result.stderr
    result = clrlens.run("heap", "strings", "-p", planted.pid, "--timeout", "2s", "--dac",
                         faulty_dac(tmp_path, "pause()"), code=1)
    assert "dac.so failed: it gave no answer for 2" in result.stderr


@pytest.mark.root
@pytest.mark.runtimes(10)
def test_the_helper_has_the_targets_rights_and_ends_with_clrlens(clrlens, start_workload, tmp_path):
    target = start_workload("idle", user=NOBODY)
    contained = start_workload("idle",
                               prefix=["unshare", "--pid", "--fork", "--mount-proc", "--net"])
    dac = faulty_dac(tmp_path, "pause()")
    for each in target, contained:
        with clrlens.start("heap", "strings", "-p", each.pid, "--dac", dac) as job:
            [helper] = wait_until(lambda: [
                child for child in psutil.Process(job.pid).children(recursive=True)
                if child.name() == "clrlens-dac"], "the helper")
            status = Path(f"/proc/{helper.pid}/status").read_text()
            assert "CapPrm:\t0000000000000000" in status and "NoNewPrivs:\t1" in status
            assert Path(f"/proc/{helper.pid}/oom_score_adj").read_text() == "1000\n"
            assert helper.uids() == psutil.Process(each.pid).uids()
            for kind in "pid", "mnt", "net":
                assert (os.readlink(f"/proc/{helper.pid}/ns/{kind}")
                        == os.readlink(f"/proc/{each.pid}/ns/{kind}"))
            os.kill(job.pid, signal.SIGKILL)
            wait_until(lambda: not helper.is_running() or helper.status() == psutil.STATUS_ZOMBIE,
                       "its end")
        assert "System.String" in heap_types(clrlens, "-p", each.pid, "--via", "snapshot")


@pytest.mark.root
@pytest.mark.runtimes(10)
@pytest.mark.parametrize("lacking", ["-sys_module", "-sys_admin,-sys_chroot"],
                         ids=["host", "sidecar"])
def test_a_runtime_that_only_the_target_sees_is_read(clrlens, enter, runtime, tmp_path, lacking):
    mount = f'mount --bind {runtime.root} {tmp_path} && exec "$@"'
    target = enter(Workload(replace(runtime, root=tmp_path), "planted", "count=10",
                            prefix=["unshare", "--mount", "sh", "-c", mount, "sh"]))
    assert has_planted(clrlens.under("setpriv", f"--bounding-set={lacking}"), "-p", target.pid,
                       "--via", "snapshot", count=10)
