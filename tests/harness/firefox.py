"""Headless Firefox, offline, worked through its own protocol, Marionette."""

import json
import os
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from .cache import Unavailable
from .commands import wait_until

PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
}


class Firefox:
    """Each message is JSON, after its length and a colon."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._receive()
        self.call("NewSession", timeouts={"implicit": 30_000})

    def _receive(self) -> Any:
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox ended"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command: str, **parameters: object) -> Any:
        """A command of WebDriver's."""
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error["message"]
        return result and result.get("value")

    def find(self, selector: str) -> str:
        """Waits for an element of the screen that is in sight."""
        found = self.call("FindElement", using="css selector", value=f"{selector}:not([inert] *)")
        return str(*found.values())

    def click(self, selector: str) -> None:
        self.call("ElementClick", id=self.find(selector))

    def type(self, selector: str, text: str) -> None:
        self.call("ElementSendKeys", id=self.find(selector), text=text)

    def text(self, selector: str) -> str:
        return str(self.call("GetElementProperty", id=self.find(selector), name="textContent"))


@contextmanager
def start_firefox(profile: Path) -> Iterator[Firefox]:
    """All that it writes goes into that empty folder."""
    program = shutil.which("firefox-esr")
    if not program:
        raise Unavailable("firefox-esr is not on PATH")
    (profile / "user.js").write_text("".join(
        f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
    port = profile / "MarionetteActivePort"
    env = {**os.environ, "HOME": str(profile), "MOZ_CRASHREPORTER_DISABLE": "1"}
    with subprocess.Popen([program, "--headless", "--offline", "--marionette", "--no-remote",
                           "--profile", profile], env=env) as process:
        try:
            wait_until(lambda: port.exists() and port.read_text(), "Firefox to listen")
            with socket.create_connection(("127.0.0.1", int(port.read_text()))) as connection:
                stream: Any = connection.makefile("rwb")
                yield Firefox(stream)
        finally:
            process.terminate()
