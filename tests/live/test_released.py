"""The columns that a release gave of live processes stay. tests/files has the rest."""

import pytest
from harness import Workload
from harness.released import interface_of, live_rows, releases


@pytest.mark.parametrize("release", releases(), ids=lambda path: path.name)
def test_tables_have_their_columns(clrlens, default_runtime, release):
    with Workload(default_runtime, "idle") as target:
        for command, columns in interface_of(release)["live columns"].items():
            rows = live_rows(clrlens, command, target.pid)
            assert {column for row in rows for column in row} >= set(columns.split()), command
