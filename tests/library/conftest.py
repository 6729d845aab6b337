"""The library as its users get it: installed outside the checkout, and found by pkg-config."""

import pytest

from harness import BINARY, ROOT, Tool, need_program

from .embedding import Installation, Probe


@pytest.fixture(scope="session")
def installed(tmp_path_factory):
    """That of the build which CLRLENS names."""
    return Installation(BINARY.parent, tmp_path_factory.mktemp("prefix"))


@pytest.fixture(scope="session")
def probe(installed):
    Tool([need_program("localedef")]).run("--no-archive", "-i", "de_DE", "-f", "ISO-8859-1",
                                          installed.prefix / "de_DE")
    tool = installed.compile("probe", *ROOT.glob("tests/library/probe/*.c"), "-D_GNU_SOURCE",
                             "-pthread")
    return Probe(Tool(tool.command,
                      {**tool.env, "LOCPATH": str(installed.prefix), "LC_ALL": "de_DE"}))


@pytest.fixture(scope="session")
def triage(installed):
    return installed.compile("triage", ROOT / "examples/triage.c", "-std=gnu99", "-pedantic")
