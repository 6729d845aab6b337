"""The manual's links lead somewhere, and the commands and flags that it shows exist."""

import re

import pytest

from harness import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose_of(page):
    return FENCED.sub("", page.read_text())


def links_of(page):
    """Each link within the project, as a file and an anchor."""
    for link in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        yield (page.parent / path).resolve() if path else page, anchor


def anchors_of(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)}


def command_lines_of(page):
    """What follows `clrlens` in blocks for a shell, indented lines and inline code."""
    lines = re.findall(r"^    (.*)", prose_of(page), re.MULTILINE)
    lines += re.findall(r"`([^`\n]+)`", prose_of(page))
    for language, block in FENCED.findall(page.read_text()):
        lines += [line.removeprefix("$ ") for line in block.splitlines()
                  if language == "sh" or line.startswith("$ ")]
    for line in lines:
        if found := re.search(r"(?:^|sudo |/)clrlens +([a-z].*)", line):
            yield re.split(r" (?:--|\||>|#|&&) ", re.sub(r"'[^']*'", "", found[1]))[0].split()


@pytest.fixture(scope="module")
def flags(clrlens):
    """The flags of each command, by its name."""
    listing = clrlens.run("--help").stdout.partition("Commands:\n")[2]
    return {name: {"--help", *re.findall(r"(?<![\w-])--?\w[\w-]*",
                                         clrlens.run(*name.split(), "--help").stdout
                                         .partition("Options:\n")[2])}
            for name in re.findall(r"^  (\w+(?: \w+)?)  ", listing, re.MULTILINE)}


@each_page
def test_links_resolve(page):
    for target, anchor in links_of(page):
        assert target.exists()
        assert not anchor or anchor in anchors_of(target), f"{target.name}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links_of(PAGES[0])} == set()


def test_the_pages_that_comments_name_exist():
    sources = [*ROOT.glob("src/**/*.[ch]"), *ROOT.glob("agent/**/*.[ch]"),
               *ROOT.glob("tests/**/*.py")]
    named = {name for file in sources for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert "docs/internals/development.md" in named
    assert {name for name in named if not (ROOT / name).exists()} == set()


@each_page
def test_commands_and_their_flags_exist(clrlens, flags, page):
    for words in command_lines_of(page):
        if words[0] == "help":
            continue
        name = " ".join(words[:2]) if " ".join(words[:2]) in flags else words[0]
        assert name in flags, words
        assert name != "report" or not re.fullmatch("[a-z]+", "".join(words[1:2])), words
        used = {word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)}
        for alias in used - flags[name]:  # the help shows one spelling of each
            assert "needs a value" in clrlens.run(*name.split(), alias, code=2).stderr, words


def test_the_readme_has_commands_to_check():
    assert ["heap", "collect", "-p", "1234", "-o", "app.gcdump"] in command_lines_of(PAGES[0])
