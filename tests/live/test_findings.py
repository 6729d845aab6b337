"""Each incident of Orders leads `report`, with its culprit, however the service was published."""

import os
import signal
import time
from contextlib import contextmanager

import pytest
from harness import Load, Orders, Workload, orders_place, orders_tool, wait_until
from harness.orders import Partners

pytestmark = pytest.mark.runtimes(since=8, usually=10)

REQUESTS = ("--profile", "requests")
# What a report takes for a long wait, and then some. Only time can show that nothing happens.
HANG_SECONDS = 1.5
BYSTANDERS = ("Serilog", "Middleware", "lambda_method", "LowLevel")


@pytest.fixture(scope="module")
def orders(runtime, orders_build):
    """For the incidents that leave it as it was. The JIT has had time to inline its actions."""
    with Orders(runtime, "--regression=true", build=orders_build) as started:
        paths = ["/orders/1", "/health", "/coupons/7"] * 10 + ["/address"]
        assert not Load(started.port, paths, requests=60 * len(paths)).wait().failures
        yield started


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "incident.nettrace"


@pytest.fixture
def recording(clrlens, trace):
    @contextmanager
    def record(target, *flags, dies=False):
        with clrlens.start("record", "-p", target.pid, "-o", trace, *flags) as job:
            job.wait_for_output("Recording")
            yield
            job.wait(None) if dies else job.stop()

    return record


@pytest.fixture
def headline(clrlens, trace):
    def check(kind, culprit, *words):
        """The worst finding, which the text has first too."""
        worst, *_ = findings = clrlens.rows("report", "findings", trace)
        assert worst["kind"] in kind.split("|") and worst["severity"] != "note", findings
        assert culprit in (worst["culprit"] or "") and culprit in worst["summary"], findings
        assert all(word in worst["summary"] for word in words), findings
        assert not any(name in (finding["culprit"] or "")
                       for finding in findings for name in BYSTANDERS), findings

        heading, first, *_ = clrlens.run("report", trace).stdout.splitlines()
        assert heading.startswith("What stands out") and culprit in first
        assert "MoveNext" not in first
        return worst

    return check


def send(orders, path, **amount):
    assert not Load(orders.port, [path], **amount).wait().failures


@pytest.mark.parametrize("flags", [(), pytest.param(REQUESTS, marks=pytest.mark.wide),
                                   pytest.param(("--cpu",), marks=pytest.mark.wide)], ids=str)
def test_a_healthy_service_under_load_gets_no_warning(clrlens, orders, recording, trace, flags):
    with recording(orders, *flags):
        assert not Load(orders.port, ["/orders/1", "/health"], seconds=2, pause=0.002,
                        connections=4).wait().failures
    findings = clrlens.rows("report", "findings", trace)
    assert {finding["severity"] for finding in findings} <= {"note"}, findings
    assert not any(row["concern"] for row in clrlens.rows("report", trace))
    result = clrlens.run("report", trace)
    assert result.stdout.startswith("Nothing stands out") and "warning" not in result.stderr
    assert "not looked at" in result.stdout


@pytest.mark.parametrize("flags", [(), pytest.param(("--cpu",), marks=pytest.mark.wide)], ids=str)
def test_an_inlined_action_that_burns_cpu(clrlens, runtime, orders, recording, headline, trace,
                                          flags):
    with recording(orders, *flags):
        send(orders, "/address", seconds=2 if flags else 1)
    if runtime.major == 9 and not flags:
        [blind] = [row for row in clrlens.rows("report", "findings", trace) if row["kind"] == "cpu"]
        assert "marks running threads as waiting" in blind["summary"]
        assert (blind["culprit"], blind["next"]) == (None, "clrlens record TARGET --cpu")
        assert blind["summary"] in clrlens.run("report", trace).stdout
        return
    worst = headline("cpu", "SalesController.CheckAddress")
    assert "RegularExpressions" in worst["evidence"][0]


@pytest.mark.wide
def test_a_regression_in_another_project(orders, recording, headline):
    with recording(orders):
        send(orders, "/export", seconds=2)
    headline("cpu|gc-pauses", "PriceList.Concatenate",
             orders_place("Documents/PriceList.cs", "text +="))


@pytest.mark.wide
def test_library_work_is_not_blamed_on_the_middleware_around_it(clrlens, orders, recording, trace):
    with recording(orders, "--cpu", *REQUESTS):
        send(orders, "/prices", seconds=2)
    findings = clrlens.rows("report", "findings", trace)
    assert any("no code of yours" in finding["summary"] for finding in findings), findings
    assert not any("Middleware" in (finding["culprit"] or "") for finding in findings), findings
    heaviest, *_ = clrlens.rows("report", "requests", trace, "--by", "method")
    assert heaviest["place"] == "[no code of yours]"


@pytest.mark.wide
def test_exceptions_as_control_flow(orders, recording, headline):
    with recording(orders):
        send(orders, "/coupons/none", requests=500)
    headline("exceptions", "SalesController.Discount",
             orders_place("SalesController.cs", "int.Parse"))


@pytest.mark.wide
def test_assemblies_that_keep_loading(orders, recording, headline):
    with recording(orders):
        send(orders, "/memory/invoice", requests=25)
    headline("assembly-leak", "MemoryController.WriteInvoice", ": 25,")


@pytest.mark.wide
@pytest.mark.parametrize("path, culprit, place", [
    ("/checkout/1", "Checkout", orders_place("SalesController.cs", "WhenAll")),
    ("/revenue", "Revenue", orders_place("SalesController.cs", "SumAsync")),
    ("/counts", "Main", orders_place("Program.cs", "CountAsync"))])
def test_a_slow_endpoint_has_its_line(clrlens, orders, recording, trace, path, culprit, place):
    with recording(orders, *REQUESTS):
        send(orders, path, requests=8)
    heaviest, *_ = rows = clrlens.rows("report", "requests", trace, "--by", "method")
    assert culprit in heaviest["place"] and place in heaviest["place"], rows
    assert not any("Middleware" in row["place"] and row["state"] == "awaiting" for row in rows)


@pytest.mark.wide
def test_a_slow_dependency(orders, recording, headline):
    with recording(orders, *REQUESTS):
        send(orders, "/checkout/1", requests=6)
    headline("slow-dependency", "Checkout", "GET /checkout/{id}", "/tax",
             orders_place("SalesController.cs", '"/tax"'))


@pytest.mark.wide
def test_one_slow_request_in_a_hundred(orders, recording, headline):
    with recording(orders, *REQUESTS):
        send(orders, "/products/1", requests=300)
    headline("outliers", "RenewTokenAsync", orders_place("SalesController.cs", '"/token"'))


def test_requests_that_never_finish(clrlens, orders, recording, headline, trace):
    with recording(orders, *REQUESTS):
        send(orders, "/health", requests=2)
        for path in "/hangs/pay", "/hangs/pay", "/hangs/pay", "/hangs/approve":
            orders.begin(path)
        send(orders, "/health", requests=2)
        time.sleep(HANG_SECONDS)
    worst = headline("stuck-await", "ReceiveReceiptAsync", "3 requests to GET /hangs/pay",
                     orders_place("HangsController.cs", "receipt.Task"))
    assert "median" not in worst["summary"]
    second = clrlens.rows("report", "findings", trace)[1]
    assert orders_place("HangsController.cs", "approvals.WaitAsync") in second["summary"]
    endpoints = {row["endpoint"]: row for row in clrlens.rows("report", "requests", trace)}
    assert [endpoints["GET /hangs/pay"][column]
            for column in ("count", "unfinished", "median_ms", "p95_ms")] == [3, 3, None, None]


@pytest.mark.wide
def test_starvation(start_orders, recording, headline):
    orders = start_orders()
    with recording(orders):
        send(orders, "/hangs/credit", requests=40, connections=40)
    headline("starvation", "HangsController.CheckCredit", "on a task",
             orders_place("HangsController.cs", ".Result"))


def test_a_deadlock_while_recording_and_before(start_orders, recording, headline):
    orders = start_orders()
    lines = [orders_place("HangsController.cs", f"held by {name}") for name in ("Ship", "Return")]
    send(orders, "/health", requests=2)
    with recording(orders):
        orders.begin("/hangs/ship")
        orders.begin("/hangs/return")
        send(orders, "/health", requests=2)
        time.sleep(HANG_SECONDS)
    worst = headline("deadlock", "HangsController.Return", "2 threads are in a deadlock", *lines)
    assert worst["severity"] == "critical" and len(worst["evidence"]) == 2

    with recording(orders):
        time.sleep(HANG_SECONDS)
    headline("deadlock", "HangsController.Return", *lines)


@pytest.mark.wide
def test_a_request_that_blocks_for_ever(clrlens, start_orders, recording, headline, trace):
    """Alone it waits at the barrier, which wakes now and then at first."""
    orders = start_orders()
    orders.begin("/hangs/ship")

    def record_steady():
        with recording(orders):
            time.sleep(2 * HANG_SECONDS)
        return "What stands out" in clrlens.run("report", trace).stdout

    wait_until(record_steady, "a steady wait")
    headline("slow-endpoint", "HangsController.Ship", "blocked in the midst of a request")


@pytest.mark.wide
def test_running_out_of_memory(start_orders, recording, headline):
    orders = start_orders(env={"DOTNET_GCHeapHardLimit": "0x8000000"})
    with recording(orders, dies=True):
        orders.begin("/crashes/memory")
    worst = headline("out-of-memory", "CrashesController.PrintStatements", "OutOfMemoryException")
    assert worst["severity"] == "critical"


@pytest.mark.wide
def test_an_unhandled_exception(start_orders, recording, headline):
    orders = start_orders()
    with recording(orders, dies=True):
        orders.begin("/crashes/unhandled")
    headline("crash", "CrashesController.CloseBooks", "InvalidOperationException",
             "the books do not balance")


@pytest.mark.parametrize("slow", [pytest.param(each, marks=pytest.mark.wide)
                                  for each in (True, False)])
def test_a_slow_start(clrlens, runtime, orders_build, trace, headline, slow):
    with Partners() as partners:
        command = orders_tool(runtime, orders_build).argv(
            partners.argument, f"--slow-start={slow}", "--until-eof=true")
        clrlens.run("record", "-o", trace, "--", *command, cwd=trace.parent)
    waits = [row for row in clrlens.rows("report", "startup", trace) if row["state"] != "running"]
    if not slow:
        assert sum(row["time_ms"] for row in waits) < 1000
        return
    headline("slow-start", "Orders.", "WarmUp.CompilePostcodes", "awaiting in Orders.WarmUp.Load",
             "blocked in Orders.WarmUp.")
    # Precompiled code has the sleeping method inlined, and so it counts as its caller.
    sleep = "WaitForVolume();" if orders_build == "ready-to-run" else "Thread.Sleep"
    assert [(row["phase"], row["line"]) for row in waits[:2]] == [
        ("awaiting", orders_place("WarmUp.cs", '"/settings"')),
        ("blocked", orders_place("WarmUp.cs", sleep))] and waits[0]["time_ms"] >= 1500


@pytest.mark.parametrize("flags", [(), ("--ring", "15MB")], ids=["copied", "rewritten"])
def test_a_trace_remembers_what_was_enabled(clrlens, default_runtime, oracle, recording, trace,
                                            flags):
    with Workload(default_runtime, "idle") as target:
        with recording(target, "--clrevents", "exception+jit", *flags):
            pass
    merged = trace.with_name("merged.nettrace")
    clrlens.run("merge", trace, "-o", merged)
    for file in trace, merged:
        assert "--clrevents" not in clrlens.run("report", "exceptions", file).stderr
        assert "They were not recorded" in clrlens.run("report", "gc", file).stderr
        text = clrlens.run("report", file).stdout
        assert "--clrevents gc" in text and "--clrevents exception" not in text
        assert oracle.run("counts", file).rows


def test_a_killed_process_leads_the_report(clrlens, default_runtime, recording, trace):
    with Workload(default_runtime, "idle") as target, recording(target, dies=True):
        wait_until(lambda: trace.exists() and clrlens.run(
            "events", trace, "--event", "ThreadSample", code=None).stdout.count("\n") > 2, "events")
        os.kill(target.pid, signal.SIGKILL)
    worst, *_ = clrlens.rows("report", "findings", trace)
    assert (worst["kind"], worst["severity"], worst["culprit"]) == ("crash", "critical", None)
    result = clrlens.run("report", "exceptions", trace)
    assert "loses its last events" in result.stdout and "--clrevents" not in result.stderr


@pytest.mark.runtimes(since=10)
def test_samples_at_safe_points_name_no_culprit(clrlens, start_workload, recording, trace):
    """A thread that is preempted is sampled where it is, so a busy machine has less of the bias."""
    target = start_workload("safe-points")

    def record_biased():
        with recording(target):
            target.ask("work ms=1000")
        findings = clrlens.rows("report", "findings", trace)
        assert not any("CopyNames" in finding["summary"] for finding in findings)
        return any("No culprit can be named" in row["summary"] for row in findings) and findings

    [finding] = [row for row in wait_until(record_biased, "a bias") if row["kind"] == "cpu"]
    assert finding["culprit"] is None and "safe point" in finding["summary"]
    assert finding["next"] == "clrlens record TARGET --cpu"
