import json
import shlex
import shutil
import signal
import socket
import sys
from pathlib import Path
from threading import Thread

import pytest

from leastwise.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 667}


class Running:
    """An application on a port of this machine."""

    def __init__(self, app, port=0):
        uvicorn = pytest.importorskip("uvicorn")
        listener = socket.create_server(("127.0.0.1", port))
        self.port = listener.getsockname()[1]
        self.address = f"http://127.0.0.1:{self.port}/"
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
        self._thread = Thread(target=self._server.run, args=([listener],))
        self._thread.start()

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture(scope="module")
def start():
    running = []
    yield lambda app, port=0: running.append(Running(app, port)) or running[-1]
    for each in running:
        each.stop()


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=20_000)
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield (launched := driver.chromium.launch(executable_path=chromium))
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address in a new tab. Script errors and outside requests fail the test."""
    context, faults = browser.new_context(permissions=["clipboard-read", "clipboard-write"]), []

    def opened(address, phone=False):
        page, inside = context.new_page(), (address, "data:", "blob:")
        page.set_viewport_size(PHONE if phone else DESKTOP)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said))
        page.on("request", lambda sent: sent.url.startswith(inside) or faults.append(sent.url))
        page.goto(address)
        return page

    yield opened
    context.close()
    assert faults == []


@pytest.fixture(scope="session")
def audit():
    """Fails unless the screen fits its window and axe-core finds nothing wrong with it."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()

    def audited(page):
        page.wait_for_selector("#page:not([data-stale]) main")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        if page.evaluate("typeof axe") == "undefined":
            page.evaluate(axe.axe_script)
        found = page.evaluate("axe.run({resultTypes: ['violations']}).then(all => all.violations)")
        assert [(rule["id"], rule["nodes"][0]["html"]) for rule in found] == []

    return audited


@pytest.fixture(scope="module")
def new_app(tmp_path_factory):
    pytest.importorskip("fastapi")
    from leastwise.cli.flags import as_flag
    from leastwise.web.app.routes import App

    return lambda file=None: App(tmp_path_factory.mktemp("uploads"), as_flag, file)


@pytest.fixture
def command(capfd, monkeypatch):
    """What a line at the shell prints with --json, run among the examples."""

    def run(line, folder=EXAMPLES):
        monkeypatch.chdir(folder)
        monkeypatch.setattr(signal, "signal", lambda *_: None)
        monkeypatch.setattr(sys, "argv", [*shlex.split(line), "--json"])
        capfd.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capfd.readouterr()
        assert not stopped.value.code, printed.err
        return json.loads(printed.out)

    return run
