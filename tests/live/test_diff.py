"""`diff` puts a planted regression first, and finds nothing between two runs of one build."""

import time

import pytest
from harness import ROOT, Load, Orders, orders_place
from harness.targets import revisions_tool

PATHS = ["/orders/1", "/export", "/coupons/x", "/orders/2", "/health"]
MB = 1 << 20


def record_orders(clrlens, runtime, path, requests, regression):
    """Gives the seconds that a request took."""
    with Orders(runtime, f"--regression={regression}") as orders:
        Load(orders.port, PATHS, requests=50).wait()
        with clrlens.start("record", "-p", orders.pid, "--profile", "requests,alloc,dotnet-common",
                           "-o", path) as job:
            job.wait_for_output("Recording")
            start = time.monotonic()
            assert not Load(orders.port, PATHS, requests=requests).wait().failures
            seconds = time.monotonic() - start
            job.stop()
    return seconds / requests


@pytest.fixture(scope="module")
def service(clrlens, runtime, tmp_path_factory):
    """Times compare only under like load, which the runs before and after the regression gauge."""
    folder = tmp_path_factory.mktemp("orders")
    plan = {"old": (300, False), "new": (450, True), "again": (450, False)}
    traces = {name: folder / f"{name}.nettrace" for name in plan}
    for _ in range(3):
        old, _, again = [record_orders(clrlens, runtime, traces[name], *plan[name])
                         for name in plan]
        if max(old, again) < 1.5 * min(old, again):
            break
    return traces


@pytest.mark.wide
@pytest.mark.runtimes(8, 10)
class TestAService:
    @pytest.mark.parametrize("metric", ["cpu", "wall", "alloc"])
    def test_the_regression_comes_first(self, clrlens, service, metric):
        first = clrlens.rows("diff", service["old"], service["new"], "--metric", metric)[0]
        assert first["method"] == "Documents.PriceList.Concatenate"
        assert first["old"] == 0 and first["delta"] == first["new"] > 0

    def test_it_has_its_line_and_its_cost_for_a_request(self, clrlens, service):
        result = clrlens.run("diff", service["old"], service["new"], "--metric", "alloc",
                             "--format", "jsonl")
        assert "for each request: the old trace has 300, and the new one 450" in result.stderr
        assert result.rows[0]["line"] == orders_place("Documents/PriceList.cs", "text +=")
        copied = sum(2 * len(f"article {n};{n}\n") * (2000 - n) for n in range(2000))
        assert result.rows[0]["new"] == pytest.approx(copied / len(PATHS), rel=0.1)

    def test_its_endpoint_comes_first(self, clrlens, service):
        first = clrlens.rows("diff", service["old"], service["new"], "--metric", "requests")[0]
        assert (first["endpoint"], first["statistic"]) == ("GET /export", "median")
        assert (first["old_count"], first["new_count"]) == (60, 90) and first["percent"] > 100

    @pytest.mark.parametrize("metric", ["cpu", "wall", "alloc", "exceptions", "requests"])
    def test_two_runs_of_one_build_give_nothing(self, clrlens, service, metric):
        both = service["old"], service["again"], "--metric", metric
        assert clrlens.rows("diff", *both) == [] and clrlens.rows("diff", *both, "--all")
        assert clrlens.rows("diff", *both, "--by", "stack") == []


@pytest.fixture(scope="module")
def runs(clrlens, default_runtime, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    for name in "old", "again", "new":
        clrlens.run("record", "--profile", "alloc", "--clrevents", "exception", "-o", folder / name,
                    "--", *revisions_tool(default_runtime, name == "new").argv())
    return folder


def test_runs_are_compared_whole_and_renumbered_lambdas_are_matched(clrlens, runs):
    result = clrlens.run("diff", "old", "new", "--format=jsonl", cwd=runs)
    assert "The rows are of alloc. Amounts are for each whole run" in result.stderr
    [change] = result.rows
    lines = (ROOT / "samples/Revisions/Program.cs").read_text().splitlines()
    assert "the regression" in lines[int(change["line"].partition(":")[2]) - 1]
    assert change["method"] == "Revisions.Program.Main lambda #4"
    assert 0 < change["old"] < 5 * MB and 9 * MB < change["new"] < 22 * MB


def test_a_run_equals_another(clrlens, runs):
    text = clrlens.run("diff", "old", "again", cwd=runs).stdout
    assert text.count("which is within the noise") == text.count("No changes beyond") == 2


def test_counts_are_exact_and_scaled_as_asked(clrlens, runs):
    both = "diff", runs / "old", runs / "new", "--metric", "exceptions"
    [by_type] = clrlens.rows(*both, "--by", "type")
    assert [by_type[column] for column in ("type", "old", "new", "delta", "percent")] == [
        "System.InvalidOperationException", 100, 300, 200, 200]
    [by_stack] = clrlens.rows(*both, "--by", "stack")
    assert by_stack["stack"][:2] == ["Revisions.Program.File", "Revisions.Program.Main lambda #4"]
    assert clrlens.rows(*both, "--threshold", "250%") == []
    [rate] = clrlens.rows(*both, "--per", "second", "--all")
    assert rate["old"] != 100 and "each second" in clrlens.run(*both, "--per", "second").stdout
    assert "found no requests" in clrlens.run(*both, "--per", "request", code=1).stderr


def test_a_flame_graph_has_both_weights_and_the_totals_of_export(clrlens, runs):
    lines = [line.rsplit(" ", 2) for line in clrlens.run(
        "diff", "old", "new", "--metric", "alloc", "-o", "-", cwd=runs).stdout.splitlines()]
    for column, name in (1, "old"), (2, "new"):
        folded = clrlens.run("export", name, "--to", "folded", "-o", "-", cwd=runs).stdout
        assert sum(int(line[column]) for line in lines) == sum(
            int(line.rpartition(" ")[2]) for line in folded.splitlines())
    [arrays] = [line for line in lines if line[0].endswith("lambda #2;System.Int64[]")]
    assert int(arrays[1]) == pytest.approx(int(arrays[2]), rel=0.5)


def test_a_metric_that_was_not_recorded_is_no_proof(clrlens, runs):
    for command in ["diff", "old", "new", "--metric", "contention"], ["report", "cpu", "old"]:
        result = clrlens.run(*command, "--fail-if", "method", cwd=runs, code=1)
        assert "not recorded" in result.stderr


def test_a_regression_fails_a_gate(clrlens, runs):
    gate = "--metric", "alloc", "--fail-if", "delta > 1MB && percent > 20%"
    assert "Failed" not in clrlens.run("diff", "old", "again", *gate, cwd=runs).stderr
    clrlens.run("diff", "new", "old", *gate, cwd=runs)
    result = clrlens.run("diff", "old", "new", *gate, cwd=runs, code=4)
    assert "Allocation went from" in result.stdout and "Main lambda #4" in result.stderr
