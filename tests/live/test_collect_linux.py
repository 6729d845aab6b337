"""A trace that `dotnet-trace collect-linux` records, against its own report."""

import re
from pathlib import Path

import pytest
from harness import Workload
from harness.kernel import why_no_perf_events

HEAVY, LIGHT = "Workloads.Split.Heavy", "Workloads.Split.Light"


@pytest.mark.root
def test_its_methods_and_its_process(clrlens, dotnet_trace, default_runtime, tmp_path):
    if reason := why_no_perf_events(with_kernel=True):
        pytest.skip(reason)
    trace = tmp_path / "linux.nettrace"
    shared_tmp = {"TMPDIR": "/tmp"}  # it looks nowhere else for the socket and the perf map
    with Workload(default_runtime, "split", env=shared_tmp) as target:
        with dotnet_trace.start("collect-linux", "-p", target.pid, "--profile", "cpu-sampling",
                                "--duration", "00:00:03", "-o", trace, env=shared_tmp) as collector:
            while collector.process.poll() is None:
                target.ask("burn ms=100")
            collector.wait()
        assert target.finish() == 0
    for leftover in Path("/tmp").glob(f"perf*-{target.pid}.map"):
        leftover.unlink()

    [info] = clrlens.rows("info", trace)
    assert (info["processes"], info["pid"], info["command"]) == (1, target.pid, "dotnet")
    ours = clrlens.rows("report", "cpu", trace, "--top", 0)
    assert [row["method"] for row in ours[:2]] == [HEAVY, LIGHT]
    # The first is precompiled, and so is named from its assembly.
    assert {"System.Threading.Thread.StartCallback", "Workloads.Split.Burn"} <= {
        row["method"] for row in ours}

    # Its own leaf is the event, so the methods show only among the inclusive figures.
    theirs = dotnet_trace.run("report", trace, "topN", "--inclusive", "--verbose", "-n", 999).stdout
    assert re.findall(r"Split::(Heavy|Light)\(", theirs) == ["Heavy", "Light"]

    # No event lists its modules, but the mappings lead to the PDB beside the assembly.
    assert HEAVY in [row["culprit"] for row in clrlens.rows("report", "findings", trace)]
