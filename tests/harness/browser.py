"""Headless Chromium, worked through Playwright by web/driver.js."""

import json
import os
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .cache import Unavailable
from .paths import ROOT

WEB = ROOT / "web"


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

    def open(self, path: Path, theme: str = "light", width: int = 1440, height: int = 900) -> None:
        options = {"colorScheme": theme, "viewport": {"width": width, "height": height}}
        self.call("driver", "open", path.absolute().as_uri(), options)

    def faults(self) -> list[str]:
        """Console messages, errors, dialogs and requests, since the last call."""
        return list(self.call("driver", "faults"))

    def tab(self, title: str) -> None:
        self(f'role=tab[name="{title}"]').click()

    def drag_across_timeline(self, start: float, end: float) -> None:
        """From one fraction of its width to another."""
        box = self(".glass").boundingBox()
        self.mouse.move(box["x"] + start * box["width"], box["y"] + 40)
        self.mouse.down()
        self.mouse.move(box["x"] + end * box["width"], box["y"] + 40)
        self.mouse.up()
