"""The built-in layouts fit the events of older runtimes, and of those on Windows."""

import pytest

from harness import corpus_names

PROVIDERS = "Microsoft-Windows-DotNETRuntime,*Rundown,Microsoft-DotNETCore-*"


@pytest.mark.parametrize("name", corpus_names("nettrace/*"))
def test_the_runtimes_events_leave_no_raw_bytes(clrlens, corpus, name):
    lines = clrlens.run("events", corpus / name, "--provider", PROVIDERS,
                        "--format", "jsonl").stdout.splitlines()
    assert lines
    assert [line for line in lines if '"RawBytes"' in line][:3] == []
