"""Whose code a frame or type is, and what it is called, in a service with real packages."""

import re
import shutil

import pytest
from harness import CLRLENS, ROOT, Load, Orders, Target, Tool, orders_place, wait_until
from harness.browser import page_tables
from harness.kernel import need_perf_events
from harness.orders import Partners, publish_orders
from harness.programs import aot_program, publish
from harness.runtimes import PLATFORM
from harness.targets import Service

pytestmark = pytest.mark.runtimes(usually=10)
ACTION = "Orders.SalesController.CheckAddress"
ACTION_PLACE = orders_place("SalesController.cs", "CheckAddress()")
SAMPLER = ("--profile", "dotnet-sampled-thread-time")
PATHS = ["/address", "/export", "/revenue", "/coupons/none"]


def record(target, trace, *flags):
    with CLRLENS.start("record", "-p", target.pid, "-o", trace, *flags) as job:
        job.wait_for_output("Recording")
        Load(target.port, PATHS, requests=6 * len(PATHS), connections=1).wait()
        job.stop()
    return trace


def owners(trace):
    rows = CLRLENS.rows("events", trace, "--event", "ModuleOwner")
    return {row["fields"]["Path"].rpartition("/")[2]: row["fields"]["Owner"] for row in rows}


def stacks(trace, *flags):
    return CLRLENS.run("report", "cpu", trace, "--by", "stack", "--top", "0", *flags).stdout


@pytest.fixture(scope="module")
def trace(runtime, orders_build, tmp_path_factory):
    """Of a service whose actions were all compiled before the recording began."""
    if runtime.major == 9:
        pytest.skip("the sampler of .NET 9 marks running threads as waiting")
    with Orders(runtime, "--regression=true", build=orders_build) as orders:
        for path in PATHS:
            orders.get(path)
        return record(orders, tmp_path_factory.mktemp("owners") / "t.nettrace", *SAMPLER,
                      "--clrevents", "exception")


def test_projects_are_the_users_and_packages_are_not(trace, orders_build):
    found = owners(trace)
    assert {name for name in found if found[name] == "user"} == {"Orders.dll", "Documents.dll"}
    assert found["Serilog.dll"] == found["Microsoft.EntityFrameworkCore.dll"] == "package"
    if orders_build == "single-file":
        assert found["Microsoft.AspNetCore.Mvc.Core.dll"] == found["System.Linq.dll"] == "runtime"


def test_an_inlined_action_is_named_with_its_line(trace):
    assert f"at {ACTION} in {ACTION_PLACE}\n" in stacks(trace)
    for row in CLRLENS.rows("report", "cpu", trace, "--by", "stack"):
        assert row["stack"].count(ACTION) <= 1
        if any("RegexInterpreter" in frame for frame in row["stack"]):
            assert ACTION in row["stack"]


def test_every_build_has_lines(trace):
    place = orders_place("Documents/PriceList.cs", "text +=")
    lines = set(re.findall(r"at Documents\.PriceList\.Concatenate in (\S+)", stacks(trace)))
    assert place in lines
    thrown = CLRLENS.run("events", trace, "--event", "ExceptionThrown", "--stacks").stdout
    assert f" in {orders_place('SalesController.cs', 'int.Parse')}\n" in thrown


def test_people_get_the_sources_names_and_programs_the_runtimes(trace):
    def methods(*flags):
        return {row["method"] for row in CLRLENS.rows("report", "cpu", trace, *flags)}

    text = stacks(trace, "--frames", "0")
    assert "at Orders.SalesController.Revenue (async)" in text
    assert not re.search(r"__Canon|d__\d|b__\d|g__|<>c", text)
    assert any(re.fullmatch(r"Orders\.SalesController\.<Revenue>d__\d+\.MoveNext", name)
               for name in methods())
    assert "Orders.SalesController.Revenue (async)" in methods("--names", "source")
    assert "<Revenue>d__" in stacks(trace, "--names", "runtime")
    for spelling in ("Revenue (async)", "<Revenue>d__*.MoveNext"):
        assert "Revenue (async)" in CLRLENS.run("report", "cpu", trace, "--method", spelling).stdout


def test_text_folds_runs_of_library_frames(trace):
    assert re.search(r"at \[\d+ frames in Microsoft\.AspNetCore\.", stacks(trace))
    assert "frames in" not in stacks(trace, "--frames", "0")
    assert "RequestLoggingMiddleware" in stacks(trace, "--frames", "0")


@pytest.mark.parametrize("mine", ["System.Text.RegularExpressions", "Nothing,*.RegexInterpreter.*"])
def test_mine_replaces_the_rule(trace, mine):
    text = stacks(trace, "--mine", mine)
    assert "RegexInterpreter.Scan" in text and f"at {ACTION}" not in text


def test_the_peer_reads_a_copy_with_annotations(trace, oracle):
    counts = {row["name"]: row["count"] for row in oracle.rows("counts", trace)}
    assert counts["ModuleOwner"] == len(owners(trace)) and counts["StubTarget"] > 0


def test_recordings_and_dumps_read_the_same_without_the_files(default_runtime, tmp_path):
    """Only deps.json says here that Documents.dll is a project."""
    app = shutil.copytree(publish_orders(), tmp_path / "app",
                          ignore=shutil.ignore_patterns("artifacts", "Documents.pdb"))
    partners, dump = Partners(), tmp_path / "heap.gcdump"
    with partners, Service(Tool([default_runtime.dotnet, app / "Orders.dll"]), partners.argument,
                           "--regression=true") as orders:
        trace = record(orders, tmp_path / "t.nettrace", *SAMPLER)
        CLRLENS.run("heap", "collect", "-p", orders.pid, "-o", dump)
    shutil.rmtree(app)

    text = stacks(trace)
    assert f"at {ACTION} in {ACTION_PLACE}\n" in text
    assert "at Documents.PriceList.Concatenate\n" in text
    for flags, price, logger in [([], "user", "package"), (["--mine=Serilog"], "package", "user")]:
        CLRLENS.run("view", dump, "-o", tmp_path / "page.html", "--no-open", *flags)
        types = {row["name"]: row["owner"]
                 for row in page_tables(tmp_path / "page.html")["retention_frames"]}
        assert (types["Documents.Price"], types["Serilog.Core.Logger"]) == (price, logger)
        assert types["System.String"] == "runtime"


def test_the_jits_events_name_an_action_too(default_runtime, dotnet_trace, tmp_path):
    """Another tool's trace has nothing of ours, so it tells only of stubs that it saw compiled."""
    first, later = tmp_path / "first.nettrace", tmp_path / "later.nettrace"
    providers = "Microsoft-Windows-DotNETRuntime:0x9018:5,Microsoft-DotNETCore-SampleProfiler"
    with Orders(default_runtime) as orders:
        for trace in (first, later):
            with dotnet_trace.start("collect", "-p", orders.pid, "-o", trace, "--providers",
                                    providers, env=orders.peer_env) as job:
                wait_until(lambda: trace.exists() and trace.stat().st_size > 0, "the session")
                Load(orders.port, ["/address"], requests=10, connections=1).wait()
                job.stop()
    assert f"at {ACTION}\n" in stacks(first)
    assert ACTION not in stacks(later) and "no code of yours" not in stacks(later)


@pytest.mark.runtimes(since=8)
@pytest.mark.parametrize("is_running_before", [True, False])
def test_a_loop_replaced_on_the_stack_keeps_its_caller(start_workload, tmp_path, is_running_before):
    need_perf_events()
    target, trace = start_workload("long-loop"), tmp_path / "t.nettrace"

    def run_laps(count):
        goal = int(target.ask("laps")) + count
        wait_until(lambda: int(target.ask("laps")) > goal, "the loop to turn")

    if is_running_before:
        target.ask("start")
        run_laps(2)
    with CLRLENS.start("record", "-p", target.pid, "-o", trace, "--cpu", "--frequency",
                       997) as job:
        job.wait_for_output("Recording")
        if not is_running_before:
            target.ask("start")
        run_laps(100)
        job.stop()

    assert CLRLENS.rows("events", trace, "--event", "MethodDCEndVerbose", "--where",
                        "MethodName == Loop && MethodFlags ~ *OSR*")
    samples = [row for row in CLRLENS.rows("events", trace, "--event", "cpu", "--stacks")
               if "Workloads.LongLoop.Loop" in row["stack"]]
    chains = [[frame.rpartition(".")[2] for frame in row["stack"] if "LongLoop" in frame][-3:]
              for row in samples]
    assert chains.count(["Loop", "Caller", "Outer"]) >= 0.9 * len(chains) > 0
    names = {row["tid"]: row["fields"]["Name"]
             for row in CLRLENS.rows("events", trace, "--event", "ThreadName")}
    assert {names[row["tid"]] for row in samples} == {"grinder"}


def test_unnamed_native_time_is_summed_by_what_it_is_for(default_runtime, tmp_path):
    need_perf_events()
    with Orders(default_runtime) as orders:
        trace = tmp_path / "t.nettrace"
        with CLRLENS.start("record", "-p", orders.pid, "-o", trace, "--cpu", "--frequency",
                           997) as job:
            job.wait_for_output("Recording")
            Load(orders.port, ["/revenue", "/memory/spike"], requests=2, connections=1).wait()
            job.stop()
    text = CLRLENS.run("report", "cpu", trace, "--top", "0").stdout
    assert "+0x" not in text
    assert all(f"  [{work}]\n" in text for work in ("GC", "JIT", "runtime"))
    assert any(row["method"].startswith("libclrjit.so+0x")
               for row in CLRLENS.rows("report", "cpu", trace))


@pytest.mark.wide
@pytest.mark.timeout(1200)  # publishing compiles the whole framework
def test_a_renamed_bundle_of_compressed_composite_code_has_lines(tmp_path):
    """Publishing as a single file and as ReadyToRun puts all the code into one image."""
    need_perf_events()
    folder = publish(ROOT / "samples/Aot", "composite", "-r", PLATFORM, "--self-contained",
                     "-p:PublishAot=false", "-p:PublishSingleFile=true", "-p:DebugType=embedded",
                     "-p:PublishReadyToRun=true", "-p:EnableCompressionInSingleFile=true")
    program, trace = tmp_path / "another name", tmp_path / "t.nettrace"
    shutil.copy(folder / "Aot", program)
    with Target(Tool([program])) as target:
        target.ask("spin")
        CLRLENS.run("record", "-p", target.pid, "-o", trace, "--cpu", "--duration", "1s")
    source = (ROOT / "samples/Aot/Program.cs").read_text().splitlines()
    lines = re.findall(r"at Aot\.Program\.Spin in Program\.cs:(\d+)",
                       CLRLENS.run("events", trace, "--event", "cpu", "--stacks").stdout)
    assert lines and all("seed" in source[int(line) - 1] for line in lines)


def test_native_aot_has_names_and_running_threads(tmp_path):
    app, trace = tmp_path / "app", tmp_path / "t.nettrace"
    app.mkdir()
    for file in (aot_program(), aot_program().with_suffix(".dbg")):
        shutil.copy(file, app)
    with Target(Tool([app / "Aot"])) as target:
        target.ask("spin")
        CLRLENS.run("record", "-p", target.pid, "-o", trace, "--duration", "1s")

    def totals(*flags):
        return {row["method"]: row["total_percent"]
                for row in CLRLENS.rows("report", "cpu", trace, *flags)}

    assert totals()["Aot.Program.Spin"] > 80 and "Aot.Program.Main" not in totals()
    assert "Aot.Program.Main" in totals("--waiting")
    assert "Aot.Program.Spin" not in totals("--waiting")

    (app / "Aot.dbg").unlink()
    assert "marks running threads as waiting" in CLRLENS.run("report", "cpu", trace).stdout
    assert "Aot.Program.Spin" in totals("--symbols", aot_program().parent)
