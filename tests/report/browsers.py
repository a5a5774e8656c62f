"""One small way to drive a tab in Chromium or in Firefox, with a real mouse and keyboard."""

import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from itertools import count

import pytest

PATIENCE_SECONDS = 60
DESKTOP, PHONE = (1280, 800), (390, 800)


def installed(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not on PATH")


class Tab:
    """A subclass gives `go`, `js`, `resize`, `drag`, `type` and `enter`."""

    def box(self, selector):
        return self.js(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def texts(self, selector):
        """Of the elements that are rendered, each on one line."""
        found = self.js(
            f"[...document.querySelectorAll({json.dumps(selector)})]"
            ".filter(each => each.checkVisibility()).map(each => each.innerText)"
        )
        return [" ".join(text.split()) for text in found]

    def count(self, selector):
        return self.js(f"document.querySelectorAll({json.dumps(selector)}).length")

    def reveal(self, selector):
        self.js(f"document.querySelector({json.dumps(selector)}).scrollIntoView({{block: 'center'}})")
        self.js("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))")

    def click(self, selector):
        self.reveal(selector)
        box = self.box(selector)
        middle = (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        self.drag(middle, middle)

    def choose(self, selector, label):
        self.js(
            f"(menu => {{ menu.value = [...menu.options].find(each => each.text.startsWith({json.dumps(label)})).value;"
            "menu.dispatchEvent(new Event('input', {bubbles: true})); })"
            f"(document.querySelector({json.dumps(selector)}))"
        )

    def on_screen(self, selector):
        """It is what a click on its middle would reach, with no scrolling."""
        return self.js(
            "(node => { const {x, y, width, height} = node.getBoundingClientRect();"
            "return node.contains(document.elementFromPoint(x + width / 2, y + height / 2)); })"
            f"(document.querySelector({json.dumps(selector)}))"
        )

    def wait(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.js(f"Boolean({condition})"):
            assert time.monotonic() < deadline, condition
            time.sleep(0.02)


class ChromiumTab(Tab):
    def __init__(self, page):
        self.go, self.js, self.type = page.goto, page.evaluate, page.keyboard.type
        self._page = page

    def resize(self, width, height):
        self._page.set_viewport_size({"width": width, "height": height})

    def drag(self, start, end):
        mouse = self._page.mouse
        mouse.move(*start)
        mouse.down()
        mouse.move(*end)
        mouse.up()

    def enter(self):
        self._page.keyboard.press("Enter")


class FirefoxTab(Tab):
    """Over WebDriver BiDi. Playwright asks for commands that the ESR releases lack."""

    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.create", type="tab")["context"]

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        reply = json.loads(self._socket.recv(PATIENCE_SECONDS))
        assert reply["type"] == "success", reply
        return reply["result"]

    def _act(self, kind, *actions):
        self._ask(
            "input.performActions", context=self._context, actions=[{"type": kind, "id": kind, "actions": actions}]
        )

    def go(self, address):
        self._ask("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def js(self, expression):
        as_json = f"Promise.resolve({expression}).then(value => JSON.stringify(value ?? null))"
        reply = self._ask("script.evaluate", expression=as_json, target={"context": self._context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def resize(self, width, height):
        self._ask("browsingContext.setViewport", context=self._context, viewport={"width": width, "height": height})

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end))
        self._act("pointer", first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0})

    def type(self, text):
        self._act("key", *({"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")))

    def enter(self):
        self.type("\ue007")


@contextmanager
def firefox(profile):
    client = pytest.importorskip("websockets.sync.client")
    command = [installed("firefox-esr", "firefox"), "--headless", "--remote-debugging-port=0", "--profile", profile]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with client.connect(f"{address}/session", proxy=None, max_size=None) as socket:
                yield FirefoxTab(socket)
        finally:
            process.terminate()
