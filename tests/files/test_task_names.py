"""`--stopping-event-event-name` takes the names that TraceEvent has for the runtime's events."""

from collections import defaultdict

import pytest
from harness.sketches import Nettrace

RUNTIME = "Microsoft-Windows-DotNETRuntime"
NO_ID = 65535  # of events that only the classic provider of ETW had
NO_SUCH_PID = 2**22 + 1
# Two stand for several events, and one is really the private provider's.
NOT_ONE_EVENT = "GC/SampledObjectAllocation", "Method/TailCallFailed", "GC/PinPlugAtGCTime"


@pytest.mark.wide
def test_each_stands_for_the_event_of_its_id(clrlens, oracle, tmp_path):
    (trace := tmp_path / "all.nettrace").write_bytes(Nettrace.file())
    clrlens.run("merge", trace, "-o", dated := tmp_path / "dated.nettrace")
    ids = defaultdict(set)
    for row in oracle.run("names", dated).rows:
        ids[row["name"]] |= {row["id"]} - {NO_ID}
    numbers = sorted(set().union(*ids.values()))
    trace.write_bytes(Nettrace.file(
        *(Nettrace.type(number, RUNTIME, "", number, version=9) for number in numbers),
        Nettrace.events(Nettrace.row(type=number) for number in numbers)))
    ours = {row["id"]: row["event"] for row in clrlens.rows("events", trace)}

    assert len(ids) >= 135
    for name in ids:
        flags = ("record", "-p", NO_SUCH_PID, "--stopping-event-provider-name", RUNTIME,
                 "--stopping-event-event-name", name)
        clrlens.run(*flags, code=1)
        if name not in NOT_ONE_EVENT:
            # The refusal of a field says which event it is.
            refusal = clrlens.run(*flags, "--stopping-event-payload-filter", "Nothing:1", code=2)
            [number] = ids[name]
            assert f"{ours[number]} has " in refusal.stderr, name
