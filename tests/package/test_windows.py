"""The zip for Windows."""

import re
import sys
import zipfile

import pytest

from harness import BINARY, ROOT, Tool
from harness.packages import BUILD_TIMEOUT, VERSION, make_packages

pytestmark = [pytest.mark.wide, pytest.mark.timeout(2 * BUILD_TIMEOUT)]

NAME = f"clrlens-{VERSION}-windows-amd64"
WINDOWS_OWN = re.compile(
    r"(advapi32|bcrypt|kernel32|msvcrt|ntdll|shell32|tdh|ws2_32|api-ms-.*)\.dll")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    output = make_packages(tmp_path_factory.mktemp("windows"), arch="windows").folder
    with zipfile.ZipFile(output / f"{NAME}.zip") as archive:
        archive.extractall(output)
    return output / NAME


def test_it_has_every_dll_that_windows_lacks(folder):
    headers = Tool(["x86_64-w64-mingw32-objdump", "-p"]).run(
        folder / "clrlens.exe", *folder.glob("*.dll")).stdout
    needed = set(re.findall(r"dll name: (\S+)", headers.lower()))
    assert {name for name in needed if not WINDOWS_OWN.fullmatch(name)} == {
        file.name for file in folder.glob("*.dll")}


def test_it_has_the_notice_of_every_dependency(folder):
    notices = (folder / "NOTICES.txt").read_text()
    sources = set(re.findall(r"^([a-z][\w.+-]*) \d.*\n=+\n\n.", notices, re.MULTILINE))
    assert sources >= {"gcc-mingw-w64", "glibc", "libexpat", "libsqlite", "libz-mingw-w64",
                       "mingw-w64", "utf8proc", "vc14_runtime", "xxhash"}
    for text in ("Thai Open Source Software Center", "MICROSOFT SOFTWARE LICENSE TERMS", "preact"):
        assert text in notices


def test_its_program_passes_the_tests(folder):
    Tool([sys.executable, "-m", "pytest", "-q", "tests/windows"]).run(
        env={"CLRLENS": str(BINARY), "CLRLENS_EXE": str(folder / "clrlens.exe")}, cwd=ROOT,
        timeout=BUILD_TIMEOUT)
