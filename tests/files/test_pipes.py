"""Every command that reads a file says the same, word for word, when the file is a pipe."""

import gzip

import pytest
from harness.released import releases, unpack_files

TRACE, WALK, DUMP = "rewritten.nettrace", "leaks.nettrace", "agent.gcdump"
HEAP_COMMANDS = ["heap types", "heap suspects", "heap dominators", "heap paths --type *String",
                 "heap generations", f"heap diff {DUMP}", "export --to folded --metric heap -o -",
                 "sql @ SELECT(count(*))FROM(objects)", "info", "view -o -", "sql -o -",
                 "diagnose"]
TRACE_COMMANDS = ["info", "stats", "events", "events --stacks", "report", "merge -o -",
                  "merge cpu.nettrace -o -", "view -o -", "sql -o -", "export --to folded -o -",
                  "export --to pprof -o -", f"diff {TRACE}", f"diff @ {TRACE} -o -", "diagnose",
                  *(f"report {name}" for name in ["findings", "gc", "alloc", "cpu", "exceptions",
                                                  "contention", "threads", "jit", "loader",
                                                  "startup", "requests", "files"])]
CASES = [
    *((TRACE, command) for command in TRACE_COMMANDS),
    *((name, command) for name in (WALK, DUMP) for command in HEAP_COMMANDS),
    ("cpu.nettrace", "export --to chromium -o -"),
    ("cpu.nettrace", "export --to speedscope --by-thread -o -"),
    (WALK, "leaks"),
    (WALK, "sql @ SELECT(count(*))FROM(gc),(types)"),
    (DUMP, "export --to folded -o -"),
    (DUMP, f"diff {DUMP}"),
    (DUMP, f"view {TRACE} -o -"),
    (DUMP, f"sql {TRACE} @ SELECT(count(*))FROM(gc),(types)"),
]

FAULTS = {
    "twice": lambda content: content * 2,
    "gzipped twice": lambda content: gzip.compress(content, 1) * 2,
    "followed by zeroes": lambda content: content + bytes(4096),
    "cut": lambda content: content[:-1000],
    "with a wrong checksum": lambda content: gzip.compress(content, 1)[:-8] + bytes(8),
    "with a hole": lambda content: content[:9000] + bytes(9000) + content[18000:],
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return unpack_files(releases()[-1], tmp_path_factory.mktemp("released"))


@pytest.fixture
def compare(clrlens, files, tmp_path):
    """Runs a command on both under one name, at its @ or else at its end, and gives the result."""
    path = tmp_path / "clrlens"  # which is also the title of an export from a pipe

    def run(command, content):
        words = [path if word == "@" else word
                 for word in (command if "@" in command else f"{command} @").split()]
        path.write_bytes(content)
        from_file = clrlens.run(*words, cwd=files, code=None)
        path.unlink()
        path.symlink_to("/dev/stdin")
        assert clrlens.run(*words, cwd=files, code=None, stdin=content) == from_file
        return from_file

    return run


@pytest.mark.parametrize("name, command", CASES)
def test_a_whole_file(compare, files, name, command):
    result = compare(command, (files / name).read_bytes())
    assert result.code == 0 and result.output, result.stderr


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name, command", [
    ("copied.nettrace", "info"), ("copied.nettrace", "report gc"), (TRACE, "stats"),
    (TRACE, "merge -o -"), (WALK, "heap types")])
def test_a_faulty_trace_is_flagged(compare, files, name, command, fault):
    result = compare(command, FAULTS[fault]((files / name).read_bytes()))
    assert "incomplete" in result.stderr or "damaged" in result.stderr


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_dump(compare, files, fault):
    compare("heap types", FAULTS[fault]((files / DUMP).read_bytes()))
