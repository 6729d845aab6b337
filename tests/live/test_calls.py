"""Calls are joined to their requests, single requests have causes, and no secret is recorded."""

from contextlib import contextmanager

import pytest
from harness import Load, Orders, Postgres, orders_place, orders_tool, wait_until
from harness.orders import Partners

pytestmark = pytest.mark.runtimes(since=8, usually=10)

SECRET = "Tr0ub4dor"
SIGN_IN, PIN = f"/sign-in?password={SECRET}", f"/pin?password={SECRET}"
SUM = 'FROM "Items" AS'
ITEMS = orders_place("SalesController.cs", "SumAsync")
TAX = orders_place("SalesController.cs", '"/tax"')
TOKEN = orders_place("SalesController.cs", '"/token"')


@contextmanager
def recording(clrlens, orders, path, *flags):
    with clrlens.start("record", "-p", orders.pid, "-o", path, *flags) as job:
        job.wait_for_output("Recording")
        yield
        assert "warning" not in job.stop().stderr


def send(orders, *paths, times=1, connections=3):
    return Load(orders.port, paths, requests=times * len(paths), connections=connections).wait()


def holds_secret(path):
    data = path.read_bytes()
    return SECRET.encode() in data or SECRET.encode("utf-16-le") in data


def one(rows, **texts):
    """The row that has each text in its column."""
    found = [row for row in rows if all(text in (row[key] or "") for key, text in texts.items())]
    assert len(found) == 1, rows
    return found[0]


@pytest.fixture(scope="module")
def on_postgres(runtime):
    with Postgres(SECRET) as server, Orders(runtime,
                                            f"--postgres={server.connection_string}") as orders:
        yield orders


@pytest.fixture(scope="module")
def on_sqlite(runtime):
    with Orders(runtime) as orders:
        send(orders, "/orders/1", "/products/1", SIGN_IN)
        yield orders


@pytest.fixture(scope="module")
def trace(clrlens, on_postgres, tmp_path_factory):
    path = tmp_path_factory.mktemp("calls") / "postgres.nettrace"
    send(on_postgres, SIGN_IN, "/products/1", "/checkout/1")  # or the JIT outweighs the calls
    with recording(clrlens, on_postgres, path, "--profile", "requests"):
        assert not send(on_postgres, "/revenue", "/ledger", SIGN_IN, times=2).failures
        assert not send(on_postgres, "/checkout/1", "/audit", times=3, connections=6).failures
        assert send(on_postgres, PIN).failures
        on_postgres.get("/health")  # a request ends a moment after its answer
    return path


@pytest.fixture(scope="module")
def calls(clrlens, trace):
    return clrlens.rows("report", "requests", trace, "--by", "call")


@pytest.fixture(scope="module")
def findings(clrlens, trace):
    return clrlens.rows("report", "findings", trace)


def test_an_n_plus_one_has_its_statement_its_count_and_its_line(calls, findings):
    """Both EF Core and Npgsql tell of each command, and several requests run at once."""
    row = one(calls, endpoint="/revenue", target=SUM)
    assert (row["kind"], row["calls_per_request"], row["count"]) == ("sql", 200, 400)
    assert sum(row["calls_per_request"] for row in calls if "/revenue" in row["endpoint"]) == 201
    assert ITEMS in row["place"]

    finding = one(findings, kind="n-plus-one", summary="/revenue")
    assert finding["severity"] == "warning" and "SalesController.Revenue" in finding["culprit"]
    assert all(text in finding["summary"] for text in (row["target"], " 200 times", ITEMS))
    assert finding["next"].endswith("--by call")


def test_a_drivers_commands_differ_only_in_their_literals(calls, findings):
    row = one(calls, endpoint="/ledger")
    assert row["target"] == 'SELECT sum("Cents") FROM "Items" WHERE "OrderId" = ?'
    assert row["calls_per_request"] == 50
    # Not the helper that runs it, which runs other statements too.
    assert orders_place("AccountsController.cs", "SELECT sum") in row["place"]
    assert "Ledger" in one(findings, kind="n-plus-one", summary="/ledger")["culprit"]


def test_the_slow_one_of_three_parallel_calls_is_named(calls, findings):
    tax, *others = [row for row in calls if row["endpoint"] == "GET /checkout/{id}"]
    assert tax["kind"] == "http" and tax["target"].endswith("/tax") and tax["mean_ms"] >= 300
    assert {row["target"].rpartition("/")[2] for row in others} == {"stock", "fraud"}
    assert {row["calls_per_request"] for row in [tax, *others]} == {1}

    finding = one(findings, kind="slow-dependency", summary="/checkout")
    assert tax["target"] in finding["summary"] and TAX in finding["summary"]
    assert "pg_sleep(?)" in one(findings, kind="slow-dependency", summary="/audit")["summary"]


def test_a_failed_command_is_counted(calls):
    assert [row["endpoint"] for row in calls if row["failed"]] == ["GET /pin"]


def test_the_password_is_nowhere(clrlens, trace, calls):
    """It was in the command line, a tag, a parameter, a literal, a URL, a header and a message."""
    assert {row["kind"] for row in calls if row["endpoint"] == "GET /sign-in"} == {"sql", "http"}
    assert "invalid input syntax" in clrlens.run("report", "exceptions", trace).stdout
    assert "Password=*" in clrlens.run("info", trace).stdout
    assert not holds_secret(trace)


def test_filters_pick_whole_requests(clrlens, trace):
    def requests(*where):
        return clrlens.rows("report", "requests", trace, "--by", "request", *where)

    everything = requests()
    durations = [row["duration_ms"] for row in everything]
    assert len(everything) == 14 and durations == sorted(durations, reverse=True)
    assert requests("--where", "duration_ms > 0.25s") == [
        row for row in everything if row["duration_ms"] > 250]
    # The other requests still show which of its lines is a helper's.
    assert requests("--where", "path == /audit") == [
        row for row in everything if row["path"] == "/audit"]
    assert [row["path"] for row in requests("--where", "status >= 500")] == ["/pin"]
    assert {row["endpoint"] for row in requests("--where", "calls > 200")} == {"GET /revenue"}


def test_an_activity_id_leads_from_a_request_to_its_events(clrlens, trace):
    request, *_ = clrlens.rows("report", "requests", trace, "--by", "request",
                               "--where", "path == /checkout/1")
    activity = request["activity_id"]
    start, stop = clrlens.rows("events", trace, "--where", f"activity_id == {activity}",
                               "--provider", "Microsoft.AspNetCore.Hosting")
    assert (start["time_ms"], stop["activity_id"]) == (request["start_ms"], activity)
    assert clrlens.rows("sql", trace, "SELECT count(DISTINCT activity_id) AS calls FROM events "
                        f"WHERE related_activity_id = '{activity}'") == [{"calls": 3}]


@pytest.mark.parametrize("profile", [
    pytest.param("requests-light", marks=pytest.mark.runtimes(10)),
    pytest.param("requests-light", marks=[pytest.mark.wide, pytest.mark.runtimes(8, 9, 11)]),
    pytest.param("requests", marks=pytest.mark.wide),
    pytest.param("database,requests-light,requests", marks=pytest.mark.wide)])
def test_three_slow_requests_among_300_lead_the_report(clrlens, on_sqlite, tmp_path, profile):
    path, has_lines = tmp_path / "trace", profile != "requests-light"
    with recording(clrlens, on_sqlite, path, "--profile", profile):
        assert not send(on_sqlite, "/products/7", times=300, connections=4).failures
        assert not send(on_sqlite, "/revenue", SIGN_IN, connections=1).failures
    products = ("--where", "path ~ /products/*")

    worst, *_ = clrlens.rows("report", "findings", path, *products)
    assert (worst["kind"], worst["severity"]) == ("outliers", "warning")
    assert worst["summary"].startswith("3 of the 300 requests to GET /products/{id}")
    assert "/token" in worst["summary"] and "No other request did" in worst["summary"]
    assert (TOKEN in worst["summary"]) == has_lines

    requests = clrlens.rows("report", "requests", path, "--by", "request", *products)
    slow = [row for row in requests if (row["target"] or "").endswith("/token")]
    assert len(slow) == 3 and requests[0] in slow
    assert all(row["duration_ms"] >= 900 and row["status"] == 200 for row in slow)
    assert one(clrlens.rows("report", "requests", path),
               endpoint="/products")["p99_ms"] == requests[3]["duration_ms"]

    row = one(clrlens.rows("report", "requests", path, "--by", "call"), target=SUM)
    assert row["calls_per_request"] == 200 and (ITEMS in (row["place"] or "")) == has_lines
    assert not holds_secret(path)


@pytest.mark.wide
def test_requests_that_the_end_cuts_off_are_not_the_slowest(clrlens, on_sqlite, tmp_path):
    path = tmp_path / "trace"
    with Load(on_sqlite.port, [SIGN_IN], connections=8):
        clrlens.run("record", "-p", on_sqlite.pid, "-o", path, "--profile", "requests",
                    "--duration", "2s")
    requests = clrlens.rows("report", "requests", path, "--by", "request")
    assert requests[0]["finished"] and not all(row["finished"] for row in requests)


@pytest.mark.wide
def test_outliers_that_met_a_pause_say_which(clrlens, start_orders, tmp_path):
    orders, path = start_orders(), tmp_path / "trace"
    send(orders, "/archive/fill", SIGN_IN)
    with recording(clrlens, orders, path, "--profile", "requests"):
        with Load(orders.port, [SIGN_IN], connections=4) as load:
            for goal in 100, 200:
                wait_until(lambda: load.completed > goal, "requests")
                orders.get("/archive/tidy")
    finding = one(clrlens.rows("report", "findings", path), kind="outliers", summary="the GC had")
    assert "generation 2 (Induced" in finding["summary"] and "TidyArchive" in finding["culprit"]


@pytest.mark.wide
@pytest.mark.parametrize("flags", [
    ("--profile", "database"), ("--profile", "requests", "--ring", "64MB"),
    ("--profile", "counters"), ("--profile", "dotnet-common")], ids=" ".join)
def test_no_way_of_recording_keeps_the_password(clrlens, on_postgres, tmp_path, flags):
    path = tmp_path / "trace"
    with recording(clrlens, on_postgres, path, *flags):
        send(on_postgres, SIGN_IN, PIN, times=3)
    assert not holds_secret(path)
    if "database" in flags:
        text = clrlens.run("events", path, "--event", "Activity2Start").stdout
        assert 'DELETE FROM "Orders" WHERE "Buyer" = ?' in text and "DataSource" in text
        assert "ConnectionString" not in text


@pytest.mark.wide
def test_live_events_are_masked_unless_asked(clrlens, on_postgres):
    for flags in (), ("--unmasked",):
        with clrlens.start("events", "-p", on_postgres.pid, "--profile", "database", *flags) as job:
            wait_until(lambda: on_postgres.get(SIGN_IN) and "DELETE" in job.stdout, "a command")
            assert (SECRET in job.stop().stdout) == bool(flags)


@pytest.mark.wide
def test_the_rules_of_another_tool_add_nothing(clrlens, on_sqlite, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    rules = ("Microsoft-Diagnostics-DiagnosticSource:2:4:FilterAndPayloadSpecs="
             '"Microsoft.AspNetCore/Microsoft.AspNetCore.Hosting.BeginRequest:'
             '-httpContext.Request.QueryString"')
    with recording(clrlens, on_sqlite, ours, "--profile", "requests-light"):
        with recording(clrlens, on_sqlite, theirs, "--providers", rules):
            send(on_sqlite, SIGN_IN)
    assert holds_secret(theirs) and not holds_secret(ours)


@pytest.mark.wide
@pytest.mark.parametrize("is_killed", [True, False])
def test_a_service_that_dies_leaves_its_requests(clrlens, start_orders, tmp_path, is_killed):
    orders, path = start_orders(), tmp_path / "trace"
    with clrlens.start("record", "-p", orders.pid, "-o", path, "--profile", "requests") as job:
        job.wait_for_output("Recording")
        send(orders, "/checkout/1", times=8, connections=1)
        orders.kill() if is_killed else orders.begin("/crashes/unhandled")
        job.wait(None)
    assert clrlens.rows("report", "findings", path)[0]["kind"] == "crash"
    assert one(clrlens.rows("report", "requests", path, "--by", "call"), target="/tax")["count"] > 4


@pytest.mark.wide
def test_a_launched_service_is_followed(clrlens, runtime, tmp_path):
    path = tmp_path / "trace"
    with Partners() as partners, clrlens.start(
            "record", "--profile", "requests", "-o", path, "--",
            *orders_tool(runtime).argv(partners.argument), cwd=tmp_path) as job:
        job.wait_for_output("ready http")
        port = int(job.stdout.rpartition(":")[2])
        assert not Load(port, ["/checkout/1", "/revenue", "/checkout/2"], requests=3,
                        connections=1).wait().failures
        job.stop(code=None)
    calls = clrlens.rows("report", "requests", path, "--by", "call")
    assert TAX in one(calls, target="/tax")["place"] and one(calls, target=SUM)["count"] == 200
