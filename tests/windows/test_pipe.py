"""clrlens.exe and Windows' own runtimes, over the diagnostics pipe."""

import pytest

from harness.planted import has_planted
from harness.runtimes import VERSIONS
from harness.wine import WindowsWorkload, windows_path

COUNT = 200_000


@pytest.fixture(scope="module")
def planted(wine, windows_major):
    with WindowsWorkload(wine, windows_major, "planted", f"count={COUNT}") as target:
        yield target


def test_ps_lists_it(clrlens_exe, planted, windows_major):
    [row] = [row for row in clrlens_exe.rows("ps") if row["pid"] == planted.pid]
    assert (row["name"], row["runtime"]) == ("Workloads", VERSIONS[windows_major])
    assert row["command"].endswith(f"Workloads.exe planted count={COUNT}")


def test_planted_objects_are_counted_exactly(clrlens, clrlens_exe, planted, tmp_path):
    dump = tmp_path / "heap.gcdump"
    for _ in range(2):  # the second replaces the first, and needs the types named anew
        result = clrlens_exe.run("heap", "collect", "-p", planted.pid, "-o", windows_path(dump))
        assert "warning" not in result.stderr
        assert has_planted(clrlens, dump, COUNT)
    assert list(tmp_path.iterdir()) == [dump]
