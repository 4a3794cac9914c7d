import re
import shutil
from base64 import b64decode
from html import unescape

import numpy as np
import polars as pl
import pytest

import leastwise as lw
from leastwise.analysis.cases import Surface
from leastwise.analysis.disclosure import Disclosure
from leastwise.views.findings import findings

PICTURE = re.compile(r"data:image/svg\+xml;base64,([^\"]+)")


@pytest.fixture(scope="session")
def staff():
    """Pay that rises 2,000 a year. Archive, the first level in order, has a single row."""
    rng = np.random.default_rng(5)
    department = np.array(["Archive", *["Sales"] * 50, *["Support"] * 39])
    years, age = rng.integers(0, 25, 90).astype(float), rng.uniform(20, 60, 90)
    pay = 40_000 + 2_000 * years - 5_000 * (department == "Support") + rng.normal(0, 900, 90)
    site = np.where(np.arange(90) % 2, "North", "South")
    columns = {"Years": years, "Age": age, "Department": department, "Site": site, "Pay": pay}
    return pl.DataFrame(columns)


@pytest.fixture(scope="session")
def awkward():
    """Names that are markup to HTML, Rich or Matplotlib."""
    rng = np.random.default_rng(6)
    levels = ["$\\a_$", "<i>k</i>", "_x", "東京"] * 10
    return {"$a_b$": rng.normal(size=40), "[red]": levels, "<b>x</b>": rng.normal(size=40)}


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    quiet = ("background-networking", "component-update", "sync")
    flags = ["--no-first-run", *(f"--disable-{feature}" for feature in quiet)]
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=chromium, args=flags)
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Opens an address on a phone's screen. Errors and outside requests fail the test."""
    page, faults = browser.new_page(viewport={"width": 375, "height": 700}), []

    def opened(address):
        inside = (address, "data:")
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url.startswith(inside) or faults.append(sent.url))
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375
        return page

    yield opened
    page.close()
    assert faults == []


@pytest.fixture
def written(tmp_path):
    """A report's text, with the text of its pictures."""

    def write(fit, data, **options):
        lw.report(fit, data, tmp_path / "r.html", **options)
        page = (tmp_path / "r.html").read_text("utf-8")
        return unescape(PICTURE.sub(lambda found: b64decode(found[1]).decode(), page))

    return write


@pytest.fixture
def said():
    """A fit's findings, each as one text."""

    def say(fit):
        found = findings(Disclosure(fit._result), Surface(fit._result))
        return [" ".join([one.sentence, *one.items, one.remark]).strip() for one in found]

    return say
