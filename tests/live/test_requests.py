"""`report requests` tells the Shop's slow endpoints apart, each with its reason and its line."""

import socket

import pytest
from harness import ROOT, Load, Shop

pytestmark = pytest.mark.runtimes(since=8, usually=10)

DELAY_MS = 120
COUNT = 6


def place_of(text):
    lines = (ROOT / "samples/Shop/Warehouse.cs").read_text().splitlines()
    return f"Warehouse.cs:{next(n for n, line in enumerate(lines, 1) if text in line)}"


@pytest.fixture(scope="module")
def trace(clrlens, runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("requests") / "requests.nettrace"
    with Shop(runtime) as shop:
        for warming in "/stock/a", "/reserve", "/deliver":
            shop.get(warming)
        with clrlens.start("record", "-p", shop.pid, "--profile", "requests,database",
                           "-o", path) as job, socket.socket() as hanging:
            job.wait_for_output("Recording")
            hanging.connect(("127.0.0.1", shop.port))
            hanging.sendall(b"GET /wait HTTP/1.1\r\nHost: shop\r\n\r\n")
            Load(shop.port, ["/stock/pears", "/stock/cr%C3%A8me%20fra%C3%AEche"],
                 requests=COUNT).wait()
            for endpoint in "/reserve", "/deliver", "/return", "/checkout":
                Load(shop.port, [endpoint], requests=COUNT).wait()
            shop.get("/recommendations")
            Load(shop.port, ["/gone/17", "/gone/4"], requests=COUNT).wait()
            assert "warning" not in job.stop().stderr
    return path


@pytest.fixture(scope="module")
def endpoints(clrlens, trace):
    return {row["endpoint"]: row for row in clrlens.rows("report", "requests", trace)}


def test_requests_are_counted_by_route(endpoints):
    assert {name: (row["count"], row["failed"], row["unfinished"])
            for name, row in endpoints.items() if name != "GET /gone/{id}"} == {
        "GET /stock/{product}": (COUNT, 0, 0), "GET /reserve": (COUNT, 0, 0),
        "GET /deliver": (COUNT, 0, 0), "GET /recommendations": (1, 0, 0),
        "GET /return": (COUNT, COUNT, 0), "GET /checkout": (COUNT, 0, 0), "GET /wait": (1, 0, 1)}
    assert endpoints["GET /gone/{id}"]["count"] == COUNT


def test_awaiting_is_told_from_holding_a_thread(endpoints):
    stock, deliver = endpoints["GET /stock/{product}"], endpoints["GET /deliver"]
    assert 0.9 * DELAY_MS <= stock["median_ms"] <= stock["p95_ms"] <= stock["max_ms"]
    assert stock["total_ms"] * stock["awaiting"] / 100 >= 0.5 * DELAY_MS * COUNT
    assert deliver["median_ms"] >= 0.9 * DELAY_MS
    assert deliver["awaiting"] < 10 and endpoints["GET /wait"]["awaiting"] > 50


@pytest.mark.parametrize("endpoint, state, place", [
    ("GET /stock/{product}", "awaiting", place_of("// the await")),
    ("GET /reserve", "waiting for a lock", "Shop.Warehouse.Reserve"),
    ("GET /reserve", "blocked", "Shop.Warehouse.Reserve"),
    ("GET /deliver", "blocked on a task", place_of(".Result"))])
def test_a_wait_has_its_kind_and_place(clrlens, trace, endpoint, state, place):
    rows = clrlens.rows("report", "requests", trace, "--by", "method")
    heaviest = next(row for row in rows if (row["endpoint"], row["state"]) == (endpoint, state))
    assert place in heaviest["place"] and heaviest["time_ms"] > DELAY_MS


def test_a_filter_picks_whole_requests(clrlens, runtime, trace):
    rows = clrlens.rows("report", "requests", trace, "--by", "stack",
                        "--where", "path == /recommendations")
    assert {row["endpoint"] for row in rows} == {"GET /recommendations"}
    # The sampler of .NET 9 marks running threads as waiting.
    state = "blocked" if runtime.major == 9 else "running"
    assert any(row["state"] == state and "Shop.Catalog.Recommend" in row["stack"] for row in rows)


def test_the_overview_and_sql_have_it(clrlens, trace, endpoints):
    assert "1 request to GET /wait never finished" in clrlens.run("report", trace).stdout
    assert endpoints["GET /wait"]["median_ms"] is endpoints["GET /wait"]["p95_ms"] is None
    assert clrlens.rows("sql", trace, "SELECT sum(count) AS count FROM requests") == [
        {"count": sum(row["count"] for row in endpoints.values())}]


def test_an_exception_is_blamed_on_its_first_throw(clrlens, trace):
    text = clrlens.run("report", "exceptions", trace,
                       "--where", "ExceptionType ~ *InvalidOperation*").stdout
    origins = text.partition("most of them start")[2]
    assert place_of("no returns") in origins and origins.count("InvalidOperationException") == 1
    assert "of the throws only pass one on" in text


@pytest.mark.runtimes(10)
def test_a_recording_without_a_choice_has_waits_for_locks(clrlens, start_shop, tmp_path):
    shop = start_shop()
    with clrlens.start("record", "-p", shop.pid, "-o", tmp_path / "trace") as job:
        job.wait_for_output("Recording")
        Load(shop.port, ["/reserve"], requests=COUNT).wait()
        job.stop()
    rows = clrlens.rows("report", "contention", tmp_path / "trace", "--by", "method")
    assert "Shop.Warehouse.Reserve" in {row["method"] for row in rows}
    assert "--profile requests" in clrlens.run("report", "requests", tmp_path / "trace").stderr
