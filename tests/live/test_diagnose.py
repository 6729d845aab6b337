"""`diagnose` on real services. bench/diagnose.py goes through every incident of Orders."""

import json
import shutil
import tempfile
import time
from pathlib import Path

import pytest
from harness import NOBODY, Load, Orders, Shop, get_runtime, orders_place, orders_tool
from harness.browser import page_tables
from harness.cgroups import CpuCgroup
from harness.cores import createdump, with_runtime
from harness.kernel import without_perf_events
from harness.orders import Partners
from harness.users import as_user

SECRET = "s3cret-in-a-request"


def warnings_of(rows):
    return [(row["kind"], row["culprit"]) for row in rows if row["severity"] != "note"]


def checks_of(clrlens, *operands):
    rows = clrlens.rows("diagnose", "--checks", *operands)
    return {(row["topic"], row["result"]) for row in rows}


def leak_and_hang(orders):
    Load(orders.port, ["/leaks/event"], requests=500).wait()
    orders.begin(f"/hangs/ship?password={SECRET}")
    orders.begin("/hangs/return")


@pytest.fixture(scope="module")
def troubled(clrlens, tmp_path_factory):
    """The folder, and the result, of a diagnosis of a service that leaks and has a deadlock."""
    folder = tmp_path_factory.mktemp("diagnose") / "saved"
    with Orders(get_runtime()) as orders:
        leak_and_hang(orders)
        return folder, clrlens.run("diagnose", "-p", orders.pid, "--duration", "16s", "-o", folder)


def test_the_worst_comes_first_with_its_lines(clrlens, troubled):
    folder, result = troubled
    deadlock, leak = warnings_of(clrlens.rows("diagnose", folder))
    assert deadlock[0] == "deadlock" and deadlock[1].startswith("Orders.HangsController.")
    assert leak == ("managed-leak", "Orders.ExchangeRates.Updated")
    assert orders_place("HangsController.cs", "held by Return") in result.stdout
    assert f"{folder}/heap.gcdump" in result.stdout
    assert "Watching" in result.stderr


def test_it_says_what_is_healthy_and_what_is_unknown(clrlens, troubled):
    assert checks_of(clrlens, troubled[0]) >= {
        ("threads", "troubled"), ("heap", "troubled"), ("exceptions", "healthy"),
        ("requests", "unchecked"), ("start-up", "unchecked")}


def test_the_folder_says_the_same_again_wherever_it_is(clrlens, troubled, tmp_path):
    folder, result = troubled
    moved = Path(shutil.copytree(folder, tmp_path / "moved"))
    assert clrlens.run("diagnose", folder).stdout == result.stdout
    assert clrlens.run("diagnose", *folder.iterdir()).stdout == result.stdout
    assert clrlens.run("diagnose", moved).stdout == result.stdout.replace(str(folder), str(moved))
    clrlens.run("diagnose", folder, "--fail-if", 'severity == "critical"', code=4)


def test_captures_alone_are_judged_afresh(clrlens, troubled):
    heap = troubled[0] / "heap.gcdump"
    assert warnings_of(clrlens.rows("diagnose", heap)) == [
        ("managed-leak", "Orders.ExchangeRates.Updated")]
    assert ("threads", "unchecked") in checks_of(clrlens, heap)


def test_no_file_has_the_contents_of_objects(troubled):
    for file in troubled[0].iterdir():
        assert not any(SECRET.encode(code) in file.read_bytes() for code in ("utf-8", "utf-16-le"))
    tables = page_tables(troubled[0] / "page.html")
    assert [row["path"] for row in tables["threads_requests"]] == [None, None]
    assert tables["diagnosis_findings"][0]["kind"] == "deadlock" and SECRET not in str(tables)


def test_saved_findings_are_input_like_any_other(clrlens, tmp_path):
    row = {"kind": "cpu", "severity": "warning", "culprit": "A.B", "summary": "Hot\x1b[2J\nrm x",
           "next": "clrlens report cpu -p 1; rm x"}
    (tmp_path / "findings.jsonl").write_bytes(f"\ufeff{json.dumps(row)}\r\n\r\n".encode())
    text = clrlens.run("diagnose", tmp_path).stdout
    assert "\x1b" not in text and "\nrm" not in text and "; rm" not in text and "Hot" in text
    (tmp_path / "findings.jsonl").write_text(json.dumps(row) + '\n{"kind": "new"}')
    assert "findings.jsonl, line 2" in clrlens.run("diagnose", tmp_path, code=1).stderr


def test_nothing_is_overwritten_or_left_behind(clrlens, troubled, default_runtime, tmp_path):
    command = ["--", default_runtime.dotnet, "--version"]
    assert "new or empty" in clrlens.run("diagnose", "-o", troubled[0], *command, code=1).stderr
    clrlens.run("diagnose", "--", "/no/such/program", cwd=tmp_path, code=1)
    clrlens.run("diagnose", "-p", 0x7ffffff0, cwd=tmp_path, code=1)
    clrlens.run("diagnose", troubled[0], "--duration", "10s", code=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.wide
def test_the_page_opens_with_the_diagnosis(troubled, browser):
    browser.open(troubled[0] / "page.html")
    assert "deadlock" in browser(".finding >> nth=0").innerText()
    assert "It had started already" in browser("aside").innerText()


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_a_core_has_the_same_findings(clrlens, runtime, start_orders, orders_build, tmp_path):
    orders, tool = start_orders(), with_runtime(clrlens, runtime)
    leak_and_hang(orders)
    live = tool.rows("diagnose", "-p", orders.pid, "-o", tmp_path / "saved")
    kind = "--full" if orders_build == "single-file" else "--withheap"  # as its runtime would
    core = createdump(runtime, orders.pid, tmp_path / "core", kind)
    assert warnings_of(tool.rows("diagnose", core)) == warnings_of(live)


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_a_core_names_the_field_that_took_the_memory(clrlens, runtime, start_orders, orders_build,
                                                     tmp_path):
    kind = "4" if orders_build == "single-file" else "2"  # that one writes a full core or none
    orders = start_orders(env={"DOTNET_GCHeapHardLimit": "0x8000000",
                               "DOTNET_DbgEnableMiniDump": "1", "DOTNET_DbgMiniDumpType": kind,
                               "DOTNET_DbgMiniDumpName": str(tmp_path / "core")})
    orders.begin("/crashes/memory")
    orders.process.wait(orders.timeout)
    rows = with_runtime(clrlens, runtime).rows("diagnose", tmp_path / "core")
    assert warnings_of(rows)[0] == ("out-of-memory", "Orders.CrashesController.statements")


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_a_healthy_service_gets_no_warning(clrlens, runtime, start_orders, tmp_path):
    orders, tool = start_orders(), with_runtime(clrlens, runtime)
    Load(orders.port, ["/orders/1"], requests=200).wait()
    with Load(orders.port, ["/orders/1"], pause=0.02):
        assert warnings_of(tool.rows("diagnose", "-p", orders.pid, cwd=tmp_path)) == []
    [folder] = tmp_path.glob("diagnosis_*")
    assert checks_of(clrlens, folder) >= {("requests", "healthy"), ("heap", "healthy")}


@pytest.mark.wide
@pytest.mark.runtimes(since=8)
def test_a_stream_of_events_is_no_hang(clrlens, start_orders, tmp_path):
    orders = start_orders()
    orders.begin("/hangs/events")
    with clrlens.start("diagnose", "-p", orders.pid, "-o", tmp_path) as job:
        job.wait_for_output("Watching")
        time.sleep(2)
        orders.begin("/hangs/events")
        job.wait()
    rows = clrlens.rows("diagnose", tmp_path)
    assert {row["severity"] for row in rows if row["kind"] == "stuck-await"} == {"note"}


@pytest.mark.wide
def test_a_failing_endpoint_is_traced_to_its_exception(clrlens, default_runtime, tmp_path):
    with Shop(default_runtime) as shop, Load(shop.port, ["/return"], connections=1, pause=0.7):
        [first, *_] = clrlens.rows("diagnose", "-p", shop.pid, "-o", tmp_path)
    assert (first["kind"], first["severity"]) == ("exceptions", "warning")
    assert first["culprit"].startswith("Shop.") and "GET /return failed" in first["summary"]


@pytest.mark.wide
def test_an_interrupt_gives_what_there_is(clrlens, default_runtime, tmp_path):
    with Orders(default_runtime) as orders, clrlens.start(
            "diagnose", "-p", orders.pid, "--duration", "10m", "-o", tmp_path / "saved") as job:
        job.wait_for_output("Watching")
        result = job.stop()
        assert "threads     The diagnosis was interrupted" in result.stdout
        assert orders.get("/health")[0] == 200 and (tmp_path / "saved/page.html").exists()


@pytest.mark.wide
def test_no_snapshot_may_exceed_the_longest_pause(clrlens, default_runtime, tmp_path):
    with Orders(default_runtime) as orders:
        clrlens.run("diagnose", "-p", orders.pid, "--duration", "16s", "--max-pause", "1ms",
                    "-o", tmp_path)
    assert checks_of(clrlens, tmp_path) >= {("threads", "unchecked"), ("heap", "unchecked")}
    assert not (tmp_path / "heap.gcdump").exists()


@pytest.mark.wide
def test_a_slow_start_is_found_by_launching(clrlens, default_runtime, tmp_path):
    with Partners() as partners:
        command = orders_tool(default_runtime).argv(partners.argument, "--slow-start=true")
        [first, *_] = clrlens.rows("diagnose", "--", *command, cwd=tmp_path)
    assert first["kind"] == "slow-start"
    assert orders_place("WarmUp.cs", "Thread.Sleep") in first["summary"]


@pytest.mark.wide
@pytest.mark.root
def test_a_user_finds_a_hot_method_in_a_container_without_perf(clrlens, default_runtime):
    prefix = ["unshare", "--pid", "--fork", "--mount-proc", "--kill-child"]
    user = without_perf_events(as_user(clrlens))
    with Orders(default_runtime, user=NOBODY, prefix=prefix) as orders, \
            tempfile.TemporaryDirectory() as folder, Load(orders.port, ["/address"], connections=1):
        shutil.chown(folder, NOBODY)
        rows = user.rows("diagnose", "-p", orders.pid, cwd=Path("/"), env={"TMPDIR": folder})
        assert list(Path(folder).glob("diagnosis_*/page.html"))
    assert warnings_of(rows)[0] == ("cpu", "Orders.SalesController.CheckAddress")


@pytest.mark.wide
@pytest.mark.root
def test_a_cpu_limit_is_named_before_what_it_slows(clrlens, default_runtime, tmp_path):
    with CpuCgroup() as cgroup, Orders(default_runtime, prefix=cgroup.prefix) as orders:
        Load(orders.port, ["/orders/1"], requests=200).wait()
        cgroup.limit(0.05)
        with Load(orders.port, ["/orders/1"], connections=8):
            [first, *_] = clrlens.rows("diagnose", "-p", orders.pid, "-o", tmp_path)
            cgroup.limit(2)
    assert (first["kind"], first["severity"]) == ("throttled", "warning")
    assert "limit of 0.05 cores" in first["summary"]
