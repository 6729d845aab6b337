"""Lines, native names and declaring types, from real assemblies and libraries."""

import os
import re
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from xml.etree import ElementTree

import pytest
from harness import ROOT, Target, Tool, Workload, compile_program
from harness.kernel import in_own_root, need_perf_events
from harness.programs import workloads_dll

NAMING = "Workloads.Naming."
EVENTS = ["--providers", "Workloads-Naming"]
HEAP_WALK = ["--providers", "Microsoft-Windows-DotNETRuntime:0x1980001:5"]
TURN = "libspinner.so!Spinner::turn"


def start_copy(runtime, folder, dll=None):
    """Runs the scenario from a folder that the test may change."""
    app = shutil.copytree((dll or workloads_dll()).parent, folder / "app")
    return Target(Tool([runtime.dotnet, app / "Workloads.dll"]), "naming")


def record(clrlens, target, trace, flags, *commands):
    with clrlens.start("record", "-p", target.pid, "-o", trace, *flags) as job:
        job.wait_for_output("Recording")
        for command in commands:
            target.ask(command)
        job.stop()
    return trace


def callers(clrlens, trace, *flags):
    """For each event, the place that it claims and that of the frame which called the logger."""
    text = clrlens.run("events", trace, "--event", "Called", "--stacks", "--format", "xml",
                       *flags).stdout
    claimed = [(row["fields"]["file"], row["fields"]["line"])
               for row in clrlens.rows("events", trace, "--event", "Called")]
    found = []
    for stack in ElementTree.fromstring(text).iter("StackTrace"):
        frame = stack[[each.get("FullMethodName") for each in stack].index(NAMING + "Log") + 1]
        found.append((frame.get("SourceFile"), int(frame.get("Line", 0))))
    assert len(claimed) == 11
    return claimed, found


def has_lines(clrlens, trace, *flags):
    claimed, found = callers(clrlens, trace, *flags)
    assert found in (claimed, [(None, 0)] * len(claimed))
    return found == claimed


def test_frames_have_the_line_of_their_call(clrlens, start_workload, tmp_path):
    trace = record(clrlens, start_workload("naming"), tmp_path / "t.nettrace", EVENTS, "log")
    claimed, found = callers(clrlens, trace)
    assert found == claimed

    line = claimed[0][1]
    text = clrlens.run("events", trace, "--event", "Called", "--stacks").stdout
    assert f"at {NAMING}Branches in Naming.cs:{line}\n" in text
    assert NAMING + "Branches" in clrlens.rows("events", trace, "--event", "Called",
                                               "--stacks")[0]["stack"]
    query = f"SELECT DISTINCT line FROM frames WHERE name = '{NAMING}Branches' ORDER BY line"
    assert clrlens.rows("sql", trace, query) == [{"line": line}, {"line": line + 2}]


def test_a_report_shows_lines(clrlens, default_runtime, tmp_path):
    with Workload(default_runtime, "troubles") as target:
        trace = record(clrlens, target, tmp_path / "t.nettrace", ["--event", "Exception*"],
                       "throw count=3")
    text = clrlens.run("report", "exceptions", trace).stdout
    [line] = set(re.findall(r"at Workloads\.Program\.Main in Program\.cs:(\d+)", text))
    source = (ROOT / "samples/Workloads/Program.cs").read_text().splitlines()
    assert "Obey" in source[int(line) - 1]


def test_a_pdb_is_found_elsewhere_but_only_that_of_the_build(clrlens, default_runtime, tmp_path):
    with start_copy(default_runtime, tmp_path) as target:
        trace = record(clrlens, target, tmp_path / "t.nettrace", EVENTS, "log")
    beside = tmp_path / "app/Workloads.pdb"
    pdb = beside.read_bytes()
    [module] = clrlens.rows("events", trace, "--event", "ModuleDCEnd", "--where",
                            "ModuleILPath ~ *Workloads.dll")
    guid = module["fields"]["ManagedPdbSignature"].replace("-", "")

    beside.write_bytes(pdb.replace(bytes.fromhex(guid[16:]), bytes(8)))
    assert not has_lines(clrlens, trace)
    assert "not of the build that ran" in clrlens.run("events", trace, "--stacks").stderr
    beside.unlink()
    os.mkfifo(beside)
    assert not has_lines(clrlens, trace)
    for index, name in enumerate(["Workloads.pdb", f"workloads.pdb/{guid}FFFFFFFF/workloads.pdb"]):
        store = tmp_path / str(index)
        (store / name).parent.mkdir(parents=True)
        (store / name).write_bytes(pdb)
        assert has_lines(clrlens, trace, "--symbols", store)
    assert "not a directory" in clrlens.run("events", trace, "--symbols", trace, code=2).stderr


def test_an_embedded_pdb_gives_lines(clrlens, default_runtime, tmp_path):
    dll = compile_program("Workloads", ROOT / "samples/Workloads", "3.1.0",
                          options=["-debug:embedded"])
    assert not dll.with_suffix(".pdb").exists()
    with start_copy(default_runtime, tmp_path, dll) as target:
        assert has_lines(clrlens, record(clrlens, target, tmp_path / "t.nettrace", EVENTS, "log"))


def build_spinner(folder):
    library = folder / "libspinner.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-O0", "-Wl,--build-id", "-o", library,
                    ROOT / "tests/harness/spinner.c"], check=True)
    return library


def record_spinning(clrlens, target, trace):
    need_perf_events()
    return record(clrlens, target, trace, ["--cpu", *EVENTS], "spin", "log")


def spinning_stack(clrlens, trace, *flags):
    rows = clrlens.rows("events", trace, "--event", "cpu", "--stacks", *flags)
    stacks = [row["stack"] for row in rows if row["stack"][1:2] == ["libspinner.so!spin"]]
    return max(stacks, key=stacks.count)


def test_a_recording_keeps_its_names_when_the_files_are_gone(clrlens, oracle, default_runtime,
                                                             tmp_path):
    library = build_spinner(tmp_path)
    with start_copy(default_runtime, tmp_path) as target:
        target.ask(f"load library={library}")
        trace = record_spinning(clrlens, target, tmp_path / "t.nettrace")
    library.unlink()
    shutil.rmtree(tmp_path / "app")

    stack = spinning_stack(clrlens, trace)
    assert stack[0] == TURN and NAMING + "Obey" in stack
    assert has_lines(clrlens, trace)
    assert "Spinner::turn" in {row["method"] for row in oracle.run("frames", trace).rows}


@pytest.mark.root
def test_files_are_read_in_a_container_even_when_deleted(clrlens, default_runtime, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"]).returncode != 0:
        pytest.skip("mount namespaces are forbidden here")
    outside, inside = shutil.copytree(workloads_dll().parent, tmp_path / "app"), tmp_path / "inside"
    inside.mkdir()
    library = build_spinner(outside)
    prefix = ["unshare", "--mount", "sh", "-c",
              f'mount --bind {outside} {inside} && exec "$@"', "-"]
    with Target(Tool([default_runtime.dotnet, inside / "Workloads.dll"]), "naming",
                prefix=prefix) as target:
        target.ask(f"load library={inside / library.name}")
        library.unlink()
        trace = record_spinning(clrlens, target, tmp_path / "t.nettrace")
        clrlens.run("heap", "collect", "--via=agent", "-p", target.pid, "-o",
                    tmp_path / "heap.gcdump")
    assert spinning_stack(clrlens, trace)[0] == TURN
    assert has_lines(clrlens, trace)
    assert_declared(clrlens, tmp_path / "heap.gcdump")


@pytest.mark.root
def test_a_path_in_a_container_is_not_tried_on_the_host(clrlens, default_runtime, tmp_path):
    app = shutil.copytree(workloads_dll().parent, tmp_path / "app")
    hidden = f"mount --bind /dev/null /mnt{app}/Workloads.pdb"
    with Target(Tool([default_runtime.dotnet, app / "Workloads.dll"]), "naming",
                prefix=in_own_root(hidden)) as target:
        target.ask(f"load library={build_spinner(app)}")
        trace = record_spinning(clrlens, target, tmp_path / "t.nettrace")
    (app / "Workloads.pdb").unlink()
    assert spinning_stack(clrlens, trace)[0] == TURN and not has_lines(clrlens, trace)


def record_stripped(clrlens, runtime, tmp_path):
    """The trace, the library's build id, and the contents of its debug file, which is gone."""
    library, debug = build_spinner(tmp_path), tmp_path / "kept"
    subprocess.run(["objcopy", "--only-keep-debug", library, debug], check=True)
    subprocess.run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", library], check=True)
    contents = debug.read_bytes()
    debug.unlink()
    with Workload(runtime, "naming") as target:
        target.ask(f"load library={library}")
        trace = record_spinning(clrlens, target, tmp_path / "t.nettrace")
    assert re.fullmatch(r"libspinner\.so\+0x[0-9a-f]+", spinning_stack(clrlens, trace)[0])
    notes = subprocess.check_output(["readelf", "-n", library], text=True)
    return trace, notes.partition("Build ID: ")[2].split()[0], contents


def test_a_stripped_library_is_named_later_by_its_debug_file(clrlens, default_runtime, tmp_path):
    trace, build, contents = record_stripped(clrlens, default_runtime, tmp_path)
    debug = tmp_path / "kept"
    for index, name in enumerate(["libspinner.so.dbg", f".build-id/{build[:2]}/{build[2:]}.debug",
                                  f"_.debug/elf-buildid-sym-{build}/_.debug"]):
        store = tmp_path / str(index)
        (store / name).parent.mkdir(parents=True)
        (store / name).write_bytes(contents)
        assert spinning_stack(clrlens, trace, "--symbols", store)[0] == TURN
    debug.write_bytes(contents.replace(bytes.fromhex(build), bytes(20)))
    assert spinning_stack(clrlens, trace)[0] != TURN
    debug.write_bytes(contents)
    assert spinning_stack(clrlens, trace)[0] == TURN


class SymbolServer(HTTPServer):
    """Serves `files` by path on a free loopback port, and notes what it is `asked` for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.asked.append(self.path)
            body = self.server.files.get(self.path)
            self.send_response(self.server.missing if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    def __init__(self):
        super().__init__(("127.0.0.1", 0), self.Handler)
        self.files, self.asked, self.missing = {}, [], 404
        self.url = f"http://127.0.0.1:{self.server_port}/a;b&c$(d)"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


def test_debug_files_come_from_a_server_only_when_asked(clrlens, default_runtime, tmp_path, enter):
    trace, build, contents = record_stripped(clrlens, default_runtime, tmp_path)
    server = enter(SymbolServer())
    microsofts = f"/a;b&c$(d)/_.debug/elf-buildid-sym-{build}/_.debug"
    debuginfods = f"/a;b&c$(d)/buildid/{build}/debuginfo"

    def read(cache):
        server.asked.clear()
        return clrlens.run("events", trace, "--event", "cpu", "--stacks", "--symbol-server",
                           server.url, env={"XDG_CACHE_HOME": str(cache), "no_proxy": "*"})

    assert not server.asked
    missing = read(tmp_path / "cache")
    assert TURN not in missing.stdout and not missing.stderr and microsofts in server.asked

    server.files = {microsofts: contents.replace(bytes.fromhex(build), bytes(20))}
    wrong = read(tmp_path / "cache")
    assert TURN not in wrong.stdout and "not the build that ran" in wrong.stderr

    for index, path in enumerate([microsofts, debuginfods]):
        server.files = {path: contents}
        assert TURN in read(tmp_path / f"cache{index}").stdout and path in server.asked
        assert TURN in read(tmp_path / f"cache{index}").stdout and path not in server.asked
    assert TURN in read(trace / "no folder").stdout

    server.files, server.missing = {}, 503
    assert "503" in read(tmp_path / "cache").stderr and len(server.asked) == 1
    assert "http://" in clrlens.run("events", trace, "--symbol-server", "-o", code=2).stderr


def assert_declared(clrlens, heap):
    counts = {row["type"]: row["count"] for row in clrlens.rows("heap", "types", heap)}
    assert counts.items() >= {
        NAMING + "Left.Twin": 3,
        NAMING + "Right.Twin": 1,
        NAMING + "Right.Twin[,]": 1,
        NAMING + f"Outer<{NAMING}Left.Twin>.Inner<System.Int32>": 1,
        f"System.Collections.Generic.Dictionary<System.String, {NAMING}Left.Twin>.Entry[]": 1,
    }.items()
    roots = {row["path"][0] for row in clrlens.rows("heap", "paths", heap, "--type", "*.Twin")}
    assert roots == {f"static {NAMING}Left.onlyLeftHasThis", "static bothHaveThis"}


@pytest.mark.runtimes(since=8)
def test_both_routes_name_nested_types_and_statics(clrlens, start_workload, tmp_path):
    target = start_workload("naming")
    for route in ("agent", "eventpipe"):
        clrlens.run("heap", "collect", "-p", target.pid, "--via", route, "-o", tmp_path / route)
        assert_declared(clrlens, tmp_path / route)


def test_namesakes_stay_apart_without_their_assembly(clrlens, default_runtime, tmp_path):
    with start_copy(default_runtime, tmp_path) as target:
        plain = record(clrlens, target, tmp_path / "plain.nettrace", HEAP_WALK)
    assert_declared(clrlens, plain)
    shutil.copy(default_runtime.libraries / "System.Linq.dll", tmp_path / "app/Workloads.dll")

    twins = {row["type"]: row["count"] for row in clrlens.rows("heap", "types", plain)
             if row["type"].endswith(".Twin")}
    assert sorted(twins.values()) == [1, 3]
    assert all(re.fullmatch(r"Type\(Workloads\.dll:0x2\w{6}\)\.Twin", name) for name in twins)
    paths = clrlens.rows("heap", "paths", plain, "--type", "*.Twin")
    assert {row["path"][0] for row in paths} == {"static onlyLeftHasThis", "static bothHaveThis"}

    found = clrlens.run("heap", "types", plain, "--top", "0", "--symbols", workloads_dll().parent)
    assert ".Twin" in found.stdout and "Type(Workloads.dll" not in found.stdout
    query = "select type from types where type like '%.Twin'"
    names = [row["type"] for row in clrlens.rows("sql", plain, query, "--symbols",
                                                 workloads_dll().parent)]
    assert len(names) == 2 and not any("Type(" in name for name in names)


def test_a_recording_keeps_the_declarations_of_its_heap_walk(clrlens, default_runtime, tmp_path):
    need_perf_events()
    with start_copy(default_runtime, tmp_path) as target:
        trace = record(clrlens, target, tmp_path / "t.nettrace", ["--cpu", *HEAP_WALK])
    shutil.rmtree(tmp_path / "app")
    assert_declared(clrlens, trace)
