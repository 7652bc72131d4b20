# SPDX-License-Identifier: GPL-2.0-only
"""Drives headless Chromium through the DevTools protocol, and Firefox through WebDriver BiDi."""

import base64
import contextlib
import itertools
import json
import os
import select
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

import websocket

TIMEOUT = 180
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --disable-dev-shm-usage --remote-debugging-pipe"""
KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowLeft": "\ue012", "ArrowUp": "\ue013"}
KEYS |= {"ArrowRight": "\ue014", "ArrowDown": "\ue015"}
Point = tuple[float, float]


class Browser:
    """One tab, in dark mode. `problems` has its script errors, and what it has tried to load."""

    problems: list[Any]

    def evaluate(self, script: str) -> Any:
        raise NotImplementedError

    def settle(self) -> None:
        """Waits until the page has been drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def until(self, script: str) -> None:
        """For what a navigation brings, during which a script may fail."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            with contextlib.suppress(AssertionError):
                if self.evaluate(script):
                    return self.settle()
            assert time.monotonic() < deadline, script
            time.sleep(0.05)


class Chromium(Browser):
    def __init__(self, profile: Path) -> None:
        program = shutil.which("chromium")
        assert program, "chromium is not on PATH; run 'make deps'"
        flags = [*FLAGS.split(), f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._ids = itertools.count(1)
        self._unread = b""
        self._session: dict[str, str] = {}
        self._loaded = False
        self.problems: list[Any] = []

        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        dark = [{"name": "prefers-color-scheme", "value": "dark"}]
        self.call("Emulation.setEmulatedMedia", features=dark)

    def close(self) -> None:
        self._session = {}
        self._send("Browser.close", {})
        try:
            self._process.wait(TIMEOUT)
        finally:
            self._process.kill()

    def _send(self, method: str, parameters: dict[str, Any]) -> int:
        assert self._process.stdin
        message = {"id": (number := next(self._ids)), "method": method, "params": parameters}
        self._process.stdin.write(json.dumps(message | self._session).encode() + b"\0")
        return number

    def _receive(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], TIMEOUT)[0], "Chromium hangs"
            more = self._process.stdout.read(1 << 20)
            assert more, "Chromium has quit"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        method, details = message.get("method"), message.get("params")
        if method == "Page.loadEventFired":
            self._loaded = True
        elif method in ("Runtime.exceptionThrown", "Log.entryAdded"):
            self.problems.append(details)
        elif method == "Network.requestWillBeSent" and details["type"] != "Document":
            self.problems.append(details["request"]["url"])
        return message

    def call(self, method: str, **parameters: Any) -> Any:
        number = self._send(method, parameters)
        while (message := self._receive()).get("id") != number:
            pass
        assert "error" not in message, message
        return message["result"]

    def open(self, url: str) -> None:
        self._loaded = False
        self.call("Page.navigate", url=url)
        while not self._loaded:
            self._receive()
        self.settle()

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)
        self.until(f"innerWidth === {width}")

    def _mouse(self, kind: str, point: Point, **state: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **state)

    def hover(self, point: Point) -> None:
        self._mouse("mouseMoved", point)

    def drag(self, start: Point, end: Point) -> None:
        self.hover(start)
        self._mouse("mousePressed", start, button="left", clickCount=1)
        self._mouse("mouseMoved", end, button="left")
        self._mouse("mouseReleased", end, button="left", clickCount=1)

    def tap(self, point: Point) -> None:
        touch = {"x": point[0], "y": point[1]}
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[touch])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def press(self, *keys: str) -> None:
        for key in keys:
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key)

    def type(self, text: str) -> None:
        self.call("Input.insertText", text=text)

    def screenshot(self) -> bytes:
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])


class Firefox(Browser):
    """Its end of the protocol listens on loopback."""

    SETTINGS = {"network.dns.disabled": True, "layout.css.prefers-color-scheme.content-override": 0}

    def __init__(self, profile: Path) -> None:
        program = shutil.which("firefox-esr") or shutil.which("firefox")
        assert program, "firefox is not on PATH; run 'make deps'"
        (profile / "user.js").write_text(
            "".join(f"user_pref({json.dumps(one)[1:-1]});\n" for one in self.SETTINGS.items())
        )
        self._process = subprocess.Popen(
            [
                program,
                "--headless",
                "--no-remote",
                "--profile",
                profile,
                "--remote-debugging-port=0",
            ],
            env=os.environ | {"HOME": str(profile)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        announcement = profile / "WebDriverBiDiServer.json"
        deadline = time.monotonic() + TIMEOUT
        while not (announcement.exists() and announcement.read_text()):
            assert self._process.poll() is None and time.monotonic() < deadline, "Firefox fails"
            time.sleep(0.1)
        address = "ws://{ws_host}:{ws_port}/session".format(**json.loads(announcement.read_text()))
        self._socket = websocket.create_connection(
            address, TIMEOUT, suppress_origin=True, http_no_proxy=["*"], skip_utf8_validation=True
        )
        self._ids = itertools.count(1)
        self.problems = []
        self.call("session.new", capabilities={})
        self._tab = self.call("browsingContext.create", type="tab")["context"]
        self.call("session.subscribe", events=["log.entryAdded"], contexts=[self._tab])

    def close(self) -> None:
        try:
            self.call("browser.close")
            self._process.wait(TIMEOUT)
        finally:
            self._process.kill()

    def call(self, method: str, **parameters: Any) -> Any:
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": parameters}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            self.problems.append(message)
        assert "error" not in message, message
        return message["result"]

    def open(self, url: str) -> None:
        self.call("browsingContext.navigate", context=self._tab, url=url, wait="complete")
        self.settle()

    def evaluate(self, script: str) -> Any:
        reply = self.call(
            "script.evaluate",
            expression=f"Promise.resolve({script}).then(JSON.stringify)",
            target={"context": self._tab},
            awaitPromise=True,
        )
        assert reply["type"] == "success", reply
        return json.loads(reply["result"].get("value", "null"))

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height}
        self.call("browsingContext.setViewport", context=self._tab, viewport=size)
        self.until(f"innerWidth === {width}")

    def _act(self, name: str, kind: str, actions: list[Any], **more: Any) -> None:
        source = {"id": name, "type": kind, "actions": actions, **more}
        self.call("input.performActions", context=self._tab, actions=[source])

    def _point(self, device: str, *steps: Point | str) -> None:
        actions = [
            {"type": step, "button": 0}
            if isinstance(step, str)
            else {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}
            for step in steps
        ]
        self._act(device, "pointer", actions, parameters={"pointerType": device})

    def hover(self, point: Point) -> None:
        self._point("mouse", point)

    def drag(self, start: Point, end: Point) -> None:
        self._point("mouse", start, "pointerDown", end, "pointerUp")

    def tap(self, point: Point) -> None:
        self._point("touch", point, "pointerDown", "pointerUp")

    def press(self, *keys: str) -> None:
        kinds = "keyDown", "keyUp"
        actions = [{"type": kind, "value": KEYS.get(key, key)} for key in keys for kind in kinds]
        self._act("keyboard", "key", actions)

    def type(self, text: str) -> None:
        self.press(*text)

    def screenshot(self) -> bytes:
        reply = self.call("browsingContext.captureScreenshot", context=self._tab)
        return base64.b64decode(reply["data"])
