"""A smoke test. Playwright needs its own build of Firefox, so this speaks Marionette to any."""

import json
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

SALARIES = Path(__file__).parents[2] / "examples" / "salaries.csv"
# Any free port, and no names looked up, so that it reaches nothing but the app.
PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n'


def eventually(found, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := found()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._read()
        self.do("NewSession", timeouts={"implicit": 30_000})

    def _read(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def do(self, command, **given):
        message = json.dumps([0, 1, f"WebDriver:{command}", given]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        *_, error, result = self._read()
        assert error is None
        return (result or {}).get("value")

    def on(self, selector, command, **given):
        (id,) = self.do("FindElement", using="css selector", value=selector).values()
        return self.do(command, id=id, **given)


@pytest.fixture
def firefox(tmp_path):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("firefox is not on the PATH")
    (tmp_path / "user.js").write_text(PREFERENCES)
    line = [program, "--headless", "--marionette", "--no-remote", "--profile", tmp_path]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            told = tmp_path / "MarionetteActivePort"
            port = int(eventually(lambda: told.exists() and told.read_text()))
            with socket.create_connection(("127.0.0.1", port), 60) as link:
                yield Firefox(link.makefile("rwb"))
        finally:
            process.terminate()


def test_a_file_gives_an_answer_and_an_estimate_that_survives_a_reload(firefox, new_app, start):
    app = new_app()
    firefox.do("Navigate", url=f"{start(app.routes).address}{app.secret}/")
    firefox.on("#open", "ElementSendKeys", text=str(SALARIES))
    assert "96.5% of the variation" in firefox.on("#quality", "GetElementText")
    firefox.on("#to-estimate", "ElementClick")
    firefox.on("#case-1", "ElementClear")
    firefox.on("#case-1", "ElementSendKeys", text="8")
    for _ in range(2):
        assert firefox.on("#page:not([data-stale]) #headline", "GetElementText") == "99,854"
        firefox.do("Refresh")
