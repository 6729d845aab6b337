"""Who holds the lock that a thread waits for. .NET 11 gives a managed id, not the system's."""

import pytest


def owners(clrlens, trace):
    lines = clrlens.run("report", "contention", trace).stdout.partition("owner_tid")[2].splitlines()
    return {int(words[0]): int(words[2]) if words[2:] else None
            for words in map(str.split, lines) if words and words[0].isdigit()}


@pytest.mark.runtimes(since=10)
@pytest.mark.parametrize("has_rundown", [True, False])
def test_an_owner_is_the_systems_id_or_unknown(clrlens, start_workload, runtime, tmp_path,
                                               has_rundown):
    target = start_workload("deadlock")
    trace = tmp_path / "deadlock.nettrace"
    with clrlens.start("record", "-p", target.pid, "-o", trace, "--clrevents", "contention+gc",
                       f"--rundown={str(has_rundown).lower()}") as job:
        job.wait_for_output("Recording")
        first, second = map(int, target.ask("cross").split())
        target.ask("collect")
        job.stop()
    is_known = has_rundown or runtime.major < 11
    assert owners(clrlens, trace) == ({first: second, second: first} if is_known
                                      else {first: None, second: None})
