"""What people type by habit or by mistake gets a message that names the right words."""

import pytest
from harness.released import releases, unpack_files


@pytest.mark.parametrize("words, hint", [
    ("collect -p 1", "'clrlens record' for a trace, or 'clrlens heap collect'"),
    ("gcdump collect -p 1", "'clrlens heap collect'"),
    ("gcdump report a.gcdump", "'clrlens heap types'"),
    ("heap report a.gcdump", "'clrlens heap types'"),
    ("trace", "'clrlens record'"),
    ("monitor -p 1", "'clrlens top'"),
    ("stack report -p 1", "'clrlens stacks'"),
    ("convert a.nettrace", "'clrlens export"),
    ("a.nettrace", "'clrlens report FILE'"),
    ("heap a.gcdump", "'clrlens heap suspects FILE'"),
    ("-p 1 top", "comes before its options"),
    ("heap tyeps", "Did you mean heap types"),
    ("top 1234", "-p 1234"),
    ("top Shop", "-n NAME"),
    ("record dotnet Shop.dll", "after '--'"),
    ("heap collect -p 1 a.gcdump", "-o a.gcdump"),
    ("heap paths a.gcdump Session", "--type '*Session'"),
    ("report -p 1", "'clrlens record -p PID'"),
    ("report a.nettrace topN -n 5", "'clrlens report cpu FILE --top N'"),
    ("report http a.nettrace", "requests"),
    ("report leaks a.nettrace", "'clrlens leaks FILE'"),
    ("ps extra", "'clrlens ps --help'")])
def test_wrong_usage_names_the_right_one(clrlens, words, hint):
    assert hint in clrlens.run(*words.split(), code=2).stderr


@pytest.mark.parametrize("command", ["leaks", "heap types"])
def test_a_pid_in_place_of_a_file(clrlens, command):
    assert "-p 1234" in clrlens.run(*command.split(), "1234", code=1).stderr


@pytest.mark.parametrize("pid", [0, 2**32, 2**32 + 1, 2**63])
@pytest.mark.parametrize("command", ["export --to folded -o -", "heap types"])
def test_a_pid_out_of_range_picks_no_heap(clrlens, tmp_path, command, pid):
    dump = unpack_files(releases()[-1], tmp_path) / "agent.gcdump"
    result = clrlens.run(*command.split(), dump, "--pid", pid, code=2)
    assert f"'{pid}' is not a process id" in result.stderr
