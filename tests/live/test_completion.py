"""The completion scripts, each in its real shell, with the Tab key."""

import itertools
import os
import re
import shlex

import pytest

from harness import BINARY, Workload, need_program
from harness.terminal import Terminal

BASH = "bash --norc"
SHELLS = {
    "bash": (BASH, "source <(clrlens completion bash)"),
    "bash-completion": (BASH, ". /usr/share/bash-completion/bash_completion; "
                              "source <(clrlens completion bash)"),
    "zsh": ("zsh -f", "clrlens completion zsh >~/_clrlens; fpath=(~ $fpath); bindkey -e; "
                      "autoload compinit; compinit -uD"),
    "fish": ("fish --no-config", "clrlens completion fish | source"),
}


class Shell:
    def __init__(self, terminal):
        self._terminal = terminal
        self._numbers = itertools.count()

    def words_of(self, *keys):
        """Types a line, and gives its words as the shell would pass them on."""
        number = next(self._numbers)
        self._terminal.press(*keys, "C-a", f"clear; printf '<%s>' {number} ", "C-e", " .", "Enter")
        answer = re.compile(f"<{number}><(.*)><\\.>")
        return answer.findall(self._terminal.wait_for(answer.search))[0].split("><")

    def complete(self, line):
        """The last word after a Tab, without the separator that invites another."""
        return self.words_of(f"clrlens {line}", "Tab")[-1].rstrip(",+=/")

    def wait_for_offer(self, line, word):
        """For a word that may be one of several."""
        self._terminal.press(f"clrlens {line}", "Tab", "Tab")
        self._terminal.wait_for(word)
        self._terminal.press("C-e", "C-u")


@pytest.fixture(scope="module", params=SHELLS)
def shell(request, tmp_path_factory):
    command, setup = SHELLS[request.param]
    need_program(command.split()[0])
    home, folder = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("work")
    (folder / "my dump.gcdump").touch()
    (folder / "pdb.txt").touch()
    (folder / "pdbs").mkdir()
    path = shlex.quote(f"{BINARY.parent}:{os.environ['PATH']}")
    with Terminal(width=250) as terminal:
        terminal.enter(f"cd {folder}; env HOME={home} PATH={path} {command}")
        terminal.enter(f"{setup}; printf '%s up\\n' set")
        terminal.wait_for("set up")
        yield Shell(terminal)


@pytest.mark.parametrize(("line", "word"), [
    ("hea", "heap"),
    ("--vers", "--version"),
    ("heap col", "collect"),
    ("help heap dom", "dominators"),
    ("report exc", "exceptions"),
    ("report my", "my dump.gcdump"),
    ("report pdb.txt exc", "exc"),
    ("completion z", "zsh"),
    ("heap types --ret", "--retained"),
    ("heap paths --ret", "--ret"),
    ("heap types --retained my", "my dump.gcdump"),
    ("heap types pdb.txt --format js", "jsonl"),
    ("heap types --format=js", "--format=jsonl"),
    ("heap types --top my", "my"),
    ("heap collect --via ev", "eventpipe"),
    ("heap collect -o my", "my dump.gcdump"),
    ("heap collect my", "my"),
    ("report gc --by s", "stack"),
    ("report gc --by ty", "ty"),
    ("export --to spe", "speedscope"),
    ("export --metric con", "contention"),
    ("events --symbols pd", "pdbs"),
    ("record --profile alloc,gc-v", "alloc,gc-verbose"),
    ("record --clrevents gc+exc", "gc+exception"),
    ("record --clreventlevel verb", "verbose"),
    ("record -- ldconfi", "ldconfig"),
    ("record -- cat my", "my dump.gcdump"),
    ("record -- true --clreventl", "--clreventl"),
])
def test_tab_completes(shell, line, word):
    assert shell.complete(line) == word


def test_tab_completes_processes(shell, default_runtime):
    """A process chooses its own name, which therefore has to stay text."""
    name = f"Tab{os.getpid()} $(echo ran):'*"
    with Workload(default_runtime, "idle", prefix=["bash", "-c", 'exec -a "$0" "$@"', name]) as app:
        assert shell.complete(f"top -n Tab{os.getpid()}") == name
        shell.wait_for_offer(f"heap collect -p {app.pid // 10}", str(app.pid))
