"""The other tests take the samples' word for what they do. These check that word."""

import re

import pytest

from harness import NOBODY, Load, Workload, planted_types

pytestmark = pytest.mark.runtimes(usually=10)


def test_a_workload_runs_on_the_runtime_asked_for(start_workload, runtime):
    target = start_workload("idle")
    with open(f"/proc/{target.pid}/maps") as maps:
        assert f"/{runtime.version}/libcoreclr.so" in maps.read()
    assert target.finish() == 0


def test_planted_bytes_are_what_the_runtime_allocated(start_workload):
    allocated = int(start_workload("planted").ask("plant count=12346"))
    assert allocated == sum(size for _, size in planted_types(12346).values())


@pytest.mark.wide
def test_dotnet_gcdump_counts_the_planted_objects(default_runtime, dotnet_gcdump):
    with Workload(default_runtime, "planted", "count=5000") as target:
        report = dotnet_gcdump.run("report", "-p", target.pid, env=target.peer_env).stdout
    counts = re.findall(r"([\d,]+)\s+(Workloads\.Planted[NL]\S+)", report)
    assert {name: int(count.replace(",", "")) for count, name in counts} == {
        name: count for name, (count, _) in planted_types(5000).items()}


@pytest.mark.root
def test_the_pid_is_the_runtimes_under_a_wrapper(default_runtime):
    with Workload(default_runtime, "idle", prefix=["unshare", "--pid", "--fork"],
                  user=NOBODY) as target, open(f"/proc/{target.pid}/status") as status:
        fields = dict(line.split(":", 1) for line in status)
    assert fields["NSpid"].split()[-1] == "1"
    assert int(fields["Uid"].split()[0]) == NOBODY


def test_shop_keeps_every_session_and_load_counts_failures(start_shop):
    shop = start_shop("--visitors=10")
    paths = ["/login", "/products", "/recommendations", "/checkout"]
    load = Load(shop.port, paths, requests=8).wait()
    assert (load.completed, load.failures) == (6, ["/checkout: status 402"] * 2)
    assert shop.get("/sessions") == (200, "12")
    assert shop.finish() == 0


def test_orders_answers_in_every_build(start_orders):
    orders = start_orders("--regression=true")
    paths = ["/orders/7", "/counts", "/revenue", "/checkout/1", "/products/1", "/address",
             "/export", "/prices", "/coupons/none", "/memory/native", "/memory/archive",
             "/memory/thread", "/memory/invoice", "/leaks/cache", "/leaks/event", "/leaks/timer",
             "/leaks/token", "/leaks/generic", "/leaks/channel"]
    assert Load(orders.port, paths, requests=len(paths)).wait().failures == []
    assert orders.get("/counts") == (200, "2000")
    assert orders.finish() == 0
