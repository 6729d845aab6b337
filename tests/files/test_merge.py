"""`merge`, and several FILEs, on small traces whose every byte is known."""

import struct

import pytest

RUNTIME = "Microsoft-Windows-DotNETRuntime"
MILLISECOND = 1_000_000
METADATA, EVENTS, THREADS = 3, 2, 6


def varuint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varuint(number >> 7)


def sized(content):
    return struct.pack("<H", len(content)) + content


def block(kind, content):
    return struct.pack("<I", kind << 24 | len(content)) + content


@pytest.fixture
def write(tmp_path):
    """Writes the runtime's FinalizeObject, whose two pointers hold the event's time in ms."""

    def run(name, times, pid=1, date=0, clock=0, pointer="Q", step=1, is_cut=False):
        header = struct.pack("<8HQQII", 2024, 1, 1, 1, 0, 0, date // 1000, date % 1000,
                             clock, 10**9, struct.calcsize(pointer), 0)
        kind = b"\1" + bytes([len(RUNTIME)]) + RUNTIME.encode() + b"\x1d\0\0\0" + sized(b"")
        rows, last = b"", clock + times[-1] * MILLISECOND
        for before, time in zip([0, *times], times):
            payload = struct.pack(f"<2{pointer}H", time, time, 9)
            rows += (b"\xc7\1" + varuint(step - 1) + b"\1\0\1" +
                     varuint((time - before) * MILLISECOND + (0 if rows else clock)) +
                     varuint(len(payload)) + payload)
        (tmp_path / name).write_bytes(
            b"Nettrace" + struct.pack("<3I", 0, 6, 0) + block(1, header) +
            block(METADATA, b"\0\0" + sized(kind)) +
            block(THREADS, sized(b"\1\2" + varuint(pid) + b"\3\7")) +
            block(EVENTS, struct.pack("<HHQQ", 20, 1, clock, last) + rows) +
            (b"" if is_cut else block(0, b"")))
        return tmp_path / name

    return run


def timeline(clrlens, *arguments):
    return [(row["time_ms"], row["pid"]) for row in clrlens.rows("events", *arguments)]


def test_one_machine_is_aligned_by_its_clock(clrlens, write):
    later = write("later", [0, 2], pid=2, date=1, clock=10**9 + 1_750_000)
    assert timeline(clrlens, later, write("first", [1, 3], clock=10**9)) == [
        (1, 1), (1.75, 2), (3, 1), (3.75, 2)]


def test_machines_are_aligned_by_their_dates_and_offsets(clrlens, write):
    files = [write("a", [0, 50]), write("b", [0], pid=2, date=20, clock=10**12)]
    assert timeline(clrlens, *files) == [(0, 1), (20, 2), (50, 1)]
    assert timeline(clrlens, *files, "--offset", "b=5ms") == [(0, 1), (25, 2), (50, 1)]
    assert timeline(clrlens, *files, "--offset", f"{files[1]}=-30ms") == [(0, 2), (10, 1), (60, 1)]


@pytest.mark.parametrize("offset, complaint", [
    ("web-3=1s", "Did you mean web-"), ("1s", "which of the files"), ("db=soon", "Write it like")])
def test_a_wrong_offset_is_explained(clrlens, write, offset, complaint):
    files = [write(name, [0]) for name in ("web-1", "web-2", "db")]
    assert complaint in clrlens.run("info", *files, "--offset", offset, code=2).stderr


def test_a_gap_is_a_warning(clrlens, write, tmp_path):
    files = [write("a", [0, 1000]), write("b", [0], pid=2, date=3000)]
    result = clrlens.run("merge", *files, "-o", tmp_path / "out")
    assert f"do not overlap in time: {files[1]} begins 2.00 s after" in result.stderr
    assert timeline(clrlens, tmp_path / "out") == [(0, 1), (1000, 1), (3000, 2)]


def test_pointer_sizes_mix_for_us_and_for_traceevent(clrlens, oracle, write, tmp_path):
    files = [write("narrow", [1, 3], pointer="I"), write("wide", [2], pid=2)]
    clrlens.run("merge", *files, "-o", merged := tmp_path / "out.nettrace")
    assert clrlens.rows("events", merged) == clrlens.rows("events", *files)
    for rows in clrlens.rows("events", merged), oracle.run("events", merged).rows:
        assert [(row["fields"]["ObjectID"], row["fields"]["ClrInstanceID"]) for row in rows] == [
            (1, 9), (2, 9), (3, 9)]


def test_loss_and_a_cut_carry_over(clrlens, write, tmp_path):
    files = [write("lossy", [1, 3], step=4), write("cut", [2], pid=2, is_cut=True)]
    result = clrlens.run("merge", *files, "-o", tmp_path / "out")
    assert "lossy is incomplete: 6 events" in result.stderr
    assert "cut is incomplete: it is cut short" in result.stderr
    for inputs in files, [tmp_path / "out"]:
        [info] = clrlens.rows("info", *inputs)
        assert (info["events"], info["lost_events"], info["cut_short"]) == (3, 6, True)


def test_the_output_may_be_an_input_which_no_failure_damages(clrlens, write, tmp_path):
    first, second = write("a", [1]), write("b", [0, 2], pid=2)
    before = first.read_bytes()
    (junk := tmp_path / "junk").write_text("no trace at all")
    assert "junk" in clrlens.run("merge", first, junk, "-o", first, code=1).stderr
    assert first.read_bytes() == before
    for _ in range(2):
        clrlens.run("merge", first, "-", "-o", first, stdin=second.read_bytes())
        assert timeline(clrlens, first) == [(0, 2), (1, 1), (2, 2)]


def test_a_damaged_input_is_not_replaced(clrlens, write):
    first, second = write("a", [1]), write("b", [0, 2], pid=2)
    first.write_bytes(joined := first.read_bytes() + write("c", [3], pid=3).read_bytes())
    assert "would be lost" in clrlens.run("merge", first, second, "-o", first, code=2).stderr
    assert first.read_bytes() == joined
    clrlens.run("merge", first, second, "-o", second)


def test_hundreds_of_machines_with_one_pid(clrlens, write, tmp_path):
    files = [write(f"{i}", [i, 1000 + i], clock=i * 10**9) for i in range(300)]
    clrlens.under("prlimit", "--nofile=64:").run("merge", *files, "-o", tmp_path / "out")
    events = timeline(clrlens, tmp_path / "out")
    assert [time for time, _ in events] == [*range(300), *range(1000, 1300)]
    pids = [pid for _, pid in events]
    assert pids[:300] == pids[300:] and len(set(pids)) == 300 and max(pids) < 2**31
    assert pids[:3] == [1, 10_000_001, 20_000_001]
