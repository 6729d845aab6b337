"""What `report gc` says was allocated, against the runtime's own count."""

import pytest
from harness import SERVER_GC, WORKSTATION_GC


@pytest.mark.parametrize("collector, level, command, tolerance", [
    (WORKSTATION_GC, "informational", "allocate megabytes=400", 0.02),
    # Ticks also count the ends of gaps that these long arrays did not fit.
    (SERVER_GC, "verbose", "allocate megabytes=200 large=300", 0.07),
], ids=["by budget", "by ticks"])
def test_background_collections_hide_nothing(clrlens, runtime, start_workload, tmp_path, collector,
                                             level, command, tolerance):
    target = start_workload("overlap", env={**collector, "DOTNET_GCgen0size": "400000"})
    trace = tmp_path / "overlap.nettrace"
    with clrlens.start("record", "-p", target.pid, "-o", trace,
                       "--clrevents", "gc", "--clreventlevel", level) as job:
        job.wait_for_output("Recording")
        truth = int(target.ask(command))
        job.stop()
    rows = clrlens.rows("report", "gc", trace)
    assert "background" in {row["kind"] for row in rows}
    allocated = sum(row["allocated_bytes"] for row in rows[1:])
    if runtime.major == 3 and "last, at least" in clrlens.run("report", "gc", trace).stdout:
        assert 0.75 * truth < allocated < (1 + tolerance) * truth
    else:
        assert allocated == pytest.approx(truth, rel=tolerance)
