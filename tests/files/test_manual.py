"""The man page and docs/commands.md, which come from the tables that the parser uses."""

import re

import pytest

from harness import ROOT, Tool, need_program


@pytest.fixture(scope="module")
def helps(clrlens):
    """The help of each command, by its name."""
    listing = clrlens.run("--help").stdout.partition("Commands:\n")[2]
    names = re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.MULTILINE)
    assert {"ps", "heap collect", "report gc"} < set(names)
    return {name: clrlens.run(*name.split(), "--help").stdout for name in names}


@pytest.fixture(scope="module")
def markdown(clrlens):
    return clrlens.run("manual", "--format", "markdown").stdout


def test_the_command_reference_is_fresh(markdown):
    is_fresh = (ROOT / "docs/commands.md").read_text() == markdown
    assert is_fresh, "docs/commands.md is stale: run scripts/reference, and commit it"


def test_each_command_has_the_flags_of_its_help(markdown, helps):
    sections = dict(re.findall(r"^### ([^\n]*)\n(.*?)(?=^##)", markdown, re.MULTILINE | re.DOTALL))

    def flags_under(heading):
        own = re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", sections[heading], re.MULTILINE)
        shared = re.findall(r"\[([\w ]+)\]\(#", sections[heading])
        return set(own).union(*map(flags_under, shared))

    for name, text in helps.items():
        options = text.partition("Options:\n")[2]
        in_help = re.findall(r"^  (?:-\w,|   ) (--[\w-]+)", options, re.MULTILINE)
        assert flags_under(name) == set(in_help), name


def test_it_names_every_variable_that_is_read(markdown):
    sources = "".join(file.read_text() for file in ROOT.glob("src/**/*.c"))
    read = set(re.findall(r'(?:getenv|is_set)\("(\w+)"', sources))
    assert "TMPDIR" in read
    assert read - set(re.findall(r"\w+", markdown.partition("## Environment")[2])) == set()


@pytest.mark.parametrize("width", [80, 200])
def test_man_shows_every_example_as_it_is_typed(clrlens, helps, width):
    man = Tool([need_program("man"), "--warnings=w", "--encoding=UTF-8", "--local-file", "-"])
    shown = man.run(stdin=clrlens.run("manual").output,
                    env={"MANWIDTH": str(width), "LC_ALL": "C.UTF-8"})
    assert shown.stderr == ""
    assert "EXIT STATUS" in shown.stdout
    for text in helps.values():
        for example in text.split("\n\n")[1].splitlines():
            assert example.strip() in shown.stdout
