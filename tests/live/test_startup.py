"""`report startup` divides a launched program's time into phases."""

import collections

import pytest
from harness.targets import revisions_tool

EXACT = ["--profile", "dotnet-sampled-thread-time", "--clreventlevel", "verbose", "--clrevents",
         "jit+loader+assemblyloader+jittedmethodiltonativemap"]


@pytest.mark.parametrize("flags", [[], EXACT], ids=["estimated", "exact"])
def test_a_program_without_a_host_is_divided_until_its_exit(clrlens, default_runtime, tmp_path,
                                                            flags):
    trace = tmp_path / "trace.nettrace"
    # Without precompiled code the JIT has most of the work, however the samples fall.
    clrlens.run("record", *flags, "-o", trace, "--", *revisions_tool(default_runtime, True).argv(),
                env={"DOTNET_ReadyToRun": "0"})
    times = collections.Counter()
    for row in clrlens.rows("report", "startup", trace):
        times[row["phase"]] += row["time_ms"]
    assert times.most_common(1)[0][0] == "jit" and times["runtime"] > 0
    assert ("spent" in (text := clrlens.run("report", "startup", trace).stdout)
            and ("about" in text.partition("\n")[0]) == (not flags))
    if flags:
        [main] = clrlens.rows("sql", trace, "SELECT sum(duration_ms) ms FROM jit WHERE tid = pid")
        assert times["jit"] + times["loading"] == pytest.approx(main["ms"], rel=0.35)

    half = sum(times.values()) / 2
    early = clrlens.rows("report", "startup", trace, "--to", f"{half:.0f}ms")
    assert 0 < sum(row["time_ms"] for row in early) <= half + 1
    assert "startup" not in {row["report"] for row in clrlens.rows("report", trace)}
