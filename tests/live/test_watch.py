"""`watch`: finding processes, their metrics, and the HTTP server."""

import json
import os
import re
import signal
import socket
import sys
from contextlib import ExitStack
from urllib.parse import quote
from urllib.request import urlopen

import psutil
import pytest
from harness import (CLRLENS, NOBODY, ROOT, Shop, Target, Tool, Workload, as_user,
                     compile_program, get_runtime, need_program, wait_until)
from harness.cgroups import MemoryCgroup
from harness.remains import collects_meters, connections, remains_in
from harness.watch import Node

pytestmark = pytest.mark.root

QUICKLY = ("--refresh-interval", "200ms")
RUNTIME_FAMILIES = {f"dotnet_{name}" for name in """
    assembly_count exceptions_total gc_collections_total gc_heap_total_allocated_bytes_total
    gc_last_collection_heap_fragmentation_size_bytes gc_last_collection_heap_size_bytes
    gc_last_collection_memory_committed_size_bytes gc_pause_time_seconds_total
    jit_compilation_time_seconds_total jit_compiled_il_size_bytes_total jit_compiled_methods_total
    monitor_lock_contentions_total process_cpu_count process_cpu_time_seconds_total
    process_memory_working_set_bytes thread_pool_queue_length thread_pool_thread_count
    thread_pool_work_item_count_total timer_count""".split()}


def bakery(runtime, node, **options):
    dll = compile_program("Meters", ROOT / "samples/Meters", "6.0.0")
    return Target(Tool([runtime.dotnet, dll]), prefix=node.prefix, **options)


def impostor(node, manner):
    program = Tool([sys.executable, "-m", "harness.impostor"], {"PYTHONPATH": str(ROOT / "tests")})
    return Target(program, manner, prefix=node.prefix)


def watched(metrics):
    return {int(sample.labels["pid"]) for sample in metrics.select("clrlens_target_up")}


class Scene:
    """One daemon that finds three programs by itself."""

    def __init__(self, stack, runtime, folder):
        self.node = node = stack.enter_context(Node(folder))
        self.daemon = node.watch(*QUICKLY, "--meters", "Bakery,Bra*,*Cake")
        self.troubles = stack.enter_context(Workload(runtime, "troubles", prefix=node.prefix, env={
            "OTEL_SERVICE_NAME": 'tro"ub\\les\n\udcff'}))
        self.bakery = stack.enter_context(bakery(runtime, node))
        self.shop = stack.enter_context(Shop(runtime, prefix=node.prefix))

    def up(self, target):
        pid = self.node.pid_of(target)
        self.daemon.wait_until_up(pid)
        return pid


@pytest.fixture(scope="module")
def scene(runtime, tmp_path_factory):
    if runtime.major < 8:
        pytest.skip("Shop needs .NET 8")
    with ExitStack() as stack:
        yield Scene(stack, runtime, tmp_path_factory.mktemp("scene"))


@pytest.mark.parametrize("is_chosen", [False, True], ids=["found", "chosen"])
def test_every_version_has_the_same_metrics_and_counts_exactly(scene, is_chosen):
    """A young process without a thread pool is spared its Meters, unless its pid is given."""
    pid = scene.up(scene.troubles)
    daemon = scene.node.watch(*QUICKLY, "-p", pid) if is_chosen else scene.daemon
    assert is_chosen or not collects_meters(scene.troubles)

    def collections(metrics, generation):
        return metrics.sum("dotnet_gc_collections_total", pid=pid, gc_heap_generation=generation)

    before = daemon.wait_for_metrics(lambda now: RUNTIME_FAMILIES <= {
        sample.name for sample in now.select(pid=pid)}, "all of the runtime's metrics")
    assert {sample.name for sample in before.select(pid=pid)
            if sample.name.startswith("dotnet_")} == RUNTIME_FAMILIES
    assert before.sum("dotnet_exceptions_total", pid=pid) == 0
    scene.troubles.ask("induce count=7")
    scene.troubles.ask("throw count=250")
    after = daemon.wait_for_metrics(
        lambda now: collections(now, "gen2") == collections(before, "gen2") + 7
        and now.sum("dotnet_exceptions_total", pid=pid, error_type="Refusal") == 250
        and now.sum("dotnet_gc_last_collection_heap_size_bytes", pid=pid) > 0
        and now.sum("dotnet_gc_pause_time_seconds_total", pid=pid) > 0, "the counts")
    assert collections(after, "gen1") - collections(before, "gen1") <= 1
    assert after.sum("dotnet_process_cpu_count", pid=pid) == len(os.sched_getaffinity(0))
    assert after.sum("dotnet_process_memory_working_set_bytes", pid=pid) == pytest.approx(
        psutil.Process(scene.troubles.pid).memory_info().rss, rel=0.3)
    [info] = after.select("clrlens_target_info", pid=pid)
    assert info.labels["service_name"] == 'tro"ub\\les\n\ufffd'
    assert info.labels["program"] == "Workloads"
    assert 'Watching tro"ub\\les\\n' in daemon.log


@pytest.mark.runtimes(usually=10)
def test_chosen_meters_get_conventional_names(scene):
    pid = scene.up(scene.bakery)
    scene.bakery.send("Cheese.Cake")
    metrics = scene.daemon.wait_for_metrics(
        lambda now: now.select("late", pid=pid) and now.select("staff")
        and now.sum("wait_milliseconds_count", pid=pid), "Meters that globs match")
    assert metrics.sum("oven_celsius", pid=pid, deck="freezer") == -18
    assert metrics.sum("shelf", pid=pid) == 12
    assert metrics.sum("loaves_total", pid=pid) % 7 == 0
    assert metrics.sum("orders_total", pid=pid, size="large") > 0
    assert metrics.sum("wait_milliseconds", pid=pid, till=1, quantile=0.99) == 16
    assert metrics.sum("wait_milliseconds_sum") == 16 * metrics.sum("wait_milliseconds_count")
    assert metrics.sum("staff", pid=pid) == 3 + 5
    assert "# HELP yeast How fresh it is\n" in metrics.text


@pytest.mark.wide
@pytest.mark.runtimes(since=9)
def test_requests_are_counted_beyond_the_usual_ten_histograms(scene):
    daemon, pid = scene.daemon, scene.up(scene.shop)
    methods = ["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"]

    def send_all():
        for method in methods:
            for path in ("/sessions", "/missing"):
                with socket.create_connection(("127.0.0.1", scene.shop.port)) as connection:
                    connection.sendall(f"{method} {path} HTTP/1.1\r\nHost: a\r\n"
                                       "Content-Length: 0\r\n\r\n".encode())
                    assert connection.recv(100).startswith(b"HTTP/1.1")

    def counts(metrics):
        return metrics.select("http_server_request_duration_seconds_count", pid=pid)

    daemon.wait_for_metrics(lambda now: send_all() or len(counts(now)) == 14, "every series")
    route = {"http_route": "/products", "http_response_status_code": 200, "pid": pid}
    for _ in range(25):
        scene.shop.get("/products")
    daemon.wait_for_metrics(
        lambda now: now.sum("http_server_request_duration_seconds_count", **route) == 25,
        "the count of requests")


@pytest.mark.runtimes(10)
def test_prometheus_takes_the_metrics_and_the_targets(scene, enter, tmp_path):
    pids = {scene.up(each) for each in (scene.troubles, scene.bakery, scene.shop)}
    scene.shop.get("/checkout")
    text = scene.daemon.get("/metrics")
    # A Meter of the sample is named and measured against Prometheus's customs.
    text = re.sub(rb"(?m)^(# \w+ )?(wait_milli|_2J).*\n", b"", text)
    Tool([need_program("promtool")]).run("check", "metrics", stdin=text)

    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [{
        "job_name": "clrlens", "scrape_interval": "200ms",
        "static_configs": [{"targets": [f"127.0.0.1:{scene.daemon.port}"]}]}, {
        "job_name": "found", "metrics_path": "/healthz", "scrape_interval": "200ms",
        "http_sd_configs": [{"url": f"{scene.daemon.url}/targets"}]}]}))
    server = enter(Tool([need_program("prometheus")]).start(
        f"--config.file={tmp_path}/prometheus.yml", f"--storage.tsdb.path={tmp_path}/data",
        "--web.listen-address=127.0.0.1:0"))
    server.wait_for_output("Server is ready")
    [address] = set(re.findall(r'msg="Listening on" address=(\S+)', server.stderr))

    def query(expression):
        with urlopen(f"http://{address}/api/v1/query?query={quote(expression)}") as response:
            return json.load(response)["data"]["result"]

    rates = wait_until(lambda: query("sum by (pid) (rate(dotnet_gc_collections_total[1m]))"),
                       "two scrapes")
    assert {int(each["metric"]["pid"]) for each in rates} == pids
    assert query('min_over_time(up{job="clrlens"}[1m]) == 1')
    wait_until(lambda: {int(each["metric"]["pid"]) for each in query('up{job="found"}')} == pids,
               "the processes of /targets")


@pytest.mark.wide
@pytest.mark.runtimes(since=9)
def test_top_works_beside_it(scene):
    pid = scene.up(scene.troubles)
    with scene.node.clrlens.start("top", "-p", pid, *QUICKLY, "--format", "csv") as top:
        top.wait_for_output("System.Runtime,")
        psutil.Process(top.pid).children()[0].send_signal(signal.SIGINT)
        assert "another tool" not in top.wait().stderr
    scene.troubles.ask("throw-bare count=3")
    thrown = scene.daemon.metrics().sum("dotnet_exceptions_total", pid=pid)
    scene.troubles.ask("throw-bare count=3")
    scene.daemon.wait_for_metrics(
        lambda now: now.sum("dotnet_exceptions_total", pid=pid) >= thrown + 3, "later throws")


def test_a_stopped_process_delays_no_other_and_a_dead_one_goes(node, enter, default_runtime):
    stuck, other = (enter(Workload(default_runtime, "troubles", prefix=node.prefix))
                    for _ in range(2))
    stuck_pid, other_pid = node.pid_of(stuck), node.pid_of(other)
    os.kill(stuck.pid, signal.SIGSTOP)
    daemon = node.watch(*QUICKLY, "-p", stuck_pid, "-p", other_pid)
    daemon.wait_until_up(other_pid)
    metrics = daemon.wait_for_metrics(lambda now: watched(now) == {stuck_pid, other_pid}, "both")
    assert metrics.sum("clrlens_target_up", pid=stuck_pid) == 0
    assert metrics.sum("dotnet_process_memory_working_set_bytes", pid=stuck_pid) > 0
    os.kill(stuck.pid, signal.SIGCONT)
    daemon.wait_until_up(stuck_pid)

    os.kill(other.pid, signal.SIGKILL)
    metrics = daemon.wait_for_metrics(lambda now: not now.select(pid=other_pid), "its series to go")
    assert metrics.sum("clrlens_targets") == metrics.sum("clrlens_target_exits_total") == 1
    daemon.stop()


@pytest.mark.wide
@pytest.mark.parametrize("manner, complaint, interval", [
    ("types", "too many instruments or events", "200ms"),
    ("garbage", "no metrics for now", "200ms"),
    ("threads", "has sent the most", "15s"),
])
def test_a_process_that_sends_nonsense_harms_no_other(node, enter, default_runtime, manner,
                                                      complaint, interval):
    honest = node.pid_of(enter(Workload(default_runtime, "idle", prefix=node.prefix)))
    impostors = [enter(impostor(node, each)) for each in ("silence", manner)]
    daemon = node.watch("--refresh-interval", interval)
    daemon.job.wait_for_output(complaint)
    metrics = daemon.wait_until_up(honest)
    assert metrics.sum("clrlens_targets") == 1 + len(impostors)
    assert metrics.sum("clrlens_target_up") == metrics.sum("clrlens_target_sessions_total",
                                                           pid=honest) == 1
    daemon.stop()


@pytest.mark.wide
def test_a_tracer_cannot_be_made_to_grow_without_end(node, enter):
    enter(impostor(node, "names"))
    daemon = node.watch("--profiles", "exceptions")
    daemon.job.wait_for_output("its tracer has grown to")
    daemon.job.wait_for_output("its tracer was killed")
    daemon.stop()


@pytest.mark.wide
def test_another_users_process_is_named_as_out_of_reach(node, enter, default_runtime):
    enter(Workload(default_runtime, "idle", prefix=node.prefix))
    with as_user(CLRLENS, NOBODY).under(*node.prefix).start("watch", "--listen",
                                                            "127.0.0.1:0") as job:
        job.wait_for_output("belongs to another user")


def test_processes_are_chosen_and_labelled_in_containers(node, enter, default_runtime):
    container = [*node.prefix, "unshare", "--pid", "--fork", "--mount-proc"]
    cgroup = enter(MemoryCgroup())
    cgroup.limit(512 << 20)
    pod = enter(Workload(default_runtime, "idle", prefix=[*cgroup.prefix, *container], env={
        "KUBERNETES_SERVICE_HOST": "kubernetes", "HOSTNAME": "shop-5d9c",
        "OTEL_RESOURCE_ATTRIBUTES": "k8s.namespace.name=sales, service.name=shop"}))
    guest = enter(Workload(default_runtime, "idle", prefix=node.prefix, user=NOBODY))
    named = enter(bakery(default_runtime, node))
    enter(Workload(default_runtime, "idle", prefix=node.prefix, env={
        "DOTNET_EnableDiagnostics_IPC": "0"}))
    choices = [(("--cgroup", cgroup.folder.name), pod), (("--user", "nobody"), guest),
               (("-n", "met*", "--user", "0"), named)]
    daemons = [node.watch(*QUICKLY, *flags) for flags, _ in choices]
    everything = node.watch(*QUICKLY)

    everything.job.wait_for_output("DOTNET_EnableDiagnostics_IPC=0")
    metrics = everything.wait_until_up(node.pid_of(pod))
    assert metrics.sum("clrlens_unreachable_targets") == 1
    assert metrics.sum("clrlens_target_memory_limit_bytes", pid=node.pid_of(pod), pod="shop-5d9c",
                       namespace="sales", service_name="shop") == 512 << 20
    for daemon, (_, target) in zip(daemons, choices):
        assert watched(daemon.wait_until_up(node.pid_of(target))) == {node.pid_of(target)}


@pytest.mark.wide
def test_series_are_capped(node, enter, default_runtime):
    pid = node.pid_of(enter(bakery(default_runtime, node)))
    daemon = node.watch(*QUICKLY, "-p", pid, "--meters", "Bakery", "--maxTimeSeries", 3)
    metrics = daemon.wait_for_metrics(
        lambda now: now.sum("clrlens_target_dropped_values_total") > 20, "values to be dropped")
    assert len([sample for sample in metrics.samples
                if not sample.name.startswith(("clrlens_", "dotnet_"))]) <= 3


@pytest.mark.wide
def test_meters_that_another_tool_holds_are_done_without(node, enter, dotnet_counters, tmp_path):
    target = enter(Workload(get_runtime(10), "troubles", prefix=node.prefix))
    peer = enter(dotnet_counters.start("collect", "--diagnostic-port", f"{target.socket},connect",
                                       "--counters", "Nothing", "-o", tmp_path / "counters.csv"))
    wait_until(lambda: peer.process.poll() is None and connections(target.pid) > 1, "the peer")
    daemon = node.watch("-p", node.pid_of(target))
    daemon.wait_until_up(node.pid_of(target))
    target.ask("throw count=5")
    daemon.wait_for_metrics(lambda now: now.sum("dotnet_exceptions_total") == 5, "the throws")


@pytest.mark.wide
def test_a_killed_daemon_leaves_nothing(node, enter, runtime):
    target = enter(Workload(runtime, "idle", prefix=node.prefix))
    idle_connections, idle_processes = connections(target.pid), set(node.processes())
    daemon = node.watch(*QUICKLY, "-p", node.pid_of(target))
    daemon.wait_until_up(node.pid_of(target))
    daemon.kill()
    wait_until(lambda: not remains_in(target, idle_connections)
               and set(node.processes()) <= idle_processes, "everything to be cleaned up")
    assert target.finish() == 0


def test_http_only_reads_and_can_require_a_token(node, tmp_path):
    token = tmp_path / "token"
    token.write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    daemon = node.watch("--token-file", token)
    assert daemon.get("/healthz") == b"ok\n"
    for wrong in ("", "Bearer ", "Bearer s3cre", "Bearer s3crets3cret", "Basic s3cret"):
        daemon.headers = {"Authorization": wrong}
        assert [daemon.request(path)[0] for path in ("/metrics", "/targets", "/x")] == [401] * 3
    daemon.headers = {"Authorization": "bearer s3cret"}
    assert daemon.metrics().sum("clrlens_build_info") == 1
    assert daemon.request("/metrics", "HEAD") == (200, b"")
    assert {daemon.request("/metrics", method)[0] for method in ("POST", "PUT", "DELETE")} == {405}
    assert daemon.request("/../etc/passwd")[0] == 404
    assert daemon.request("/metrics?seconds=301")[0] == 400
    assert daemon.request("/" + "x" * 9000)[0] in (400, 413)

    server = daemon.worker("clrlens-http")
    with open(f"/proc/{server.pid}/status") as status:
        assert "CapPrm:\t0000000000000000" in status.read()
    token.write_text("other")
    daemon.reload()
    wait_until(lambda: not server.is_running(), "a new server")
    assert daemon.request("/metrics")[0] == 401
    daemon.headers = {"Authorization": "Bearer other"}
    daemon.get("/metrics")


def test_connections_are_bounded(node):
    daemon = node.watch()
    server = daemon.worker("clrlens-http")
    with ExitStack() as stack:
        held = [stack.enter_context(socket.create_connection(("127.0.0.1", daemon.port)))
                for _ in range(320)]
        wait_until(lambda: server.num_fds() > 256, "the server to fill up")
        held[0].sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        assert held[0].makefile("rb").read().endswith(b"ok\n")
        assert server.num_fds() < 280
    assert daemon.get("/healthz") == b"ok\n"


@pytest.mark.parametrize("flags, code, message", [
    (["--listen", "9753"], 2, "not ADDRESS:PORT"),
    (["--listen", "127.0.0.1:70000"], 2, "not ADDRESS:PORT"),
    (["--token-file", "/dev/null"], 2, "has no token"),
    (["--user", "no-such-user"], 2, "has no user"),
    (["--meters", "A[b"], 2, "--meters"),
    (["-p", "99999"], 1, "no such process"),
])
def test_mistakes_are_named(node, flags, code, message):
    assert message in node.clrlens.run("watch", *flags, code=code).stderr


def test_it_listens_on_loopback_by_default(node):
    with node.clrlens.under("unshare", "--net").start("watch") as job:
        job.wait_for_output("http://127.0.0.1:9753/metrics")
        assert "warning" not in job.stderr
