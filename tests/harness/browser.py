"""Headless Chromium, worked through Playwright by web/driver.js."""

import base64
import json
import os
import re
import shutil
import subprocess
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .cache import Unavailable
from .commands import Argument, Row
from .paths import ROOT
from .tools import CLRLENS

WEB = ROOT / "web"
SETTLED = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
ROWS = """[...document.querySelectorAll(".grid .row")].filter((row) => !row.closest("[inert]"))
              .map((row) => [...row.children].map((cell) => cell.textContent))"""


class Remote:
    """An object of Playwright's, whose methods keep their names: `browser("h1").innerText()`."""

    def __init__(self, browser: "Browser", subject: str) -> None:
        self._browser = browser
        self._subject = subject

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *arguments: self._browser.call(self._subject, method, *arguments)


class Browser:
    """A context manager. Calling it with a selector gives a locator among what is in sight."""

    def __init__(self) -> None:
        chromium = shutil.which(os.getenv("CLRLENS_CHROMIUM", "chromium"))
        if not chromium:
            raise Unavailable("chromium is not on PATH; install it, or set CLRLENS_CHROMIUM")
        if not shutil.which("node") or not (WEB / "node_modules/playwright-core").is_dir():
            raise Unavailable("Playwright is missing; run 'npm ci' in web/")
        self._process = subprocess.Popen(["node", WEB / "driver.js", chromium], text=True,
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.page, self.mouse = Remote(self, "page"), Remote(self, "mouse")
        self.keyboard = Remote(self, "keyboard")

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def __call__(self, selector: str) -> Remote:
        return Remote(self, f"{selector} >> visible=true")

    def call(self, *words: object) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps(words), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or '{"error": "the driver ended"}')
        assert "error" not in answer, answer["error"]
        return answer.get("result")

    def open(self, path: Path, address: str = "", theme: str = "light", width: int = 1280,
             height: int = 720) -> None:
        """In a browser that has never seen the page, as a colleague would."""
        options = {"colorScheme": theme, "viewport": {"width": width, "height": height}}
        self.call("driver", "open", path.absolute().as_uri() + address, options)

    def faults(self) -> list[str]:
        """Console messages, errors, dialogs and requests, since the last call."""
        return list(self.call("driver", "faults"))

    def settle(self) -> None:
        """Waits until what has been done is drawn, with all that follows from its layout."""
        self.page.evaluate(SETTLED)

    def address(self) -> str:
        return str(self.page.evaluate("location.hash"))

    def back(self) -> None:
        self.page.evaluate("new Promise((done) => { onpopstate = () => done(); history.back(); })")
        self.settle()

    def tab(self, title: str) -> None:
        self(f'role=tab[name="{title}"]').click()

    def drag_across_timeline(self, start: float, end: float) -> None:
        """From one fraction of its width to another."""
        box = self(".glass").boundingBox()
        self.mouse.move(box["x"] + start * box["width"], box["y"] + 40)
        self.mouse.down()
        self.mouse.move(box["x"] + end * box["width"], box["y"] + 40)
        self.mouse.up()

    def select_seconds(self, start: float, end: float) -> tuple[str, str]:
        """Types a range. Gives the one that the page makes of it, as --from and --to take it."""
        fields = [self(f".bound input >> nth={index}") for index in (0, 1)]
        for field, seconds in zip(fields, (start, end)):
            field.fill(str(seconds))
            field.press("Enter")
        self.wait_for(".chip:has-text('selected')")
        return fields[0].inputValue(), fields[1].inputValue()

    def wait_for(self, selector: str) -> None:
        self(f"{selector} >> visible=true >> nth=0").waitFor()

    def flame_total(self) -> int:
        return int(self("[data-total]").getAttribute("data-total"))

    def rows(self) -> list[list[str]]:
        """The rows that the table in sight has drawn."""
        self.wait_for(".grid .row")
        return list(self.page.evaluate(ROWS))


def page_tables(path: Path) -> dict[str, list[Row]]:
    """The data of a page, without a browser."""
    tables = {}
    for name, text in re.findall(r'data-table="(\w+)">([^<]*)<', path.read_text()):
        columns = json.loads(zlib.decompress(base64.b64decode(text)))["columns"]
        names = [column["name"] for column in columns]
        tables[name] = [dict(zip(names, row)) for row in zip(*(each["cells"] for each in columns))]
    return tables


def exported_total(trace: Path, metric: str, *filters: Argument) -> int:
    """What a flame graph of the metric should weigh."""
    folded = CLRLENS.run("export", trace, "--to=folded", "--metric", metric, "-o", "-", *filters)
    return sum(int(line.rpartition(" ")[2]) for line in folded.stdout.splitlines())
