"""What deploy/ and the image hold, under runc, Kubernetes's API server, MinIO and systemd's checks.

No node runs pods here. So the chart's containers are started by runc and sh, as it renders them.
"""

import json
import os
import re
import tarfile
import uuid
from contextlib import ExitStack
from pathlib import Path
from urllib.request import urlopen

import pytest
import yaml

from harness import NOBODY, ROOT, Target, Tool, need_program, wait_until
from harness.monitoring import queried_metrics
from harness.packages import BUILD_TIMEOUT, VERSION
from harness.planted import has_planted
from harness.programs import workloads_dll
from harness.servers import conda_program, free_port, start_api_server, start_minio
from harness.watch import Metrics, Node

pytestmark = [pytest.mark.wide, pytest.mark.root, pytest.mark.timeout(BUILD_TIMEOUT)]

CHART = ROOT / "deploy/helm/clrlens"
COUNT = 50_000
LIMIT = 1 << 30
EVERYTHING = {
    "image": {"repository": "registry.invalid/clrlens"},
    "args": ["--name", "Work*"],
    "config": {"rules": [{"name": "now", "when": "rss > 1MB", "then": ["heap", "stacks"]}]},
    "upload": {"enabled": True, "destination": "store:incidents", "secret": "store",
               "intervalSeconds": 1},
}


@pytest.fixture(scope="module")
def helm():
    return conda_program("kubernetes-helm", "helm")


def render(helm, values):
    """The chart's objects, by kind."""
    text = helm.run("template", "lens", CHART, "--values", "-", stdin=json.dumps(values).encode())
    return {each["kind"]: each for each in yaml.safe_load_all(text.stdout) if each}


def containers(objects):
    return objects["DaemonSet"]["spec"]["template"]["spec"]["containers"]


def run_container(node, stack, bundle, config):
    """The command that runs a bundle on the node. Its container is deleted afterwards."""
    name = f"clrlens-test-{uuid.uuid4().hex[:8]}"
    (bundle / "config.json").write_text(json.dumps(config))
    runc = Tool([need_program("runc"), "--root", bundle / "state"]).under(*node.prefix)
    stack.callback(runc.run, "delete", "--force", name, code=None)
    return Tool(runc.argv("run", "--bundle", bundle, name))


def bind(source, destination, mode="ro"):
    return {"source": str(source), "destination": str(destination), "options": ["rbind", mode]}


def start_application(node, stack, bundle, runtime):
    """An ordinary user's container, with namespaces, a /tmp and a memory limit of its own."""
    (bundle / "rootfs").mkdir(parents=True)
    Tool([need_program("runc")]).run("spec", cwd=bundle)
    config = json.loads((bundle / "config.json").read_text())
    config["process"].update(
        terminal=False, user={"uid": NOBODY, "gid": NOBODY}, capabilities={},
        env=["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1"],
        args=["/dotnet/dotnet", f"/app/{workloads_dll().name}", "planted", f"count={COUNT}"])
    config["mounts"] += [
        *(bind(folder, folder) for folder in ("/usr", "/lib", "/lib64") if os.path.exists(folder)),
        bind(runtime.root, "/dotnet"), bind(workloads_dll().parent, "/app"),
        {"destination": "/tmp", "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]}]
    config["linux"]["resources"]["memory"] = {"limit": LIMIT}
    config["linux"]["namespaces"].append({"type": "cgroup"})
    return stack.enter_context(Target(run_container(node, stack, bundle, config)))


def start_daemon(node, stack, folder, image, objects, port):
    """The image, with the rights, arguments and volumes that the chart gives it."""
    with tarfile.open(image) as archive:
        archive.extractall(folder / "image")
    bundle = folder / "bundle"
    Tool([need_program("umoci")]).run("unpack", "--image", f"{folder}/image:{VERSION}", bundle)
    volumes = {"cgroups": Path("/sys/fs/cgroup")}
    for name in "tmp", "incidents", "rules":
        volumes[name] = folder / name
        volumes[name].mkdir()
    (folder / "rules/rules.yaml").write_text(objects["ConfigMap"]["data"]["rules.yaml"])

    container = containers(objects)[0]
    rights = [f"CAP_{name}" for name in container["securityContext"]["capabilities"]["add"]]
    config = json.loads((bundle / "config.json").read_text())
    config["root"]["readonly"] = container["securityContext"]["readOnlyRootFilesystem"]
    config["process"].update(
        terminal=False, noNewPrivileges=True,
        capabilities=dict.fromkeys(["bounding", "effective", "permitted"], rights),
        args=[config["process"]["args"][0], *container["args"], f"--listen=127.0.0.1:{port}"])
    config["mounts"] = [mount for mount in config["mounts"] if mount["type"] != "cgroup"] + [
        bind(volumes[mount["name"]], mount["mountPath"], "ro" if mount.get("readOnly") else "rw")
        for mount in container["volumeMounts"]]
    config["linux"]["namespaces"] = [{"type": kind} for kind in ("mount", "ipc", "uts", "cgroup")]
    return stack.enter_context(run_container(node, stack, bundle, config).start())


def scrape(port):
    with urlopen(f"http://127.0.0.1:{port}/metrics") as response:
        metrics = Metrics(response.read().decode())
    return metrics if metrics.select("dotnet_process_memory_working_set_bytes") else None


@pytest.fixture(scope="module")
def outcome(helm, packages, default_runtime, tmp_path_factory):
    """The folder of incidents and the metrics, once the image has dumped another container."""
    folder, port = tmp_path_factory.mktemp("node"), free_port()
    with Node(folder) as node, ExitStack() as stack:
        application = start_application(node, stack, folder / "application", default_runtime)
        daemon = start_daemon(node, stack, folder, packages.image, render(helm, EVERYTHING), port)
        daemon.wait_for_output("/metrics\n")
        try:
            wait_until(lambda: list(folder.glob("incidents/*/incident.json")), "an incident")
        except TimeoutError:
            pytest.fail(daemon.stderr)
        metrics = wait_until(lambda: scrape(port), "the runtime's metrics")
        assert application.finish() == 0
    return folder / "incidents", metrics


def test_the_image_dumps_a_process_in_another_container(outcome, clrlens):
    incidents, metrics = outcome
    [dump] = incidents.glob("*/heap.gcdump")
    assert has_planted(clrlens, dump, COUNT)
    assert (dump.parent / "stacks.txt").exists()
    assert metrics.sum("clrlens_target_memory_limit_bytes", service_name="Workloads") == LIMIT


def test_the_alerts_and_the_dashboard_ask_for_metrics_that_exist(outcome):
    missing = queried_metrics() - {sample.name for sample in outcome[1].samples}
    # This program serves no requests; tests/live/test_watch.py has those.
    assert missing == {"http_server_request_duration_seconds",
                       "http_server_request_duration_seconds_count"}


def test_the_sidecar_moves_an_incident_to_minio(outcome, helm, enter, tmp_path):
    incidents = tmp_path / "incidents"
    Tool(["cp"]).run("--archive", outcome[0], incidents)
    [incident] = incidents.glob("[!.]*")
    expected = {f"{incident.name}/{file.name}": file.stat().st_size for file in incident.iterdir()}
    rclone = start_minio(enter(ExitStack()), tmp_path)

    sidecar = containers(render(helm, EVERYTHING))[1]
    job = enter(Tool(sidecar["command"], rclone.env).start(env={
        **{each["name"]: each.get("value") for each in sidecar["env"]}, "NODE": "node-1",
        "INCIDENTS": str(incidents), "PATH": f"{rclone.command[0].parent}:{os.environ['PATH']}"}))
    wait_until(lambda: not incident.exists(), "the upload")
    listed = json.loads(rclone.run("lsjson", "-R", "--files-only", "store:incidents/node-1").stdout)
    assert {each["Path"]: each["Size"] for each in listed} == expected
    assert [file.name for file in incidents.iterdir()] == [".clrlens"]
    job.process.terminate()
    job.wait()


def test_skopeo_reads_the_image(packages):
    config = json.loads(Tool([need_program("skopeo")]).run(
        "inspect", "--config", f"oci-archive:{packages.image}").stdout)
    assert (config["os"], config["architecture"]) == ("linux", packages.arch)
    assert config["config"]["Entrypoint"] + config["config"]["Cmd"] == ["/usr/bin/clrlens", "watch"]


def test_an_api_server_accepts_the_chart(helm, enter, tmp_path):
    kubectl = start_api_server(enter(ExitStack()), tmp_path)
    for name, values in {"plain": {"image": EVERYTHING["image"]},
                         "full": {**EVERYTHING, "tokenSecret": "token"},
                         "metrics": {"image": EVERYTHING["image"], "incidents": {"hostPath": ""}},
                         }.items():
        objects = json.dumps({"apiVersion": "v1", "kind": "List",
                              "items": list(render(helm, values).values())}).encode()
        kubectl.run("create", "--dry-run=server", "--validate=strict", "-f", "-", stdin=objects)
        helm.run("install", name, CHART, "--values", "-", stdin=json.dumps(values).encode(),
                 env=kubectl.env)
    listed = kubectl.run("get", "daemonsets", "-o", "jsonpath={.items[*].metadata.name}").stdout
    assert listed.split() == ["full-clrlens", "metrics-clrlens", "plain-clrlens"]


def test_the_chart_names_what_is_missing(helm):
    assert "image.repository must" in helm.run("template", CHART, code=1).stderr
    helm.run("lint", "--strict", CHART, "--set", "image.repository=registry.invalid/clrlens")
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == VERSION


def test_the_chart_gives_only_the_rights_that_are_used(helm):
    def daemon(**values):
        return containers(render(helm, {"image": EVERYTHING["image"], **values}))[0]

    for incidents in {"hostPath": ""}, {"snapshots": False}:
        context = daemon(incidents=incidents)["securityContext"]
        assert context["capabilities"]["add"] == ["SYS_PTRACE", "DAC_OVERRIDE"]
        assert context["seccompProfile"] == {"type": "RuntimeDefault"}
    assert "--no-other-profiles" in daemon()["args"]
    assert "--no-other-profiles" not in daemon(tokenSecret="token")["args"]


def test_systemd_finds_no_fault_in_the_unit(prefix, tmp_path):
    unit = (prefix / "lib/systemd/system/clrlens.service").read_text()
    (tmp_path / "clrlens.service").write_text(
        re.sub("^ExecStart=", f"ExecStart={prefix}/bin/", unit, flags=re.MULTILINE))
    result = Tool([need_program("systemd-analyze")]).run(
        "verify", "--man=no", tmp_path / "clrlens.service")
    assert "clrlens.service" not in result.stdout + result.stderr
