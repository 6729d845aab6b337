"""The options that say where things are: `symbols`, `manifest` and `scratch`."""

import shutil
import signal
import struct

import pytest

from harness import Target, Tool, Workload
from harness.programs import workloads_dll
from harness.sketches import etl, etl_record

from .embedding import VIA, Probe, Said

SHOP = "11223344-5566-7788-99aa-bbccddeeff00"
MANIFEST = f"""<instrumentationManifest><instrumentation><events>
 <provider name="Shop" guid="{{{SHOP}}}">
  <events><event value="7" symbol="Ordered" template="order"/></events>
  <templates><template tid="order"><data name="Cups" inType="win:UInt16"/></template></templates>
 </provider>
</events></instrumentation></instrumentationManifest>
"""


@pytest.fixture
def bereft(default_runtime, tmp_path):
    """A process whose assembly and PDB are no longer where it found them."""
    app = shutil.copytree(workloads_dll().parent, tmp_path / "app")
    with Target(Tool([default_runtime.dotnet, app / "Workloads.dll"]), "naming") as target:
        shutil.rmtree(app)
        yield target


def has_lines(said):
    lines = [frame["line"] for event in said["event"] for frame in event["frames"]
             if frame["name"] == "Workloads.Naming.Branches"]
    assert lines
    return all(lines)


def has_outer_types(said):
    names = [each["type"] for each in said["types"]]
    assert names
    return "Workloads.Naming.Left.Twin" in names


def test_symbols_give_lines_to_a_file(probe, clrlens, bereft, tmp_path):
    trace = tmp_path / "trace.nettrace"
    with clrlens.start("record", "-p", bereft.pid, "-o", trace,
                       "--providers", "Workloads-Naming") as job:
        job.wait_for_output("Recording")
        bereft.ask("log")
        job.stop()
    settings = {"event": "Called", "stacks": 1}
    assert not has_lines(probe("events", trace, **settings))
    assert has_lines(probe("events", trace, **settings, symbols=workloads_dll().parent))


def test_symbols_give_a_session_the_methods_that_stand_on_one_line(probe, bereft):
    def files(**settings):
        with probe.start("events", bereft.pid, providers="Workloads-Naming", stacks=1,
                         **settings) as job:
            job.wait_for_output("started")
            bereft.ask("log")
            said = Said(job.stop(signal.SIGUSR1))
        return {frame["file"] for event in said["event"] for frame in event["frames"]}

    assert files() == {""}
    assert any(file.endswith("Naming.cs") for file in files(symbols=workloads_dll().parent))


def test_symbols_complete_the_types_of_a_heap(probe, clrlens, bereft, tmp_path):
    trace = tmp_path / "walk.nettrace"
    clrlens.run("record", "-p", bereft.pid, "-o", trace, "--duration", "100ms",
                "--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5")
    query = {"ask": "types", "type": "*.Twin"}
    assert not has_outer_types(probe("heap", trace, **query))
    for source in trace, bereft.pid:
        assert has_outer_types(probe("heap", source, **query, via=VIA["eventpipe"],
                                     symbols=workloads_dll().parent))


def test_a_manifest_describes_an_etl_file(probe, tmp_path):
    trace, manifest = tmp_path / "orders.etl", tmp_path / "shop.man"
    trace.write_bytes(etl(etl_record(SHOP, 7, struct.pack("<H", 2))))
    manifest.write_text(MANIFEST)
    [event] = probe("events", trace, manifest=manifest, provider="Shop")["event"]
    assert (event["event"], event["fields"]) == ("Ordered", {"Cups": 2})
    assert "missing.man" in probe.attempt("events", trace,
                                          manifest=tmp_path / "missing.man").error["message"]


@pytest.mark.root
def test_scratch_holds_the_walk_where_nothing_else_can(probe, enter, default_runtime, tmp_path):
    target = enter(Workload(default_runtime, "idle"))
    cramped = Probe(probe.tool.under(
        "unshare", "--mount", "--propagation=private", "sh", "-ec",
        'mount -t tmpfs -o ro tmpfs /var/tmp; TMPDIR=/var/tmp exec "$@"', "sh"))
    assert "/var/tmp" in cramped.attempt("heap", target.pid, via=VIA["agent"]).error["message"]
    assert cramped("heap", target.pid, via=VIA["agent"], scratch=tmp_path).info["objects"] > 0
    assert not list(tmp_path.iterdir())
