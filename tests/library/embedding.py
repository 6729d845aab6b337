"""Builds and runs programs that embed the library."""

import json
import re
import shlex
import struct
from collections import defaultdict

from harness import CLRLENS, Tool, need_program

FAILED, INVALID, CANCELLED, TRUNCATED, LIMIT = 1, 2, 3, 5, 6
WARNING, PROGRESS = 0, 3
VIA = {"auto": 0, "agent": 1, "eventpipe": 2, "snapshot": 3}
USER = 3


def as_finding(row):
    """A command's row, as the library gives it."""
    return {**row, "severity": ["note", "warning", "critical"].index(row["severity"]),
            "culprit": row["culprit"] or "", "next": row["next"] or "",
            "evidence": row["evidence"] or []}


class Installation:
    def __init__(self, build, prefix):
        self.prefix = prefix
        for component in ("library", "development"):
            Tool(["cmake"]).run("--install", build, "--prefix", prefix, "--component", component)
        [description] = prefix.rglob("clrlens.pc")
        self.libdir = description.parents[1]
        [setting] = re.findall("^CLRLENS_SANITIZE:.*=(.*)", (build / "CMakeCache.txt").read_text(),
                               re.MULTILINE)
        self._sanitisers = {"ON": "address,undefined", "thread": "thread"}.get(setting)
        self.is_sanitised = bool(self._sanitisers)
        self.has_address_sanitiser = setting == "ON"
        self._pkg_config = Tool([need_program("pkg-config")],
                                {"PKG_CONFIG_PATH": str(description.parent)})

    def pkg_config(self, *options):
        return shlex.split(self._pkg_config.run(*options, "clrlens").stdout)

    def compile(self, name, *arguments, compiler="cc", static=False):
        program = self.prefix / name
        flags = self.pkg_config("--cflags", "--libs", *["--static"] * static) + ["-static"] * static
        if self.is_sanitised:
            flags.append(f"-fsanitize={self._sanitisers}")
        Tool([need_program(compiler)]).run("-Wall", "-Wextra", "-Werror", "-o", program,
                                           *arguments, *flags, cwd=self.prefix)
        return Tool([program], {**CLRLENS.env, "LD_LIBRARY_PATH": str(self.libdir)})


def _real(members):
    return struct.unpack("d", struct.pack("Q", members["bits"]))[0] \
        if list(members) == ["bits"] else members


class Said(defaultdict):
    """The probe's lines, by what each is."""

    def __init__(self, result):
        super().__init__(list)
        assert result.stderr == "", "the library never prints"
        for line in result.output.splitlines():
            members = json.loads(line, object_hook=_real)
            self[members.pop("is")].append(members)

    @property
    def info(self):
        [info] = self["info"]
        return info

    @property
    def error(self):
        [error] = self["error"]
        return error

    @property
    def warnings(self):
        return " ".join(each["text"] for each in self["notice"] if each["kind"] == WARNING)


class Probe:
    """The program in probe/, whose keywords are its NAME=VALUE arguments."""

    def __init__(self, tool):
        self.tool = tool

    def start(self, *words, stdin=None, cwd=None, **settings):
        return self.tool.start(*words, *(f"{name}={value}" for name, value in settings.items()),
                               stdin=stdin, cwd=cwd)

    def attempt(self, *words, **settings):
        with self.start(*words, **settings) as job:
            return Said(job.wait())

    def __call__(self, *words, **settings):
        said = self.attempt(*words, **settings)
        assert said["error"] == []
        return said

    def until_not_cancelled(self, *words, between=lambda: None, **settings):
        """Has a signal handler cancel the call later and later, until it comes to its end."""
        tick = 1
        while (said := self.attempt(*words, cancel_tick=tick, **settings))["error"]:
            assert said.error["code"] == CANCELLED
            between()
            tick *= 3
        assert tick > 1, "the first was not cancelled"
        return said
