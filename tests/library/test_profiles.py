"""Profiles and findings through the library, beside the command's answers."""

from collections import Counter

import pytest

from harness import ROOT, Workload, workload_tool
from harness.profiles import read_folded
from harness.sampling import sample

from .embedding import CANCELLED, FAILED, INVALID, USER, as_finding

PROVIDERS = "Microsoft-Windows-DotNETRuntime:0x3c019:5,Microsoft-DotNETCore-SampleProfiler"
COUNT, BYTES, NANOSECONDS = range(3)


@pytest.fixture(scope="module")
def trace(clrlens, default_runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "phases.nettrace"
    clrlens.run("record", "--providers", PROVIDERS, "-o", path,
                "--", *workload_tool(default_runtime).argv("phases"))
    return path


@pytest.fixture(scope="module")
def dump(clrlens, default_runtime, tmp_path_factory):
    path = tmp_path_factory.mktemp("profile") / "planted.gcdump"
    with Workload(default_runtime, "planted", "count=100000") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "-o", path)
    return path


@pytest.fixture
def exported(clrlens, tmp_path):
    def export(file, *flags):
        clrlens.run("export", file, "--to", "folded", *flags, "-o", tmp_path / "folded")
        return read_folded(tmp_path / "folded")

    return export


def folded(said):
    stacks = Counter()
    for stack in said["stack"]:
        stacks[tuple(frame["name"] for frame in reversed(stack["frames"]))] += stack["weight"]
    return stacks


@pytest.mark.parametrize("metric, unit", [
    ("cpu", NANOSECONDS), ("wall", NANOSECONDS), ("alloc", BYTES), ("exceptions", COUNT),
    ("contention", NANOSECONDS), ("heap", BYTES)])
def test_a_profile_has_the_stacks_of_an_export(probe, exported, trace, dump, metric, unit):
    file = dump if metric == "heap" else trace
    said = probe("profile", file, metric=metric)
    assert folded(said) == exported(file, "--metric", metric)
    weights = [stack["weight"] for stack in said["stack"]]
    assert weights == sorted(weights, reverse=True) and said.info["total"] == sum(weights) > 0
    assert (said.info["metric"], said.info["unit"]) == (metric, unit)


@pytest.mark.wide
def test_the_live_objects_are_those_of_an_export(probe, clrlens, exported, default_runtime,
                                                 tmp_path):
    path = tmp_path / "alloc.nettrace"
    with Workload(default_runtime, "leaky") as target:
        sample(clrlens, "alloc", target, path, "leak count=20000", "collect")
    assert folded(probe("profile", path, metric="live")) == exported(path, "--metric", "live")


def test_a_frame_has_its_line_and_its_owner(probe, trace):
    [stack] = [each for each in probe("profile", trace, metric="exceptions")["stack"]
               if each["frames"][0]["name"] == "System.TimeoutException"]
    [frame] = [each for each in stack["frames"] if each["name"] == "Workloads.Phases.Start"]
    source = (ROOT / "samples/Workloads/Phases.cs").read_text().splitlines()
    assert source[frame["line"] - 1].strip() == "Catch(refuse);"
    assert (stack["count"], frame["owner"]) == (5, USER) and frame["file"].endswith("Phases.cs")


@pytest.mark.wide
def test_the_default_metric_and_the_filters_are_an_exports(probe, exported, trace, dump):
    assert [probe("profile", file).info["metric"] for file in (trace, dump)] == ["cpu", "heap"]
    whole = probe("profile", trace, metric="wall")
    late = probe("profile", trace, metric="wall", from_ns=200_000_000)
    assert folded(late) == exported(trace, "--metric", "wall", "--from", "200ms") != folded(whole)


def test_wrong_requests_are_refused(probe, trace, dump):
    def code(*words, **settings):
        return probe.attempt(*words, **settings).error["code"]

    assert code("profile", trace, metric="CPU") == code("profile", dump, tid=1) == INVALID
    assert code("profile", trace, from_ns=2, to_ns=1) == code("findings", "") == INVALID
    assert code("profile", trace, metric="live") == code("profile", dump, metric="cpu") == FAILED
    assert code("findings", __file__) == FAILED
    assert code("profile", trace, cancelled=1) == code("findings", trace, cancelled=1) == CANCELLED


def test_the_findings_of_several_files_are_one_list(probe, clrlens, trace, dump):
    findings = probe("findings", trace, then=dump)["finding"]
    severities = [each["severity"] for each in findings]
    assert severities == sorted(severities, reverse=True)
    biggest = clrlens.rows("heap", "suspects", dump)[0]["summary"]
    [leak] = [each for each in findings if biggest in each["summary"]]
    assert leak["kind"] == "managed-leak" and str(dump) in leak["next"] and leak["evidence"]
    of_trace = {(row["kind"], row["severity"])
                for row in map(as_finding, clrlens.rows("report", "findings", trace))}
    assert {(each["kind"], each["severity"]) for each in findings} > of_trace != set()

    said = probe("findings", __file__, then=dump)
    assert leak in said["finding"] and __file__ in said.warnings


@pytest.mark.wide
def test_a_signal_handler_cancels_at_any_moment(probe, trace, dump):
    for call, file in ("profile", trace), ("profile", dump), ("findings", dump):
        whole = probe(call, file)
        said = probe.until_not_cancelled(call, file)
        assert (said["stack"], said["finding"]) == (whole["stack"], whole["finding"])


def test_a_cancelled_question_leaves_the_heap_fit_for_the_next(probe, dump):
    questions = "dominators,suspects"
    whole = probe("heap", dump, ask=questions)
    said = probe("heap", dump, ask=questions, interrupt_questions=1)
    assert (said["dominators"], said["suspects"]) == (whole["dominators"], whole["suspects"])
    assert len(said["cancelled"]) > 0


@pytest.mark.wide
def test_the_example_names_the_line(triage, trace):
    assert "Workloads.Phases.Catch in " in triage.run(trace, "exceptions").stdout
