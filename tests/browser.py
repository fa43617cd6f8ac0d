"""Drive a real Chromium over its DevTools pipe, which needs no driver and no port."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count
from pathlib import Path

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
_FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
)


@contextmanager
def browser(folder):
    """A tab. The profile and what it downloads are in `folder`."""
    flags = [*_FLAGS, f"--user-data-dir={folder}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    pipes = 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1'  # Chromium reads 3 and writes 4.
    command = ["sh", "-c", pipes, "sh", CHROMIUM, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Tab(process, folder)
        finally:
            process.terminate()


class Tab:
    def __init__(self, process, folder):
        self._process, self._ids, self._session, self._unread = process, count(1), {}, b""
        self.events = []
        downloads = {"behavior": "allow", "downloadPath": str(folder), "eventsEnabled": True}
        target = self.send("Target.createTarget", url="about:blank")
        session = self.send("Target.attachToTarget", flatten=True, **target)
        self.send("Browser.setDownloadBehavior", **downloads)
        self._session = session
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def send(self, method, **params):
        message = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        return self.wait(lambda each: each.get("id") == message["id"])["result"]

    def wait(self, wanted):
        while not (found := [each for each in self.events if wanted(each)]):
            received = self._process.stdout.read1()
            assert received, "Chromium has ended"
            *whole, self._unread = (self._unread + received).split(b"\0")
            self.events += map(json.loads, whole)
        self.events.remove(found[0])
        return found[0]

    def open(self, path, width=1100, height=800):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": width < 600}
        self.send("Emulation.setDeviceMetricsOverride", **size)
        self.events.clear()
        self.send("Page.navigate", url=Path(path).absolute().as_uri())
        self.wait(lambda each: each.get("method") == "Page.loadEventFired")

    def run(self, code):
        found = self.send(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in found, found
        return found["result"].get("value")

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll({selector!r})].map(e => e.textContent)")

    def click(self, selector):
        """With the mouse, so that a covered or hidden element cannot be clicked."""
        x, y = self.run(
            f"""{{const e = document.querySelector({selector!r});
            e.scrollIntoView({{block: "center"}});
            const r = e.getBoundingClientRect(); [r.x + r.width / 2, r.y + r.height / 2]}}"""
        )
        for kind in ("mousePressed", "mouseReleased"):
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def search(self, text):
        self.run("document.querySelector('[type=search]').select()")
        self.send("Input.insertText", text=text)

    def choose(self, label, option):
        self.run(
            f"""{{const e = [...document.querySelectorAll("label")]
                .find(each => each.firstChild.textContent == {label!r}).control;
            e.value = {option!r}; e.dispatchEvent(new Event("change"))}}"""
        )

    def happened(self, *methods):
        return [each["params"] for each in self.events if each.get("method") in methods]
