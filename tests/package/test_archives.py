"""What the tarball and the Debian packages hold."""

import json
import re
import tarfile

import pytest

from harness import ROOT, Tool, need_program
from harness.packages import BUILD_TIMEOUT, EPOCH, VERSION

pytestmark = pytest.mark.timeout(BUILD_TIMEOUT)

GENERATED = {
    "share/man/man1/clrlens.1": ["manual"],
    "share/bash-completion/completions/clrlens": ["completion", "bash"],
    "share/zsh/site-functions/_clrlens": ["completion", "zsh"],
    "share/fish/vendor_completions.d/clrlens.fish": ["completion", "fish"],
}


def test_the_tarball_has_one_small_static_stripped_binary(packages, prefix):
    with tarfile.open(packages.tarball) as tarball:
        members = tarball.getmembers()
    [binary] = [member for member in members if member.isfile() and member.mode & 0o111]
    assert binary.name == f"clrlens-{VERSION}-linux-{packages.arch}/bin/clrlens"
    assert binary.size <= 8_000_000
    assert {(each.uid, each.mtime, each.mode | 0o111) for each in members} == {(0, EPOCH, 0o755)}

    sections = Tool(["readelf", "--sections", "--wide"]).run(prefix / "bin/clrlens").stdout
    assert ".text" in sections
    assert not re.findall(r"\.(?:interp|dynamic|symtab|debug_\w+)", sections)


def test_it_has_the_manual_and_completions_of_that_binary(prefix):
    clrlens = Tool([prefix / "bin/clrlens"])
    assert clrlens.run("--version").stdout == f"clrlens {VERSION}\n"
    for path, arguments in GENERATED.items():
        assert (prefix / path).read_bytes() == clrlens.run(*arguments).output


def test_it_has_the_notice_of_every_dependency(prefix):
    notices = (prefix / "share/doc/clrlens/NOTICES").read_text()
    sources = re.findall(r"^([a-z][\w.+-]*) \d\S*\n=+\n\n.", notices, re.MULTILINE)
    assert {"elfutils", "expat", "glibc", "jansson", "libiberty", "sqlite3", "utf8proc", "xxhash",
            "libevent", "libyaml", "zlib"} < set(sources)
    assert any(source.startswith("gcc") for source in sources)
    for text in ("To relink", "Version 2.1, February 1999", "GCC RUNTIME LIBRARY EXCEPTION",
                 "GNU LESSER GENERAL PUBLIC LICENSE Version 3"):
        assert text in " ".join(notices.split())

    locked = json.loads((ROOT / "web/package-lock.json").read_text())["packages"]
    for path, entry in locked.items():
        if path and not entry.get("dev"):
            name = path.rpartition("node_modules/")[2]
            assert f"{name} {entry['version']}" in " ".join(notices.split())


def test_no_file_names_the_checkout(packages, prefix, tmp_path):
    for deb in packages.folder.glob("*.deb"):
        Tool(["dpkg-deb"]).run("--raw-extract", deb, tmp_path / deb.name)
    files = [file for folder in (prefix, tmp_path) for file in folder.rglob("*") if file.is_file()]
    assert [file for file in files if f"{ROOT}/".encode() in file.read_bytes()] == []


def test_lintian_finds_no_fault(packages):
    lintian = Tool([need_program("lintian"), "--fail-on", "error,warning"])
    assert lintian.run(*packages.folder.glob("*.deb"), timeout=BUILD_TIMEOUT).stdout == ""


@pytest.mark.root
def test_dpkg_installs_it_on_an_empty_machine_and_removes_it(packages, prefix, tmp_path):
    (tmp_path / "var/lib/dpkg").mkdir(parents=True)
    dpkg = Tool(["dpkg", f"--root={tmp_path}", "--log=/dev/null", "--path-include=*"])
    dpkg.run("--install", packages.deb("clrlens"))
    assert dpkg.run("--verify", "clrlens").stdout == ""
    assert VERSION in Tool(["chroot", tmp_path, "/usr/bin/clrlens"]).run("--version").stdout
    for path in ("man/man1/clrlens.1.gz", "zsh/vendor-completions/_clrlens",
                 "bash-completion/completions/clrlens", "fish/vendor_completions.d/clrlens.fish",
                 "doc/clrlens/NOTICES"):
        assert (tmp_path / "usr/share" / path).stat().st_size > 0
    dpkg.run("--remove", "clrlens")
    assert not (tmp_path / "usr").exists()


def test_a_program_builds_against_the_library_s_packages(packages, tmp_path):
    for name in ("libclrlens0", "libclrlens-dev"):
        Tool(["dpkg-deb"]).run("--extract", packages.deb(name), tmp_path)
    [module] = tmp_path.rglob("clrlens.pc")
    flags = Tool(["pkg-config", "--cflags", "--libs"]).run(module).stdout.split()
    example = tmp_path / "usr/share/doc/libclrlens-dev/examples/heap_watch.c"
    Tool(["cc"]).run(example, *flags, f"-Wl,-rpath,{module.parents[1]}", "-o", tmp_path / "example")
    assert "usage: heap_watch" in Tool([tmp_path / "example"]).run(code=None).stderr

    needs = Tool(["dpkg-deb", "--field"]).run(packages.deb("libclrlens0"), "Depends").stdout
    assert {"libc6", "libexpat1", "zlib1g"} < set(needs.split())


@pytest.mark.parametrize(("fault", "message"), [
    ("cp /bin/true", "not linked statically"),
    ("truncate --size 8000001", "may take 8000000 at most"),
], ids=["dynamic", "large"])
def test_a_binary_that_breaks_a_promise_is_not_packaged(packages, tmp_path, fault, message):
    """The real build gives no such binary, so a stand-in for cmake spoils what it installs."""
    cmake = tmp_path / "cmake"
    cmake.write_text(f"""#!/bin/sh
        {need_program("cmake")} "$@" || exit
        [ ! -f "$DESTDIR/usr/bin/clrlens" ] || [ -z "$DESTDIR" ] ||
            {fault} "$DESTDIR/usr/bin/clrlens"
        """)
    cmake.chmod(0o755)
    script = Tool(["sh", "-c", 'PATH=$0:$PATH exec "$@"', tmp_path, ROOT / "scripts/package"])
    assert message in script.run("--output", tmp_path / "dist", code=1).stderr
    assert list(tmp_path.glob("dist/*")) == []
