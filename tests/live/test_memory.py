"""memory: each way of taking memory shows in its own row, and the rows sum to the whole."""

import random
import signal
from dataclasses import replace

import psutil
import pytest
from harness import SERVER_GC, Load, Orders, Tool, Workload
from harness.cgroups import MemoryCgroup
from harness.commands import need_program
from harness.cores import createdump, with_runtime
from harness.programs import aot_program, footprint_dll
from harness.targets import Target, shop_tool

MB = 1 << 20
CATEGORIES = ["gc-used", "gc-free", "malloc", "stacks", "runtime", "files", "other"]
# Otherwise the calls' garbage is growth too, by as much as the processor's cache holds.
SMALL_GEN0 = {"DOTNET_gcServer": "0", "DOTNET_GCgen0size": "400000"}
since_8 = pytest.mark.runtimes(since=8)
wide = pytest.mark.wide


def sizes(tool, *source):
    rows = tool.rows("memory", *source)
    assert [row["category"] for row in rows] == CATEGORIES
    return {row["category"]: row["bytes"] for row in rows}


def sum_of_parts(tool, target, words):
    rows = tool.rows("memory", "-p", target.pid, "--parts")
    return sum(row["bytes"] for row in rows if words in row["part"])


def findings(tool, target):
    return {row["kind"]: row for row in tool.rows("memory", "-p", target.pid, "--findings")}


def resident(target):
    return psutil.Process(target.pid).memory_full_info().rss


def call(service, path, requests):
    assert not Load(service.port, [path], requests=requests).wait().failures


def watch(tool, target, action, *options):
    """The rows for what happens between two readings."""
    with tool.start("memory", "-p", target.pid, "--duration", "1h", "--format", "jsonl",
                    *options) as job:
        job.wait_for_output("Watching")
        action()
        return job.stop().rows


@pytest.fixture
def tool(clrlens, runtime):
    return with_runtime(clrlens, runtime)


@pytest.fixture
def start(enter, runtime):
    return lambda **options: enter(Target(Tool([runtime.dotnet, footprint_dll()]), **options))


@since_8
@pytest.mark.parametrize("env", [
    {}, pytest.param(SERVER_GC, marks=wide),
    pytest.param({"DOTNET_GCName": "libclrgc.so"}, marks=wide),
    pytest.param({"DOTNET_EnableWriteXorExecute": "0"}, marks=wide),
    pytest.param({"MALLOC_ARENA_MAX": "1"}, marks=wide),
], ids=lambda env: next(iter(env), "plain"))
def test_a_healthy_service_is_accounted_for(tool, start_orders, orders_build, env):
    if orders_build == "single-file" and "DOTNET_GCName" in env:
        pytest.skip("a single-file program is published without libclrgc.so")
    service = start_orders(env=env)
    call(service, "/orders/1", 50)
    before, rows, after = resident(service), sizes(tool, "-p", service.pid), resident(service)
    assert min(before, after) - MB <= sum(rows.values()) <= max(before, after) + MB
    assert rows["other"] < 0.05 * before
    assert all(rows[name] > MB for name in ("gc-used", "malloc", "runtime", "files"))
    assert "No row stands out" in tool.run("memory", "-p", service.pid).stdout


@since_8
@wide
def test_what_lies_behind_the_list_of_server_heaps_is_no_heap(tool, runtime):
    """The environment decides what malloc leaves there."""
    chance = random.Random(1)
    for _ in range(12):
        env = {f"PAD{i}": "x" * chance.randrange(1, 120) for i in range(chance.randrange(12))}
        with Orders(runtime, env={**SERVER_GC, **env}) as service:
            assert "warning" not in tool.run("memory", "-p", service.pid).stderr


@since_8
@pytest.mark.parametrize("path, calls, category, kind", [
    ("/memory/native", 1500, "malloc", "native-leak"),
    pytest.param("/memory/archive", 1200, "malloc", "native-leak", marks=wide),
    pytest.param("/memory/thread", 200, "stacks", "thread-leak", marks=wide),
    pytest.param("/memory/spike", 1, "gc-used", "managed-leak", marks=wide),
], ids=["native", "archive", "thread", "spike"])
def test_the_right_row_has_the_growth(tool, start_orders, path, calls, category, kind):
    service = start_orders(env=SMALL_GEN0)
    call(service, path, calls // 4)  # which loads and compiles what it needs
    rows = watch(tool, service, lambda: call(service, path, calls))
    growth = {row["category"]: row["growth_bytes"] for row in rows}
    assert growth[category] >= 0.9 * sum(growth.values()) > 50 * MB
    assert kind in findings(tool, service)


@since_8
@wide
def test_a_spike_is_free_once_it_is_collected(tool, start_orders, tmp_path):
    service = start_orders()

    def spike():
        call(service, "/memory/spike", 1)
        tool.run("heap", "collect", "-p", service.pid, "--via", "agent", "-o", tmp_path / "heap")

    growth = {row["category"]: row["growth_bytes"] for row in watch(tool, service, spike)}
    assert growth["gc-free"] >= 0.9 * sum(growth.values()) > 50 * MB
    assert "DOTNET_GCConserveMemory" in findings(tool, service)["gc-committed"]["summary"]


@since_8
@wide
def test_emitted_assemblies_are_counted(tool, start_orders):
    service = start_orders()
    call(service, "/memory/invoice", 1)
    [row] = watch(tool, service, lambda: call(service, "/memory/invoice", 50), "--findings")
    assert row["kind"] == "assembly-leak" and "(50 more in " in row["summary"]


@since_8
def test_malloc_agrees_and_nothing_is_collected(clrlens, start):
    target = start()
    free = int(target.ask("malloc-holes"))
    assert sum_of_parts(clrlens, target, ", free") == pytest.approx(free, rel=0.03)
    assert list(findings(clrlens, target)) == ["malloc-free"]

    before = sum_of_parts(clrlens, target, "large blocks")
    written = int(target.ask("large-blocks"))
    assert sum_of_parts(clrlens, target, "large blocks") - before == pytest.approx(written, rel=0.1)
    assert target.ask("collections") == "0"


@since_8
@pytest.mark.parametrize("command", ["small-holes", pytest.param("large-holes", marks=wide)])
def test_the_gc_agrees_on_what_is_free_between_objects(clrlens, start, command):
    target = start()
    free = int(target.ask(command))
    assert free > 40 * MB
    assert sum_of_parts(clrlens, target, "between objects") == pytest.approx(free, rel=0.1)


@since_8
def test_plugins_and_memory_that_the_program_maps(clrlens, start):
    target = start()
    plugins, mapped = target.ask("plugins"), int(target.ask("map"))
    assert sizes(clrlens, "-p", target.pid)["other"] == pytest.approx(mapped, abs=MB)
    found = findings(clrlens, target)
    assert f"There are {plugins} dynamic assemblies" in found["assembly-leak"]["summary"]
    assert "mapped by the program" in found["native-leak"]["summary"]
    assert found["native-leak"]["next"] == f"clrlens leaks -p {target.pid} --malloc --duration 60s"


@since_8
@pytest.mark.parametrize("writer", ["dump", pytest.param("createdump", marks=wide)])
def test_a_core_agrees_with_its_process(clrlens, start, runtime, tmp_path, writer):
    target, core = start(), tmp_path / "core"
    target.ask("malloc-holes")
    target.ask("large-holes")
    live = sizes(clrlens, "-p", target.pid)
    if writer == "dump":
        clrlens.run("dump", "-p", target.pid, "-o", core)
    else:
        createdump(runtime, target.pid, core)
    saved = sizes(with_runtime(clrlens, runtime), core)
    core.unlink()
    assert saved == pytest.approx({**live, "files": 0}, rel=0.05, abs=2 * MB)


@since_8
def test_a_stopped_process_at_its_limit(clrlens, enter, start):
    cgroup = enter(MemoryCgroup())
    target = start(prefix=cgroup.prefix)
    target.ask("map")
    limit = (cgroup.used // MB + 8) * MB
    cgroup.limit(limit)
    target.process.send_signal(signal.SIGSTOP)
    [row, *_] = clrlens.rows("memory", "-p", target.pid)
    assert row["bytes"] > 0 and 150 * MB < row["charged_bytes"] <= row["limit_bytes"] == limit
    assert findings(clrlens, target)["out-of-memory"]["severity"] == "critical"


@since_8
@wide
def test_a_process_that_ends_meanwhile_leaves_the_first_reading(clrlens, start):
    target = start()
    with clrlens.start("memory", "-p", target.pid, "--duration", "1h", "--format", "jsonl") as job:
        job.wait_for_output("Watching")
        target.kill()
        result = job.wait(code=3)
    assert "its memory at the start" in result.stderr
    assert [row["growth_bytes"] for row in result.rows] == [None] * len(CATEGORIES)


@since_8
@wide
def test_without_the_right_to_trace_it_takes_a_snapshot(clrlens, start, tmp_path):
    """strace stands in for a kernel with Yama, and fails our own open()."""
    target = start()
    refused = clrlens.under(need_program("strace"), "-o", tmp_path / "calls", "-P",
                            f"/proc/{target.pid}/mem", "-e", "inject=openat:error=EACCES")
    target.ask("malloc-holes")
    direct = sizes(clrlens, "-p", target.pid)
    refused = replace(refused, env={**refused.env, "LSAN_OPTIONS": "detect_leaks=0"})  # it traces
    assert sizes(refused, "-p", target.pid) == pytest.approx(direct, abs=2 * MB)
    assert "Forked" in refused.run("memory", "-p", target.pid, "-v").stderr


@wide
def test_every_runtime_gets_an_answer(clrlens, runtime):
    with Workload(runtime, "planted") as target:
        result = clrlens.run("memory", "-p", target.pid, "--format", "jsonl")
    rows = {row["category"]: row["bytes"] for row in result.rows}
    assert rows["malloc"] > 0 and rows["stacks"] > 0
    assert (rows["gc-used"] == 0) == ("counts as 'other'" in result.stderr)
    assert rows["gc-used"] > 0 or runtime.major < 8


@wide
def test_native_aot_has_its_heap_in_other(clrlens):
    with Target(Tool([aot_program()])) as target:
        result = clrlens.run("memory", "-p", target.pid, "--format", "jsonl")
    assert "counts as 'other'" in result.stderr
    assert sum(row["bytes"] for row in result.rows) > MB


@since_8
@wide
def test_a_launched_command(clrlens, runtime):
    command = shop_tool(runtime).argv("--urls=http://127.0.0.1:0")
    assert sizes(clrlens, "--duration", "3s", "--", *command)["runtime"] > MB


def test_misuse(clrlens):
    assert "no process or core" in clrlens.run("memory", code=2).stderr
    assert "not for a core" in clrlens.run("memory", "core", "--duration", "1s", code=2).stderr
