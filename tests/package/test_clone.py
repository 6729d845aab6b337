"""From a git URL to an installed clrlens, which then has to do without its checkout."""

import shutil

import pytest

from harness import ROOT, Tool, Workload, need_program
from harness.packages import BUILD_TIMEOUT, make_packages
from harness.planted import has_planted

pytestmark = [pytest.mark.wide, pytest.mark.timeout(BUILD_TIMEOUT)]

COUNT = 10_000


def publish(repository):
    """A repository of the working tree as it is now, so that no change has to be committed."""
    git = Tool([need_program("git"), "-c", "user.name=test", "-c", "user.email=test@test.invalid"],
               {"GIT_CONFIG_GLOBAL": "/dev/null"})
    git.run("init", "--bare", repository)
    for command in (["add", "--all"], ["commit", "--message", "Snapshot"]):
        git.run("--git-dir", repository, "--work-tree", ROOT, *command, cwd=ROOT)
    return f"file://{repository}"


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    """The folder that has `dist`, `prefix` and `staged` from a clone which is gone."""
    folder = tmp_path_factory.mktemp("outcome")
    clone = folder / "a clone"
    Tool(["git"]).run("clone", publish(folder / "clrlens.git"), clone)
    Tool([clone / "scripts/build"]).run(timeout=BUILD_TIMEOUT)
    install = Tool(["cmake", "--install", clone / "build"])
    install.run("--prefix", folder / "prefix")
    install.run("--prefix", "/opt/tools", env={"DESTDIR": str(folder / "staged")})
    make_packages(folder / "dist", clone)
    assert Tool(["git", "status", "--porcelain"]).run(cwd=clone).stdout == ""
    shutil.rmtree(clone)
    return folder


def files_in(folder):
    return {str(file.relative_to(folder)) for file in folder.rglob("*") if file.is_file()}


@pytest.mark.parametrize("route", ["agent", "snapshot"])
def test_it_dumps_a_live_heap(outcome, default_runtime, tmp_path, route):
    clrlens = Tool([outcome / "prefix/bin/clrlens"])
    with Workload(default_runtime, "planted", f"count={COUNT}") as target:
        clrlens.run("heap", "collect", "-p", target.pid, "--via", route, "-o", "heap", cwd=tmp_path)
        assert target.finish() == 0
    assert has_planted(clrlens, tmp_path / "heap", COUNT)
    clrlens.run("view", "heap", "--no-open", "-o", "page.html", cwd=tmp_path)
    assert "<title>clrlens</title>" in (tmp_path / "page.html").read_text()


def test_cmake_installs_all_that_the_tarball_has(outcome, prefix):
    installed = files_in(outcome / "prefix")
    assert files_in(prefix) - installed == {"share/doc/clrlens/NOTICES"}
    assert files_in(outcome / "staged") == {f"opt/tools/{path}" for path in installed}


def test_its_packages_are_the_same_to_the_byte(outcome, packages):
    if "ccache" in (ROOT / "build/CMakeCache.txt").read_text():
        pytest.skip("ccache rewrites the paths in the debug information, and so the build id")
    assert files_in(outcome / "dist") == files_in(packages.folder)
    assert [file.name for file in packages.folder.iterdir()
            if file.read_bytes() != (outcome / "dist" / file.name).read_bytes()] == []
